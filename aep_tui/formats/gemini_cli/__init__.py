"""Gemini CLI's chats and its headless stream, as written by version 0.61."""
