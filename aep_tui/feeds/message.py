"""What a WebSocket's message holds (AEP-0003 §2)."""

from typing import NamedTuple

from aep_tui.formats import cloudevents
from aep_tui.protocol import codec
from aep_tui.protocol.event import Event, Record, dig


class Message(NamedTuple):
    """An event, or a frame, or (with neither) something to count as skipped."""

    line: bytes
    """With its line feed."""
    event: Event | None
    frame: Record

    @classmethod
    def of(cls, text: str | bytes) -> "Message":
        # In JSON a line feed can only be spacing.
        line = (text.encode() if isinstance(text, str) else text).replace(b"\n", b" ") + b"\n"
        try:
            return cls(line, codec.decode_strictly(line), {})
        except codec.REFUSALS:
            pass
        try:
            record = codec.parse(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(kind := dig(record, "type"), str):
            return cls(line, None, {})
        if "." not in kind:
            return cls(line, None, record)
        record = cloudevents.unwrapped(record)
        return cls(line, codec.coerce(record) if codec.claims_to_be_event(record) else None, {})
