"""One side of a comparison: a session or a run as a list of steps, and what it came to."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from enum import Enum

from msgspec import Struct

from aep_tui.model.reading.facts import spending_of_run
from aep_tui.model.reading.headline import summary_of
from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.rows import Call, Row, Run, Span
from aep_tui.model.reading.summary import Summary
from aep_tui.model.session import Session
from aep_tui.model.spending import Spending
from aep_tui.model.state import OPEN, State
from aep_tui.protocol import codec
from aep_tui.protocol.event import Event
from aep_tui.query.comparing.arguments import Arguments, Particulars

_AT_ONCE = 200
_NO_ARGUMENTS = Arguments("{}", is_whole=True)

Reading = Generator[float, None, list["Step"]]


class What(Enum):
    CALL = "call"
    RUN = "run"
    """Its end, which comes after its calls, so that a cause is found before its effect."""
    SUBAGENT = "subagent"
    """The heading of a subagent's steps."""


class Step(Struct, gc=False):
    what: What
    row: Row
    depth: int
    state: State
    tool: str = ""
    arguments: Arguments = _NO_ARGUMENTS
    status: str = ""
    """What a call that completed said of itself, if not that all was well."""
    is_parallel: bool = False
    """Whether it was asked for before any of the calls just before it had ended."""

    @property
    def kind(self) -> tuple[str, int, str]:
        return self.what.value, self.depth, self.tool

    @property
    def call(self) -> tuple[str, int, str, str]:
        return *self.kind, self.arguments.key

    @property
    def outcome(self) -> tuple[State, str]:
        return State.RUNNING if self.state in OPEN else self.state, self.status


@dataclass
class Side:
    """Its figures include its subagents'."""

    moment: Moment
    row: Row
    steps: list[Step] = field(default_factory=list)
    seconds: float | None = None
    """In its runs, so that the time between a person's prompts is left out."""
    spending: Spending = field(default_factory=Spending)
    failures: int = 0
    missing: set[str] = field(default_factory=set)
    """The subagents that it names, but whose events are not there."""
    gaps: list[str] = field(default_factory=list)
    """What else may be lacking from it, in words that follow its name."""

    @property
    def calls(self) -> int:
        return sum(step.what is What.CALL for step in self.steps)


def family(moment: Moment, row: Row) -> list[Session]:
    return [row.session, *moment.hierarchy.descendants(row.session, row.run)]


def read_side(moment: Moment, row: Row) -> Generator[float, None, Side | None]:
    """None if it does not exist at this moment, or has yet to be read."""
    item = moment.item(row) if moment.exists(row.session) else None
    if not isinstance(item, Summary | Run):
        return None
    side, (_, *subagents) = Side(moment, row), map(moment.summary, family(moment, row))
    if isinstance(item, Run):
        side.spending, side.failures, runs = spending_of_run(item), item.totals[1], [item]
    else:
        side.spending, side.failures = item.spending, item.failures
        runs = moment.rows(row.session).runs
    side.spending = sum((subagent.spending for subagent in subagents), side.spending)
    side.failures += sum(subagent.failures for subagent in subagents)
    if any(moment.store.evicted.knows(one) and not one.brief for one in family(moment, row)):
        side.gaps.append("has had its oldest events dropped")
    reader = _Reader(side)
    yield from reader.gather()
    side.steps = yield from (reader.run(item) if isinstance(item, Run) else reader.session(item))
    times = [seconds for run in runs if (seconds := reader.seconds(run)) is not None]
    side.seconds = sum(times) if times else reader.span
    return side


