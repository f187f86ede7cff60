"""The store as it stood after so many events. Nothing is folded again to get there."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from aep_tui.model import run as marks
from aep_tui.model.fold import Fold
from aep_tui.model.journal import NEVER
from aep_tui.model.request import Request
from aep_tui.model.run import Run
from aep_tui.model.session import Kind, Session
from aep_tui.model.state import State
from aep_tui.model.store import Store
from aep_tui.model.usage import Usage
from aep_tui.view.family import Family
from aep_tui.view.gist import Gist


class Row(NamedTuple):
    """What a line of the tree stands for. It stays the same however the lines move."""

    session: Session
    run: str | None = None
    head: int | None = None
    """The event that began it; None for the session or the run itself."""


class Moment:
    def __init__(self, store: Store, upto: int = NEVER) -> None:
        self.store = store
        self.journal = journal = store.journal
        self.upto = upto
        """The moment is made of the events with a lower index. NEVER is the present."""
        self.family = Family(store)
        self.live: set[Session] = set()
        self.asking: dict[Session, list[Request]] = {}
        self.failures: dict[Session, int] = {}
        self.gist = lru_cache(2048)(lambda index: Gist.of(journal.line(index)))
        self._by_call: dict[Session, dict[tuple[Run, int] | None, list[Request]]] = {}

    @property
    def events(self) -> int:
        return min(self.upto, self.journal.end)

    @property
    def failed(self) -> int:
        return sum(self.failures.values()) + self.store.forgotten.failures(self.upto)

    def move(self, upto: int) -> list[Session]:
        """Go to another moment, and return the sessions to `update`."""
        low, high = sorted((self.upto, upto))
        self.upto = upto
        return [s for s in self.store.sessions if (e := s.events) and e[0] < high and e[-1] >= low]

    def update(self, sessions: Iterable[Session]) -> set[Session]:
        """Take in what has changed in these sessions, and return any others that it has moved."""
        upto, sessions = self.upto, set(sessions)
        self.live -= sessions
        self._by_call.clear()
        for known in (self.asking, self.failures):
            for session in sessions.intersection(known):
                del known[session]
        # A long seek comes here with every session, so the usual ones are kept cheap.
        for session in sessions:
            if not (events := session.events) or events[0] >= upto:
                continue
            is_whole = events[-1] < upto
            fold = session.fold if is_whole else self.fold(session)
            if fold.failures and (failures := bisect_left(fold.failures, upto)):
                self.failures[session] = failures
            for request in fold.requests.values():
                if upto <= request.closed and request.waits(upto):
                    self.asking.setdefault(session, []).append(request)
            if fold.own.end >= upto and self.session_state(session) is not State.IDLE:
                self.live.add(session)
        return self.family.update(sessions, upto)

    def exists(self, session: Session) -> bool:
        return bool(session.events) and session.events[0] < self.upto

    def fold(self, session: Session) -> Fold:
        if self.upto == NEVER or not self.exists(session):
            return session.fold
        return session.fold_at(self.upto, self.journal)

    def runs(self, session: Session) -> list[Run]:
        return [run for run in self.fold(session).runs.values() if run.first < self.upto]

    def indices(self, session: Session) -> Sequence[int]:
        return session.events[: bisect_left(session.events, self.upto)]

    def latest(self, session: Session) -> int:
        events = session.events
        return events[bisect_left(events, self.upto) - 1] if events else NEVER

    def usage(self, session: Session) -> Usage:
        own = self.fold(session).own
        summed = sum((run.usage(self.upto) for run in self.runs(session)), own.spent(self.upto))
        return own.end_usage.otherwise(summed) if own.end < self.upto else summed

    def has_ended(self, session: Session) -> bool:
        return self.fold(session).own.end < self.upto

    def session_state(self, session: Session) -> State:
        fold, upto = self.fold(session), self.upto
        if session.kind is not Kind.SESSION:
            return State.IDLE
        if fold.own.end < upto:
            return fold.own.outcome
        if session in self.asking:
            return State.WAITING
        runs = self.runs(session)
        is_working = not runs or any(run.end >= upto for run in reversed(runs))
        return State.RUNNING if is_working else State.IDLE

    def run_state(self, session: Session, run: Run) -> State:
        if run.end < self.upto:
            return run.outcome
        if self.has_ended(session):
            return State.CUT_SHORT
        is_asking = any(request.run is run for request in self.asking.get(session, ()))
        return State.WAITING if is_asking else State.RUNNING

    def row_state(self, session: Session, run: Run, slot: int) -> State:
        state = run.row_state(slot, self.upto)
        if request := self.request_at(session, run, slot):
            state = request.state(self.upto)
        elif state is State.RUNNING and any(
            request.call == (run, slot) for request in self.asking.get(session, ())
        ):
            state = State.WAITING
        is_open = state in (State.RUNNING, State.WAITING)
        return State.CUT_SHORT if is_open and self.has_ended(session) else state

    def request_at(self, session: Session, run: Run, slot: int) -> Request | None:
        if run.marks[slot] != marks.REQUEST:
            return None
        return self.fold(session).asks.get(run.heads[slot])

    def requests_about(self, session: Session, run: Run, slot: int) -> list[Request]:
        """What a person was asked about one call."""
        if session not in self._by_call:
            by_call = self._by_call[session] = {}
            for request in self.fold(session).requests.values():
                if request.asked < self.upto:
                    by_call.setdefault(request.call, []).append(request)
        return self._by_call[session].get((run, slot), [])

    def resolve(self, row: Row) -> tuple[Run, int | None] | None:
        """A row's run and slot, unless it does not exist at this moment."""
        fold = self.fold(row.session)
        run = fold.own if row.run is None else fold.runs.get(row.run)
        if run is None or not self.exists(row.session) or run.first >= self.upto:
            return None
        if row.head is None:
            return run, None
        slot = run.slot_of(row.head) if row.head < self.upto else None
        return None if slot is None else (run, slot)
