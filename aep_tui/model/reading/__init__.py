"""The model as it is read: a moment, its sessions' summaries, and their rows."""
