"""A NATS broker: events from its subjects, and answers on one."""
