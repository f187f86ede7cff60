"""Sample recordings, and a small agent."""
