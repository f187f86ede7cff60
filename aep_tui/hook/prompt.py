"""An agent's permission prompt as an AEP request, and an answer as that agent's decision."""

from aep_tui.errors import UsageError
from aep_tui.protocol.event import Record, dig
from aep_tui.protocol.question import Question

_EVENT = "PermissionRequest"
_DENY_OR_LEAVE = [
    {"id": "deny", "label": "Deny"},
    {"id": "leave_to_its_terminal", "label": "Leave to its terminal"},
]


class Prompt:
    def __init__(self, agent: str, given: Record) -> None:
        """Raises ValueError for input that is anything but a permission request."""
        self.given = given
        self.tool = given.get("tool_name")
        self.input = given.get("tool_input")
        is_request = given.get("hook_event_name") == _EVENT
        if not (is_request and isinstance(self.tool, str) and isinstance(self.input, dict)):
            raise ValueError("not a permission request")
        self._is_claude = agent == "claude-code"
        is_form = self._is_claude and self.tool == "AskUserQuestion"
        self._questions: list[Record] = self.input["questions"] if is_form else []

    def request(self) -> Record:
        """The payload of its `attention.requested`."""
        if self._questions:
            fields = [_field(number, question) for number, question in enumerate(self._questions)]
            prompt = "\n".join(map(_explanation, self._questions))
            options = [{"id": "answer", "label": "Answer"}, *_DENY_OR_LEAVE]
            return {"kind": "form", "prompt": prompt, "fields": fields, "options": options}
        where = f" in {self.given['cwd']}" if self.given.get("cwd") else ""
        return {
            "kind": "permission",
            "prompt": f"Allow {self.tool}{where}?",
            "options": [{"id": "allow", "label": "Allow"}, *_DENY_OR_LEAVE],
            "context": self.input,
        }

    def decision(self, answer: Record) -> Record | None:
        """None leaves it to the agent's terminal. Raises UserError for an answer that won't do."""
        question = Question.of({"data": self.request()})
        question.check(answer)
        option, values = answer.get("option"), answer.get("values", {})
        if option == "deny":
            return _output(
                {"behavior": "deny", "message": answer.get("text") or "Denied in aep-tui."}
            )
        if answer.get("text"):  # a condition on an allow would be dropped without a word
            raise UsageError("Words reach the agent only with Deny.")
        if option not in ("allow", "answer", None):
            return None
        if option == "allow":
            # Without this echo, Claude Code ignores the decision.
            needs_echo = self._is_claude and self.tool == "ExitPlanMode"
            return _output(
                {"behavior": "allow"} | ({"updatedInput": self.input} if needs_echo else {})
            )
        answers = {}
        for field, asked in zip(question.fields, self._questions, strict=True):
            if not (value := values.get(field.id)):
                raise UsageError(f"{field.label} has no answer.")
            answers[asked["question"]] = ", ".join(value) if isinstance(value, list) else value
        updated = {"questions": self._questions, "answers": answers}
        return _output({"behavior": "allow", "updatedInput": updated})


def _output(decision: Record) -> Record:
    return {"hookSpecificOutput": {"hookEventName": _EVENT, "decision": decision}}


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
