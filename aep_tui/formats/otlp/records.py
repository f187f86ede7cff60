"""The parts of an export request that are read."""

from typing import Any

from msgspec import Struct, field

from aep_tui.protocol import codec


class Value(Struct, frozen=True, gc=False):
    string: str | None = field(default=None, name="stringValue")
    integer: int | float | str | None = field(default=None, name="intValue")
    double: float | str | None = field(default=None, name="doubleValue")
    boolean: bool | None = field(default=None, name="boolValue")
    array: "Array | None" = field(default=None, name="arrayValue")
    pairs: "Pairs | None" = field(default=None, name="kvlistValue")

    def plain(self) -> Any:
        """As ordinary JSON."""
        if self.string is not None:
            return self.string
        if self.integer is not None:
            return natural(self.integer) or (0 if self.integer == "0" else self.integer)
        if self.array:
            return [value.plain() for value in self.array.values]
        if self.pairs:
            return {each.key: each.value.plain() for each in self.pairs.values}
        return self.boolean if self.double is None else self.double


class Attribute(Struct, gc=False):
    key: str = ""
    value: Value = Value()


class Array(Struct, gc=False):
    values: list[Value] = []


class Pairs(Struct, gc=False):
    values: list[Attribute] = []


class Status(Struct, frozen=True, gc=False):
    code: int | float | str = 0
    message: str = ""


class SpanEvent(Struct, gc=False):
    name: str = ""
    attributes: list[Attribute] = []


class RawSpan(Struct, gc=False, rename="camel"):
    trace_id: str = ""
    span_id: str = ""
    parent_span_id: str = ""
    name: str = ""
    kind: int | float | str = 0
    flags: int | float | str = 0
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
            if name in self.raw and (value := self.raw[name].plain()) is not None:
                return value
        return None

    def text(self, *names: str) -> str:
        for name in names:
            if name in self.raw and (words := self.raw[name].string or self.raw[name].integer):
                return str(words)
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
