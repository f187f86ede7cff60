"""Filters, text search and the chain of causes."""
