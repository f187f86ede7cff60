"""Work and spending by project, by model and by day. Each table adds up to the same total."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from aep_tui.model.brief import QUARTER_HOUR, Brief, Share
from aep_tui.model.reading.rows import Row
from aep_tui.model.session import Session
from aep_tui.model.spending import Spending
from aep_tui.pacing import Job
from aep_tui.protocol.event import Record
from aep_tui.query.states import States
from aep_tui.text import clock

BY = ("project", "model", "day")
_NONE = Spending()


class Tally(Struct, eq=False, gc=False):
    """One line of a table."""

    name: str = ""
    """Empty where the events do not say."""
    sessions: int = 0
    """With subagents. A session counts under each of its models and days."""
    runs: int = 0
    calls: int = 0
    failures: int = 0
    spending: Spending = _NONE
    row: Row | None = None
    """Where Enter goes: the session that used the most tokens."""
    most: int = -1

    def add(self, other: "Tally | Share") -> None:
        self.runs += other.runs
        self.calls += other.calls
        self.failures += other.failures
        self.spending = other.spending if self.spending is _NONE else self.spending + other.spending

    def record(self) -> Record:
        spent = self.spending
        tokens = {"input": spent.input, "cached": spent.cached, "output": spent.output}
        return {
            **{name: getattr(self, name) for name in ("sessions", "runs", "calls", "failures")},
            "tokens": {name: number or 0 for name, number in tokens.items()},
            "cost": {currency: round(amount, 6) for currency, amount in spent.at_least},
            "cost_estimated": spent.is_estimate,
            "cost_partial": spent.is_partial,
        }


_Lines = list[tuple[str, Tally]]
"""Each with its table."""
_Version = tuple[Session, str, object]
"""A session's top, that one's project, and what differs whenever its shares may."""


class Breakdown:
    def __init__(self, *, utc: bool = False) -> None:
        self.utc = utc
        self.total = Tally("Total")
        self._tables: dict[str, dict[str, Tally]] = {by: {} for by in BY}
        self._known: dict[Session, tuple[_Version, _Lines]] = {}

    def table(self, by: str) -> list[Tally]:
        """The latest day first, and otherwise the dearest."""
        tallies = sorted(self._tables[by].values(), key=lambda t: t.name, reverse=by == "day")
        return tallies if by == "day" else sorted(tallies, key=by_cost)

    def take(self, briefs: Iterable[Brief]) -> None:
        """Those of the index, with their subagents."""
        for top in briefs:
            for brief in top.family():
                self._add(self._lines(brief.name, top.project, brief.shares))

    def compute(
        self, states: States, tops: list[Session], earlier: "Breakdown | None" = None
    ) -> Job:
        """Only sessions that have changed since `earlier` are looked into, and of one that is
        listed, only its brief."""
        known = earlier._known if earlier and earlier.utc == self.utc else {}
        is_same = bool(known)
        for done, top in enumerate(tops):
            project = states.about(states.top(top)).project
            for session in _family(states, top):
                about = states.about(session)
                version = top, project, about if isinstance(about, Brief) else about.version
                was, lines = known.get(session, (None, []))
                if was != version:
                    if isinstance(about, Brief):
                        shares = about.shares
                    else:
                        shares = yield from about.shares(done / len(tops))
                    is_same, lines = False, self._lines(session.name, project, shares)
                self._known[session] = version, lines
            yield done / len(tops)
        if earlier and is_same and len(known) == len(self._known):  # as while history is read
            self.total, self._tables = earlier.total, earlier._tables
            return
        for (top, _, _), lines in self._known.values():
            self._add(lines, top)
            yield 1.0

    def _lines(self, name: str, project: str, shares: list[Share]) -> _Lines:
        """What one session adds to each table. What an agent says of itself has no `name`."""
        lines = defaultdict[tuple[str, str], Tally](Tally)
        for share in shares:
            names = project, share.model or "", _day(share.quarter, self.utc)
            for key in zip(BY, names, strict=True):
                lines[key].add(share)
        for (_, line_name), tally in lines.items():
            tally.name, tally.sessions = line_name, int(bool(name))
        return [(by, tally) for (by, _), tally in lines.items()]

    def _add(self, lines: _Lines, top: Session | None = None) -> None:
        for by, line in lines:
            table = self._tables[by]
            tally = table.get(line.name) or table.setdefault(line.name, Tally(line.name))
            for each in (tally, self.total) if by == "project" else (tally,):
                each.add(line)
                each.sessions += line.sessions
                if top and line.spending.tokens > each.most:
                    each.row, each.most = Row(top), line.spending.tokens


def by_cost(tally: Tally) -> tuple[list[tuple[str, float]], int]:
    costs = [(currency, -amount) for currency, amount in tally.spending.at_least]
    return costs or [("~", 0)], -tally.spending.tokens


def _family(states: States, session: Session) -> Iterator[Session]:
    """One that is listed may have a subagent that is not."""
    yield session
    read = states.moment.hierarchy.children.get(session, ())
    for subagent in dict.fromkeys([*states.subagents(session), *read]):
        yield from _family(states, subagent)


def _day(quarter: int | None, utc: bool) -> str:
    return "" if quarter is None else clock(quarter * QUARTER_HOUR, utc=utc, date=True)[:10]
