"""The store as it stood after so many events: where all reading begins."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable

from aep_tui.model.evicted import RUNS
from aep_tui.model.journal import NEVER
from aep_tui.model.reading.history import History
from aep_tui.model.reading.prompts import Prompts
from aep_tui.model.reading.rows import Call, Leaf, Request, Row, Rows, Run, rows_of
from aep_tui.model.reading.summary import Summary
from aep_tui.model.session import Kind, Session
from aep_tui.model.state import State
from aep_tui.model.store import Store

Item = Summary | Run | Leaf
"""What a `Row` is the key of."""

_BACKGROUND_SHOWN = 20


class Moment(History):
    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.live: set[Session] = set()
        self.failures: dict[Session, int] = {}

    @property
    def failed(self) -> int:
        return sum(self.failures.values()) + self.store.evicted.failures(self.upto)

    def move(self, upto: int) -> list[Session]:
        """Go to another moment, and return the sessions to `update`."""
        low, high = sorted((self.upto, upto))
        self.upto = upto
        return [s for s in self.store.sessions if (e := s.events) and e[0] < high and e[-1] >= low]

    def update(self, sessions: Iterable[Session]) -> set[Session]:
        """Take in what has changed in these sessions, and return any others that it has moved."""
        upto, sessions = self.upto, set(sessions)
        moved = self.hierarchy.update(sessions, upto)
        sessions |= moved
        self.live -= sessions
        self._by_call, self._commands = {}, {}
        self.prompts = Prompts(self.store, self.hierarchy, upto)
        for known in (self.asking, self.failures):
            for session in sessions.intersection(known):
                del known[session]
        # A long seek comes here with every session, so the usual ones are kept cheap.
        for session in sessions:
            if not (events := session.events) or events[0] >= upto:
                continue
            timeline = session.timeline if events[-1] < upto else self.timeline(session)
            if timeline.failures and (failures := bisect_left(timeline.failures, upto)):
                self.failures[session] = failures
            for request in timeline.requests.values() if timeline.requests else ():
                if upto <= request.closed and request.waits(upto):
                    self.asking.setdefault(session, []).append(request)
            is_over = timeline.own.end < upto and not timeline.periods
            if not is_over and session.kind is Kind.SESSION and Summary(self, session).is_live:
                self.live.add(session)
        return moved

    def update_for_totals(self) -> None:
        """Take in only the sessions that bear on `totals` and `open_requests`."""
        sessions = self.store.sessions
        self.update(session for session in sessions if session.timeline.requests)
        if any(session.timeline.stops for session in sessions):
            self.update(s for s in sessions if s.timeline.parent or s.timeline.children)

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
        if not self.exists(row.session):
            return None
        if row.run is None and row.head is None:
            return Summary(self, row.session)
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
                return self.seen(start, *others[-_BACKGROUND_SHOWN:], end)
            case Request(events=events):
                return self.seen(*events[:1], *item.commands, *events[1:])
            case Call(events=events):
                asked = (index for prompt in item.prompts for index in self.events_of(prompt.key))
                return self.seen(*events[:1], *asked, *events[1:])
            case Run() | Leaf():
                return item.events
        return []
