"""The requests that wait for a person, and the keys that steer an agent."""
