"""The permission hook for Claude Code and Codex. It never imports Textual."""
