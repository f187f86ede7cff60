"""The tree as numbered lines."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import Any, NamedTuple

from msgspec.structs import astuple

from aep_tui.model.journal import NEVER
from aep_tui.model.reading.moment import Item, Moment
from aep_tui.model.reading.rows import Leaf, Row, Run
from aep_tui.model.session import Kind, Session
from aep_tui.query.tree.layout import Layout, Stretch
from aep_tui.query.tree.order import Key, Order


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
        self.order = Order()
        """Every session. One that is not at the top of the tree has no height here."""
        self._ranks: dict[Session, int] = {}
        self._watched: set[Session] = set()
        """Settled sessions whose height a move may change to other than one line or none."""
        self._stretches: dict[Session, tuple[list[Stretch], list[int]]] = {}

    def __len__(self) -> int:
        return len(self.extent(self.only)) if self.only else self.order.lines

    @property
    def hidden(self) -> int:
        """How many sessions the filter or the narrowing leaves out."""
        moment, store = self.moment, self.moment.store
        there = bisect_left(store.sessions, moment.upto, key=lambda session: session.born)
        there += sum(not brief.is_subagent for brief in moment.unread.values())
        shown = self.order.shown if self.only is None else bool(self)
        placed = sum(moment.exists(s) and not self._is_top(s) for s in store.commands_and_prompts)
        return max(there - len(moment.hierarchy.parents) - placed - shown, 0)

    def tops(self) -> list[Session]:
        """Those that the filter and the narrowing leave."""
        return [self.only] if self.only else list(self.order)

    def sessions_shown(self) -> list[Session]:
        """The same with their subagents."""
        return [s for top in self.tops() for s in (top, *self.moment.hierarchy.descendants(top))]

    def update(self, sessions: Iterable[Session]) -> None:
        """Lay these sessions out again."""
        moment, layout, order, tops = self.moment, self.layout, self.order, set(sessions)
        if moment.hierarchy.parents:
            tops |= {moment.hierarchy.root(session) for session in tops}
        if self.only:
            tops.add(self.only)
        special, gone = layout.special_sessions(), set()
        upto, parents = moment.upto, moment.hierarchy.parents
        for session in tops:
            self._stretches.pop(session, None)
            self._watched.discard(session)
            key, events = self._key(session), session.events
            if session in moment.settled:
                is_folded = special is not None and session not in special
                if is_folded and session not in parents and not events[0] < upto <= events[-1]:
                    order.put(session, key, events[-1] < upto, events[-1])  # as most of a history
                    continue
                self._watched.add(session)
            if not (events or session.brief):
                order.remove(session)
                gone.add(session)
            elif self._is_top(session) or (session is self.only and moment.exists(session)):
                stretches = layout.stretches(session)
                starts = list(accumulate((stretch.height for stretch in stretches), initial=0))
                self._stretches[session] = stretches, starts
                order.put(session, key, starts[-1])
            else:
                order.put(session, key, 0)
        if gone:
            layout.chosen = {row: o for row, o in layout.chosen.items() if row.session not in gone}
            self._ranks = {s: rank for s, rank in self._ranks.items() if s not in gone}

    def move(self) -> set[Session]:
        """Follow the moment's move, and return those to `update` besides the ones that it names."""
        self.order.move(self.moment.upto)
        return set(self._watched)

    def narrow(self, session: Session | None) -> None:
        """Every other session keeps its height meanwhile, so that widening is instant too."""
        before, self.only = self.only, session
        if session:
            self.layout.chosen[Row(session)] = True
        self.update(filter(None, (before, session)))

    def sort(self, key: Callable[[Session], Any]) -> None:
        """Once: rows do not move again until they are asked to."""
        self._ranks = {s: rank for rank, s in enumerate(sorted(self.order.sessions, key=key))}
        self.order.sort(self._key)

    def line(self, number: int) -> Line:
        top, within = (self.only, number) if self.only else self.order.at(number)
        if top not in self._stretches:
            return Line(0, self.moment.summary(top), False)
        stretches, starts = self._stretches[top]
        which = bisect_right(starts, within) - 1
        depth, item, positions, is_open = astuple(stretches[which])
        if positions is not None and isinstance(item, Run):
            return Line(depth, item.row(positions[within - starts[which]]), None)
        return Line(depth, item, is_open)

    def find(self, row: Row) -> int | None:
        """The line of this row; if it is folded away, of the nearest row above it that shows."""
        top, extent = self.only or self.moment.hierarchy.root(row.session), self.extent(row.session)
        if not extent or (self.only and not self._holds(row)):
            return None
        if top not in self._stretches:
            return extent.start
        stretches, starts = self._stretches[top]
        for wanted in (row, *self.ancestors(row)):
            for stretch, start in zip(stretches, starts, strict=False):
                if (within := _within(stretch, wanted)) is not None:
                    return extent.start + start + within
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
        extent = self.order.extent(self.only or self.moment.hierarchy.root(session))
        return range(len(extent)) if self.only else extent

    def _key(self, session: Session) -> Key:
        """History from the index is older than whatever is read."""
        rank, brief = self._ranks.get(session, NEVER), session.brief
        return (rank, -1, brief.last or 0) if brief else (rank, session.born)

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
        if session.brief:
            return not session.brief.is_subagent
        if not self.moment.exists(session) or session in hierarchy.parents:
            return False
        if session.kind is Kind.PROMPT:
            return self.moment.prompts.host(session) is session
        return session.kind is not Kind.COMMANDS or not hierarchy.is_attached(session)


def _within(stretch: Stretch, row: Row) -> int | None:
    item, positions = stretch.item, stretch.positions
    if (positions is None) != (row.head is None) or item.key[:2] != row[:2]:
        return None
    if positions is None or row.head is None or not isinstance(item, Run):
        return 0
    position = item.position(row.head)
    within = len(positions) if position is None else bisect_left(positions, position)
    return within if within < len(positions) and positions[within] == position else None
