"""The tree as numbered lines: a height for each session, and a bisection of their running sum."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, compress
from typing import Any, NamedTuple

from msgspec.structs import astuple

from aep_tui.model.reading.moment import Item, Moment
from aep_tui.model.reading.rows import Leaf, Row, Run
from aep_tui.model.session import Kind, Session
from aep_tui.query.tree.layout import Layout, Stretch


class Line(NamedTuple):
    depth: int
    item: Item
    is_open: bool | None

    @property
    def row(self) -> Row:
        return self.item.key

    @property
    def is_leaf(self) -> bool:
        return isinstance(self.item, Leaf)


class Outline:
    def __init__(self, moment: Moment) -> None:
        self.moment = moment
        self.layout = Layout(moment)
        self.only: Session | None = None
        """The one session to show, with its subagents."""
        self.order: list[Session] = []
        """Every session. One that is not at the top of the tree has no height here."""
        self._places: dict[Session, int] = {}
        self._heights: list[int] = []
        self._starts = [0]
        self._stretches: dict[Session, tuple[list[Stretch], list[int]]] = {}
        self._known: list[Session] = moment.store.sessions

    def __len__(self) -> int:
        return self._starts[-1]

    @property
    def hidden(self) -> int:
        """How many sessions the filter or the narrowing leaves out."""
        moment, store = self.moment, self.moment.store
        there = bisect_left(store.sessions, moment.upto, key=lambda session: session.born)
        shown = len(self.order) - self._heights.count(0) if self.only is None else bool(self)
        placed = sum(moment.exists(s) and not self._is_top(s) for s in store.commands_and_prompts)
        return max(there - len(moment.hierarchy.parents) - placed - shown, 0)

    def sessions_shown(self) -> list[Session]:
        """Those that the filter and the narrowing leave, with their subagents."""
        tops = [self.only] if self.only else compress(self.order, self._heights)
        return [s for top in tops for s in (top, *self.moment.hierarchy.descendants(top))]

    def update(self, sessions: Iterable[Session]) -> None:
        """Lay these sessions out again."""
        self._admit_newcomers()
        hierarchy, layout, tops = self.moment.hierarchy, self.layout, set(sessions)
        if hierarchy.parents:
            tops |= {hierarchy.root(session) for session in tops}
        if self.only:
            tops.add(self.only)
        upto, special, heights = self.moment.upto, layout.special_sessions(), self._heights
        places, laid_out, ordinary = self._places, self._stretches, Kind.SESSION
        for session in tops:
            if (place := places.get(session)) is None:
                continue
            laid_out.pop(session, None)
            is_plain = special is not None and session not in special and session.kind is ordinary
            if not (events := session.events) or events[0] >= upto:
                heights[place] = 0
            elif is_plain and events[-1] < upto and session.has_ended:
                heights[place] = 1  # as most of a long history is
            elif not (self._is_top(session) or session is self.only):
                heights[place] = 0
            else:
                stretches = layout.stretches(session)
                starts = list(accumulate((stretch.height for stretch in stretches), initial=0))
                laid_out[session], heights[place] = (stretches, starts), starts[-1]
        self._sum()

    def narrow(self, session: Session | None) -> None:
        """Every other session keeps its height meanwhile, so that widening is instant too."""
        before, self.only = self.only, session
        if session:
            self.layout.chosen[Row(session)] = True
        self.update(filter(None, (before, session)))

    def sort(self, key: Callable[[Session], Any]) -> None:
        """Once: rows do not move again until they are asked to."""
        self._admit_newcomers()
        self._arrange(sorted(self.order, key=key))

    def line(self, number: int) -> Line:
        place = bisect_right(self._starts, number) - 1
        top = self.order[place]
        if top not in self._stretches:
            return Line(0, self.moment.summary(top), False)
        stretches, starts = self._stretches[top]
        within = number - self._starts[place]
        which = bisect_right(starts, within) - 1
        depth, item, positions, is_open = astuple(stretches[which])
        if positions is not None and isinstance(item, Run):
            return Line(depth, item.row(positions[within - starts[which]]), None)
        return Line(depth, item, is_open)

    def find(self, row: Row) -> int | None:
        """The line of this row; if it is folded away, of the nearest row above it that shows."""
        top = self.only or self.moment.hierarchy.root(row.session)
        place = self._places.get(top)
        if place is None or not self._heights[place] or (self.only and not self._holds(row)):
            return None
        if top not in self._stretches:
            return self._starts[place]
        stretches, starts = self._stretches[top]
        for wanted in (row, *self.ancestors(row)):
            for stretch, start in zip(stretches, starts, strict=False):
                if (within := _within(stretch, wanted)) is not None:
                    return self._starts[place] + start + within
        return None

    def ancestors(self, row: Row) -> Iterator[Row]:
        session, run = row.session, row.run
        if row.head is not None and run is not None:
            yield Row(session, run)
        if row != Row(session):
            yield Row(session)
        if session is not self.only and (parent := self.moment.hierarchy.parents.get(session)):
            above = Row(*parent)
            yield above
            yield from self.ancestors(above)

    def set_open(self, row: Row, is_open: bool) -> None:
        self.layout.chosen[row] = is_open
        self.update([row.session])

    def reveal(self, row: Row) -> int | None:
        """Unfold whatever hides this row, and return its line unless the filter hides it."""
        if not self._may_show(row):
            return None
        for above in self.ancestors(row):
            self.layout.chosen[above] = True
        self.update([row.session])
        number = self.find(row)
        return number if number is not None and self.line(number).row == row else None

    def extent(self, session: Session) -> range:
        """The lines of the top-level session that this one is, or is under."""
        place = self._places.get(self.only or self.moment.hierarchy.root(session))
        return range(0) if place is None else range(self._starts[place], self._starts[place + 1])

    def _sum(self) -> None:
        heights = self._heights
        if self.only:
            heights = [0] * len(heights)
            if (place := self._places.get(self.only)) is not None:
                heights[place] = self._heights[place]
        self._starts = list(accumulate(heights, initial=0))

    def _may_show(self, row: Row) -> bool:
        """A quick no for most rows that are hidden, before anything is laid out again."""
        by_rows, item = self.layout.by_rows, self.moment.item(row)
        if item is None or self.find(Row(row.session)) is None:
            return False
        return by_rows.keeps(item) if by_rows and isinstance(item, Leaf) else True

    def _holds(self, row: Row) -> bool:
        return any(above.session is self.only for above in (row, *self.ancestors(row)))

    def _is_top(self, session: Session) -> bool:
        hierarchy = self.moment.hierarchy
        if not self.moment.exists(session) or session in hierarchy.parents:
            return False
        if session.kind is Kind.PROMPT:
            return self.moment.prompts.host(session) is session
        return session.kind is not Kind.COMMANDS or not hierarchy.is_attached(session)

    def _admit_newcomers(self) -> None:
        sessions = self.moment.store.sessions
        if sessions is not self._known:  # eviction has replaced the list
            self._known, kept = sessions, set(sessions)
            self._arrange([session for session in self.order if session in kept])
            self._stretches = {s: its for s, its in self._stretches.items() if s in kept}
            self.layout.chosen = {r: o for r, o in self.layout.chosen.items() if r.session in kept}
        for session in sessions[len(self.order) :]:
            self._places[session] = len(self.order)
            self.order.append(session)
            self._heights.append(0)

    def _arrange(self, order: list[Session]) -> None:
        self._heights = [self._heights[self._places[session]] for session in order]
        self.order, self._places = order, {session: place for place, session in enumerate(order)}
        self._sum()


def _within(stretch: Stretch, row: Row) -> int | None:
    item, positions = stretch.item, stretch.positions
    if (positions is None) != (row.head is None) or item.key[:2] != row[:2]:
        return None
    if positions is None or row.head is None or not isinstance(item, Run):
        return 0
    position = item.position(row.head)
    within = len(positions) if position is None else bisect_left(positions, position)
    return within if within < len(positions) and positions[within] == position else None
