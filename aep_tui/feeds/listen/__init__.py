"""Agents that connect straight to the viewer, with no relay."""
