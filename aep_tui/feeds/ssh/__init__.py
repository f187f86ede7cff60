"""Another machine, read through the system's `ssh` and an `aep-tui serve` at the far end."""
