"""Claude Code's transcripts, as written by versions 1.0.108 to 2.1.328."""
