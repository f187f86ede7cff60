"""Commands (AEP-0004): events of our own that name somebody else's session."""

import socket
import time
from dataclasses import dataclass
from urllib.parse import quote

from aep_tui.protocol.codec import encode
from aep_tui.protocol.event import CANCEL, NOT_CARRIED, RESPOND, VERSION, Record, format_time

AGENT = "aep-tui"
ACK_WINDOW_SECONDS = 10.0
MASK = "••••••"

_REFUSALS = {
    "unsupported": "the agent does not accept this command",
    "unauthorized": "this connection is not allowed to send commands",
    "busy": "the agent is busy",
    "refused": "the agent declined",
    "invalid": "the agent could not use it",
    "no-route": "the agent is not connected",
    "ambiguous": "several connected agents use this session's name",
}


@dataclass(frozen=True)
class Command:
    id: str
    type: str
    session: str
    line: bytes
    """What goes on the wire. A retry sends these same bytes."""


def respond(session: str, request_id: str, answer: Record, *, typed: bool) -> Command:
    """`typed` says that the answer holds free text, which `capture` must own up to."""
    envelope = {"subject": request_id, "cause": request_id}
    return _command(RESPOND, session, {"answer": answer}, envelope, typed=typed)


def steer(command_type: str, session: str, run: str | None = None) -> Command:
    """Cancel a run or a session, or pause or resume a session."""
    if command_type != CANCEL:
        return _command(command_type, session, {}, {})
    if run is None:
        return _command(CANCEL, session, {"scope": "session"}, {})
    return _command(CANCEL, session, {"scope": "run"}, {"run": run})


def instruct(command_type: str, session: str, text: str) -> Command:
    return _command(command_type, session, {"text": text}, {}, typed=True)


def not_carried(command: Command, reason: str) -> bytes:
    """A line for our own record. It is sent nowhere."""
    return _command(NOT_CARRIED, command.session, {"reason": reason}, {"cause": command.id}).line


def explain(reason: str, detail: str = "") -> str:
    """A refusal by an agent or a relay, in plain words."""
    words = _REFUSALS.get(reason, reason or "no reason was given")
    return f"{words} ({detail})" if detail else words


def _command(
    command_type: str, session: str, data: Record, envelope: Record, *, typed: bool = False
) -> Command:
    from ulid import ULID  # slow to import, and most viewers never send

    record = {
        "aep": VERSION,
        "id": (command_id := str(ULID())),
        "type": command_type,
        "time": format_time(time.time()),
        "source": f"aep://{quote(socket.gethostname(), safe='')}/agent/{AGENT}",
        "agent": AGENT,
        "session": session,
        **envelope,
        "capture": "full" if typed else "metadata",
        "data": data,
    }
    return Command(command_id, command_type, session, encode(record))
