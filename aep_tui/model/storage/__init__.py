"""How a session's rows are built and stored. Only the model may know."""