class _Reader:
    def __init__(self, side: Side) -> None:
        self.span: float | None = None
        self._moment, self._side = side.moment, side
        self._calls = self._done = 0

    def gather(self) -> Iterator[float]:
        """The particulars of the whole session, since a run may speak of an earlier one."""
        moment, session = self._moment, self._side.row.session
        folders, names, call_ids, times = list[str](), [moment.hierarchy.root(session).name], [], []
        for member in family(moment, Row(session)):
            rows, summary = moment.rows(member), moment.summary(member)
            folders += [start.event.data.cwd or ""] if (start := summary.start) else []
            names += [member.name, *summary.relatives, *(run.name or "" for run in rows.runs)]
            times += [moment.headline(summary.first).time, moment.last_time(member)]
            heads = [head for run in (rows.outside, *rows.runs) for head, _, _ in run.calls()]
            for at in range(0, len(heads), _AT_ONCE):
                tools = (e.data.tool for e in moment.journal.events(heads[at : at + _AT_ONCE]))
                call_ids += [tool.call_id for tool in tools if tool and tool.call_id]
                yield 0.0
            self._calls += len(heads)
        known = [time for time in times if time is not None]
        during = (min(known), max(known)) if known else None
        self.span = during and during[1] - during[0]
        self._particulars = Particulars(folders, names, call_ids, during)

    def session(self, summary: Summary, depth: int = 0) -> Reading:
        rows, steps, done = self._moment.rows(summary.session), [], 0
        for run in rows.runs:
            steps += yield from self._rows(rows.outside, range(done, run.place), depth)
            steps += yield from self.run(run, depth)
            done = max(done, run.place)
        steps += yield from self._rows(rows.outside, range(done, rows.outside.size), depth)
        names = {run.name for run in rows.runs}
        others = [child for child, run in self._children(summary.session) if run not in names]
        return steps + (yield from self._subagents(others, depth))

    def run(self, run: Run, depth: int = 0) -> Reading:
        steps = yield from self._rows(run, range(run.size), depth)
        children = [child for child, name in self._children(run.rows.session) if name == run.name]
        steps += yield from self._subagents(children, depth)
        return [*steps, Step(What.RUN, run.key, depth, run.ending[1])]

    def seconds(self, run: Run) -> float | None:
        """One that is open has lasted until its session's latest event."""
        if run.end and run.end.event.data.duration_ms is not None:
            return run.end.event.data.duration_ms / 1000
        began, end = (run.start or self._moment.headline(run.first)).time, run.ending[0]
        ended = at.time if (at := self._moment.at(end)) else self._moment.last_time(run.key.session)
        return None if began is None or ended is None else max(ended - began, 0)

    def _children(self, session: Session) -> list[tuple[Session, str | None]]:
        hierarchy = self._moment.hierarchy
        return [(one, hierarchy.parents[one][1]) for one in hierarchy.children.get(session, ())]

    def _subagents(self, children: list[Session], depth: int) -> Reading:
        """In the order of what they did: which began or ended first is a matter of chance."""
        blocks = []
        for summary in map(self._moment.summary, children):
            steps = yield from self.session(summary, depth + 1)
            blocks.append([Step(What.SUBAGENT, summary.key, depth, State.NOTE), *steps])
        blocks.sort(key=lambda block: [(step.call, step.outcome) for step in block])
        return [step for block in blocks for step in block]

    def _rows(self, run: Run, positions: range, depth: int) -> Reading:
        steps: list[Step] = []
        first_end: Event | None = None
        """Of the calls that were asked for together."""
        for position in positions:
            if position >= run.size:  # the moment has moved since the last step
                break
            if isinstance(row := run.row(position), Call):
                step, head, end = self._call(row, depth)
                step.is_parallel = bool(steps) and (first_end is None or first_end.follows(head))
                # A script's own calls are told of only as they end, so they have no duration.
                if not step.is_parallel or (
                    end and end.time != head.time and (first_end is None or first_end.follows(end))
                ):
                    first_end = end
                steps.append(step)
                self._done += 1
                if self._done % _AT_ONCE == 0:
                    yield min(self._done / (self._calls or 1), 1)
            elif isinstance(row, Span) and (child := row.head.event.data.child):
                named = self._moment.store.named_beside(child.session or "", row.head.event.source)
                if not any(map(self._moment.exists, named)):
                    self._side.missing.add(child.session or "")
        return steps

    def _call(self, call: Call, depth: int) -> tuple[Step, Event, Event | None]:
        journal, key, events = self._moment.journal, call.key, call.events or [0]
        asked, ended = journal.line(events[0]), journal.line(events[-1])
        head, last = codec.decode(asked), codec.decode(ended)
        step = Step(What.CALL, key, depth, call.state, head.tool_name, Arguments())
        if head.type == "tool.requested":  # an end with no request does not say what was asked
            step.arguments = self._particulars.arguments(codec.parse(asked), step.tool)
        if last.type == "tool.completed" and last.data.status is not None:
            step.status = summary_of(ended, last)
        return step, head, None if last.type == "tool.requested" else last
