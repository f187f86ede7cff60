"""A permission or a question as a card, and an answer to it as the reply that OpenCode takes."""

import json
import re

from aep_tui.errors import UsageError
from aep_tui.formats.prompt import ALWAYS
from aep_tui.formats.values import objects, text
from aep_tui.protocol.event import Record, dig
from aep_tui.protocol.question import Question

REPLIES = {"allow": "once", ALWAYS: "always", "deny": "reject"}
_DENY = {"id": "deny", "label": "Deny"}
_DIFF_BANNER = re.compile(r"^Index: .*\n=+\n", re.MULTILINE)
_LONGEST_RULE = 240
"""Any more could not be read whole on a small screen."""


def card(request: Record, arguments: object = None) -> Record:
    """The payload of its `attention.requested`. The call's `arguments` are shown beside it."""
    if "questions" in request:
        questions = objects(request["questions"])
        return {
            "kind": "form",
            "prompt": "\n".join(map(_explanation, questions)),
            "fields": [_field(number, question) for number, question in enumerate(questions)],
            "options": [{"id": "answer", "label": "Answer"}, _DENY],
        }
    permission, metadata = text(request.get("permission")), request.get("metadata")
    options = [{"id": "allow", "label": "Allow"}, _DENY]
    also = "Deny also denies any other permission that this session waits for."
    if 0 < len(rules := _spelled(request.get("always"))) <= _LONGEST_RULE:
        label = f"Always allow {permission} {rules}, in this project until OpenCode restarts"
        options.append({"id": ALWAYS, "label": label})
        also += "\nAlways also allows those of them that it covers."
    shown = list(arguments.values()) if isinstance(arguments, dict) else []
    details = dict(metadata) if isinstance(metadata, dict) else {}
    if isinstance(diff := details.get("diff"), str):
        details["diff"] = _DIFF_BANNER.sub("", diff)
    return {
        "kind": "permission",
        "prompt": f"Allow {permission} {_spelled(request.get('patterns'))}?\n{also}",
        "options": options,
        "context": {name: value for name, value in details.items() if value not in shown} or None,
    }


def reply(request: Record, answer: Record) -> tuple[str, Record]:
    """A path and a body. Raises UsageError rather than drop any of the answer."""
    question = Question.of({"data": card(request)})
    question.check(answer)
    option, words = answer.get("option"), answer.get("text")
    if question.kind == "permission":
        if words and option != "deny":
            raise UsageError("Words reach the agent only with Deny.")
        body = {"reply": REPLIES[answer["option"]]} | ({"message": words} if words else {})
        return "reply", body
    if words:
        raise UsageError("Words reach the agent only as the answer to a question.")
    if option == "deny":
        return "reject", {}
    answers = []
    for field in question.fields:
        if not (value := dig(answer, "values", field.id)):
            raise UsageError(f"{field.label} has no answer.")
        answers.append(value if isinstance(value, list) else [value])
    return "reply", {"answers": answers}


def answer_in(request: Record, replied: Record) -> Record:
    """What somebody answered, from the event that tells of it."""
    if "questions" not in request:
        ids = (option for option, word in REPLIES.items() if word == replied.get("reply"))
        return {"option": next(ids, text(replied.get("reply")))}
    if not isinstance(answers := replied.get("answers"), list):
        return {"option": "deny"}
    return {"option": "answer", "values": {str(n): given for n, given in enumerate(answers)}}


def settles(request: Record, option: object, other: Record) -> bool:
    """Whether OpenCode gives the answer to one request to another of its session's too."""
    if "questions" in request or "questions" in other:
        return False
    if option == ALWAYS and request.get("permission") == other.get("permission"):
        rules = "|".join(map(_expression, _strings(request.get("always"))))
        return all(re.fullmatch(rules, one, re.DOTALL) for one in _strings(other.get("patterns")))
    return option == "deny"


def _expression(pattern: str) -> str:
    stem = pattern.removesuffix(" *")  # such a rule covers the bare command too
    wild = re.escape(stem).replace(r"\*", ".*").replace(r"\?", ".")
    return wild if stem == pattern else f"{wild}(?: .*)?"


def _strings(value: object) -> list[str]:
    return list(map(str, value)) if isinstance(value, list) else []


def _spelled(patterns: object) -> str:
    """In quotes, so that none can pass for two."""
    return ", ".join(
        json.dumps(one, ensure_ascii=False) + " (anything)" * (one == "*")
        for one in _strings(patterns)
    )


def _field(number: int, question: Record) -> Record:
    labels = [text(option.get("label")) for option in objects(question.get("options"))]
    return {
        "id": str(number),
        "type": "select",
        "label": text(question.get("header")) or text(question.get("question")),
        "choices": [{"id": label, "label": label} for label in labels],
        "multi": question.get("multiple") is True,
        "other": question.get("custom") is not False,
    }


def _explanation(question: Record) -> str:
    described = (o for o in objects(question.get("options")) if o.get("description"))
    asked = ": ".join(filter(None, (text(question.get(key)) for key in ("header", "question"))))
    return "\n".join([asked, *(f"  {o.get('label')}: {o['description']}" for o in described)])
