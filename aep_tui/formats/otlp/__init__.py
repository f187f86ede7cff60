"""OpenTelemetry traces of agents, as OTLP JSON."""
