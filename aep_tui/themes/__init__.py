"""The themes that come with aep-tui."""
