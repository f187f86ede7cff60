"""A terminal viewer for the Agent Event Protocol."""

__version__ = "0.2.0"
