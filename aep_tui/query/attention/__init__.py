"""The requests that wait, and what came of the others."""
