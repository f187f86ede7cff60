"""The terminal itself: its input and output, and how often it is painted."""
