"""Frames on the WebSocket binding (AEP-0003 §2 to §4)."""

from typing import Any, NamedTuple

from aep_tui.protocol.commands import ACK_WINDOW_SECONDS, AGENT
from aep_tui.protocol.event import VERSION, Record, dig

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


def hello(capabilities: Record) -> Record:
    return {
        "type": "hello",
        "versions": [VERSION],
        "role": "consumer",
        "identity": {"agent": AGENT},
        "capabilities": capabilities,
    }
