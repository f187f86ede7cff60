"""A search's matches as numbered lines, under the sessions that they are in."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, chain, compress, pairwise
from operator import attrgetter
from typing import Any, NamedTuple

from msgspec import Struct, field

from aep_tui.model.session import Kind, Session
from aep_tui.pacing import Job
from aep_tui.query.finding.search import Matches
from aep_tui.query.tree.visibility import is_shown
from aep_tui.query.viewer import Viewer

_STEP = 20_000


class _Found(Struct, gc=False):
    """The matches among one session's events."""

    every: "array[int]" = field(default_factory=array("q").__copy__)
    shown: Sequence[int] = ()
    time: float = 0
    """Of the last that is shown."""
    judged_for: object = None


class Group(NamedTuple):
    """A session at the top of the tree, with the matches in it and in its subagents."""

    session: Session
    indices: Sequence[int]
    time: float


class Results:
    def __init__(self, viewer: Viewer) -> None:
        self.groups: list[Group] = []
        """That with the latest match is first."""
        self.total = 0
        self.sought = ""
        self.folded: set[Session] = set()
        self._viewer = viewer
        self._starts = [0]
        """The line of each group's heading, and then how many lines there are."""
        self._source: object = None
        self._found: dict[Session, _Found] = {}
        self._is_match = bytearray()
        """By journal index, as far as matches have been given to their sessions."""

    def __len__(self) -> int:
        return self._starts[-1]

    def at(self, number: int) -> tuple[Group, int | None]:
        """A line's group, and its event unless it is the heading."""
        place = bisect_right(self._starts, number) - 1
        group, within = self.groups[place], number - self._starts[place]
        return group, group.indices[within - 1] if within else None

    def find(self, session: Session, index: int | None) -> int | None:
        """The line of a match, or else the nearest one in its group."""
        for place, group in enumerate(self.groups):
            if group.session is session:
                within = 0 if index is None else bisect_left(group.indices, index) + 1
                return min(self._starts[place] + within, self._starts[place + 1] - 1)
        return None

    def stops(self) -> Sequence[int]:
        """The lines of the matches. A folded heading stands for those under it."""
        return _Stops(self._starts)

    def fold(self, sessions: set[Session]) -> None:
        heights = (1 + len(g.indices) * (g.session not in sessions) for g in self.groups)
        self.folded, self._starts = sessions, list(accumulate(heights, initial=0))

    def update(self) -> Job:
        """Its lines change only in the last step."""
        viewer = self._viewer
        search, sought = viewer.search, viewer.sought
        if (source := (search, viewer.store.evicted.events)) != self._source:
            self._source, self._found, self._is_match = source, {}, bytearray()
        if search:
            yield from self._share_out(search)
        families: dict[Session, list[_Found]] = {}
        for done, (session, found) in enumerate(self._found.items()):
            yield from self._judge(session, found)
            if found.shown:
                families.setdefault(self._top(session, found.shown[0]), []).append(found)
            yield done / len(self._found)
        groups = [_group(top, family) for top, family in families.items()]
        self.groups = sorted(groups, key=attrgetter("time"), reverse=True)
        self.total = sum(len(group.indices) for group in groups)
        self.fold(self.folded if sought == self.sought else set())
        self.sought = sought

    def _share_out(self, search: Matches) -> Job:
        """Sessions know their events, so no match need be read to learn whose it is."""
        store, is_match = self._viewer.store, self._is_match
        start, stop, source, self._source = len(is_match), store.journal.end, self._source, None
        yield from search.scan()
        is_match += bytes(stop - start)
        new = search.indices[search.count(start) : search.count(stop)]
        for low in range(0, len(new), _STEP):
            for index in new[low : low + _STEP]:
                is_match[index] = True
            yield low / len(new)
        for session in list(store.sessions) if new else ():
            events = session.events
            first, last = bisect_left(events, start), bisect_left(events, stop)
            for low in range(first, last, _STEP):
                part = events[low : min(low + _STEP, last)]
                if found := list(compress(part, map(is_match.__getitem__, part))):
                    self._found.setdefault(session, _Found()).every.extend(found)
                yield 1.0
        self._source = source  # had it been put down for good midway, it would start again

    def _judge(self, session: Session, found: _Found) -> Job:
        """Which of them the moment, the filter and the narrowing leave."""
        viewer = self._viewer
        moment, only = viewer.moment, viewer.outline.only
        row_filter, by_rows = viewer.outline.layout.row_filter, viewer.outline.layout.by_rows
        count, latest = bisect_left(found.every, moment.upto), moment.latest(session)
        # A row's later events, and its session's state, can change whether it passes.
        standing = (latest, viewer.states.of(session).state) if by_rows and count else None
        is_admitted = bool(count and session.events) and (
            not row_filter or row_filter.admits(session)
        )
        top = viewer.states.top(session) if only else None
        if (view := (count, row_filter, only, top, is_admitted, standing)) == found.judged_for:
            return
        shown = found.every[: count * is_admitted]
        if shown and (row_filter or only):
            yield from row_filter.scan() if row_filter else ()
            if by_rows or session.kind is not Kind.SESSION:
                candidates, shown = shown, array("q")
                for done, index in enumerate(candidates):
                    if is_shown(moment, row_filter, only, index):
                        shown.append(index)
                    yield done / count
            elif not is_shown(moment, row_filter, only, shown[0]):
                shown = array("q")
        found.shown, found.judged_for = shown, view
        found.time = (moment.journal.event(shown[-1]).timestamp or 0) if shown else 0

    def _top(self, session: Session, index: int) -> Session:
        viewer = self._viewer
        if session.kind is Kind.COMMANDS and (row := viewer.moment.row_of(index)):
            session = row.session
        return viewer.outline.only or viewer.states.top(session)


def _group(top: Session, family: list[_Found]) -> Group:
    if len(family) == 1:
        return Group(top, family[0].shown, family[0].time)
    indices = array("q", sorted(chain.from_iterable(found.shown for found in family)))
    return Group(top, indices, max(found.time for found in family))


class _Stops(Sequence[int]):
    """There may be a million, so each is worked out when it is asked for."""

    def __init__(self, starts: list[int]) -> None:
        self._starts = starts
        sizes = (max(stop - start - 1, 1) for start, stop in pairwise(starts))
        self._before = list(accumulate(sizes, initial=0))

    def __len__(self) -> int:
        return self._before[-1]

    def __getitem__(self, place: Any) -> Any:
        group = bisect_right(self._before, place) - 1
        return self._starts[group + 1] - (self._before[group + 1] - place)
