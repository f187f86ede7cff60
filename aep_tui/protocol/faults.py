"""What is wrong with one event, by the envelope's rules and its type's (AEP-0001, AEP-0002)."""

import math
import re
from collections.abc import Callable, Collection, Iterator
from functools import reduce
from operator import or_
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Raw, defstruct
from msgspec.json import Decoder

from aep_tui.protocol import codec
from aep_tui.protocol.event import (
    EXTENSION_NAME,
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

_CATEGORIES = (
    "agent|session|run|progress|tool|delegation|attention|resource|error|state|assessment"
    "|message|control"
)
_VENDOR_TYPE = r"x\.[a-z0-9_-]+(\.[a-z0-9_]+){2,}"
_TYPE = re.compile(rf"({_CATEGORIES})(\.[a-z0-9_]+)+|{_VENDOR_TYPE}")
_ANY_TYPE = re.compile(rf"(?!x\.)[a-z0-9_]+(\.[a-z0-9_]+)+|{_VENDOR_TYPE}")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)")
_ORDINARY_TIMES = re.compile(
    r"(?:2[0-9]{3}-(?!02-29|02-3|(?:0[469]|11)-31)(?:0[1-9]|1[0-2])-(?:0[1-9]|[12][0-9]|3[01])"
    r"T(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]+)?(?:Z|[+-][01][0-9]:[0-5][0-9])\n)*+"
)
_TYPE_IN_LINE = re.compile(rb'"type": ?"([a-z0-9_.-]{1,100})"')
_TRACEPARENT = re.compile(r"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")
_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]*:"
_URI = re.compile(rf"{_SCHEME}\S*")
_MOST_SHAPES = 200


class Rule(NamedTuple):
    what: str
    """What a value should be."""
    holds: Callable[[Any], object]
    sure: Any
    """A type whose values all pass, for the `Sieve`."""


def _one_of(*allowed: str) -> Rule:
    return Rule(" or ".join(allowed), lambda value: value in allowed, Literal[allowed])


def _matching(what: str, pattern: re.Pattern[str]) -> Rule:
    sure = Annotated[str, Meta(pattern=rf"\A(?:{pattern.pattern})\Z")]
    return Rule(what, lambda value: isinstance(value, str) and pattern.fullmatch(value), sure)


_TEXT = Rule("text", lambda v: isinstance(v, str), str)
_NAME = Rule(
    "text that is not empty", lambda v: isinstance(v, str) and v, Annotated[str, Meta(min_length=1)]
)
_COUNT = Rule(
    "a whole number from 0", lambda v: type(v) is int and v >= 0, Annotated[int, Meta(ge=0)]
)
_NUMBER = Rule(
    "a number", lambda v: type(v) is int or (type(v) is float and math.isfinite(v)), float
)
_OBJECT = Rule("an object", lambda v: isinstance(v, dict), defstruct("Object", []))
_LIST = Rule("a list", lambda v: isinstance(v, list), list[Raw])
_SCALAR = Rule("text, an integer or a boolean", lambda v: isinstance(v, str | int), str | int)
_DATE = Rule("RFC 3339", lambda v: _TIME.fullmatch(str(v)) and parse_time(v) is not None, None)

