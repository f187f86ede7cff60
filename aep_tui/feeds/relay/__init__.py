"""A relay, over the WebSocket binding or, where there is none, over SSE."""
