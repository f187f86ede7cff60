"""A small AEP agent with one request, which it puts to every viewer."""

import os
import socket
import time

from aep_tui.hook.viewers import Viewers
from aep_tui.protocol.emit import SessionWriter
from aep_tui.protocol.event import RESPOND, Record, dig, format_time


class Asker:
    def __init__(self, viewers: Viewers, agent: str, session: str | None = None) -> None:
        self._viewers = viewers
        self._name = os.urandom(6).hex()
        """It makes our ids unique, since a command names no source."""
        self._writer = SessionWriter(socket.gethostname(), agent, session or self._name)
        self._request, self._began = "", time.time()

    def _ask(
        self, session: Record, request: Record, expiry: float | None, subject: str | None = None
    ) -> None:
        self._emit("session.started", session)
        terms = {"expires_at": expiry and format_time(expiry), "respond_via": ["control"]}
        self._request = self._emit(
            "attention.requested", request | terms, subject=subject, severity="notice"
        )

    def _answers(self, seconds: float) -> list[Record]:
        ours = RESPOND, self._writer.session, self._request
        return [
            command
            for command in self._viewers.receive(seconds)
            if tuple(dig(command, key) for key in ("type", "session", "subject")) == ours
        ]

    def _accept(self, command: Record) -> None:
        self._emit("control.accepted", {}, cause=command["id"])
        self._answered({"answer": command["data"]["answer"], "via": "control"}, command["id"])

    def _reject(self, command: Record, reason: str, detail: str) -> None:
        self._emit("control.rejected", {"reason": reason, "detail": detail}, cause=command["id"])

    def _answered(self, data: Record, cause: str | None = None) -> None:
        self._emit("attention.answered", data, subject=self._request, cause=cause)
        self._close("attention.resolved", {"resolution": "answered"})

    def _time_out(self) -> None:
        self._close("attention.timeout", {"after_ms": int((time.time() - self._began) * 1000)})

    def _close(self, event_type: str, data: Record) -> None:
        self._emit(event_type, data, subject=self._request)
        self._emit("session.ended", {"reason": "normal"})

    def _emit(self, event_type: str, data: Record, **envelope: str | None) -> str:
        name = f"{self._name}.{self._writer.seq}"
        now = format_time(time.time())
        self._viewers.send(self._writer.event(event_type, now, data, id=name, **envelope))
        return name
