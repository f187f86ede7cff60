"""A session in a file that is made to be passed on: its events, Markdown, or one HTML page."""
