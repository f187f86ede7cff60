"""The table and the trees under it, as numbered lines."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, chain
from operator import attrgetter
from typing import Any, NamedTuple

from aep_tui.model.journal import NEVER
from aep_tui.model.reading.moment import Item
from aep_tui.model.reading.rows import Leaf, Row, Run
from aep_tui.model.session import Session
from aep_tui.model.standing import Section
from aep_tui.model.state import State
from aep_tui.query.states import States
from aep_tui.query.tree.layout import Layout, Stretch
from aep_tui.query.tree.order import Key, Order

_URGENCY = {State.WAITING: 4, State.PAUSED: 3, State.LOOPING: 2, State.STUCK: 1}


class Line(NamedTuple):
    depth: int
    item: Item
    is_open: bool | None
    repeats: int = 1

    @property
    def row(self) -> Row:
        return self.item.key

    @property
    def is_leaf(self) -> bool:
        return isinstance(self.item, Leaf)


class Heading(NamedTuple):
    section: Section | None
    """None for the names of the columns."""
    sessions: int = 0


class Outline:
    def __init__(self, states: States) -> None:
        self.states = states
        self.moment = states.moment
        self.layout = Layout(states)
        self.only: Session | None = None
        """The one session to show, with its subagents."""
        self._orders = {section: Order() for section in Section}
        self._sections: dict[Session, Section] = {}
        """Of every session. One that is not at the top of the tree has no height there."""
        self._ranks: dict[Session, int] = {}
        self._watched: set[Session] = set()
        """Settled sessions whose height a move may change to other than one line or none."""
        self._stretches: dict[Session, tuple[list[Stretch], list[int]]] = {}

    def __len__(self) -> int:
        if self.only:
            return self.extent(self.only).stop
        return max((start + order.lines for _, order, start in self._blocks()), default=0)

    @property
    def sessions(self) -> list[Session]:
        return list(self._sections)

    @property
    def rows(self) -> int:
        return len(self.extent(self.only)) if self.only else sum(b[1].lines for b in self._blocks())

    @property
    def followed(self) -> Session | None:
        """The session that has the screen to itself."""
        return self.only or self.layout.lone

    @property
    def hidden(self) -> int:
        """How many sessions the filter or the narrowing leaves out."""
        shown = sum(order.shown for order in self._orders.values())
        return max(self._count_tops() - (bool(self) if self.only else shown), 0)

    def tops(self) -> list[Session]:
        """Those that the filter and the narrowing leave."""
        return [self.only] if self.only else list(chain(*self._orders.values()))

    def sessions_shown(self) -> list[Session]:
        """The same with their subagents."""
        return [s for top in self.tops() for s in (top, *self.moment.hierarchy.descendants(top))]

    def update(self, sessions: Iterable[Session]) -> None:
        """Lay these sessions out again."""
        moment, layout, tops = self.moment, self.layout, set(sessions)
        if moment.hierarchy.parents:
            tops |= {moment.hierarchy.root(session) for session in tops}
        lone, layout.lone = layout.lone, self._lone()
        tops.update(filter(None, [self.only, *([lone, layout.lone] * (lone is not layout.lone))]))
        special, gone = layout.special_sessions(), set()
        upto, parents = moment.upto, moment.hierarchy.parents
        for session in sorted(tops, key=attrgetter("born")):  # so that most are added at the end
            self._stretches.pop(session, None)
            self._watched.discard(session)
            is_folded = special is not None and session not in special
            if session in moment.settled:
                first, last = session.events[0], session.events[-1]
                if is_folded and session not in parents and not first < upto <= last:
                    self._put(session, Section.EARLIER, last < upto, last)  # as most of a history
                    continue
                self._watched.add(session)
            if not (session.events or session.brief):
                gone.add(session)
            elif not self.is_in_table(session):
                self._put(session, Section.EARLIER, 0)
            elif is_folded:
                self._put(session, self.states.of(session).section, 1)
            else:
                stretches = layout.stretches(session)
                starts = list(accumulate((stretch.height for stretch in stretches), initial=0))
                self._stretches[session] = stretches, starts
                self._put(session, self.states.of(session).section, starts[-1])
        if gone:
            self._forget(gone)

    def departed(self, sessions: set[Session]) -> set[Session]:
        """Those that were laid out at the top of the tree, and no longer belong there."""
        return {s for s in sessions & self._stretches.keys() if not self.is_in_table(s)}

    def is_in_table(self, session: Session) -> bool:
        return self.states.is_top(session) or (session is self.only and self.moment.exists(session))

    def move(self) -> set[Session]:
        """Follow the moment's move, and return those to `update` besides the ones that it names."""
        self._orders[Section.EARLIER].move(self.moment.upto)
        return set(self._watched)

    def narrow(self, session: Session | None) -> None:
        """Every other session keeps its height meanwhile, so that widening is instant too."""
        before, self.only = self.only, session
        if session:
            self.layout.chosen[Row(session)] = True
        self.update(filter(None, (before, session)))

    def sort(self, key: Callable[[Session], Any] | None) -> None:
        """Within each section, and once: rows do not move again until they are asked to."""
        ranked = sorted(filter(self.states.is_top, self._sections), key=key) if key else ()
        self._ranks = {session: -rank for rank, session in enumerate(ranked)}
        for order in self._orders.values():
            order.sort(self._key)

    def line(self, number: int) -> Line | Heading:
        if number == 0:
            return Heading(None)
        if self.only:
            return self._line_of(self.only, number - 1)
        section, order, start = next(b for b in self._blocks() if number < b[2] + b[1].lines)
        if number < start:
            return Heading(section, order.shown)
        return self._line_of(*order.at(number - start))

    def row(self, number: int) -> Row | None:
        line = self.line(number) if 0 <= number < len(self) else None
        return line.row if isinstance(line, Line) else None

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
        if row.head is not None:
            yield from filter(None, [self.layout.first_of_repeats(row)])
            yield from [Row(session, run)] if run is not None else []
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
        return number if number is not None and self.row(number) == row else None

    def extent(self, session: Session) -> range:
        """The lines of the top-level session that this one is, or is under."""
        top = self.only or self.moment.hierarchy.root(session)
        for section, order, start in self._blocks():
            if section is self._sections.get(top):
                lines = order.extent(top)
                first = 1 if self.only else start + lines.start
                return range(first, first + len(lines)) if lines else range(0)
        return range(0)

    def _blocks(self) -> Iterator[tuple[Section, Order, int]]:
        """Each section that has sessions, with the number of the first one's line."""
        start = 1
        for section, order in self._orders.items():
            if lines := order.lines:
                start += self.layout.lone is None
                yield section, order, start
                start += lines

    def _line_of(self, top: Session, within: int) -> Line:
        if top not in self._stretches:
            return Line(0, self.moment.summary(top), False)
        stretches, starts = self._stretches[top]
        stretch = stretches[which := bisect_right(starts, within) - 1]
        item: Item = stretch.item
        if (positions := stretch.positions) is not None and isinstance(item, Run):
            item = item.row(positions[within - starts[which]])
        return Line(stretch.depth, item, stretch.is_open, stretch.repeats)

    def _put(self, session: Session, section: Section, height: int, end: int = NEVER) -> None:
        if (before := self._sections.get(session, section)) is not section:
            order = self._orders[before]
            (order.hide if before is Section.EARLIER else order.remove)(session)
        self._sections[session] = section
        self._orders[section].put(session, self._key(session), height, end)

    def _key(self, session: Session) -> Key:
        """Those at work keep their places. Of the others, the latest is first."""
        rank, section = self._ranks.get(session, -NEVER), self._sections[session]
        if section is Section.NEEDS_YOU:
            standing = self.states.of(session)  # requests are in the order of the queue
            if standing.state in _URGENCY:
                return rank, _URGENCY[standing.state], -(standing.asked_at or 0), -session.born
            return rank, 0, standing.last or 0, session.born
        if section in (Section.RUNNING, Section.AGENTS):
            return rank, -session.born
        return rank, self.states.last(session) or 0, 0 if session.brief else session.born

    def _forget(self, gone: set[Session]) -> None:
        for session in gone & self._sections.keys():
            self._orders[self._sections.pop(session)].remove(session)
            self._orders[Section.EARLIER].remove(session)
            self._ranks.pop(session, None)
        self.layout.forget(gone)

    def _count_tops(self, *, at_least: bool = False) -> int:
        """`at_least` is quicker: it leaves out every hook and every sender of commands."""
        moment, store, is_top = self.moment, self.moment.store, self.states.is_top
        there = bisect_left(store.sessions, moment.upto, key=lambda session: session.born)
        there += sum(brief.parent is None for brief in moment.unread.values())
        others = store.commands_and_prompts
        placed = (
            len(others) if at_least else sum(moment.exists(s) and not is_top(s) for s in others)
        )
        return there - len(moment.hierarchy.parents) - placed

    def _lone(self) -> Session | None:
        store, agents = self.moment.store, self.states.sections[Section.AGENTS]
        if store.listed or self._count_tops(at_least=True) > 1 + len(agents):
            return None
        tops = (s for s in store.sessions if s not in agents and self.states.is_top(s))
        return next(tops, None) if self._count_tops() == 1 + len(agents) else None

    def _may_show(self, row: Row) -> bool:
        """A quick no for most rows that are hidden, before anything is laid out again."""
        by_rows, item = self.layout.by_rows, self.moment.item(row)
        if item is None or self.find(Row(row.session)) is None:
            return False
        return by_rows.keeps(item) if by_rows and isinstance(item, Leaf) else True

    def _holds(self, row: Row) -> bool:
        return any(above.session is self.only for above in (row, *self.ancestors(row)))


def _within(stretch: Stretch, row: Row) -> int | None:
    item, positions = stretch.item, stretch.positions
    if (positions is None) != (row.head is None) or item.key[:2] != row[:2]:
        return None
    if positions is None or row.head is None or not isinstance(item, Run):
        return 0
    position = item.position(row.head)
    within = len(positions) if position is None else bisect_left(positions, position)
    return within if within < len(positions) and positions[within] == position else None
