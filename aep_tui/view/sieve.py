"""A filter applied to the tree: a row matches if one of its events does, and so does its state."""

from collections.abc import Iterable, Sequence

from aep_tui.model import run as marks
from aep_tui.model.journal import Block, Journal
from aep_tui.model.run import Run
from aep_tui.model.session import Session
from aep_tui.model.state import State
from aep_tui.pacing import Job
from aep_tui.view.filter import Filter
from aep_tui.view.moment import Moment
from aep_tui.view.search import Matches


class Sieve:
    def __init__(self, chosen: Filter, journal: Journal) -> None:
        self.filter = chosen
        self._journal = journal
        self._admitted = bytearray()
        """By journal index."""
        self._scanner = Matches(journal, self._mark)

    def scan(self) -> Job:
        if not self.filter.picks_sessions:
            yield from self._scanner.scan()

    def keeps_session(self, moment: Moment, session: Session) -> bool:
        """Whether the session's own row matches."""
        if self.filter.picks_sessions:
            return self.filter.admits(self._journal.line(session.events[0]))
        fold = moment.fold(session)
        return self._any(moment, (fold.own.start, fold.own.end, *fold.rowless)) and (
            moment.session_state(session) in self.filter.states
        )

    def keeps_run(self, moment: Moment, session: Session, run: Run) -> bool:
        return self._any(moment, (run.start, run.end)) and (
            moment.run_state(session, run) in self.filter.states
        )

    def slots(self, moment: Moment, session: Session, run: Run) -> Sequence[int]:
        admitted, states = self._admitted, self.filter.states
        limit, asks = min(moment.upto, len(admitted)), moment.fold(session).asks
        rows = zip(range(run.rows(moment.upto)), run.heads, run.ends, run.marks, strict=False)
        slots = [
            slot
            for slot, head, end, mark in rows
            if (head < limit and admitted[head])
            or (end < limit and admitted[end])
            or (mark == marks.REQUEST and self._any(moment, asks[head].events))
        ]
        if len(states) == len(State):
            return slots
        return [slot for slot in slots if moment.row_state(session, run, slot) in states]

    def _any(self, moment: Moment, indices: Iterable[int]) -> bool:
        limit = min(moment.upto, len(self._admitted))
        return any(index < limit and self._admitted[index] for index in indices)

    def _mark(self, block: Block) -> tuple[()]:
        self._admitted += bytes(block.indices[-1] + 1 - len(self._admitted))
        for index in self.filter.find(block):
            self._admitted[index] = 1
        return ()
