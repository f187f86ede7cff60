"""Which sessions have come to need the person since the last look. It goes by the present.

News is told from history by when it began, since history can arrive at any time and by any way.
"""

import math
from collections.abc import Generator, Hashable, Iterator
from typing import NamedTuple

from aep_tui.model.reading.liveness import known_of
from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.rows import Run
from aep_tui.model.session import Kind, Session
from aep_tui.model.signs import Sign, Signs
from aep_tui.model.standing import Standing, Thresholds
from aep_tui.model.state import State
from aep_tui.model.store import Store
from aep_tui.query.alerting.own_doing import is_own_doing
from aep_tui.query.alerting.wishes import Reason, Wishes
from aep_tui.query.states import States
from aep_tui.query.tree.table import entry_of

_STEP = 20
_SETTLE_SECONDS = 1
"""What is over sooner, as when one run follows another, was never so."""
_LATE_SECONDS = 60
"""We were asleep, if we notice something as long after it began."""
_WAKING_SECONDS = 10
"""The time that agents which slept with us are given to speak again."""
_AHEAD_SECONDS = 5
"""In a backlog, a time further ahead than this says only that its clock is wrong."""
_EMPTIED = 0.8
"""A context can go over budget again once it has been under this much of it."""
_ONGOING = (Reason.LOOPING, Reason.COST, Reason.CONTEXT)
"""For these we know only that they began by the latest event."""

_Episode = tuple[Reason, Hashable]
"""And what sets it apart from the next of its kind."""


class Alert(NamedTuple):
    session: Session
    reason: Reason
    others: int = 0
    """How many more it stands for, after a sleep."""


class _Held(NamedTuple):
    until: float
    is_late: bool


