"""A large history: read in independent parts, side by side, and kept in a cache."""
