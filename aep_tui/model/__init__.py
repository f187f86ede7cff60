"""The journal, and the sessions, runs, calls and requests built from it."""
