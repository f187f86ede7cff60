"""What is wrong with one event, by the envelope's rules and its type's (AEP-0001, AEP-0002)."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any

from aep_tui.protocol.event import (
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    SEVERITIES,
    VERSION,
    Record,
    dig,
    is_foreign,
    parse_time,
)
from aep_tui.protocol.question import Question

EXTENSION_NAME = re.compile(r"[a-z0-9]{1,20}")
_CATEGORIES = (
    "agent|session|run|progress|tool|delegation|attention|resource|error|state|assessment"
    "|message|control"
)
_VENDOR_TYPE = r"x\.[a-z0-9_-]+(\.[a-z0-9_]+){2,}"
_TYPE = re.compile(rf"({_CATEGORIES})(\.[a-z0-9_]+)+|{_VENDOR_TYPE}")
_ANY_TYPE = re.compile(rf"(?!x\.)[a-z0-9_]+(\.[a-z0-9_]+)+|{_VENDOR_TYPE}")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)")
_TRACEPARENT = re.compile(r"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")
_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]*:"

Rule = tuple[str, Callable[[Any], object]]
"""What a value should be, and the test of that."""


def _one_of(*allowed: str) -> Rule:
    return " or ".join(allowed), lambda value: value in allowed


def _matching(what: str, pattern: re.Pattern[str]) -> Rule:
    return what, lambda value: isinstance(value, str) and pattern.fullmatch(value)


_TEXT: Rule = "text", lambda value: isinstance(value, str)
_NAME: Rule = "text that is not empty", lambda value: isinstance(value, str) and value
_COUNT: Rule = "a whole number from 0", lambda value: type(value) is int and value >= 0
_NUMBER: Rule = "a number", lambda v: type(v) is int or (type(v) is float and math.isfinite(v))
_OBJECT: Rule = "an object", lambda value: isinstance(value, dict)
_LIST: Rule = "a list", lambda value: isinstance(value, list)
_SCALAR: Rule = "text, an integer or a boolean", lambda value: isinstance(value, str | int)

_ENVELOPE: dict[str, Rule] = {
    **dict.fromkeys(["id", "agent", "session", "run", "step", "subject", "cause"], _NAME),
    "aep": _one_of(VERSION),
    "type": _matching("a core or vendor type", _TYPE),
    "time": ("RFC 3339", lambda v: _TIME.fullmatch(str(v)) and parse_time(v) is not None),
    "source": _matching("a URI", re.compile(rf"{_SCHEME}\S*")),
    "seq": _COUNT,
    "epoch": _COUNT,
    "traceparent": _matching("a W3C trace context", _TRACEPARENT),
    "severity": _one_of(*SEVERITIES),
    "capture": _one_of("none", "metadata", "redacted", "full"),
    "data": _OBJECT,
}
# An unknown type must be tolerated (AEP-0001 §6), the official SDK puts names into `source`
# unescaped, and a time may be RFC 3339 though this platform cannot count it.
_ADMITTED = _ENVELOPE | {
    "type": _matching("dotted lower-case words, four or more for a vendor", _ANY_TYPE),
    "source": _matching("a URI", re.compile(rf"{_SCHEME}.*")),
    "time": _matching("RFC 3339", _TIME),
}
_SHARED_FIELDS: dict[str, Rule] = {
    **dict.fromkeys([INPUT_TOKENS, OUTPUT_TOKENS, "duration_ms", "estimated_token_count"], _COUNT),
    **dict.fromkeys(["tool", "cost", "error", "answer"], _OBJECT),
    **dict.fromkeys(["delta", "options", "fields"], _LIST),
}
_TOOL = {"tool name": _TEXT}
_REQUIRED_FIELDS: dict[str, dict[str, Rule]] = {
    "agent.health": {"status": _one_of("ok", "degraded", "failing")},
    "agent.presence": {"state": _one_of("online", "offline", "busy")},
    "attention.requested": {
        "kind": _one_of("permission", "input", "auth", "review", "form", "other"),
        "prompt": _TEXT,
    },
    "attention.answered": {"answer": _OBJECT},
    "attention.resolved": {"resolution": _one_of("answered", "auto", "dismissed")},
    "control.attention.respond": {"answer": _OBJECT},
    "control.cancel": {"scope": _one_of("run", "session")},
    "control.rejected": {
        "reason": _one_of("unsupported", "unauthorized", "busy", "refused", "invalid")
    },
    "run.failed": {"reason": _TEXT},
    "tool.requested": _TOOL,
    "tool.completed": _TOOL,
    "tool.failed": _TOOL | {"error": _OBJECT},
    "tool.denied": _TOOL | {"by": _one_of("policy", "user_setting", "runtime")},
}


def refusal(event: Record) -> str | None:
    """Why a collector may not take this event (AEP-0003 §3.2). A payload is never the reason."""
    return next(_envelope_faults(event, _ADMITTED), None)


def faults(event: Record) -> Iterator[str]:
    yield from _envelope_faults(event, _ENVELOPE)
    if isinstance(data := event.get("data"), dict) and not event["type"].startswith("x."):
        yield from _payload_faults(event, data)


def _envelope_faults(event: Record, rules: dict[str, Rule]) -> Iterator[str]:
    required = ["aep", "id", "type", "time", "source", "agent"]
    if (event_type := str(event.get("type"))).startswith("agent."):
        forbidden = ["session", "run", "step", "seq"]
    else:
        forbidden = ["seq"] if is_foreign(event_type) else []
        required += ["session"] if forbidden else ["session", "seq"]
    for name in required:
        if name not in event:
            yield f"{name} is missing"
    for name in forbidden:
        if name in event:
            yield f"{name} does not belong on this type"
    for name, value in event.items():
        if name not in rules and not EXTENSION_NAME.fullmatch(name):
            yield f"{name} is not a legal attribute name"
        what, holds = rules.get(name, _SCALAR)
        if not holds(value):
            yield f"{name} should be {what}"


def _payload_faults(event: Record, data: Record) -> Iterator[str]:
    checks = [(name, data[name], _SHARED_FIELDS[name]) for name in data if name in _SHARED_FIELDS]
    for path, rule in _REQUIRED_FIELDS.get(event["type"], {}).items():
        checks.append((path.replace(" ", "."), dig(data, *path.split()), rule))
    if isinstance(cost := data.get("cost"), dict):
        checks.append(("cost.currency", cost.get("currency"), _TEXT))
        checks.append(("cost.total", cost.get("total", 0), _NUMBER))
    for name, value, (what, holds) in checks:
        if not holds(value):
            yield f"data.{name} " + ("is missing" if value is None else f"should be {what}")
    for field in Question.of(event).fields if "fields" in data else ():
        if field.type == "select" and not field.choices:
            yield f"the field {field.id} has no choices"
