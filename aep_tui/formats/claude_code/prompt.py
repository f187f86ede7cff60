"""Claude Code's permission prompts and questions. Its own prompt races with the hook."""

import contextlib
import json
import os
import time

from aep_tui.errors import UsageError
from aep_tui.formats.claude_code.layout import HOME
from aep_tui.formats.claude_code.permissions import suggestion
from aep_tui.formats.prompt import ALWAYS, DENY_OR_LEAVE, Prompt
from aep_tui.protocol.event import Record, dig


class ClaudePrompt(Prompt):
    settings = "~/.claude/settings.json"

    def __init__(self, given: Record) -> None:
        super().__init__(given)
        self._questions = self.input["questions"] if self.tool == "AskUserQuestion" else []
        self._suggested = suggestion(given.get("permission_suggestions"))
        self._agent_id = given.get("agent_id")
        self._began = time.time()
        self._has_prompted = False
        if self._agent_id:
            self.session, path = f"agent-{self._agent_id}", self.transcript
            if not path.name.startswith("agent-"):
                self.transcript = path.parent / path.stem / "subagents" / f"{self.session}.jsonl"

    def holds_up_agent(self) -> bool:
        """A subagent in the background prompts only once the hook has returned."""
        is_yet_to_prompt = bool(self._agent_id) and not self._has_prompted
        return is_yet_to_prompt and self._status().get("kind") == "interactive"

    def was_answered_in_terminal(self) -> bool:
        """The transcript would not show an approval until the command had finished."""
        status = self._status()
        if status.get("status") in (None, "waiting"):
            self._has_prompted |= bool(status.get("status"))
            return False
        # A subagent's parent may start or stop working for reasons of its own.
        has_moved_on = status.get("statusUpdatedAt", 0) > self._began * 1000
        return self._has_prompted or (has_moved_on and not self._agent_id)

    def request(self) -> Record:
        if not self._questions:
            request = super().request()
            if self._suggested:
                label = f"Always allow {self._suggested.words}"
                request["options"].append({"id": ALWAYS, "label": label})
            return request
        return {
            "kind": "form",
            "prompt": "\n".join(map(_explanation, self._questions)),
            "fields": [_field(number, question) for number, question in enumerate(self._questions)],
            "options": [{"id": "answer", "label": "Answer"}, *DENY_OR_LEAVE],
        }

    def _allowed(self, answer: Record) -> Record:
        allowed: Record = {}
        if self._suggested and answer.get("option") == ALWAYS:
            allowed["updatedPermissions"] = self._suggested.updates
        if self.tool == "ExitPlanMode":  # without this echo, the decision is ignored
            allowed["updatedInput"] = self.input
        answers = {}
        for number, question in enumerate(self._questions):
            if not (value := dig(answer, "values", str(number))):
                raise UsageError(f"{_field(number, question)['label']} has no answer.")
            answers[question["question"]] = ", ".join(value) if isinstance(value, list) else value
        if answers:
            allowed["updatedInput"] = {"questions": self._questions, "answers": answers}
        return allowed

    def _status(self) -> Record:
        """What the process says of itself. One that was killed leaves its file behind."""
        statuses = []
        for path in HOME.root.glob(f"sessions/{os.environ.get('CLAUDE_PID') or '*'}.json"):
            with contextlib.suppress(OSError, ValueError):
                statuses.append(json.loads(path.read_bytes()))
        ours = [s for s in statuses if dig(s, "sessionId") == self.given.get("session_id")]
        return max(ours, key=lambda status: status.get("startedAt", 0), default={})


def _field(number: int, question: Record) -> Record:
    return {
        "id": str(number),
        "type": "select",
        "label": question.get("header") or question["question"],
        "choices": [
            {"id": option["label"], "label": option["label"]} for option in question["options"]
        ],
        "multi": question.get("multiSelect") is True,
        "other": True,
    }


def _explanation(question: Record) -> str:
    described = (o for o in question["options"] if dig(o, "description"))
    header = f"{question['header']}: " if question.get("header") else ""
    return "\n".join(
        [header + question["question"], *(f"  {o['label']}: {o['description']}" for o in described)]
    )
