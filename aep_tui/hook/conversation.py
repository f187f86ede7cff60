"""The hook as a small AEP agent: it asks every viewer, and takes the first valid answer."""

import json
import secrets
import select
import socket
import time

from aep_tui.errors import UserError
from aep_tui.formats.registry import prompts
from aep_tui.hook.transcript import Transcript
from aep_tui.hook.viewers import Finder, Viewers
from aep_tui.protocol.emit import SessionWriter
from aep_tui.protocol.event import CALL_FOUND, PROMPT_MARK, RESPOND, Record, dig, format_time

_POLL_SECONDS = 0.05
_RACE_SECONDS = 0.15
"""How long an agent may take to show that its own prompt has been answered."""


class Conversation:
    def __init__(
        self, agent: str, given: bytes, connections: list[socket.socket], find_more: Finder
    ) -> None:
        self._prompt = prompt = prompts()[agent](json.loads(given))
        self._viewers = Viewers(connections, find_more)
        self._transcript = Transcript(prompt)
        # The agent's session by name, but from a source of our own: only the transcript may number
        # the events of that session. Ids are unique too, since a command names no source.
        self._name = secrets.token_hex(6)
        self._writer = SessionWriter(socket.gethostname(), agent, prompt.session)
        self._writer.source += PROMPT_MARK + self._name
        self._request = self._call = ""

    def hold(self, seconds: float) -> Record | None:
        """What to tell the agent, or None to leave it to the agent's terminal."""
        prompt, began = self._prompt, time.time()
        label = f"{prompt.tool} needs permission"
        self._emit("session.started", {"label": label, "cwd": prompt.given.get("cwd")})
        # How long a held-up agent is kept waiting depends on whether anyone is at a viewer.
        expiry = None if prompt.holds_up_agent() else format_time(began + seconds)
        request = prompt.request() | {"expires_at": expiry, "respond_via": ["control"]}
        self._request = self._emit(
            "attention.requested", request, subject=prompt.tool, severity="notice"
        )
        while self._viewers and time.time() < began + seconds:
            if not self._viewers.are_attended and prompt.holds_up_agent():
                break
            commands = self._answers()
            if commands and not prompt.holds_up_agent():
                time.sleep(_RACE_SECONDS)
            if self._is_over(commands):
                return None
            for command in commands:
                answer, cause = command["data"]["answer"], command["id"]
                try:
                    output = prompt.output(answer)
                except UserError as error:
                    self._reject(command, "invalid", str(error))
                    continue
                self._emit("control.accepted", {}, cause=cause)
                self._answered({"answer": answer, "via": "control"}, cause)
                return output
        self._close("attention.timeout", {"after_ms": int((time.time() - began) * 1000)})
        return None

    def _answers(self) -> list[Record]:
        ours = RESPOND, self._writer.session, self._request
        return [
            command
            for command in self._viewers.receive(_POLL_SECONDS)
            if tuple(dig(command, key) for key in ("type", "session", "subject")) == ours
        ]

    def _is_over(self, commands: list[Record]) -> bool:
        """Whether the agent has gone on without us. If so, that is said, and these are refused."""
        transcript = self._transcript
        transcript.read()
        if (call := transcript.call) and call.id != self._call and not transcript.has_call_ended:
            self._call = call.id
            self._emit(CALL_FOUND, {}, cause=call.id, severity="debug")
        is_answered = transcript.has_call_ended or self._prompt.was_answered_in_terminal()
        if not (is_answered or transcript.has_run_ended or _has_agent_gone()):
            return False
        for command in commands:
            why = "it had been answered in its terminal" if is_answered else "the turn was over"
            self._reject(command, "refused", why)
        if is_answered:
            self._answered({"answer": {}, "via": "oob"})
        else:
            self._close("attention.resolved", {"resolution": "dismissed"})
        return True

    def _reject(self, command: Record, reason: str, detail: str) -> None:
        self._emit("control.rejected", {"reason": reason, "detail": detail}, cause=command["id"])

    def _answered(self, data: Record, cause: str | None = None) -> None:
        self._emit("attention.answered", data, subject=self._request, cause=cause)
        self._close("attention.resolved", {"resolution": "answered"})

    def _close(self, event_type: str, data: Record) -> None:
        self._emit(event_type, data, subject=self._request)
        self._emit("session.ended", {"reason": "normal"})

    def _emit(self, event_type: str, data: Record, **envelope: str | None) -> str:
        name = f"{self._name}.{self._writer.seq}"
        now = format_time(time.time())
        self._viewers.send(self._writer.event(event_type, now, data, id=name, **envelope))
        return name


def _has_agent_gone() -> bool:
    """An agent that is killed leaves its hook running, with nobody to read its output."""
    output = select.poll()
    output.register(1, 0)
    return bool(output.poll(0))
