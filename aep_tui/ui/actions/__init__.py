"""The keys that belong to no one widget, a class for each kind."""
