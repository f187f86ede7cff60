"""The edits that one call made."""

import posixpath
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from msgspec import UNSET
from msgspec.structs import replace

from aep_tui.formats import formats
from aep_tui.formats.edits import EDITS, READERS, Edit
from aep_tui.formats.values import conform, objects, text
from aep_tui.model.reading.headline import content
from aep_tui.model.reading.history import History
from aep_tui.model.reading.rows import Call, Leaf, Row, rows_of
from aep_tui.model.session import Session
from aep_tui.model.state import State
from aep_tui.protocol.event import Record, dig
from aep_tui.query.changes.hunks import Hunk, figures, hunks_of, tally
from aep_tui.text import count, one_line

ARTIFACT = "progress.artifact.produced"


class Step(NamedTuple):
    """One edit of one file."""

    edit: Edit
    hunks: list[Hunk]
    row: Row
    event: int
    """The one that said it was done."""
    tool: str
    """Or `ARTIFACT`, where it was no call."""


def steps_of(leaf: Leaf) -> list[Step]:
    """A call that has failed, was denied or is still open has none."""
    journal, events, edits = leaf.history.journal, leaf.events, []
    tool = (head := journal.event(events[0])).tool_name
    if isinstance(leaf, Call) and leaf.state is State.DONE:
        formats()  # they bring the readers
        if tool in READERS or EDITS.encode() in journal.line(events[-1]):
            edits = edits_in(journal.record(events[0]), journal.record(events[-1]), tool)
    elif head.type == ARTIFACT:  # the standard's one word on files, and it only names them
        uri = text(dig(journal.record(events[0]), "data", "artifact", "uri"))
        if uri.startswith("file:///"):
            tool, edits = ARTIFACT, [Edit(unquote(uri.removeprefix("file://")))]
    return [Step(edit, hunks_of(edit, leaf.key), leaf.key, events[-1], tool) for edit in edits]


def edits_in(request: Record, end: Record, tool: str = "") -> list[Edit]:
    """Those that the end lists; or else, given the tool, those that its arguments tell of."""
    arguments = content(request, "args")
    listed = (item for item in objects(dig(end, "data", EDITS)) if type(item.get("path")) is str)
    edits = [edit for item in listed if (edit := conform(item, Edit)) is not UNSET]
    if not edits and tool in READERS and isinstance(arguments, dict):
        edits = READERS[tool](arguments, text(content(end, "result")))
    given = ((edit, edit.new_in and dig(arguments, edit.new_in)) for edit in edits if edit.path)
    return [replace(edit, new=new) if isinstance(new, str) else edit for edit, new in given]


def folder_of(history: History, session: Session) -> str:
    start = history.at(session.start)
    return (start and start.event.data.cwd) or ""


def located(path: str, folder: str, top: str) -> str:
    """A path that is given from `folder`, as seen from `top`."""
    is_on_a_drive = path[1:3] in (":\\", ":/")
    whole = path if is_on_a_drive else posixpath.normpath(posixpath.join(folder, path))
    top = top.rstrip("/\\")
    return whole[len(top) + 1 :] if top and whole.startswith((f"{top}/", f"{top}\\")) else whole


def words_for(call: Call) -> str:
    """For its row: the files, with the lines added and removed. Empty if it changed none."""
    return _words(call.history, call.key, *call.events) if call.state is State.DONE else ""


@lru_cache(512)
def _words(history: History, row: Row, *events: int) -> str:
    """A row is drawn in every frame, and what its events say never changes."""
    run = rows_of(history, row.session).run(row.run)
    position = run.position(events[0]) if run else None
    if not (run and position is not None and (steps := steps_of(run.row(position)))):
        return ""
    folder = folder_of(history, row.session)
    paths = sorted({located(step.edit.to or step.edit.path, folder, folder) for step in steps})
    names = ", ".join(paths) if len(paths) < 3 else count(len(paths), "file")
    lines = figures(*tally(hunk for step in steps for hunk in step.hunks))
    return f"{one_line(names)}  {' '.join(filter(None, lines))}".rstrip()
