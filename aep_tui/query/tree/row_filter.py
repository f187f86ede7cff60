"""A filter applied to the tree: a row is judged by its own events together, and by its state."""

from array import array
from collections.abc import Iterable, Sequence

from msgspec import Struct, field

from aep_tui.model.brief import Brief
from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.rows import Leaf, Run
from aep_tui.model.session import Session
from aep_tui.pacing import Job
from aep_tui.protocol import codec
from aep_tui.query.finding.filter import Filter


class RowFilter(Struct, eq=False):
    filter: Filter
    moment: Moment
    verdicts: "array[int]" = field(default_factory=array("H").__copy__)
    """By journal index, as far as it has been scanned. They hold for any moment."""

    def scan(self) -> Job:
        journal, verdicts = self.moment.journal, self.verdicts
        stop = 0 if self.filter.picks_sessions else journal.end
        for block in journal.blocks(len(verdicts), stop):
            verdicts.extend([0] * (block.indices[-1] + 1 - len(verdicts)))
            for index, line in zip(block.indices, block.lines(), strict=True):
                verdicts[index] = self.filter.verdict(line)
            yield len(verdicts) / stop

    def keeps_session(self, session: Session) -> bool:
        """Whether the session's own row matches."""
        moment = self.moment
        if self.filter.picks_sessions:
            return self.filter.admits(moment.journal.line(session.events[0]))
        summary = moment.summary(session)
        events = *summary.bounds, *moment.rows(session).background
        return self._pass(events) and summary.state in self.filter.states

    def keeps_unread(self, brief: Brief) -> bool:
        """Only names can be judged without its events."""
        names = ({"source": b.source, "agent": b.agent, "session": b.name} for b in brief.family())
        return self.filter.picks_sessions and any(map(self.filter.admits, map(codec.encode, names)))

    def keeps_run(self, run: Run) -> bool:
        return self._pass(run.events) and run.state in self.filter.states

    def keeps(self, leaf: Leaf) -> bool:
        return bool(self.positions(leaf.run, range(leaf.position, leaf.position + 1)))

    def positions(self, run: Run, among: range | None = None) -> Sequence[int]:
        """Those of a run's rows that match."""
        if not (among := among or range(run.size)):
            return ()
        found = run.select(self.verdicts, self.filter.passing, among)
        return run.in_states(found, self.filter.states) if self.filter.picks_states else found

    def _pass(self, indices: Iterable[int]) -> bool:
        limit, verdict = min(self.moment.upto, len(self.verdicts)), 0
        for index in indices:
            verdict |= self.verdicts[index] if index < limit else 0
        return verdict == self.filter.passing
