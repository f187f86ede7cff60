"""Coding agents on this machine, by the files in which they say what they are doing."""
