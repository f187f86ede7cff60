"""What can fill the middle of the screen. Each module here registers one view."""
