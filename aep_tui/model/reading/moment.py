"""The store as it stood after so many events. Nothing is built again to get there."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from aep_tui.model.journal import NEVER
from aep_tui.model.reading.headline import Headline
from aep_tui.model.reading.hierarchy import Hierarchy
from aep_tui.model.reading.prompts import DECIDING, Prompt, Prompts
from aep_tui.model.session import Kind, Session
from aep_tui.model.state import State
from aep_tui.model.storage import run as marks
from aep_tui.model.storage.request import Request
from aep_tui.model.storage.run import Run
from aep_tui.model.storage.spans import Stop
from aep_tui.model.storage.timeline import Timeline
from aep_tui.model.store import Store
from aep_tui.model.usage import Usage
from aep_tui.protocol.event import dig

_LIVE = (State.RUNNING, State.WAITING)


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
        self.hierarchy = Hierarchy(store)
        self.prompts = Prompts(store, self.hierarchy, upto)
        self.live: set[Session] = set()
        self.asking: dict[Session, list[Request]] = {}
        self.failures: dict[Session, int] = {}
        self.headline = lru_cache(2048)(lambda index: Headline.of(journal.line(index)))
        self._by_call: dict[Session, dict[tuple[Run, int] | None, list[Request]]] = {}
        self._commands: dict[str, dict[str | None, list[int]]] = {}

    @property
    def events(self) -> int:
        return min(self.upto, self.journal.end)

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
        self._by_call.clear()
        self._commands.clear()
        self.prompts = Prompts(self.store, self.hierarchy, upto)
        for known in (self.asking, self.failures):
            for session in sessions.intersection(known):
                del known[session]
        # A long seek comes here with every session, so the usual ones are kept cheap.
        for session in sessions:
            if not (events := session.events) or events[0] >= upto:
                continue
            is_whole = events[-1] < upto
            timeline = session.timeline if is_whole else self.timeline(session)
            if timeline.failures and (failures := bisect_left(timeline.failures, upto)):
                self.failures[session] = failures
            for request in timeline.requests.values():
                if upto <= request.closed and request.waits(upto):
                    self.asking.setdefault(session, []).append(request)
            may_be_live = (
                timeline.own.end >= upto or timeline.periods
            ) and session.kind is Kind.SESSION
            if may_be_live and self.session_state(session) in _LIVE:
                self.live.add(session)
        return moved

    def exists(self, session: Session) -> bool:
        return bool(session.events) and session.events[0] < self.upto

    def timeline(self, session: Session) -> Timeline:
        if self.upto == NEVER or not self.exists(session):
            return session.timeline
        return session.timeline_at(self.upto, self.journal)

    def runs(self, session: Session) -> list[Run]:
        return [run for run in self.timeline(session).runs.values() if run.first < self.upto]

    def indices(self, session: Session) -> Sequence[int]:
        return session.events[: bisect_left(session.events, self.upto)]

    def latest(self, session: Session) -> int:
        events = session.events
        return events[bisect_left(events, self.upto) - 1] if events else NEVER

    def usage(self, session: Session) -> Usage:
        return self.timeline(session).usage(self.upto)

    def has_ended(self, session: Session) -> bool:
        return self.timeline(session).period(self.upto).end < self.upto

    def run_end(self, session: Session, run: Run) -> tuple[int, State]:
        """The event that has ended a run, and how: its own, its parent's word, or its session's."""
        if run.end < self.upto:
            return run.end, run.outcome
        if stop := self._stop(session, run):
            return stop.event, stop.outcome
        end = self.timeline(session).own.end if run.abandoned == NEVER else run.abandoned
        return (end, State.CUT_SHORT) if end < self.upto else (NEVER, State.RUNNING)

    def cut_at(self, session: Session, run: Run, slot: int) -> int:
        """The event after which a row is cut short if it is still open."""
        end = self.timeline(session).cut_at(run, slot)
        stop = self._stop(session, run) if end >= self.upto else None
        return stop.event if stop else end

    def is_cut_off(self, session: Session, request: Request) -> bool:
        return self.cut_at(session, request.run, request.slot) < self.upto

    def waiting(self, session: Session) -> list[Request]:
        """Those of `asking` that the agent still waits for."""
        return [
            request
            for request in self.asking.get(session, ())
            if not (self.is_cut_off(session, request) or self.is_twin(session, request))
        ]

    def prompting(self, session: Session) -> list[Prompt]:
        """The prompts for which the session's hooks wait."""
        prompts = self.prompts.within(session) if self.store.commands_and_prompts else ()
        return [prompt for prompt in prompts if prompt.request.waits(self.upto)]

    def is_twin(self, session: Session, request: Request) -> bool:
        """Of a question that both a transcript and a hook tell, whether this is the lesser copy.

        The hook's stands while it waits, or if it was answered through the hook.
        """
        if not self.store.commands_and_prompts:
            return False
        if prompt := self.prompts.of(session):
            asked = prompt.host and prompt.call and self.requests_about(prompt.host, *prompt.call)
            return bool(asked) and not self._stands(request)
        if request.call is None:
            return False
        tool = self.headline(request.call[0].heads[request.call[1]]).event.tool_name
        # The hook finds its call only a moment after it asks.
        unplaced = (p.request.asked for p in self.prompting(session) if p.call is None)
        return any(self.headline(asked).event.subject == tool for asked in unplaced) or any(
            self._stands(prompt.request) for prompt in self.prompts.on(session, *request.call)
        )

    def option(self, request: Request) -> object:
        """The one that it was answered with."""
        answered = self.journal.record(request.answered) if request.answered < self.upto else None
        return dig(answered, "data", "answer", "option")

    def commands_about(self, session: Session, request_id: str) -> list[int]:
        if session.name not in self._commands:
            by_subject = self._commands[session.name] = {}
            for sender in self.store.named(session.name, Kind.COMMANDS):
                for index in self.indices(sender):
                    by_subject.setdefault(self.journal.event(index).subject, []).append(index)
        about = self._commands[session.name].get(request_id, [])
        return [
            index for index in about if self.hierarchy.target(self.headline(index).event) is session
        ]

    def session_state(self, session: Session) -> State:
        if session.kind not in (Kind.SESSION, Kind.PROMPT):
            return State.IDLE
        timeline, upto = self.timeline(session), self.upto
        period = timeline.period(upto)
        if period.end < upto:
            return period.outcome
        if (session in self.asking and self.waiting(session)) or self.prompting(session):
            return State.WAITING
        runs = self.runs(session)
        if not runs:
            return State.IDLE if self._stop(session, timeline.own) else State.RUNNING
        unended = (run for run in reversed(runs) if run.end >= upto)
        is_working = any(self.run_end(session, run)[0] == NEVER for run in unended)
        return State.RUNNING if is_working else State.IDLE

    def run_state(self, session: Session, run: Run) -> State:
        state = self.run_end(session, run)[1]
        return State.WAITING if state is State.RUNNING and self.waits_in(session, run) else state

    def waits_in(self, session: Session, run: Run | None = None) -> int:
        """How many requests a session, or one of its runs, waits for."""
        runs = [request.run for request in self.waiting(session)]
        prompted = [prompt.call[0] if prompt.call else None for prompt in self.prompting(session)]
        return sum(run in (None, one) for one in (*runs, *prompted))

    def row_state(self, session: Session, run: Run, slot: int) -> State:
        state = run.row_state(slot, self.upto)
        if request := self.request_at(session, run, slot):
            state = request.state(self.upto)
            if state is State.DONE and self.option(request) == "deny":
                state = State.DENIED
        elif state is State.RUNNING and (run, slot) in (
            *(request.call for request in self.waiting(session)),
            *(prompt.call for prompt in self.prompting(session)),
        ):
            state = State.WAITING
        is_cut = state in _LIVE and self.cut_at(session, run, slot) < self.upto
        return State.CUT_SHORT if is_cut else state

    def _stands(self, hooks_request: Request) -> bool:
        return hooks_request.waits(self.upto) or self.option(hooks_request) in DECIDING

    def _stop(self, session: Session, run: Run) -> Stop | None:
        """Its parent's word that a subagent stopped, unless this run began more work afterwards.

        Sessions share no order, so that is judged by time.
        """
        if not (stops := self.hierarchy.stops.get(session)):
            return None
        rows = run.rows(self.upto)
        latest = run.heads[rows - 1] if rows else run.start
        worked = self.headline(latest).time if latest < self.upto else None
        return next((s for s in stops if s.time is None or s.time >= (worked or 0)), None)

    def request_at(self, session: Session, run: Run, slot: int) -> Request | None:
        if run.marks[slot] != marks.REQUEST:
            return None
        return self.timeline(session).asks.get(run.heads[slot])

    def requests_about(self, session: Session, run: Run, slot: int) -> list[Request]:
        """What a person was asked about one call."""
        if session not in self._by_call:
            by_call = self._by_call[session] = {}
            for request in self.timeline(session).requests.values():
                if request.asked < self.upto:
                    by_call.setdefault(request.call, []).append(request)
        return self._by_call[session].get((run, slot), [])

    def row_for(self, row: Row) -> Row:
        """Where the tree shows a row. That of a hook's prompt is its call's, or its session's."""
        prompt = self.prompts.of(row.session)
        if prompt is None or prompt.host is None:
            return row
        if prompt.call is None:
            return Row(prompt.host)
        run, slot = prompt.call
        return Row(prompt.host, run.name, run.heads[slot])

    def resolve(self, row: Row) -> tuple[Run, int | None] | None:
        """A row's run and slot, unless it does not exist at this moment."""
        timeline = self.timeline(row.session)
        run = timeline.own if row.run is None else timeline.runs.get(row.run)
        if run is None or not self.exists(row.session) or run.first >= self.upto:
            return None
        if row.head is None:
            return run, None
        slot = run.slot_of(row.head) if row.head < self.upto else None
        return None if slot is None else (run, slot)
