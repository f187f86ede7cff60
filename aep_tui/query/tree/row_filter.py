"""A filter applied to the tree: a row is judged by its own events together, and by its state."""

import copy
from array import array
from collections.abc import Iterable, Sequence

from aep_tui.model.journal import Block
from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.rows import Leaf, Run
from aep_tui.model.session import Session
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
        summary = moment.summary(session)
        events = *summary.bounds, *moment.rows(session).background
        return self._pass(events) and summary.state in self.filter.states

    def keeps_run(self, run: Run) -> bool:
        return self._pass(run.events) and run.state in self.filter.states

    def keeps(self, leaf: Leaf) -> bool:
        return bool(self.positions(leaf.run, range(leaf.position, leaf.position + 1)))

    def positions(self, run: Run, among: range | None = None) -> Sequence[int]:
        """Those of a run's rows that match."""
        if not (among := among or range(run.size)):
            return ()
        found = run.select(self._verdicts, self.filter.passing, among)
        return run.in_states(found, self.filter.states) if self.filter.picks_states else found

    def _pass(self, indices: Iterable[int]) -> bool:
        limit, verdict = min(self._moment.upto, len(self._verdicts)), 0
        for index in indices:
            verdict |= self._verdicts[index] if index < limit else 0
        return verdict == self.filter.passing

    def _judge(self, block: Block) -> tuple[()]:
        self._verdicts.extend([0] * (block.indices[-1] + 1 - len(self._verdicts)))
        for index, line in zip(block.indices, block.lines(), strict=True):
            self._verdicts[index] = self.filter.verdict(line)
        return ()
