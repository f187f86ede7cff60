"""A few megabytes of empty records would decode to gigabytes, so records are counted first."""

import re
from typing import Any

from aep_tui.feeds.listen.bodies import Refused
from aep_tui.pacing import Job

MOST_FIELDS = 2**20  # a real span has a hundred or so, and 512 are sent at a time
MOST_COMMAS = 2**22  # those in strings count too
MOST_IN_SPAN = 200_000  # it is read in one go; a real one has this many only in embeddings
MOST_IN_HEAD = 2**18  # bytes of a resource and its scope
MOST_IN_HEADS = 2**26

_FIELDS = rb'(?:(?:[^",]++|"(?:[^"\\]++|\\.)*+")*+,){%d}+'

_VARINT, _DELIMITED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}


def check_json(body: bytes) -> None:
    if body.count(b",") > MOST_COMMAS:
        raise _too_many()


def check_span(span: bytes) -> None:
    """Commas in its strings cost nothing, and do not count."""
    if span.count(b",") >= MOST_IN_SPAN and re.match(_FIELDS % MOST_IN_SPAN, span):
        raise Refused(413, "payload-too-large", "a span has too many attributes or events")


def check_heads(sizes: list[int]) -> None:
    """A resource is written out again for each of its scopes, and both are for each line."""
    if max(sizes, default=0) > MOST_IN_HEAD or sum(sizes) > MOST_IN_HEADS:
        raise Refused(413, "payload-too-large", "a resource or a scope is too large")


def check_protobuf(body: bytes, descriptor: Any) -> Job:
    """Walks the wire format, building nothing. Raises LookupError where it is not protobuf."""
    if len(body) <= 2 * MOST_FIELDS:  # none is smaller than two bytes
        return
    at, inside = 0, [(len(body), descriptor)]
    for count in range(MOST_FIELDS):
        while at >= inside[-1][0]:
            inside.pop()
            if not inside:
                return
        tag, at = _varint(body, at)
        if tag & 7 == _VARINT:
            at = _varint(body, at)[1]
        elif tag & 7 == _DELIMITED:
            size, at = _varint(body, at)
            field = inside[-1][1].fields_by_number.get(tag >> 3)
            if field and field.message_type:
                inside.append((at + size, field.message_type))
            else:
                at += size
        else:
            at += _FIXED_BYTES[tag & 7]
        if not count % 1000:
            yield at / len(body)
    raise _too_many()


def _varint(body: bytes, at: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        byte, at = body[at], at + 1
        value |= (byte & 127) << shift
        if byte < 128:
            return value, at
    raise LookupError


def _too_many() -> Refused:
    return Refused(413, "payload-too-large", "too many records: send smaller batches")
