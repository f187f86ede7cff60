"""What several commands share. Each module beside this package is a command."""
