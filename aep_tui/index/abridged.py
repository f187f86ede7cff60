"""Large transcripts, read only from as far back as the state of their sessions depends on.

A cut is made only where it has been seen to leave the same work open as the longer reading did.
It then serves for as long as the file only grows. Totals and titles do not survive it.
"""

import zlib
from collections import deque

from msgspec import Struct

from aep_tui.cached import Cached
from aep_tui.feeds.files.found import Found
from aep_tui.formats import formats
from aep_tui.index.part import Part, Reading, reading
from aep_tui.index.reading import WHOLE, Cut, Cuts, size_of
from aep_tui.model.reading.moment import Moment
from aep_tui.model.session import Session

LARGE_BYTES = 2**18
_FIRST_BYTES = 2**15
_GROWTH = 4
_CHECKED_BYTES = 1024
_LAST_CALLS, _LAST_OPEN_CALLS = 5, 50
_LIVELY_SECONDS = 3600
"""A subagent that has been silent for longer keeps nobody busy, whether or not it has ended."""


class _Mark(Struct, array_like=True):
    inode: int
    cut: Cut
    check: int
    """Of the bytes before the cut."""
    tried: int
    """The file's size when a later cut was last looked for."""


class Abridger:
    def __init__(self, files: list[Found], version: object) -> None:
        """Only the cuts of `files` are kept."""
        self._cached = Cached("cuts", version)
        saved = self._cached.load(dict[str, _Mark]) or {}
        self._marks = {file.path: saved[file.path] for file in files if file.path in saved}

    def cut_of(self, file: Found) -> Cut:
        """Raises OSError."""
        return self._mark_of(file).cut

    def read(self, files: list[Found]) -> Part:
        """Raises OSError."""
        marks = {file.path: self._mark_of(file) for file in files}
        cuts = {path: mark.cut for path, mark in marks.items()}
        with reading(_left(files, cuts), cuts) as longer:
            if size_of(files, {}) - sum(mark.tried for mark in marks.values()) > LARGE_BYTES:
                self._keep(files, {**cuts, **_later_cuts(longer, cuts)})
            return longer._replace(files=files).part()

    def _mark_of(self, file: Found) -> _Mark:
        mark, status = self._marks.get(file.path), file.status
        is_same = mark and mark.inode == status.st_ino and mark.tried <= status.st_size
        if mark and is_same and mark.check == _check(file, mark.cut):
            return mark
        return _Mark(status.st_ino, WHOLE, 0, 0)

    def _keep(self, files: list[Found], cuts: Cuts) -> None:
        for file in files:
            cut, status = cuts[file.path], file.status
            self._marks[file.path] = _Mark(status.st_ino, cut, _check(file, cut), status.st_size)
        self._cached.save(self._marks)


def _left(files: list[Found], cuts: Cuts) -> list[Found]:
    return [file for file in files if cuts[file.path].offset < file.status.st_size]


def _later_cuts(longer: Reading, cuts: Cuts) -> Cuts:
    """The file of a subagent that has finished is cut at its end. Empty if none will do."""
    moment, files, back = longer.moment, longer.files, _FIRST_BYTES
    expected, bearing = _gist(moment), _bearing(moment)
    over = {path for path, sessions in longer.met.sessions.items() if bearing.isdisjoint(sessions)}
    while back // _GROWTH < size_of(files, cuts):
        later = {f.path: _cut(f, cuts[f.path], 0 if f.path in over else back) for f in files}
        if size_of(files, later) * 2 > size_of(files, cuts):
            break
        with reading(_left(files, later), later) as shorter:
            if _gist(shorter.moment) == expected:
                return later
        back *= _GROWTH
    return {}


def _bearing(moment: Moment) -> set[Session]:
    """Those at the top, the latest to speak, and subagents that have work open."""
    sessions, parents = moment.store.sessions, moment.hierarchy.parents
    latest = sorted(sessions, key=lambda session: session.last_time or 0)[-1:]
    return {s for s in sessions if s not in parents or moment.summary(s).work.is_open} | {*latest}


def _gist(moment: Moment) -> dict[str, object]:
    """The work, and what later records may refer to: a run, some of its calls, and subagents."""
    gist: dict[str, object] = {}
    times = {session: session.last_time or 0 for session in _bearing(moment)}
    lately = max(times.values(), default=0) - _LIVELY_SECONDS
    lively = {session.name for session, time in times.items() if time > lately}
    for session in times:
        summary, rows = moment.summary(session), moment.rows(session)
        run = rows.runs[-1] if rows.runs else rows.outside
        calls = list(deque(run.calls(), _LAST_OPEN_CALLS)) if summary.work.is_open else []
        heads = [head for head, end, _ in calls if end is None]
        heads += [head for head, *_ in calls[-_LAST_CALLS:]]
        made = [(event.time, event.tool_name) for event in map(moment.journal.event, heads)]
        gist[session.name] = summary.work, bool(rows.runs), made, lively & {*summary.relatives}
    return gist


def _cut(file: Found, earlier: Cut, back: int) -> Cut:
    """At the start of a line, no more than so far from the end. A compressed file has none."""
    (offset, turn), place = earlier, file.status.st_size - back
    if not file.path.endswith(".jsonl"):
        return earlier
    marks = [mark for format in formats() for mark in format.turn_marks]
    with open(file.path, "rb") as stream:
        stream.seek(offset)
        while offset < place:
            line = stream.readline(file.status.st_size - offset)
            if not line.endswith(b"\n"):
                break
            turn = offset if any(map(line.__contains__, marks)) else turn
            offset += len(line)
    return Cut(offset, turn)


def _check(file: Found, cut: Cut) -> int:
    with open(file.path, "rb") as stream:
        stream.seek(start := max(cut.offset - _CHECKED_BYTES, 0))
        return zlib.crc32(stream.read(cut.offset - start))
