"""The session → run → tool tree: its lines, their words, and what a filter leaves."""
