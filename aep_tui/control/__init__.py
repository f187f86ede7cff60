"""Sending commands, and the rules that decide whether one may be sent."""
