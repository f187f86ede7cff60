"""What the inspector and a request's card show: events as passages of text."""

import difflib
import json
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from aep_tui.formats.thread import THOUGHT
from aep_tui.model.reading.headline import content, is_withheld
from aep_tui.protocol import codec
from aep_tui.protocol.event import Record, dig

_DIFFED_LINES = 1000
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path")
_PROSE_KEYS = ("prompt", "text", "message", "summary")


class Passage(NamedTuple):
    text: str
    """Not yet made safe, and of any length."""
    role: str = "text"
    syntax: str | None = None
    """A language, or a file name to tell one from."""


GAP = Passage("")


def heading(text: str) -> list[Passage]:
    return [GAP, Passage(text, "heading")]


def arguments(request: Record) -> Iterator[Passage]:
    """Every argument of a call: a command as a command, and an edit as a diff."""
    given = content(request, "args")
    if given is None:
        yield _absent("arguments", request)
        return
    if not isinstance(given, dict):
        yield value(given)
        return
    rest = dict(given)
    path = next((given[key] for key in _PATH_KEYS if isinstance(given.get(key), str)), None)
    shown = [*_take_command(rest), *_take_edits(rest)]
    if path and isinstance(rest.get("content"), str):
        shown.append(Passage(rest.pop("content"), syntax=path))
    # The short ones first, so that a long diff cannot push the path out of sight.
    if shown and shown[0].syntax == "bash":
        yield shown.pop(0)
    yield from fields(rest)
    yield from shown
    if not given:
        yield Passage("no arguments", "dim")


def outcome(end: Record, request: Record | None) -> Iterator[Passage]:
    """A call's error, refusal or result."""
    data, result = end.get("data"), content(end, "result")
    if end["type"] == "tool.denied":
        yield from heading("Denied")
        yield from fields({key: dig(data, key) for key in ("by", "rule") if dig(data, key)})
    elif end["type"] == "tool.failed":
        yield from heading("Error")
        yield from error(end)
    if result is not None or end["type"] == "tool.completed":
        path = next(
            filter(None, (dig(content(request or {}, "args"), k) for k in _PATH_KEYS)), None
        )
        is_read = "read" in str(dig(data, "tool", "name")).lower() and isinstance(path, str)
        yield from heading("Result")
        yield _absent("result", end) if result is None else value(result, path if is_read else None)


def error(event: Record) -> Iterator[Passage]:
    raised = dig(event, "data", "error")
    if not isinstance(raised, dict):
        yield Passage(str(raised), "failed") if raised else _absent("error", event)
        return
    said = [str(raised[key]) for key in ("type", "message") if raised.get(key)]
    yield Passage(": ".join(said), "failed")
    if not raised.get("message") and is_withheld(event):
        yield _absent("message", event)
    yield from fields({k: v for k, v in raised.items() if k not in ("type", "message")})


def payload(event: Record) -> Iterator[Passage]:
    """Any event's `data`, with what a person wrote or should read set as prose."""
    data = event.get("data")
    if not isinstance(data, dict):
        if data is not None or event.get("capture") == "none":
            yield _absent("payload", event) if data is None else value(data)
        return
    rest = {key: item for key, item in data.items() if key != THOUGHT}
    for key in _PROSE_KEYS:
        if isinstance(rest.get(key), str):
            yield Passage(rest.pop(key))
    if event["type"] == "run.started" and "prompt" not in data and is_withheld(event):
        yield _absent("prompt", event)
    if rest.pop("error", None):
        yield from error(event)
    yield from fields(rest)


def thinking(event: Record) -> Iterator[Passage]:
    """What the model thought before it, which `payload` leaves out."""
    if thought := dig(event, "data", THOUGHT):
        yield from (*heading("Thinking"), value(thought))


def fields(named: Record) -> Iterator[Passage]:
    for name, item in named.items():
        shown = value(item)
        if len(shown.text) < 300 and (shown.syntax == "json" or "\n" not in shown.text):
            brief = item if isinstance(item, str) and item else json.dumps(item, ensure_ascii=False)
            yield Passage(f"{name}: {brief}", "field")
        else:
            yield Passage(f"{name}:", "field")
            yield shown


def value(item: object, syntax: str | None = None) -> Passage:
    if isinstance(item, str):
        if item.startswith(("*** Begin Patch", "diff --git", "--- ")):
            return Passage(item, syntax="diff")
        return Passage(item, syntax=syntax) if item else Passage("(empty)", "dim")
    return Passage(indented(codec.encode(item)), syntax="json")


def indented(line: bytes) -> str:
    """JSON spread over lines, with every value spelled just as it was."""
    try:
        return msgspec.json.format(line).decode(errors="replace")
    except codec.REFUSALS:  # NaN, or half a surrogate pair
        return line.decode(errors="replace")


def _absent(what: str, event: Record) -> Passage:
    if is_withheld(event):
        return Passage(f"{what} withheld (capture: {event.get('capture') or 'metadata'})", "dim")
    return Passage(f"no {what} recorded", "dim")


def _take_command(rest: Record) -> Iterator[Passage]:
    for key in ("command", "cmd"):
        if isinstance(rest.get(key), str):
            command = rest.pop(key)
            is_patch = command.startswith("*** Begin Patch")
            yield value(command) if is_patch else Passage(f"$ {command}", syntax="bash")


def _take_edits(rest: Record) -> Iterator[Passage]:
    def is_edit(item: object) -> bool:
        return all(isinstance(dig(item, key), str) for key in ("old_string", "new_string"))

    if is_edit(rest):
        yield _diff(rest.pop("old_string"), rest.pop("new_string"))
    elif isinstance(edits := rest.get("edits"), list) and edits and all(map(is_edit, edits)):
        for edit in map(dict, rest.pop("edits")):
            yield _diff(edit.pop("old_string"), edit.pop("new_string"))
            yield from fields(edit)


def _diff(old: str, new: str) -> Passage:
    before, after = old.split("\n"), new.split("\n")
    changes = [("replace", 0, len(before), 0, len(after))]
    if len(before) + len(after) <= _DIFFED_LINES:  # matching is quadratic
        changes = list(difflib.SequenceMatcher(None, before, after).get_opcodes())
    lines = []
    for change, low, high, new_low, new_high in changes:
        lines += [("  " if change == "equal" else "- ") + line for line in before[low:high]]
        lines += ["+ " + line for line in after[new_low:new_high] if change != "equal"]
    return Passage("\n".join(lines), syntax="diff")
