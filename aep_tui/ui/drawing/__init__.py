"""Lines of styled text, and the widgets that they are drawn on."""
