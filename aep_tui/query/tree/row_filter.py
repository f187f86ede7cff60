"""A filter applied to the tree: a row is judged by its own events together, and by its state."""

import copy
from array import array
from collections.abc import Iterable, Sequence

from aep_tui.model.journal import Block
from aep_tui.model.reading.moment import Moment
from aep_tui.model.session import Session
from aep_tui.model.storage import run as marks
from aep_tui.model.storage.run import Run
from aep_tui.pacing import Job
from aep_tui.query.finding.filter import Filter
from aep_tui.query.finding.search import Matches


class RowFilter:
    def __init__(self, chosen: Filter, moment: Moment) -> None:
        self.filter = chosen
        self._moment = moment
        self._verdicts = array("H")
        """By journal index."""
        self._scanner = Matches(moment.journal, self._judge)

    def at(self, moment: Moment) -> "RowFilter":
        """The same verdicts, for another moment."""
        other = copy.copy(self)
        other._moment = moment
        return other

    def scan(self) -> Job:
        if not self.filter.picks_sessions:
            yield from self._scanner.scan()

    def keeps_session(self, session: Session) -> bool:
        """Whether the session's own row matches."""
        moment = self._moment
        if self.filter.picks_sessions:
            return self.filter.admits(moment.journal.line(session.events[0]))
        timeline = moment.timeline(session)
        return self._pass(
            (timeline.own.start, timeline.period(moment.upto).end, *timeline.rowless)
        ) and (moment.session_state(session) in self.filter.states)

    def keeps_run(self, session: Session, run: Run) -> bool:
        return self._pass((run.start, run.end)) and (
            self._moment.run_state(session, run) in self.filter.states
        )

    def slots(self, session: Session, run: Run, among: range | None = None) -> Sequence[int]:
        moment, verdicts, passes = self._moment, self._verdicts, self.filter.passes
        limit, asks = min(moment.upto, len(verdicts)), moment.timeline(session).asks
        among = among or range(run.rows(moment.upto))
        part = slice(among.start, among.stop)
        slots = [
            slot
            for slot, head, end, mark in zip(
                among, run.heads[part], run.ends[part], run.marks[part], strict=True
            )
            if head < limit
            and (
                self._pass(asks[head].events)
                if mark == marks.REQUEST
                else passes(verdicts[head] | verdicts[end if end < limit else head])
            )
        ]
        if not self.filter.picks_states:
            return slots
        states = self.filter.states
        return [slot for slot in slots if moment.row_state(session, run, slot) in states]

    def _pass(self, indices: Iterable[int]) -> bool:
        limit, verdict = min(self._moment.upto, len(self._verdicts)), 0
        for index in indices:
            verdict |= self._verdicts[index] if index < limit else 0
        return self.filter.passes(verdict)

    def _judge(self, block: Block) -> tuple[()]:
        self._verdicts.extend([0] * (block.indices[-1] + 1 - len(self._verdicts)))
        for index, line in zip(block.indices, block.lines(), strict=True):
            self._verdicts[index] = self.filter.verdict(line)
        return ()
