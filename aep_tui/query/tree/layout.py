"""The lines of a session and all under it, as a few stretches rather than many rows."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from msgspec import Struct

from aep_tui.model.journal import NEVER
from aep_tui.model.reading.moment import Item
from aep_tui.model.reading.rows import Call, Row, Run
from aep_tui.model.reading.summary import Summary
from aep_tui.model.session import Session
from aep_tui.query.states import States
from aep_tui.query.tree.row_filter import RowFilter


class Stretch(Struct, frozen=True):
    """A session's or a run's own line; or, with `positions`, some of the rows in that run."""

    depth: int
    item: Summary | Run
    positions: Sequence[int] | None = None
    is_open: bool | None = None
    """None where there is nothing to unfold."""
    repeats: int = 1
    """How many calls its one row stands for."""

    @property
    def height(self) -> int:
        return 1 if self.positions is None else len(self.positions)


class Layout:
    def __init__(self, states: States) -> None:
        self.states = states
        self.moment = states.moment
        self.lone: Session | None = None
        """The only session that there is. It opens by itself, and so does its last run."""
        self.row_filter: RowFilter | None = None
        self.chosen: dict[Row, bool] = {}
        """What the person has folded or unfolded, which wins over everything else."""
        self.held_open: set[Row] = set()
        """What the cursor is inside, which stays open even when it finishes."""
        self._places: dict[Session, tuple[Run | None, int, int]] = {}
        """Of each subagent: the run that it was placed in, that run's size then, and its place."""

    def forget(self, gone: set[Session]) -> None:
        self.chosen = {
            row: chosen for row, chosen in self.chosen.items() if row.session not in gone
        }
        self._places.clear()

    def special_sessions(self) -> set[Session] | None:
        """Those at the top that need not be one folded line. None means any."""
        if self.row_filter:
            return None
        opened = {row.session for row, is_open in self.chosen.items() if is_open}
        return opened.union((row.session for row in self.held_open), filter(None, [self.lone]))

    def stretches(self, session: Session, depth: int = 0) -> list[Stretch]:
        """Empty if the filter leaves nothing of it."""
        moment, row_filter, summary = self.moment, self.row_filter, self.moment.summary(session)
        is_open = self._is_open(summary)
        if row_filter and not row_filter.admits(session):
            return []
        is_kept = row_filter is None or row_filter.keeps_session(session)
        if session in moment.unread:
            return [Stretch(depth, summary, None, is_open)] if is_kept else []
        if is_kept and not is_open:
            return [Stretch(depth, summary, None, False)]

        rows, children = moment.rows(session), moment.hierarchy.children.get(session, [])
        has_rows, inserts = is_kept or self.by_rows, []
        under: dict[str | None, list[Session]] = {}
        for child in children:
            under.setdefault(moment.hierarchy.parents[child][1], []).append(child)
        last = next(rows.latest_runs(), None) if session is self.lone else None
        for run in rows.runs if has_rows else ():
            lines = self._of_run(run, under.pop(run.name, []), depth + 1, is_last=run == last)
            inserts.append((run.place, lines))
        others = [child for child in children if moment.hierarchy.parents[child][1] in under]
        outside = rows.outside
        positions = self._positions(outside) if has_rows else ()
        inside = self._weave(outside, positions, inserts, others, depth + 1)
        if not (inside or is_kept):
            return []
        header = Stretch(depth, summary, None, is_open if inside else None)
        return [header, *inside] if is_open else [header]

    def first_of_repeats(self, row: Row) -> Row | None:
        """The row that stands for this one when they are folded."""
        if not self.by_rows and isinstance(leaf := self.moment.item(row), Call):
            for repeats in leaf.run.repeats():
                if leaf.position in repeats[1:]:
                    return leaf.run.row(repeats.start).key
        return None

    @property
    def by_rows(self) -> RowFilter | None:
        """The filter, if it looks inside sessions."""
        row_filter = self.row_filter
        return row_filter if row_filter and not row_filter.filter.picks_sessions else None

    def _is_open(self, summary: Summary) -> bool:
        """In a session, live work is open and finished work is folded. What a filter has found
        is shown."""
        session = summary.session
        if (chosen := self._choice(summary)) is not None or self.by_rows:
            return chosen is not False
        if session in self.moment.hierarchy.parents:
            return session in self.states.live
        return session is self.lone

    def _choice(self, item: Item) -> bool | None:
        if not (self.chosen or self.held_open):
            return None
        return self.chosen.get(row := item.key, row in self.held_open or None)

    def _of_run(
        self, run: Run, under: list[Session], depth: int, *, is_last: bool
    ) -> list[Stretch]:
        by_rows = self.by_rows
        if (is_open := self._choice(run)) is None:
            is_open = bool(by_rows) or is_last or run.ending[0] == NEVER
        if not (is_open or by_rows):
            return [Stretch(depth, run, None, False if under or run.size else None)]
        inside = self._weave(run, self._positions(run), [], under, depth + 1)
        if by_rows and not inside and not by_rows.keeps_run(run):
            return []
        header = Stretch(depth, run, None, is_open if inside else None)
        return [header, *inside] if is_open else [header]

    def _positions(self, run: Run) -> Sequence[int]:
        return by_rows.positions(run) if (by_rows := self.by_rows) else range(run.size)

    def _weave(
        self,
        run: Run,
        positions: Sequence[int],
        inserts: list[tuple[int, list[Stretch]]],
        children: list[Session],
        depth: int,
    ) -> list[Stretch]:
        """A run's rows, with other stretches put in before the position that each names."""
        if not (inserts or children):
            return list(self._collapse(run, positions, depth))
        inserts += [(self._place(run, child), self.stretches(child, depth)) for child in children]
        stretches, done = list[Stretch](), 0
        for place, inserted in [*sorted(inserts, key=lambda i: i[0]), (NEVER, [])]:
            if positions and (stop := bisect_left(positions, place)) > done:
                stretches += self._collapse(run, positions[done:stop], depth)
                done = stop
            stretches += inserted
        return stretches

    def _collapse(self, run: Run, positions: Sequence[int], depth: int) -> Iterator[Stretch]:
        """A call that is repeated takes one row, which unfolds."""
        for repeats in run.repeats() if len(positions) > 2 and not self.by_rows else ():
            first, stop = repeats.start, repeats.stop
            if first in positions and stop - 1 in positions:
                is_open = bool(self._choice(run.row(first)))
                if before := range(positions[0], first):
                    yield Stretch(depth, run, before)
                yield Stretch(depth, run, repeats[:1], is_open, len(repeats))
                if is_open:
                    yield Stretch(depth + 1, run, repeats[1:])
                positions = range(stop, positions[-1] + 1)
        if positions:
            yield Stretch(depth, run, positions)

    def _place(self, run: Run, child: Session) -> int:
        """Sessions share no order, so a subagent goes among its parent's rows by time."""
        size, (known, rows, place) = run.size, self._places.get(child, (None, 0, 0))
        if known != run or place == rows < size:
            began = self.moment.headline(child.events[0]).time or 0
            place = bisect_left(
                range(size), True, key=lambda p: (run.row(p).head.time or 0) > began
            )
            self._places[child] = run, size, place
        return min(place, size)
