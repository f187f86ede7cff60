"""Large transcripts, read only from as far back as the state of their sessions depends on.

A cut is made only where it has been seen to leave the same work open as the longer reading did.
It then serves for as long as the file only grows. Totals and titles do not survive it.
"""

import zlib
from collections import deque
from contextlib import suppress

from msgspec import Struct

from aep_tui.cached import Cached
from aep_tui.feeds.files.found import Found
from aep_tui.index.part import Part, Reading, reading
from aep_tui.index.reading import Cuts, size_of
from aep_tui.model.reading.moment import Moment
from aep_tui.model.session import Session

LARGE_BYTES = 2**18
_FIRST_BYTES = 2**15
_GROWTH = 4
_CHECKED_BYTES = 1024
_LAST_CALLS = 5


class _Mark(Struct, array_like=True):
    inode: int
    cut: int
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

    def cut_of(self, file: Found) -> int:
        """Raises OSError."""
        mark, status = self._marks.get(file.path), file.status
        is_same = mark and mark.inode == status.st_ino and mark.tried <= status.st_size
        return mark.cut if mark and is_same and mark.check == _check(file, mark.cut) else 0

    def read(self, files: list[Found]) -> Part:
        """Raises OSError."""
        cuts = {file.path: self.cut_of(file) for file in files}
        with reading(_left(files, cuts), cuts) as longer:
            tried = {path: self._marks[path].tried for path, cut in cuts.items() if cut}
            if size_of(files, tried) > LARGE_BYTES:
                self._keep(files, cuts | _later_cuts(longer, cuts))
            return longer._replace(files=files).part()

    def _keep(self, files: list[Found], cuts: Cuts) -> None:
        for file in files:
            cut, status = cuts[file.path], file.status
            self._marks[file.path] = _Mark(status.st_ino, cut, _check(file, cut), status.st_size)
        self._cached.save(self._marks)


def _left(files: list[Found], cuts: Cuts) -> list[Found]:
    return [file for file in files if cuts[file.path] < file.status.st_size]


def _later_cuts(longer: Reading, cuts: Cuts) -> dict[str, int]:
    """The file of a subagent that has finished is cut at its end. Empty if none will do."""
    moment, files, size = longer.moment, longer.files, _FIRST_BYTES
    expected, bearing = _gist(moment), _bearing(moment)
    over = {f.path for f in files if bearing.isdisjoint(longer.met.sessions.get(f.path, ()))}
    while True:
        later = {
            file.path: max(cuts[file.path], _cut(file, 0 if file.path in over else size))
            for file in files
        }
        if size_of(files, later) * 2 > size_of(files, cuts):
            return {}
        with suppress(OSError), reading(_left(files, later), later) as shorter:
            if _gist(shorter.moment) == expected:
                return later
        if all(later[path] == cuts[path] for path in later.keys() - over):
            return {}
        size *= _GROWTH


def _bearing(moment: Moment) -> set[Session]:
    """Those at the top, the latest to speak, and subagents that have work open."""
    sessions, parents = moment.store.sessions, moment.hierarchy.parents
    latest = sorted(sessions, key=lambda session: session.last_time or 0)[-1:]
    return {s for s in sessions if s not in parents or moment.summary(s).work.is_open} | {*latest}


def _gist(moment: Moment) -> dict[str, object]:
    """The work, and what later records may refer to: open calls, the last ones, and subagents."""
    gist: dict[str, object] = {}
    names = {session.name for session in _bearing(moment)}
    for session in _bearing(moment):
        summary, rows = moment.summary(session), moment.rows(session)
        run = rows.runs[-1] if rows.runs else rows.outside
        calls = list(run.calls()) if summary.work.is_open else []
        heads = [head for head, end, _ in calls if end is None]
        heads += [head for head, *_ in deque(calls, _LAST_CALLS)]
        made = [(event.time, event.tool_name) for event in map(moment.journal.event, heads)]
        gist[session.name] = summary.work, made, names.intersection(summary.relatives)
    return gist


def _cut(file: Found, back: int) -> int:
    """The start of a line, no more than so far from the end. For a compressed file, 0."""
    if (size := file.status.st_size) <= back or not file.path.endswith(".jsonl"):
        return 0
    with open(file.path, "rb") as stream:
        stream.seek(size - back - 1)
        line = stream.readline(back + 1)
        return stream.tell() if line.endswith(b"\n") else 0


def _check(file: Found, cut: int) -> int:
    with open(file.path, "rb") as stream:
        stream.seek(start := max(cut - _CHECKED_BYTES, 0))
        return zlib.crc32(stream.read(cut - start))
