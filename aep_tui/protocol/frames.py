"""Messages on the WebSocket binding (AEP-0003 §2 to §4)."""

from typing import Any, NamedTuple

from aep_tui.protocol import cloudevents, codec
from aep_tui.protocol.commands import ACK_WINDOW_SECONDS, AGENT
from aep_tui.protocol.event import VERSION, Event, Record, dig

_LONGEST_ACK_WINDOW = 600


class Claim(NamedTuple):
    """A connected emitter that uses a session name, as a roster lists it."""

    agent: str | None
    accepts: frozenset[str] | None
    """The commands that it declared, or None if it declared nothing."""
    ack_window: float = ACK_WINDOW_SECONDS

    @classmethod
    def of(cls, agent: Any, control: object) -> "Claim":
        accepts, window = dig(control, "accepts"), dig(control, "ack_window_ms")
        is_stated = type(window) in (int, float) and window > 0
        return cls(
            agent if isinstance(agent, str) else None,
            frozenset(map(str, accepts)) if isinstance(accepts, list) else None,
            min(window, _LONGEST_ACK_WINDOW * 1000) / 1000 if is_stated else ACK_WINDOW_SECONDS,
        )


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
        record = (cloudevents.translate(record) or [record])[0]
        return cls(line, codec.coerce(record) if codec.claims_to_be_event(record) else None, {})


def hello(role: str, capabilities: Record) -> Record:
    return {
        "type": "hello",
        "versions": [VERSION],
        "role": role,
        "identity": {"agent": AGENT},
        "capabilities": capabilities,
    }
