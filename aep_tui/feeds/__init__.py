"""Where events come from: one module for each transport."""
