"""A session in brief: all that a list of sessions needs, and none of its rows."""

from bisect import bisect_left
from pathlib import PurePath

from msgspec import Struct

from aep_tui.masking import mask_text
from aep_tui.model.brief import Brief
from aep_tui.model.journal import NEVER
from aep_tui.model.reading.headline import Headline
from aep_tui.model.reading.history import History
from aep_tui.model.reading.rows import Row, Run, rows_of
from aep_tui.model.session import Kind, Session
from aep_tui.model.state import State
from aep_tui.model.usage import Usage
from aep_tui.text import one_line

_LONGEST_TITLE = 120


class Summary(Struct, frozen=True):
    history: History
    session: Session

    @property
    def key(self) -> Row:
        return Row(self.session)

    @property
    def first(self) -> int:
        return self.history.timeline(self.session).own.first

    @property
    def latest(self) -> int:
        events = self.session.events
        return events[bisect_left(events, self.history.upto) - 1] if events else NEVER

    @property
    def version(self) -> object:
        """It differs whenever the session's rows may."""
        return self.history.timeline(self.session), self.latest

    @property
    def bounds(self) -> tuple[int, int]:
        """The indices of its start, and of its end unless it has been resumed since."""
        timeline = self.history.timeline(self.session)
        return timeline.own.start, timeline.period(self.history.upto).end

    @property
    def start(self) -> Headline | None:
        return self.history.at(self.bounds[0])

    @property
    def end(self) -> Headline | None:
        return self.history.at(self.bounds[1])

    @property
    def has_ended(self) -> bool:
        return self.bounds[1] < self.history.upto

    @property
    def title(self) -> str:
        """What a person would call it: its label, or else the first thing asked of it."""
        run = next(iter(self.history.timeline(self.session).runs.values()), None)
        starts = self.start, self.history.at(run.start) if run else None
        return next((start.summary for start in starts if start and start.summary), "")

    @property
    def project(self) -> str:
        start = self.start
        return one_line(PurePath(start.event.data.cwd or "").name, 60) if start else ""

    def brief(self) -> Brief:
        """Its words are cut to what a line can show, and their secrets masked."""
        session, history = self.session, self.history
        subagents = history.hierarchy.children.get(session, ())
        return Brief(
            *(session.source, session.agent, session.name),
            is_subagent=session in history.hierarchy.parents,
            title=mask_text(self.title)[0][:_LONGEST_TITLE],
            project=self.project,
            state=self.state,
            started=(self.start or history.headline(self.first)).time,
            last=session.last_time,
            usage=self.usage,
            events=len(session.events),
            failures=self.failures,
            subagents=tuple(Summary(history, subagent).brief() for subagent in subagents),
        )

    @property
    def relatives(self) -> list[str]:
        """The names that it gives its parent and its children, at any moment."""
        timeline = self.session.timeline
        parent = timeline.parent.session if timeline.parent else None
        return [*timeline.children, *filter(None, [parent])]

    @property
    def usage(self) -> Usage:
        return self.history.timeline(self.session).usage(self.history.upto)

    @property
    def failures(self) -> int:
        return bisect_left(self.history.timeline(self.session).failures, self.history.upto)

    @property
    def waiting(self) -> int:
        may_wait = self.session in self.history.asking or self.history.store.commands_and_prompts
        return len(rows_of(self.history, self.session).waiting) if may_wait else 0

    @property
    def is_live(self) -> bool:
        return self.state in (State.RUNNING, State.WAITING)

    @property
    def state(self) -> State:
        if self.session.kind not in (Kind.SESSION, Kind.PROMPT):
            return State.IDLE
        rows, upto = rows_of(self.history, self.session), self.history.upto
        if (period := rows.timeline.period(upto)).end < upto:
            return period.outcome
        if self.waiting:
            return State.WAITING
        has_runs = False
        for run in reversed(rows.timeline.runs.values()):
            if run.first < upto <= run.end and Run(rows, run).ending[0] == NEVER:
                return State.RUNNING
            has_runs |= run.first < upto
        return State.IDLE if has_runs or rows.outside.stop else State.RUNNING
