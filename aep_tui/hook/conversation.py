"""The hook as a small AEP agent: it asks every viewer, and takes the first valid answer."""

import contextlib
import json
import math
import secrets
import select
import socket
import time

from aep_tui.errors import UserError
from aep_tui.hook.prompt import Prompt
from aep_tui.hook.transcript import Transcript
from aep_tui.protocol import codec
from aep_tui.protocol.emit import SessionWriter
from aep_tui.protocol.event import RESPOND, Record, dig, format_time

_POLL_SECONDS = 0.2
_SILENCE_SECONDS = 4


def converse(
    agent: str, text: bytes, viewers: list[socket.socket], seconds: float
) -> Record | None:
    """The agent's decision, or None to leave it to the agent's terminal."""
    conversation = _Conversation(agent, Prompt(agent, json.loads(text)), viewers)
    try:
        return conversation.hold(seconds)
    finally:
        for viewer in viewers:
            viewer.close()


class _Conversation:
    def __init__(self, agent: str, prompt: Prompt, viewers: list[socket.socket]) -> None:
        self._prompt = prompt
        self._viewers = dict.fromkeys(viewers, b"")
        """Each with the part of a line that it has sent."""
        self._heard = dict.fromkeys(viewers, time.monotonic())
        # A session of its own: only the transcript may number the events of the agent's.
        self._writer = SessionWriter(socket.gethostname(), agent, f"prompt-{secrets.token_hex(6)}")
        self._request = ""

    def hold(self, seconds: float) -> Record | None:
        prompt, deadline = self._prompt, time.time() + seconds
        transcript = Transcript(prompt)
        agent_id = prompt.given.get("agent_id")
        parent = f"agent-{agent_id}" if agent_id else prompt.given.get("session_id")
        started = {
            "label": f"{prompt.tool} needs permission",
            "parent": parent and {"session": parent},
        }
        self._emit("session.started", started)
        request = prompt.request() | {
            "expires_at": format_time(deadline),
            "respond_via": ["control"],
        }
        self._request = self._emit(
            "attention.requested", request, subject=prompt.tool, severity="notice"
        )
        while self._viewers and time.time() < deadline:
            commands = self._receive()
            if transcript.shows_it_is_over():
                self._close("attention.resolved", {"resolution": "dismissed"})
                return None
            for command in commands:
                answer, cause = command["data"]["answer"], command["id"]
                try:
                    decision = prompt.decision(answer)
                except UserError as error:
                    self._emit(
                        "control.rejected", {"reason": "invalid", "detail": str(error)}, cause=cause
                    )
                    continue
                self._emit("control.accepted", {}, cause=cause)
                self._emit(
                    "attention.answered",
                    {"answer": answer, "via": "control"},
                    subject=self._request,
                    cause=cause,
                )
                self._close("attention.resolved", {"resolution": "answered"})
                return decision
        self._close("attention.timeout", {"after_ms": int(seconds * 1000)})
        return None

    def _receive(self) -> list[Record]:
        """The answers to this request that have arrived."""
        lines: list[bytes] = []
        for viewer in select.select(list(self._viewers), [], [], _POLL_SECONDS)[0]:
            chunk = b""
            with contextlib.suppress(OSError):
                chunk = viewer.recv(2**16)
            *whole, self._viewers[viewer] = (self._viewers[viewer] + chunk).split(b"\n")
            lines += whole
            self._heard[viewer] = time.monotonic() if chunk else -math.inf
        for viewer in list(self._viewers):
            if time.monotonic() - self._heard[viewer] > _SILENCE_SECONDS:
                del self._viewers[viewer]
                viewer.close()
        ours = RESPOND, self._writer.session, self._request
        commands = map(json.loads, lines)
        return [
            c for c in commands if tuple(dig(c, k) for k in ("type", "session", "subject")) == ours
        ]

    def _close(self, event_type: str, data: Record) -> None:
        self._emit(event_type, data, subject=self._request)
        self._emit("session.ended", {"reason": "normal"})

    def _emit(self, event_type: str, data: Record, **envelope: str | None) -> str:
        event = self._writer.event(event_type, format_time(time.time()), data, **envelope)
        for viewer in list(self._viewers):
            try:
                viewer.sendall(codec.encode(event) + b"\n")
            except OSError:  # it has quit, or is stopped
                del self._viewers[viewer]
        return str(event["id"])
