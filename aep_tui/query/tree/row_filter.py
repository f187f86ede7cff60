"""A filter applied to the tree: a row is judged by its own events together, and by its state."""

from array import array
from collections.abc import Iterable, Sequence

from msgspec import Struct, field

from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.rows import Leaf, Run
from aep_tui.model.session import Session
from aep_tui.model.state import OPEN, State
from aep_tui.pacing import Job
from aep_tui.protocol import codec
from aep_tui.query.finding.filter import Filter
from aep_tui.query.states import States
from aep_tui.query.tree.table import is_admitted


class RowFilter(Struct, eq=False):
    filter: Filter
    states: States
    verdicts: "array[int]" = field(default_factory=array("H").__copy__)
    """By journal index, as far as it has been scanned. They hold for any moment."""

    @property
    def moment(self) -> Moment:
        return self.states.moment

    def scan(self) -> Job:
        journal, verdicts = self.moment.journal, self.verdicts
        stop = 0 if self.filter.picks_sessions else journal.end
        for block in journal.blocks(len(verdicts), stop):
            verdicts.extend([0] * (block.indices[-1] + 1 - len(verdicts)))
            for index, line in zip(block.indices, block.lines(), strict=True):
                verdicts[index] = self.filter.verdict(line)
            yield len(verdicts) / stop

    def admits(self, session: Session) -> bool:
        """Whether anything in it may match."""
        return is_admitted(self.states, self.filter, session)

    def keeps_session(self, session: Session) -> bool:
        """Whether the session's own row matches. Without its events, only names can."""
        moment, chosen = self.moment, self.filter
        if brief := moment.unread.get(session):
            names = (
                {"source": b.source, "agent": b.agent, "session": b.name} for b in brief.family()
            )
            return chosen.picks_sessions and any(map(chosen.admits, map(codec.encode, names)))
        if chosen.picks_sessions:
            return chosen.admits(moment.journal.line(session.events[0]))
        events = *moment.summary(session).bounds, *moment.rows(session).background
        return self._pass(events) and self.states.of(session).state in chosen.states

    def keeps_run(self, run: Run) -> bool:
        return self._pass(run.events) and run.state in self._states_in(run)

    def keeps(self, leaf: Leaf) -> bool:
        return bool(self.positions(leaf.run, range(leaf.position, leaf.position + 1)))

    def positions(self, run: Run, among: range | None = None) -> Sequence[int]:
        """Those of a run's rows that match."""
        if not (among := among or range(run.size)):
            return ()
        found = run.select(self.verdicts, self.filter.passing, among)
        return run.in_states(found, self._states_in(run)) if self.filter.picks_states else found

    def _states_in(self, run: Run) -> set[State]:
        """What an agent that has gone left open is cut short."""
        states = self.filter.states
        if not (self.filter.picks_states and self.states.has_left_work(run.rows.session)):
            return states
        return states | OPEN if State.CUT_SHORT in states else states - OPEN

    def _pass(self, indices: Iterable[int]) -> bool:
        limit, verdict = min(self.moment.upto, len(self.verdicts)), 0
        for index in indices:
            verdict |= self.verdicts[index] if index < limit else 0
        return verdict == self.filter.passing
