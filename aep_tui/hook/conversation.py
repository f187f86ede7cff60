"""A permission hook's question, which lasts only as long as its agent is waiting for it."""

import json
import select
import time

from aep_tui.errors import UserError
from aep_tui.formats.registry import prompts
from aep_tui.hook.asker import Asker
from aep_tui.hook.transcript import Transcript
from aep_tui.hook.viewers import Viewers
from aep_tui.protocol.event import CALL_FOUND, PROMPT_MARK, Record

_POLL_SECONDS = 0.05
_RACE_SECONDS = 0.15
"""How long an agent may take to show that its own prompt has been answered."""


class Conversation(Asker):
    def __init__(self, agent: str, given: bytes, viewers: Viewers) -> None:
        self._prompt = prompt = prompts()[agent](json.loads(given))
        self._transcript = Transcript(prompt)
        # The agent's session by name, but from a source of our own: only the transcript may number
        # the events of that session.
        super().__init__(viewers, agent, prompt.session)
        self._writer.source += PROMPT_MARK + self._name
        self._call = ""

    def hold(self, seconds: float) -> Record | None:
        """What to tell the agent, or None to leave it to the agent's terminal."""
        prompt, deadline = self._prompt, time.time() + seconds
        session = {"label": f"{prompt.tool} needs permission", "cwd": prompt.given.get("cwd")}
        # How long a held-up agent is kept waiting depends on whether anyone is at a viewer.
        expiry = None if prompt.holds_up_agent() else deadline
        self._ask(session, prompt.request(), expiry, prompt.tool)
        while self._viewers and time.time() < deadline:
            if not self._viewers.are_attended and prompt.holds_up_agent():
                break
            commands = self._answers(_POLL_SECONDS)
            if commands and not prompt.holds_up_agent():
                time.sleep(_RACE_SECONDS)
            if self._is_over(commands):
                return None
            for command in commands:
                try:
                    output = prompt.output(command["data"]["answer"])
                except UserError as error:
                    self._reject(command, "invalid", str(error))
                    continue
                self._accept(command)
                return output
        self._time_out()
        return None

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


def _has_agent_gone() -> bool:
    """An agent that is killed leaves its hook running, with nobody to read its output."""
    output = select.poll()
    output.register(1, 0)
    return bool(output.poll(0))
