"""The words around a match, and what kind of thing it is in."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from aep_tui.formats.thread import THOUGHT
from aep_tui.model.reading.headline import main_argument
from aep_tui.protocol import codec
from aep_tui.protocol.event import Event, Record, dig
from aep_tui.query.finding.search import pattern_of
from aep_tui.text import one_line

_REACH = 300
"""How many characters are kept on each side."""
_OF_A_CALL = {"requested": "call", "completed": "result", "failed": "error", "denied": "denied"}
# By the last word of the type, which the standard's messages and our own have in common.
_OF_A_MESSAGE = {"prompted": "prompt", "submitted": "prompt", "replied": "reply"}
_KINDS = {
    "session.started": "session",
    "run.started": "prompt",
    "run.finished": "run result",
    "run.failed": "run error",
    "attention.requested": "request",
    "attention.answered": "answer",
    "error.raised": "error",
}


class Excerpt(NamedTuple):
    """Its words are safe to show."""

    kind: str
    before: str
    match: str
    after: str

    @classmethod
    def of(cls, line: bytes, sought: str) -> "Excerpt":
        kind = _kind(codec.decode(line))
        record = codec.parse(line)
        for text in _texts(record, line):
            if span := _span(text, sought):
                kind = "thinking" if text is dig(record, "data", THOUGHT) else kind
                start, end = span
                before = "…" * (start > _REACH) + text[max(start - _REACH, 0) : start]
                after = text[end : end + _REACH] + "…" * (end + _REACH < len(text))
                return cls(kind, _plain(before).lstrip(), one_line(text[start:end]), _plain(after))
        return cls(kind, "", "", "")


def _kind(event: Event) -> str:
    family, _, verb = event.type.removeprefix("x.aep-tui.").rpartition(".")
    if family == "tool" and verb in _OF_A_CALL:
        return f"{one_line(event.tool_name, 60) or 'tool'} {_OF_A_CALL[verb]}"
    if family.startswith("message"):
        return _OF_A_MESSAGE.get(verb) or one_line(verb, 60)
    return _KINDS.get(event.type) or one_line(f"{family} {verb}".strip(), 60)


def _texts(record: Record, line: bytes) -> Iterator[str]:
    """Where the match may be. What was said comes first, in the order written."""
    pending: list[tuple[str, object]] = [("", record.get("data"))]
    named = []
    while pending:
        named.append(pair := pending.pop())
        if isinstance(value := pair[1], str):
            yield value
        elif isinstance(value, dict):
            pending += reversed(value.items())
        elif isinstance(value, list):
            pending += (("", item) for item in reversed(value))
    for name, value in [*sorted(named, key=lambda pair: _is_nested(pair[1])), *record.items()]:
        yield f"{name}: {main_argument(value)}" if name else ""
    yield line.decode(errors="replace")  # for somebody who is looking for JSON itself


def _is_nested(value: object) -> bool:
    return isinstance(value, dict | list)


def _span(text: str, sought: str) -> tuple[int, int] | None:
    """In a very long text, `find` is far quicker than a pattern that ignores case."""
    folded = text.lower() if sought == sought.lower() else text
    if (start := folded.find(sought)) < 0:
        return None
    if len(folded) != len(text) and (found := pattern_of(sought).search(text)):
        return found.span()
    return start, start + len(sought)


def _plain(text: str) -> str:
    return one_line(re.sub(r"[ \t\r\n]+", " ", text), 2 * _REACH)
