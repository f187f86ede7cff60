"""AEP itself: events, their framing, filters and commands. No I/O."""
