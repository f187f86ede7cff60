"""Which changes in a session are worth an alert."""
