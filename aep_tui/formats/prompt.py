"""An agent's permission prompt as an AEP request, and an answer as that agent's decision."""

from pathlib import Path
from typing import ClassVar

from aep_tui.errors import UsageError
from aep_tui.protocol.event import Record
from aep_tui.protocol.question import Question

_EVENT = "PermissionRequest"
ALWAYS = "always_allow"
DENY_OR_LEAVE = [
    {"id": "deny", "label": "Deny"},
    {"id": "leave_to_its_terminal", "label": "Leave to its terminal"},
]


class Prompt:
    """What the agents' hooks have in common. Each agent adds what is its own."""

    settings: ClassVar[str]
    """Where the hook is set up, and what else it needs, to end a sentence."""

    def __init__(self, given: Record) -> None:
        """Raises ValueError for input that is anything but a permission request."""
        tool, arguments = given.get("tool_name"), given.get("tool_input")
        is_request = given.get("hook_event_name") == _EVENT
        if not (is_request and isinstance(tool, str) and isinstance(arguments, dict)):
            raise ValueError("not a permission request")
        self.given = given
        self.tool = tool
        self.input = arguments
        self.session = str(given.get("session_id") or "unknown")
        """The name that the transcript gives to the session that asks."""
        self.transcript = Path(str(given.get("transcript_path")))

    @staticmethod
    def configuration(command: str, seconds: int) -> Record:
        hook = {"type": "command", "command": command, "timeout": seconds}
        return {"hooks": {_EVENT: [{"matcher": "*", "hooks": [hook]}]}}

    def holds_up_agent(self) -> bool:
        """Whether the agent's own prompt stays hidden for as long as the hook waits."""
        return True

    def was_answered_in_terminal(self) -> bool:
        """As far as anything but the transcript tells."""
        return False

    def is_about(self, tool: str, arguments: object) -> bool:
        """Whether a call in the transcript is just like this one. The hook is not told its id."""
        return (tool, arguments) == (self.tool, self.input)

    def request(self) -> Record:
        """The payload of its `attention.requested`."""
        where = f" in {self.given['cwd']}" if self.given.get("cwd") else ""
        return {
            "kind": "permission",
            "prompt": f"Allow {self.tool}{where}?",
            "options": [{"id": "allow", "label": "Allow"}, *DENY_OR_LEAVE],
            "context": self.input,
        }

    def output(self, answer: Record) -> Record | None:
        """None leaves it to the agent's terminal. Raises UserError for an answer that won't do."""
        Question.of({"data": self.request()}).check(answer)
        if answer.get("option") == "deny":
            decision = {"behavior": "deny", "message": answer.get("text") or "Denied in aep-tui."}
        elif answer.get("text"):  # a condition on an allow would be dropped without a word
            raise UsageError("Words reach the agent only with Deny.")
        elif answer.get("option") in ("allow", ALWAYS, "answer", None):
            decision = {"behavior": "allow"} | self._allowed(answer)
        else:
            return None
        return {"hookSpecificOutput": {"hookEventName": _EVENT, "decision": decision}}

    def _allowed(self, answer: Record) -> Record:
        """What goes with an allow."""
        return {}
