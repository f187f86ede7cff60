"""Export requests, each of which has some of the spans of any number of traces."""

from hashlib import sha256
from operator import attrgetter
from typing import Any

from msgspec.json import Decoder

from aep_tui.formats.otlp.conventions import Role, span_of
from aep_tui.formats.otlp.records import Attributes, RawSpan, Request
from aep_tui.formats.otlp.trace import UNNAMED, Trace
from aep_tui.formats.registry import Format, register
from aep_tui.formats.shared import Forgetful, Shared
from aep_tui.formats.shelf import Archive, Ids
from aep_tui.formats.values import conform
from aep_tui.protocol.diagnosis import OTLP_SIGNALS
from aep_tui.protocol.event import Record

_LATEST = 1000
_decode = Decoder(Request).decode
_position = attrgetter("event.seq", "event.id")

Key = tuple[str, str]
"""A service's name, and a trace's id."""


class Traces(Forgetful):
    """Those of all streams, since one may be split over files. The least recent come first."""

    def __init__(self, shared: Shared) -> None:
        self._shared = shared
        self.working: dict[Key, Trace] = {}
        self._others: dict[Key, Trace] = {}
        """With no agent's work so far. They give no events, so nothing else would limit them."""
        self._forgotten: Ids = set()

    def __len__(self) -> int:
        return len(self.working) + len(self._others)

    def take(self, key: Key, scope: str, raw: RawSpan) -> None:
        span_id = raw.span_id.lower()
        trace = self.working.get(key) or self._others.get(key)
        if (trace and span_id in trace.spans) or key[1] + span_id in self._forgotten:
            return
        trace, given = trace or Trace(*key, self._shared), Attributes(raw.attributes)
        span = span_of(raw, given, scope)
        self._others.pop(key, None)
        is_working = self.working.pop(key, None) or span.role is not Role.OTHER
        (self.working if is_working else self._others)[key] = trace
        if len(self._others) > 2 * _LATEST:
            self._others = dict(list(self._others.items())[-_LATEST:])
        trace.take(span, raw, given)

    def forget(self, archive: Archive) -> None:
        for key in list(self.working)[:-_LATEST]:
            self._forgotten.update(key[1] + span for span in self.working.pop(key).spans)
        self._forgotten = archive.shelve(self._forgotten)


def _identify(raw: RawSpan) -> None:
    """By what it says, so that its work counts, and counts once."""
    digest = sha256(ascii(raw).encode()).hexdigest()
    raw.span_id = raw.span_id or digest[:16]
    if not raw.trace_id:
        raw.trace_id, raw.parent_span_id = digest[:32], ""


@register
class OpenTelemetry(Format):
    name = "otlp"
    title = "OpenTelemetry"

    def __init__(self, path: str, shared: Shared) -> None:
        super().__init__(path, shared)
        self._unended: set[Key] = set()

    def recognises(self, record: Record) -> bool:
        return any(isinstance(record.get(signal), list) for signal in OTLP_SIGNALS)

    def decode(self, line: bytes) -> Request | None:
        request = _decode(line)
        return None if request.resource_spans is None else request

    def translate(self, record: Any) -> None:
        request: Request = record if type(record) is Request else conform(record, Request)
        traces = self.shared.one(Traces, self.shared)
        keys: dict[Key, None] = {}
        out, known = self.shared.out, len(self.shared.out)
        for group in request.resource_spans or ():
            service = Attributes(group.resource.attributes).text("service.name")
            service = service or f"{UNNAMED}:{self.name}"
            for scoped in group.scope_spans:
                for raw in scoped.spans:
                    if not (raw.trace_id and raw.span_id):
                        _identify(raw)
                    keys[key := (service, raw.trace_id.lower())] = None
                    traces.take(key, scoped.scope.name, raw)
        for key in keys:
            self.shared.mention(key[1])
            if trace := traces.working.get(key):
                trace.conclude()
                (self._unended.discard if trace.has_root else self._unended.add)(key)
        out[known:] = sorted(out[known:], key=_position)  # or it would be built twice

    def close(self) -> None:
        for key in sorted(self._unended):
            if trace := self.shared.one(Traces, self.shared).working.get(key):
                trace.conclude(is_last=True)
        self._unended.clear()

    def forget(self, archive: Archive) -> None:
        if self._unended:
            self._unended &= self.shared.one(Traces, self.shared).working.keys()
