"""OpenCode: its headless stream, and what its server tells, by one set of rules."""
