"""`aep-tui run`: a command that is started here, with a listener of its own."""
