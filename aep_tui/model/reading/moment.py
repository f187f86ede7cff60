"""The store as it stood after so many events: where all reading begins."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from itertools import repeat
from operator import attrgetter

from aep_tui.model.brief import Brief
from aep_tui.model.evicted import RUNS
from aep_tui.model.journal import NEVER
from aep_tui.model.reading.history import History
from aep_tui.model.reading.prompts import Prompts
from aep_tui.model.reading.rows import Call, Leaf, Request, Row, Rows, Run, rows_of
from aep_tui.model.reading.summary import Summary
from aep_tui.model.session import Kind, Session
from aep_tui.model.state import State
from aep_tui.model.store import Store
from aep_tui.protocol.event import USAGE_REPORTED

Item = Summary | Run | Leaf
"""What a `Row` is the key of."""

_BACKGROUND_SHOWN = 20
_born = attrgetter("born")


class Moment(History):
    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.settled: set[Session] = set()
        """Those that end in no failure and speak of no other: a move past one need not visit it."""
        self.unread: dict[Session, Brief] = {}
        """Those that are known only from the index."""
        self._unsettled: set[Session] = set()
        self._longest = 0
        """The most events that came during the life of a settled session."""
        self._failures: dict[Session, list[int]] = {}

    @property
    def failed(self) -> int:
        lists, upto = self._failures.values(), self.upto
        read = sum(map(len, lists) if upto == NEVER else map(bisect_left, lists, repeat(upto)))
        unread = sum(brief.failures for brief in self.unread.values())
        return read + unread + self.store.evicted.failures(self.upto)

    @property
    def all_events(self) -> int:
        """With those of the unread, and counting once any that were read and put back."""
        unread = sum(brief.events for brief in self.unread.values())
        return max(self.events - self.store.evicted.put_back, 0) + unread

    def move(self, upto: int, *, thorough: bool = False) -> list[Session]:
        """Go to another moment, and return the sessions to `update`. Unless it is `thorough`,
        that leaves out the settled ones that it passes whole, and that nothing speaks of."""
        low, high = sorted((self.upto, upto))
        self.upto, sessions = upto, self.store.sessions
        if not thorough:
            due, by_name = list(self._unsettled), self.store.by_name
            names = {name for s in due for name in (s.name, *Summary(self, s).relatives)}
            due += (namesake for name in names for namesake in by_name.get(name, ()))
            for end in (low, high):
                start, stop = (
                    bisect_left(sessions, end - n, key=_born) for n in (self._longest, 0)
                )
                due += [s for s in sessions[start:stop] if s.events and s.events[-1] >= end]
            sessions = due
        return [s for s in sessions if (e := s.events) and e[0] < high and e[-1] >= low]

    def update(self, sessions: Iterable[Session]) -> set[Session]:
        """Take in what has changed in these sessions, and return any others that it has moved."""
        upto, sessions = self.upto, set(sessions)
        moved = self.hierarchy.update(sessions, upto)
        sessions |= moved
        self.settled -= sessions
        self._unsettled -= sessions
        self._by_call, self._commands = {}, {}
        self.prompts = Prompts(self.store, self.hierarchy, upto)
        for session in sessions:
            for known in (self.asking, self._failures, self.unread):
                known.pop(session, None)
            if session.events:
                self._update(session)
            if session.brief and not self.exists(session):
                self.unread[session] = session.brief
        return moved

    def _update(self, session: Session) -> None:
        upto, timeline = self.upto, self.timeline(session)
        if timeline.failures:
            self._failures[session] = timeline.failures
        if self._is_settled(session):
            self.settled.add(session)
            self._longest = max(self._longest, session.events[-1] + 1 - session.born)
            if session.events[-1] < upto:
                return
        else:
            self._unsettled.add(session)
        if self.exists(session):
            for request in timeline.requests.values():
                if request.waits(upto):
                    self.asking.setdefault(session, []).append(request)

    def _is_settled(self, session: Session) -> bool:
        timeline = session.timeline
        return (
            session.has_ended
            and session.kind is Kind.SESSION
            and timeline.own.outcome is not State.FAILED
            and next(reversed(timeline.runs.values()), timeline.own).outcome is not State.FAILED
            and not (session.has_relatives or session.brief)
            and not any(request.waits(NEVER) for request in timeline.requests.values())
        )

    def update_for_totals(self) -> None:
        """Take in only the sessions that bear on `totals` and `open_requests`."""
        sessions = self.store.sessions
        self.update(session for session in sessions if session.timeline.requests)
        if any(session.timeline.stops for session in sessions):
            self.update(s for s in sessions if s.has_relatives)

    def totals(self) -> Counter[str]:
        """Sessions, and runs, calls and requests by state, at the present."""
        totals = self.store.evicted.tally(self.store.sessions)
        totals.update(self.store.evicted.totals)
        for child in self.hierarchy.stops:  # only its parent may have said that a run is over
            for run in self.rows(child).runs:
                if run.stored.end == NEVER and (tally := RUNS.get(run.ending[1])):
                    totals[RUNS[State.RUNNING]] -= 1
                    totals[tally] += 1
        return totals

    def open_requests(self) -> list[Request]:
        return [self.rows(s).request(r.id) for s, asked in self.asking.items() for r in asked]

    def summary(self, session: Session) -> Summary:
        return Summary(self, session)

    def rows(self, session: Session) -> Rows:
        return rows_of(self, session)

    def item(self, row: Row) -> Item | None:
        """None if it does not exist at this moment."""
        if row == Row(row.session) and (self.exists(row.session) or row.session in self.unread):
            return Summary(self, row.session)
        if not self.exists(row.session):
            return None
        run = self.rows(row.session).run(row.run)
        if run is None or row.head is None:
            return run
        return None if (position := run.position(row.head)) is None else run.row(position)

    def row_for(self, row: Row) -> Row:
        """Where the tree shows a row. That of a hook's prompt is its call's, or its session's."""
        if (prompt := self.prompts.of(row.session)) is None or prompt.host is None:
            return row
        call = self.rows(prompt.hook).request(prompt.request.id).call
        return call.key if call else Row(prompt.host)

    def row_of(self, index: int) -> Row | None:
        """Where the tree shows an event."""
        event = self.headline(index).event
        if (session := self.store.session_of(event)) is None:
            return None
        if session.kind is Kind.COMMANDS:
            session = self.hierarchy.target(event) or session
        found = self.timeline(session).locate(event, index, self.upto, session.source)
        return self.row_for(Row(session, *found))

    def events_of(self, row: Row) -> list[int]:
        """A row's events, with its commands and prompts, but not those of the rows under it."""
        match item := self.item(row):
            case Summary(bounds=(start, end), session=session):
                others = sorted(self.rows(session).background + self.hierarchy.commands_to(session))
                shown = others[-_BACKGROUND_SHOWN:]
                stale = [i for i in shown if self.headline(i).event.type == USAGE_REPORTED][:-1]
                return self.seen(start, *(i for i in shown if i not in stale), end)
            case Request(events=events):
                return self.seen(*events[:1], *item.commands, *events[1:])
            case Call(events=events):
                asked = (index for prompt in item.prompts for index in self.events_of(prompt.key))
                return self.seen(*events[:1], *asked, *events[1:])
            case Run() | Leaf():
                return item.events
        return []
