"""Events and rows as passages of text."""
