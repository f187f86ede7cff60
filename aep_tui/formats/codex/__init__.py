"""Codex's rollouts, as written by versions 0.66 to 0.169, and the bare items of older ones."""
