"""The files that a session or a run changed, with its subagents. The working tree is never read."""

import heapq
from collections.abc import Generator, Iterator
from itertools import pairwise
from typing import NamedTuple

from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.rows import Row, Run
from aep_tui.pacing import Job
from aep_tui.query.changes.hunks import Hunk, tally
from aep_tui.query.changes.net import Unproved, net
from aep_tui.query.changes.steps import ARTIFACT, Step, folder_of, located, steps_of

CAVEAT = "Changes made through the shell are not seen."


class File(NamedTuple):
    """None of its text is yet safe to show, or masked."""

    path: str
    """From the session's folder, if it lies there."""
    origin: str
    """Its path before any move."""
    steps: list[Step]
    net: list[Hunk] | None
    """None where the events do not prove one. Then there are only the steps' own hunks."""
    doubt: str
    """Why not."""
    added: int
    removed: int

    @property
    def fate(self) -> str:
        """Empty for a file that was only changed."""
        first, last = self.steps[0].edit, self.steps[-1].edit
        if last.kind == "delete":
            made = "written" if first.may_replace else "created"
            return f"{made}, then deleted" if first.kind == "add" else last.fate
        if first.kind == "add":
            return first.fate
        if self.path != self.origin:
            return f"moved from {self.origin}"
        return "as it was" if self.net == [] else ""

    @property
    def remarks(self) -> Iterator[str]:
        """Sentences to go above its lines: why they are no net diff, or what they take on trust."""
        edits = [step.edit for step in self.steps]
        if self.net is None:
            yield from [f"Its edits in order, as {self.doubt}."] if edits[1:] else []
        elif edits[-1].kind != "delete" and not all(
            a.after and b.before for a, b in pairwise(edits)
        ):
            yield "This assumes that nothing else changed the file between its edits."
        lines = (line for step in self.steps for hunk in step.hunks for line in hunk.lines)
        if any(edit.tabs for edit in edits) and any(line.text[:1] in " \t" for line in lines):
            yield "Indents may be tabs in the file: they were recorded as spaces."


class _Dated(NamedTuple):
    order: tuple[int, int, float, int, str]
    step: Step
    path: str
    to: str | None


class Changes:
    """`files` is as of the last `update`, which reads only what is new since the one before."""

    def __init__(self, moment: Moment, scope: Row) -> None:
        self.scope = scope
        """A session or a run."""
        self.files: list[File] = []
        """In the order of their paths."""
        self._moment = moment
        self._by_events: dict[tuple[int, ...], list[_Dated]] = {}
        self._by_run: dict[Row, tuple[object, list[_Dated]]] = {}
        self._grounds: object = None

    def update(self) -> Job:
        moment, (top, name, _) = self._moment, self.scope
        grounds = moment.store.evicted.events, folder_of(moment, top)
        if grounds != self._grounds:
            self._grounds, self._by_events, self._by_run = grounds, {}, {}
        by_session = []
        for session in [top, *moment.hierarchy.descendants(top, name)]:
            rows, found = moment.rows(session), []
            for run in [rows.outside, *rows.runs] if moment.exists(session) else []:
                if session is not top or name in (None, run.name):
                    found += yield from self._read(run)
            by_session.append(sorted(found, key=lambda dated: dated.order))
        # Sessions share no order, so between them it goes by time.
        merged = heapq.merge(*by_session, key=lambda dated: dated.order[2])
        known, files = {(file.origin, file.path): file for file in self.files}, []
        for origin, path, steps in _by_file(merged):
            # An event that only names a file adds nothing to an edit of it.
            steps = [step for step in steps if step.tool != ARTIFACT] or steps[-1:]
            file = known.get((origin, path))
            is_same = file and file.steps == steps
            files.append(file if file and is_same else (yield from _file(origin, path, steps)))
        self.files = sorted(files, key=lambda file: file.path)

    def _read(self, run: Run) -> Generator[float, None, list[_Dated]]:
        moment, state = self._moment, (run.size, list(run.calls()))
        if (kept := self._by_run.get(run.key)) and kept[0] == state:
            return kept[1]
        folders = folder_of(moment, run.rows.session), folder_of(moment, self.scope.session)
        upto, position, found = moment.upto, 0, []
        while position < min(run.size, state[0]):  # time may move between steps
            leaf, position = run.row(position), position + 1
            if (events := tuple(leaf.events)) not in self._by_events:
                self._by_events[events] = [self._dated(step, folders) for step in steps_of(leaf)]
            found += self._by_events[events]
            yield position / state[0]
        if moment.upto == upto:
            self._by_run[run.key] = state, found
        return found

    def _dated(self, step: Step, folders: tuple[str, str]) -> _Dated:
        order, edit = self._moment.journal.event(step.event).order, step.edit
        to = edit.to and located(edit.to, *folders)
        return _Dated(order, step, located(edit.path, *folders), to)


def _by_file(steps: Iterator[_Dated]) -> Iterator[tuple[str, str, list[Step]]]:
    """Each file's first path, its last, and its steps. It is followed through its moves."""
    at: dict[str, tuple[str, list[Step]]] = {}
    for _, step, path, to in steps:
        origin, earlier = at.pop(path, (path, []))
        if to and (displaced := at.pop(to, None)):
            yield displaced[0], to, displaced[1]
        earlier.append(step)
        at[to or path] = origin, earlier
    yield from ((origin, path, earlier) for path, (origin, earlier) in at.items())


def _file(origin: str, path: str, steps: list[Step]) -> Generator[float, None, File]:
    try:
        hunks = yield from net(steps)
    except Unproved as doubt:
        every = (hunk for step in steps for hunk in step.hunks)
        return File(path, origin, steps, None, str(doubt), *tally(every))
    return File(path, origin, steps, hunks, "", *tally(hunks))
