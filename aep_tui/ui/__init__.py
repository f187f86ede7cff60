"""The screen. No other package imports Textual."""
