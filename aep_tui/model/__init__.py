"""The journal, and the sessions, runs, calls and requests folded from it."""
