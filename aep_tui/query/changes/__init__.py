"""The files that a session changed, from its events alone. Start at `files.py`."""
