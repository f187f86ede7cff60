"""Two sessions or runs, call by call."""
