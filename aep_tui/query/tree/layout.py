"""The lines of one session and all that is under it, as a few spans rather than many rows."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from aep_tui.model.reading.moment import Moment, Row
from aep_tui.model.session import Kind, Session
from aep_tui.model.storage.run import Run
from aep_tui.query.tree.row_filter import RowFilter


class Span(NamedTuple):
    """A session's or a run's own line; or, with `slots`, some of the rows under it."""

    depth: int
    session: Session
    run: Run
    slots: Sequence[int] | None = None
    is_open: bool | None = None
    """None where there is nothing to unfold."""

    @property
    def height(self) -> int:
        return 1 if self.slots is None else len(self.slots)


class Layout:
    def __init__(self, moment: Moment) -> None:
        self.moment = moment
        self.row_filter: RowFilter | None = None
        self.chosen: dict[Row, bool] = {}
        """What the person has folded or unfolded, which wins over everything else."""
        self.held_open: set[Row] = set()
        """What the cursor is inside, which stays open even when it finishes."""

    def special_sessions(self) -> set[Session] | None:
        """Those that need not be one folded line once they have ended. None means any."""
        if self.row_filter:
            return None
        opened = {row.session for row, is_open in self.chosen.items() if is_open}
        return opened.union((row.session for row in self.held_open), self.moment.hierarchy.parents)

    def spans(self, session: Session, depth: int = 0) -> list[Span]:
        """Empty if the filter leaves nothing of it."""
        moment, row_filter = self.moment, self.row_filter
        own = moment.timeline(session).own
        is_open = self._is_open(session)
        children = moment.hierarchy.children.get(session, [])
        if row_filter is None and not is_open:
            return [Span(depth, session, own, None, False)]

        is_kept = row_filter is None or row_filter.keeps_session(session)
        inserts, placed = [], set()
        for run in moment.runs(session) if is_kept or self._filters_rows else ():
            under = [child for child in children if moment.hierarchy.parents[child][1] == run.name]
            placed.update(under)
            inserts.append((run.place, self._run_spans(session, run, under, depth + 1)))
        others = [child for child in children if child not in placed]
        slots = self._slots(session, own) if is_kept or self._filters_rows else ()
        inside = self._weave(session, own, slots, inserts, others, depth + 1)
        if not (inside or is_kept):
            return []
        header = Span(depth, session, own, None, is_open if inside else None)
        return [header, *inside] if is_open else [header]

    @property
    def _filters_rows(self) -> bool:
        return self.row_filter is not None and not self.row_filter.filter.picks_sessions

    def _is_open(self, session: Session) -> bool:
        """Live work is open and finished work is folded; what a filter has found is shown."""
        if (chosen := self._choice(session, None)) is not None:
            return chosen
        moment = self.moment
        if session in moment.hierarchy.parents:  # a subagent between runs has done its job
            return self._filters_rows or session in moment.live
        is_work = session.kind in (Kind.SESSION, Kind.PROMPT)
        return self._filters_rows or (is_work and not moment.has_ended(session))

    def _choice(self, session: Session, run: str | None) -> bool | None:
        if not (self.chosen or self.held_open):
            return None
        row = Row(session, run)
        return self.chosen.get(row, row in self.held_open or None)

    def _run_spans(
        self, session: Session, run: Run, under: list[Session], depth: int
    ) -> list[Span]:
        moment, filters_rows = self.moment, self._filters_rows
        is_open = filters_rows or moment.run_end(session, run)[0] >= moment.upto
        if (chosen := self._choice(session, run.name)) is not None:
            is_open = chosen
        if not (is_open or filters_rows):
            return [
                Span(depth, session, run, None, False if under or run.rows(moment.upto) else None)
            ]
        inside = self._weave(session, run, self._slots(session, run), [], under, depth + 1)
        if (
            self.row_filter
            and filters_rows
            and not inside
            and not self.row_filter.keeps_run(session, run)
        ):
            return []
        header = Span(depth, session, run, None, is_open if inside else None)
        return [header, *inside] if is_open else [header]

    def _slots(self, session: Session, run: Run) -> Sequence[int]:
        if self.row_filter and self._filters_rows:
            return self.row_filter.slots(session, run)
        return range(run.rows(self.moment.upto))

    def _weave(
        self,
        session: Session,
        run: Run,
        slots: Sequence[int],
        inserts: list[tuple[int, list[Span]]],
        children: list[Session],
        depth: int,
    ) -> list[Span]:
        """A run's rows, with other spans put in before the slot that each names."""
        for child in children:
            inserts.append((self._place(run, child), self.spans(child, depth)))
        spans, done = [], 0
        for place, inserted in [*sorted(inserts, key=lambda i: i[0]), (len(run.heads), [])]:
            if slots and (stop := bisect_left(slots, place)) > done:
                spans.append(Span(depth, session, run, slots[done:stop]))
                done = stop
            spans += inserted
        return spans

    def _place(self, run: Run, child: Session) -> int:
        """Sessions share no order, so a subagent goes among its parent's rows by time."""
        moment = self.moment
        began = moment.headline(child.events[0]).time or 0
        rows = run.rows(moment.upto)
        return bisect_left(
            run.heads, True, hi=rows, key=lambda i: (moment.headline(i).time or 0) > began
        )
