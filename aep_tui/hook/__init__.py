"""The permission hook of each format that has one. It never imports Textual."""
