"""Calls, failures, durations and spending: by tool, by agent and by session."""

import heapq
import math
from array import array
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct, field

from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.rows import Row, Run
from aep_tui.model.session import Kind, Session
from aep_tui.model.usage import NOTHING, Usage
from aep_tui.pacing import Job

SLOWEST = 8
_STEP = 500


class Slow(NamedTuple):
    seconds: float
    head: int
    row: Row


class Group(Struct):
    calls: int = 0
    failures: int = 0
    seconds: "array[float]" = field(default_factory=array("d").__copy__)
    usage: Usage = NOTHING
    slowest: list[Slow] = field(default_factory=list)
    """A heap."""

    def note(self, slow: Slow) -> None:
        push = heapq.heappush if len(self.slowest) < SLOWEST else heapq.heappushpop
        push(self.slowest, slow)

    def absorb(self, other: "Group") -> None:
        self.calls += other.calls
        self.failures += other.failures
        self.seconds += other.seconds
        self.usage += other.usage
        for slow in other.slowest:
            if len(self.slowest) < SLOWEST or slow > self.slowest[0]:
                self.note(slow)


class Figures(NamedTuple):
    """One line of a table."""

    name: str
    calls: int
    failures: int
    median: float | None
    p95: float | None
    usage: Usage
    row: Row | None
    """Where Enter goes: the session, or the group's slowest call."""

    @classmethod
    def of(cls, name: str, group: Group, row: Row | None = None) -> "Figures":
        ranked, size = sorted(group.seconds), len(group.seconds)
        median = (ranked[size // 2] + ranked[(size - 1) // 2]) / 2 if ranked else None
        p95 = ranked[math.ceil(size * 0.95) - 1] if ranked else None
        row = row or (max(group.slowest).row if group.slowest else None)
        return cls(name, group.calls, group.failures, median, p95, group.usage, row)


class Statistics:
    def __init__(self, moment: Moment) -> None:
        self.slowest: list[Slow] = []
        self.tables: dict[str, list[Figures]] = {}
        self._moment = moment
        self._by_session: dict[Session, tuple[object, dict[str, Group]]] = {}

    def compute(self, sessions: list[Session]) -> Job:
        """Only sessions that have changed are read from the journal again."""
        moment, kept = self._moment, {}
        tools, agents = defaultdict[str, Group](Group), defaultdict[str, Group](Group)
        by_session = []
        sessions = [s for s in sessions if s.kind is Kind.SESSION and moment.exists(s)]
        for done, session in enumerate(sessions):
            summary = moment.summary(session)
            known, groups = self._by_session.get(session, (None, {}))
            if known != (version := summary.version):
                groups, rows = defaultdict(Group), moment.rows(session)
                for run in (rows.outside, *rows.runs):
                    for part in self._read(run, groups) if run.size else ():
                        yield (done + part) / len(sessions)
            kept[session] = version, groups
            whole = Group()
            for name, group in groups.items():
                whole.absorb(group)
                tools[name].absorb(group)
            whole.usage = summary.usage  # its calls are only a part of that
            agents[session.agent].absorb(whole)
            by_session.append(Figures.of(session.name, whole, Row(session)))
            yield done / len(sessions)
        tables: dict[str, list[Figures]] = {"tool": [], "agent": [], "session": by_session}
        for title, named in (("tool", tools), ("agent", agents)):
            for name, group in named.items():
                tables[title].append(Figures.of(name, group))
                yield 1.0
        self._by_session, self.tables = kept, tables
        self.slowest = heapq.nlargest(SLOWEST, (s for one in agents.values() for s in one.slowest))

    def _read(self, run: Run, groups: dict[str, Group]) -> Iterator[float]:
        read = self._moment.journal.event
        for done, (head, end, is_failed) in enumerate(run.calls(), 1):
            if done % _STEP == 0:
                yield done / max(run.size, done)
            if end is None:
                groups[read(head).tool_name].calls += 1
                continue
            data = (last := read(end)).data
            milliseconds = data.duration_ms
            # An end that states its tool and its duration saves reading its request.
            is_enough = milliseconds is not None and data.tool and data.tool.name
            first = last if is_enough else read(head)
            group = groups[first.tool_name]
            group.calls += 1
            group.failures += is_failed
            if data.input_tokens or data.output_tokens or data.cost:
                group.usage += Usage.of(data)
            if milliseconds is not None:
                seconds = milliseconds / 1000
            elif end != head and (began := first.timestamp) and (ended := last.timestamp):
                seconds = max(ended - began, 0)
            else:
                continue
            group.seconds.append(seconds)
            if len(group.slowest) < SLOWEST or seconds > group.slowest[0].seconds:
                group.note(Slow(seconds, head, Row(run.rows.session, run.name, head)))
