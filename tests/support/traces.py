"""OpenTelemetry spans: our own captures of real frameworks, and made-up ones."""

import gzip
import json

from support.shared import ROOT

CAPTURES = ROOT / "tests/formats/traces"
TRACE = "ab" * 16
AGENT = {"gen_ai.operation.name": "invoke_agent"}
_KINDS = {str: "stringValue", int: "intValue", float: "doubleValue"}


def captured(name):
    """Its requests."""
    lines = gzip.decompress((CAPTURES / f"{name}.jsonl.gz").read_bytes()).splitlines()
    return list(map(json.loads, lines))


def spans_of(requests):
    """Each with the name of its scope, which a reader ignores there."""
    return [
        span | {"scope": scoped["scope"]["name"]}
        for request in requests
        for group in request["resourceSpans"]
        for scoped in group["scopeSpans"]
        for span in scoped["spans"]
    ]


def attributes(values):
    return [{"key": key, "value": {_KINDS[type(value)]: value}} for key, value in values.items()]


def span(name, parent, start, end, values=(), *, error=None, events=(), **fields):
    """Its name is its id too, and its times are in seconds."""
    return {
        "traceId": TRACE,
        "spanId": name.encode().hex(),
        "parentSpanId": parent.encode().hex(),
        "name": name,
        "flags": 256,
        "startTimeUnixNano": str((1_700_000_000 + start) * 10**9),
        "endTimeUnixNano": str((1_700_000_000 + end) * 10**9),
        "attributes": attributes(dict(values)),
        "events": [{"name": name, "attributes": attributes(values)} for name, values in events],
        "status": {"code": 2, "message": error} if error else {},
        "scope": "made-up",
    } | fields


def chat(tokens):
    return {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": tokens}


def tool(name):
    return {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}


def request(*spans):
    scoped = [{"scope": {"name": span["scope"]}, "spans": [span]} for span in spans]
    resource = {"attributes": attributes({"service.name": "weather-app"})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": scoped}]}
