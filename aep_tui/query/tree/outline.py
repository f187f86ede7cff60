"""The tree as numbered lines: a height for each session, and a bisection of their running sum."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, compress
from typing import Any, NamedTuple

from aep_tui.model.reading.moment import Moment, Row
from aep_tui.model.session import Kind, Session
from aep_tui.model.storage.run import Run
from aep_tui.query.tree.layout import Layout, Span


class Line(NamedTuple):
    depth: int
    session: Session
    run: Run
    slot: int | None
    is_open: bool | None

    @property
    def row(self) -> Row:
        head = None if self.slot is None else self.run.heads[self.slot]
        return Row(self.session, self.run.name, head)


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
        self._spans: dict[Session, tuple[list[Span], list[int]]] = {}
        self._known: list[Session] = moment.store.sessions

    def __len__(self) -> int:
        return self._starts[-1]

    @property
    def hidden(self) -> int:
        """How many sessions the filter or the narrowing leaves out."""
        moment = self.moment
        there = bisect_left(moment.store.sessions, moment.upto, key=lambda session: session.born)
        shown = len(self.order) - self._heights.count(0) if self.only is None else bool(self)
        commands_and_prompts = (
            s for s in moment.store.commands_and_prompts if moment.exists(s) and not self._is_top(s)
        )
        return max(
            there - len(moment.hierarchy.parents) - sum(1 for _ in commands_and_prompts) - shown, 0
        )

    def sessions_shown(self) -> list[Session]:
        """Those that the filter and the narrowing leave, with their subagents."""
        tops = [self.only] if self.only else compress(self.order, self._heights)
        return [
            session for top in tops for session in (top, *self.moment.hierarchy.descendants(top))
        ]

    def update(self, sessions: Iterable[Session]) -> None:
        """Lay these sessions out again."""
        self._admit_newcomers()
        hierarchy, layout, tops = self.moment.hierarchy, self.layout, set(sessions)
        if hierarchy.parents:
            tops |= {hierarchy.root(session) for session in tops}
        if self.only:
            tops.add(self.only)
        upto, special = self.moment.upto, layout.special_sessions()
        for session in tops:
            if (place := self._places.get(session)) is None:
                continue
            self._spans.pop(session, None)
            if not (events := session.events) or events[0] >= upto:
                self._heights[place] = 0
            elif (
                special is not None
                and events[-1] < upto
                and session.timeline.own.end < upto
                and session not in special
                and session.kind is Kind.SESSION
            ):
                self._heights[place] = 1  # as most of a long history is
            elif not (self._is_top(session) or session is self.only):
                self._heights[place] = 0
            else:
                spans = layout.spans(session)
                starts = list(accumulate((span.height for span in spans), initial=0))
                self._spans[session], self._heights[place] = (spans, starts), starts[-1]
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
        if top not in self._spans:
            return Line(0, top, self.moment.timeline(top).own, None, False)
        spans, starts = self._spans[top]
        within = number - self._starts[place]
        which = bisect_right(starts, within) - 1
        depth, session, run, slots, is_open = spans[which]
        slot = None if slots is None else slots[within - starts[which]]
        return Line(depth, session, run, slot, is_open)

    def find(self, row: Row) -> int | None:
        """The line of this row; if it is folded away, of the nearest row above it that shows."""
        top = self.only or self.moment.hierarchy.root(row.session)
        place = self._places.get(top)
        if place is None or not self._heights[place] or (self.only and not self._holds(row)):
            return None
        if top not in self._spans:
            return self._starts[place]
        spans, starts = self._spans[top]
        for wanted in (row, *self.ancestors(row)):
            for span, start in zip(spans, starts, strict=False):
                if span.session is wanted.session and span.run.name == wanted.run:
                    within = _within(span, wanted)
                    if within is not None:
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
        row_filter, found = self.layout.row_filter, self.moment.resolve(row)
        if found is None or self.find(Row(row.session)) is None:
            return False
        run, slot = found
        if row_filter is None or row_filter.filter.picks_sessions or slot is None:
            return True
        return bool(row_filter.slots(row.session, run, range(slot, slot + 1)))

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
            self._spans = {s: spans for s, spans in self._spans.items() if s in kept}
            self.layout.chosen = {r: o for r, o in self.layout.chosen.items() if r.session in kept}
        for session in sessions[len(self.order) :]:
            self._places[session] = len(self.order)
            self.order.append(session)
            self._heights.append(0)

    def _arrange(self, order: list[Session]) -> None:
        self._heights = [self._heights[self._places[session]] for session in order]
        self.order, self._places = order, {session: place for place, session in enumerate(order)}
        self._sum()


def _within(span: Span, row: Row) -> int | None:
    if span.slots is None or row.head is None:
        return 0 if span.slots is None and row.head is None else None
    slot = span.run.slot_of(row.head)
    within = len(span.slots) if slot is None else bisect_left(span.slots, slot)
    return within if within < len(span.slots) and span.slots[within] == slot else None