class Lookout:
    def __init__(self, store: Store, signs: Signs, thresholds: Thresholds, wishes: Wishes) -> None:
        self._moment = Moment(store)
        self.states = States(self._moment, signs, thresholds)
        self._signs = signs
        self._wishes = wishes
        self._changes = store.changes()
        self._known: dict[Session, set[_Episode]] = {}
        """For each session that has been looked at, what has been told or was never news."""
        self._held: dict[tuple[Session, _Episode], _Held] = {}
        self._awake_at = 0.0

    @property
    def due(self) -> float:
        """When to look again, if nothing arrives before that."""
        held = (held.until for held in self._held.values())
        return 0 if self._changes.sessions else min([self.states.until, *held])

    def look(self, now: float) -> Generator[float, None, list[Alert]]:
        """Events may come and go between its steps."""
        changed = [session for session in self._changes.take() if self._matters(session, now)]
        changed += self._moment.update(changed) if changed else ()
        due = self.states.update(changed[:_STEP], now)
        for start in range(_STEP, len(changed), _STEP):
            yield start / len(changed)
            due |= self.states.update(changed[start : start + _STEP], now)
        held = {}
        for session in due | {session for session, _ in self._held}:
            for episode, began in self._news(session, now):
                key = session, episode
                held[key] = self._held.get(key) or self._hold(began, now)
            yield 1.0
        self._held = held
        return self._release(now)

    def _matters(self, session: Session, now: float) -> bool:
        """Most of a history is over, and need never be looked at."""
        if session in self._known:
            return True
        if session.brief:
            return session.brief.work.is_open
        is_recent = (session.last_time or 0) > now - _LATE_SECONDS
        return is_recent or session.has_relatives or not session.has_ended

    def _hold(self, began: float, now: float) -> _Held:
        if began > now - _LATE_SECONDS:
            return _Held(min(began, now) + _SETTLE_SECONDS, False)
        if self._awake_at < now:
            self._awake_at = now + _WAKING_SECONDS
        return _Held(self._awake_at, True)

    def _release(self, now: float) -> list[Alert]:
        alerts, late = list[Alert](), list[Alert]()
        for (session, episode), held in list(self._held.items()):
            if held.until <= now:
                del self._held[session, episode]
                self._known[session].add(episode)
                (late if held.is_late else alerts).append(Alert(session, episode[0]))
        if late:
            alerts.append(min(late, key=_gravity)._replace(others=len(late) - 1))
        return sorted(alerts, key=_gravity)

    def _news(self, session: Session, now: float) -> Iterator[tuple[_Episode, float]]:
        if not (session.events or session.brief):
            self._known.pop(session, None)
            return
        is_stranger, known = session not in self._known, self._known.setdefault(session, set())
        if session.kind is not Kind.SESSION or not self.states.is_top(session):
            return
        for reason, which, began in self._conditions(session, now):
            if (reason, which) in known or reason not in self._wishes.reasons:
                continue
            if is_stranger:
                began = self._began_unseen(session, reason, began, now)
            if began > self._listening_since(session) and not self._is_expected(session, reason):
                yield (reason, which), began
            else:
                known.add((reason, which))

    def _conditions(self, session: Session, now: float) -> Iterator[tuple[Reason, Hashable, float]]:
        """What is so, in which episode, and since when by our clock."""
        states, budget = self.states, self._wishes.budget
        standing, latest = states.of(session), self._last_run(session)
        run = latest.name if latest else None
        state, last = standing.state, standing.last or 0
        if state is State.STUCK:
            yield Reason.STUCK, last, standing.since
        elif state is State.GONE:
            yield Reason.GONE, last, self._went(session, standing, now)
        elif state is State.LOOPING:
            yield Reason.LOOPING, (run, entry_of(states, session).doing), last
        elif state is State.FAILED or (state is State.IDLE and self._run_has_failed(session)):
            yield Reason.FAILED, run, last
        elif state is State.IDLE and self._has_worked_long(session):
            yield Reason.IDLE, run, max(last, standing.since)
        if budget.cost < math.inf and budget.is_overspent(states.spending(session)):
            yield Reason.COST, None, last
        if budget.context < math.inf and not session.has_ended:
            if (context := states.about(session).context or 0) > budget.context:
                yield Reason.CONTEXT, None, last
            elif context < budget.context * _EMPTIED:
                self._known[session].discard((Reason.CONTEXT, None))

    def _went(self, session: Session, standing: Standing, now: float) -> float:
        said = known_of(self._moment, self._signs, session, now)
        if said.sign is Sign.DEAD:
            return said.since or 0
        # More of a silence that was too long already is no news.
        stuck_at = (standing.last or 0) + self.states.thresholds.stuck_seconds
        return standing.since if stuck_at > self._signs.began else 0

    def _run_has_failed(self, session: Session) -> bool:
        """As on an error from its model. It is `failed` only once the person has closed it."""
        return self.states.about(session).work.outcome is State.FAILED

    def _last_run(self, session: Session) -> Run | None:
        return next(self._moment.rows(session).latest_runs(), None)

    def _has_worked_long(self, session: Session) -> bool:
        if session.brief or (run := self._last_run(session)) is None:
            return False
        began = self._moment.headline(run.first).time or math.inf
        return (session.last_time or 0) - began >= self._wishes.long_work_seconds

    def _began_unseen(self, session: Session, reason: Reason, began: float, now: float) -> float:
        """At first sight, old events may have passed for new ones from a slow clock."""
        if reason in _ONGOING:
            began = (self.states.brief(session).started or 0) - (session.skew or 0)
        began += min(session.skew or 0, 0)
        latest = now + _AHEAD_SECONDS if session.skew is None else math.inf
        return began if now - _LATE_SECONDS < began <= latest else 0

    def _listening_since(self, session: Session) -> float:
        """What began while its link was down comes as a backlog."""
        link = self._signs.link_of(session)
        connected = link.known.since if link and link.known.sign is None else None
        return max(self._signs.began, connected or 0)

    def _is_expected(self, session: Session, reason: Reason) -> bool:
        is_ending = reason in (Reason.FAILED, Reason.GONE, Reason.IDLE)
        return is_ending and is_own_doing(self._moment, session, self.states.of(session).last or 0)


def _gravity(alert: Alert) -> int:
    return list(Reason).index(alert.reason)
