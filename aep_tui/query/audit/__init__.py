"""Decisions as an auditor wants them: listed, told in full, searched and exported."""
