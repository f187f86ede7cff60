"""Foreign formats, each one module: where its files live, its events, and its way back."""
