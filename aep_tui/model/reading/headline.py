"""One event in one safe line, for a row, the log or a pipe."""

from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple, TypedDict

from msgspec.json import Decoder

from aep_tui.protocol import codec
from aep_tui.protocol.event import Event, Record, dig
from aep_tui.text import one_line

_MAIN_ARGUMENTS = (
    *(
        "command",
        "cmd",
        "pattern",
        "query",
        "url",
        "file_path",
        "filePath",
        "notebook_path",
        "path",
    ),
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
_PATHS = {kind: [path.split(".") for path in paths] for kind, paths in _FIELDS.items()}
_TELLING_PATHS = [path.split(".") for path in _TELLING]
_BRIEF = 200


class _Envelope(TypedDict, total=False):
    """As much of one as a headline needs."""

    severity: Any
    capture: Any
    step: Any
    subject: Any
    data: Any


class _Request(TypedDict, total=False):
    data: "_Arguments"


class _Arguments(TypedDict, total=False):
    args: Any
    args_redacted: Any


_decode_envelope, _decode_request = Decoder(_Envelope).decode, Decoder(_Request).decode


class Headline(NamedTuple):
    event: Event
    time: float | None
    summary: str
    severity: str
    is_withheld: bool
    """Whether the capture level keeps arguments, results and prompts out of the event."""

    @classmethod
    def of(cls, line: bytes) -> "Headline":
        event, record = codec.decode(line), _read(line, _decode_envelope)
        summary = one_line(_summarize(event.type, record))
        severity = record.get("severity")
        level = severity if isinstance(severity, str) else "info"
        return cls(event, event.timestamp, summary, level, is_withheld(record))


def summary_of(line: bytes, event: Event) -> str:
    """A headline's summary alone. Most events are a call's, so little of those is read."""
    if event.type == "tool.completed" and event.data.status is None and b'"status"' not in line:
        return ""
    decode = _decode_request if event.type == "tool.requested" else _decode_envelope
    return one_line(_summarize(event.type, _read(line, decode)))


def _read(line: bytes, decode: Callable[[bytes], Any]) -> Any:
    """Its depth is not limited, but `_brief` does not go deep."""
    try:
        return decode(line)
    except codec.REFUSALS:
        return codec.parse(line)


def is_withheld(event: Record) -> bool:
    return event.get("capture") not in ("redacted", "full")


def content(event: Record, name: str) -> Any:
    """`args` or `result`, in whichever form was captured."""
    if not isinstance(data := event.get("data"), dict):
        return None
    return data.get(f"{name}_redacted") if (value := data.get(name)) is None else value


def main_argument(arguments: object) -> str:
    if isinstance(arguments, dict):
        for name in _MAIN_ARGUMENTS:
            if value := arguments.get(name):
                return _brief(value)
    return _brief(arguments)


def _summarize(event_type: str, event: Record) -> str:
    data: Any = event.get("data")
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
    paths = _PATHS.get(event_type, _TELLING_PATHS) if isinstance(data, dict) else []
    parts = [_brief(value) for path in paths if path[0] in data and (value := dig(data, *path))]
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
