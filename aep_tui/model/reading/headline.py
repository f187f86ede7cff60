"""One event in one safe line, for a row, the log or a pipe."""

from itertools import islice
from typing import Any, NamedTuple

from aep_tui.protocol import codec
from aep_tui.protocol.event import Event, Record, dig
from aep_tui.text import one_line

_MAIN_ARGUMENTS = (
    *("command", "cmd", "pattern", "query", "url", "file_path", "path"),
    *("description", "subject", "prompt", "input"),
)
# For each type, the fields worth a line. Other types show whichever of `_TELLING` they have.
_FIELDS = {
    "session.started": ["label"],
    "run.started": ["prompt"],
    "run.finished": ["summary"],
    "run.failed": ["reason", "error.message"],
    "run.cancelled": ["by", "reason"],
    "tool.completed": [],
    "tool.failed": ["error.type", "error.message"],
    "tool.denied": ["by", "rule"],
    "attention.requested": ["prompt"],
    "error.raised": ["error.type", "error.message"],
    "progress.status": ["phase", "message"],
    "session.compacted": ["trigger", "strategy"],
}
_TELLING = [
    *("name", "agent_type", "role", "task.title", "artifact.name", "query", "message", "text"),
    *("state", "status", "resolution", "scope", "reason", "detail", "label", "comment"),
]
_BRIEF = 200


class Headline(NamedTuple):
    event: Event
    time: float | None
    summary: str
    severity: str
    is_withheld: bool
    """Whether the capture level keeps arguments, results and prompts out of the event."""

    @classmethod
    def of(cls, line: bytes, event: Event | None = None) -> "Headline":
        event, record = event or codec.decode(line), codec.parse(line)
        summary = one_line(_summarize(event.type, record))
        severity = record.get("severity")
        level = severity if isinstance(severity, str) else "info"
        return cls(event, event.timestamp, summary, level, is_withheld(record))


def is_withheld(event: Record) -> bool:
    return event.get("capture") not in ("redacted", "full")


def content(event: Record, name: str) -> Any:
    """`args` or `result`, in whichever form was captured."""
    value = dig(event, "data", name)
    return dig(event, "data", f"{name}_redacted") if value is None else value


def main_argument(arguments: object) -> str:
    named = map(arguments.get, _MAIN_ARGUMENTS) if isinstance(arguments, dict) else ()
    return _brief(next(filter(None, named), arguments))


def _summarize(event_type: str, event: Record) -> str:
    data = event.get("data")
    if event_type == "tool.requested":
        return main_argument(content(event, "args"))
    if event_type == "tool.completed":
        status = dig(data, "status")
        return "" if status in (None, "success", "ok") else _brief(status)
    if event_type.startswith(("run.step.", "delegation.subagent.")):
        kind = next(filter(None, (dig(data, key) for key in ("name", "agent_type", "role"))), None)
        name = event.get("step") or event.get("subject") or dig(data, "child", "session")
        return ": ".join(_brief(part) for part in (kind or name, dig(data, "status")) if part)
    if isinstance(answer := dig(data, "answer"), dict):
        return ": ".join(_brief(part) for part in answer.values())
    if isinstance(error := dig(data, "error"), str):
        return error
    paths = _FIELDS.get(event_type, _TELLING)
    parts = [_brief(value) for path in paths if (value := dig(data, *path.split(".")))]
    if type(percent := dig(data, "percent")) in (int, float):
        return f"{': '.join(parts)} {percent}%".strip()
    return ": ".join(parts) if parts or event_type in _FIELDS else _brief(data)


def _brief(value: object, depth: int = 0) -> str:
    if type(value) is str:
        return value
    if isinstance(value, dict | list) and depth > 2:
        return "…"
    if isinstance(value, dict):
        pairs = islice(value.items(), 8)
        return " ".join(f"{key}={_brief(item, depth + 1)[:_BRIEF]}" for key, item in pairs)
    if isinstance(value, list):
        return " ".join(_brief(item, depth + 1)[:_BRIEF] for item in value[:20])
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)
