"""A relay, over the WebSocket binding."""
