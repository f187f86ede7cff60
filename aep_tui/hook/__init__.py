"""Asking the running viewers, for a permission hook or a script. It never imports Textual."""