_ENVELOPE: dict[str, Rule] = {
    **dict.fromkeys(["id", "agent", "session", "run", "step", "subject", "cause"], _NAME),
    "aep": _one_of(VERSION),
    "type": _matching("a core or vendor type", _TYPE),
    "time": _DATE,
    "source": _matching("a URI", _URI),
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
_COST = {"currency": _TEXT, "total": _NUMBER}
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


class Sieve:
    """Passes events that surely have no fault, in a tenth of the time that `faults` takes.

    The rules for each type that it meets become a struct, and all of them one decoder.
    """

    def __init__(self, held_back: Collection[str] = ()) -> None:
        self._held_back = held_back
        self._shapes = {name: _shape(name) for name in ("tool.requested", "tool.completed")}
        self._decoder = Decoder(reduce(or_, self._shapes.values()))

    def doubtful(self, text: bytes) -> list[int]:
        """The places of the lines that it cannot vouch for. Each ends with a line feed."""
        try:
            if _match_patterns(self._decoder.decode_lines(text)):
                return []
        except codec.REFUSALS:
            pass
        events = list(map(self._decode, text.split(b"\n")[:-1]))
        all_match = _match_patterns(list(filter(None, events)))
        return [n for n, e in enumerate(events) if not (e and (all_match or _match_patterns([e])))]

    def _decode(self, line: bytes) -> Any:
        try:
            return self._decoder.decode(line)
        except codec.REFUSALS:
            found = _TYPE_IN_LINE.search(line)  # only a guess, which the decoder checks
        name, shapes = found[1].decode() if found else "", self._shapes
        is_new = name not in shapes and name not in self._held_back
        if not (is_new and _TYPE.fullmatch(name) and len(shapes) < _MOST_SHAPES):
            return None
        shapes[name] = _shape(name)
        self._decoder = Decoder(reduce(or_, shapes.values()))
        return self._decode(line)


def _match_patterns(events: list[Any]) -> bool:
    """Matching event by event would take longer than all the rest."""
    times = "\n".join([*[event.time for event in events], ""])
    is_timed = times.count("\n") == len(events) and _ORDINARY_TIMES.fullmatch(times)
    return bool(is_timed) and all(map(_URI.fullmatch, {event.source for event in events}))


def _shape(event_type: str) -> Any:
    """The rules for one type of event, as a struct. Extensions and forms are left to `faults`."""
    required, forbidden = _attributes(event_type)
    envelope = {name: rule.sure for name, rule in _ENVELOPE.items() if name not in forbidden}
    del envelope["type"]
    envelope["time"] = envelope["source"] = str  # left to `_match_patterns`
    if not event_type.startswith("x."):
        data = {name: rule.sure for name, rule in _SHARED_FIELDS.items()}
        data["cost"] = _struct({name: rule.sure for name, rule in _COST.items()}, ["currency"])
        data["fields"], needed = Annotated[list[Raw], Meta(max_length=0)], []
        for path, rule in _REQUIRED_FIELDS.get(event_type, {}).items():
            name, *inner = path.split()
            data[name] = _struct({inner[0]: rule.sure}, inner) if inner else rule.sure
            needed.append(name)
        envelope["data"] = _struct(data, needed)
    return _struct(envelope, required, forbid_unknown_fields=True, tag_field="type", tag=event_type)


def _struct(types: dict[str, Any], required: list[str], **options: Any) -> Any:
    names = {name.replace(".", "_"): name for name in types}
    fields: list[Any] = [
        (key, types[name]) if name in required else (key, types[name], None)
        for key, name in names.items()
    ]
    return defstruct("Sound", fields, rename=names, kw_only=True, gc=False, **options)


def _attributes(event_type: str) -> tuple[list[str], list[str]]:
    """Those that it must have, and those that it must not."""
    always = ["aep", "id", "type", "time", "source", "agent"]
    if event_type.startswith("agent."):
        return always, ["session", "run", "step", "seq"]
    if is_foreign(event_type):
        return [*always, "session"], ["seq"]
    return [*always, "session", "seq"], []


def _envelope_faults(event: Record, rules: dict[str, Rule]) -> Iterator[str]:
    required, forbidden = _attributes(str(event.get("type")))
    for name in required:
        if name not in event:
            yield f"{name} is missing"
    for name in forbidden:
        if name in event:
            yield f"{name} does not belong on this type"
    for name, value in event.items():
        if name not in rules and not EXTENSION_NAME.fullmatch(name):
            yield f"{name} is not a legal attribute name"
        what, holds, _ = rules.get(name, _SCALAR)
        if not holds(value):
            yield f"{name} should be {what}"


def _payload_faults(event: Record, data: Record) -> Iterator[str]:
    checks = [(name, data[name], _SHARED_FIELDS[name]) for name in data if name in _SHARED_FIELDS]
    for path, rule in _REQUIRED_FIELDS.get(event["type"], {}).items():
        checks.append((path.replace(" ", "."), dig(data, *path.split()), rule))
    if isinstance(cost := data.get("cost"), dict):
        stated = {"total": 0} | cost
        checks += [(f"cost.{name}", stated.get(name), rule) for name, rule in _COST.items()]
    for name, value, (what, holds, _) in checks:
        if not holds(value):
            yield f"data.{name} " + ("is missing" if value is None else f"should be {what}")
    for field in Question.of(event).fields if "fields" in data else ():
        if field.type == "select" and not field.choices:
            yield f"the field {field.id} has no choices"
