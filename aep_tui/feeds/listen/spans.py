"""A request to export traces, in either encoding, as lines of OTLP JSON."""

from base64 import b64encode
from collections.abc import Generator, Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Raw

from aep_tui.feeds.listen import density
from aep_tui.protocol import codec
from aep_tui.protocol.event import Record

_LINE_BYTES = 2**20  # the screen waits while one line is read
_NOTHING = Raw(b"{}")


class _Scope(msgspec.Struct, gc=False):
    scope: Raw = _NOTHING
    spans: list[Raw] | None = None


class _Resource(msgspec.Struct, rename="camel", gc=False):
    resource: Raw = _NOTHING
    scope_spans: list[_Scope] | None = None


class Export(msgspec.Struct, rename="camel", gc=False):
    """Only as much of it as is needed to part its spans. What they mean is the format's job."""

    resource_spans: list[_Resource] | None = None

    def checked(self) -> "Export":
        """Raises Refused if a part that cannot be split would hold up the screen."""
        scopes = [(r, scope) for r in self.resource_spans or () for scope in r.scope_spans or ()]
        density.check_heads([len(each.resource) + len(scope.scope) for each, scope in scopes])
        for _, scope in scopes:
            for span in scope.spans or ():
                if len(span) > density.MOST_IN_SPAN:
                    density.check_span(bytes(span))
        return self

    def lines(self) -> Iterator[bytes]:
        """One, unless it is large."""
        part: list[_Resource] = []
        size = 0
        for resource in self.resource_spans or ():
            for scope in resource.scope_spans or ():
                spans: list[Raw] = []
                for span in scope.spans or ():
                    if size > _LINE_BYTES:
                        yield _line(part)
                        part, spans, size = [], [], 0
                    if not spans:
                        part.append(_Resource(resource.resource, [_Scope(scope.scope, spans)]))
                        size += len(resource.resource) + len(scope.scope)
                    spans.append(span)
                    size += len(span)
        if part:
            yield _line(part)


def _line(part: list[_Resource]) -> bytes:
    return msgspec.json.encode(Export(part)).replace(b"\n", b" ") + b"\n"


def from_json(body: bytes) -> Export:
    """Raises ValueError, which quotes nothing of the body."""
    density.check_json(body)
    try:
        return msgspec.json.decode(body, type=Export).checked()
    except codec.REFUSALS:
        raise ValueError("the body is not an OTLP request in JSON") from None


def from_protobuf(body: bytes) -> Generator[float, None, Export]:
    """A job. Protobuf's own `MessageToDict` is several times slower, and puts ids in base64."""
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    try:
        yield from density.check_protobuf(body, ExportTraceServiceRequest.DESCRIPTOR)
        request = ExportTraceServiceRequest.FromString(body)
    except (DecodeError, LookupError):
        raise ValueError("the body is not an OTLP request in protobuf") from None
    resources = []
    for sent in request.resource_spans:
        scopes = []
        for group in sent.scope_spans:
            spans = []
            for span in group.spans:
                spans.append(_raw(_span(span)))
                yield 0
            scope = {"name": group.scope.name, "version": group.scope.version}
            scopes.append(_Scope(_raw(scope | _attributes(group.scope)), spans))
            yield 0
        resources.append(_Resource(_raw(_attributes(sent.resource)), scopes))
        yield 0
    return Export(resources).checked()


def _raw(record: Record) -> Raw:
    return Raw(msgspec.json.encode(record))


def _span(span: Any) -> Record:
    record = {
        **_ids(span),
        "name": span.name,
        "kind": span.kind,
        "startTimeUnixNano": str(span.start_time_unix_nano),
        "endTimeUnixNano": str(span.end_time_unix_nano),
        "attributes": _pairs(span.attributes),
        "status": {"code": (status := span.status).code, "message": status.message},
    }
    if parent := span.parent_span_id:
        record["parentSpanId"] = parent.hex()
    if flags := span.flags:
        record["flags"] = flags
    if events := span.events:
        record["events"] = [
            {"timeUnixNano": str(event.time_unix_nano), "name": event.name, **_attributes(event)}
            for event in events
        ]
    if links := span.links:
        record["links"] = [_ids(link) | _attributes(link) for link in links]
    return record


def _ids(message: Any) -> Record:
    return {"traceId": message.trace_id.hex(), "spanId": message.span_id.hex()}


def _attributes(message: Any) -> Record:
    return {"attributes": _pairs(message.attributes)}


def _pairs(pairs: Iterable[Any]) -> list[Record]:
    return [{"key": pair.key, "value": _value(pair.value)} for pair in pairs]


def _value(value: Any) -> Record:
    if text := value.string_value:  # most are, and this is the quickest way to ask
        return {"stringValue": text}
    match value.WhichOneof("value"):
        case "int_value":
            return {"intValue": str(value.int_value)}
        case "string_value":
            return {"stringValue": ""}
        case "bool_value":
            return {"boolValue": value.bool_value}
        case "double_value":
            return {"doubleValue": value.double_value}
        case "array_value":
            return {"arrayValue": {"values": list(map(_value, value.array_value.values))}}
        case "kvlist_value":
            return {"kvlistValue": {"values": _pairs(value.kvlist_value.values)}}
        case "bytes_value":
            return {"bytesValue": b64encode(value.bytes_value).decode()}
    return {}
