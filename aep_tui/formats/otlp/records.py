"""The parts of an export request that are read. An attribute is decoded only if it is asked for."""

import re
from typing import Any

import orjson
from msgspec import Raw, Struct, field

from aep_tui.formats.values import objects
from aep_tui.protocol import codec

_INTEGER = re.compile(r"-?[0-9]{1,19}")


class Attribute(Struct, gc=False):
    key: str = ""
    value: Raw = Raw(b"null")


class Status(Struct, frozen=True, gc=False):
    code: int | str = 0
    message: str = ""


class SpanEvent(Struct, gc=False):
    name: str = ""
    attributes: list[Attribute] = []


class RawSpan(Struct, gc=False, rename="camel"):
    trace_id: str = ""
    span_id: str = ""
    parent_span_id: str = ""
    name: str = ""
    kind: int | str = 0
    flags: int = 0
    start: int | float | str = field(default=0, name="startTimeUnixNano")
    end: int | float | str = field(default=0, name="endTimeUnixNano")
    attributes: list[Attribute] = []
    events: list[SpanEvent] = []
    status: Status = Status()


class Scope(Struct, frozen=True, gc=False):
    name: str = ""


class ScopeSpans(Struct, gc=False):
    scope: Scope = Scope()
    spans: list[RawSpan] = []


class Resource(Struct, gc=False):
    attributes: list[Attribute] = []


class ResourceSpans(Struct, gc=False, rename="camel"):
    resource: Resource = field(default_factory=Resource)
    scope_spans: list[ScopeSpans] = []


class Request(Struct, gc=False, rename="camel"):
    resource_spans: list[ResourceSpans] | None = None


class Attributes:
    """Each method takes the names that one fact goes by, and reads the first that fits."""

    __slots__ = ("raw",)

    def __init__(self, attributes: list[Attribute]) -> None:
        self.raw = {each.key: each.value for each in attributes}

    def value(self, *names: str) -> Any:
        for name in names:
            if name in self.raw and (value := _plain(_parse(self.raw[name]))) is not None:
                return value
        return None

    def text(self, *names: str) -> str:
        for name in names:
            if name in self.raw and (value := _plain(_parse(self.raw[name]))) != "":
                if type(value) is str:
                    return value
                if type(value) is int:
                    return str(value)
        return ""

    def count(self, *names: str) -> int:
        return natural(self.value(*names))

    def json(self, *names: str) -> Any:
        return unpacked(self.value(*names))


def unpacked(value: object) -> Any:
    """What a string of JSON holds. One that was cut short, or is mere words, stays as it is."""
    if type(value) is str and value.startswith(("{", "[", '"')):
        try:
            return codec.parse(value.encode())
        except ValueError:
            pass
    return value


def natural(value: Any) -> int:
    """A 64-bit integer may be written as a string. Anything that is not one is 0."""
    try:
        number = int(value)
    except (TypeError, ValueError, OverflowError):
        return 0
    return number if 0 < number < 2**63 and value is not True else 0


def _parse(raw: Raw) -> Any:
    try:
        return orjson.loads(memoryview(raw))
    except ValueError:
        return codec.parse(bytes(raw))


def _plain(value: object) -> Any:
    """An `AnyValue` as ordinary JSON."""
    if type(value) is not dict:
        return None
    for kind, held in value.items():
        if kind in ("stringValue", "doubleValue", "boolValue"):
            return held
        if kind == "intValue":
            return int(held) if type(held) is str and _INTEGER.fullmatch(held) else held
        if kind in ("arrayValue", "kvlistValue") and type(held) is dict:
            items = objects(held.get("values"))
            if kind == "arrayValue":
                return [_plain(item) for item in items]
            return {str(item.get("key")): _plain(item.get("value")) for item in items}
    return None
