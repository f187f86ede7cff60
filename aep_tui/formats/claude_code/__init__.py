"""Claude Code's transcripts, as written by versions 1.0.108 to 2.1.328."""

from aep_tui.formats.claude_code.transcript import ClaudeCode

__all__ = ["ClaudeCode"]
