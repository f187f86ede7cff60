"""What finished, failed or timed out while the person was away.

Clocks differ, so an event is never compared with the time of leaving if that can be helped. It is
news if it is later than the last that was shown from its own host.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache

from aep_tui.model.session import Kind, Session
from aep_tui.model.state import State
from aep_tui.notes import KEPT_SECONDS, key_of
from aep_tui.protocol.event import host_of
from aep_tui.query.memory import Look, Visit, session_key
from aep_tui.query.states import States

FINISHED, FAILED, GONE, TIMED_OUT = NEWS = "finished", "failed", "gone", "timed-out"
NEWS_SECONDS = KEPT_SECONDS / 2
"""Nothing older is news, so a look is remembered for longer than what it was at."""

_GRAVITY = ("", FINISHED, TIMED_OUT, GONE, FAILED)
_AHEAD_SECONDS = 86400
"""No clock is further ahead. Such a time would hide all that came after it."""
_BURST_SECONDS = 2
"""A pipe does not say where its backlog ends, but brings it all at once."""
_MOST_HOSTS = 1000


class Absence:
    def __init__(self, states: States) -> None:
        self.is_loading: Callable[[], bool] = bool
        """Half a backlog shows sessions as they were long ago, so nothing is judged meanwhile."""
        self._states = states
        self._memory = states.memory
        self._began = time.time()
        self._before = self._memory.visit
        self._since = self._before or Visit(self._began, {}, self._began, self._began)
        self._heard: dict[str, float] = {}
        self._due: set[Session] = set()
        self._met: dict[Session, float] = {}
        """When each that is at work was first found so."""

    @property
    def seconds(self) -> float:
        """Since the person left."""
        return max(time.time() - self._since.behind_since, 0)

    @property
    def counts(self) -> list[tuple[int, str]]:
        found = Counter(self._states.news.values())
        return [(found[news], news) for news in NEWS if found[news]]

    def update(self, changed: set[Session], *, is_present: bool) -> set[Session]:
        """Returns those whose marks have changed."""
        if self._memory.sources is None:
            return set()
        self._due |= changed
        if not (self._due and is_present) or self.is_loading():
            return set()
        due, self._due, states, now = self._due, set(), self._states, time.time()
        marked = set()
        for session in due:
            last = session.last_time or 0
            if is_recent := now - NEWS_SECONDS < last < now + _AHEAD_SECONDS:
                host = _host_key(session.source)
                self._heard[host] = max(self._heard.get(host, 0), last)
            look = before = None
            if is_recent and session.kind is Kind.SESSION and states.is_top(session):
                look = before = self._memory.look(session)
                if not session.is_stale and (found := self._judge(session, before, now)):
                    self._memory.looks.put(session_key(session), look := found)
            if session not in states.live:
                self._met.pop(session, None)
            news = look.news if look and self._before else ""
            if look != before or news != states.news.pop(session, ""):
                marked.add(session)
            states.news.update({session: news} if news else {})
        return marked

    def note_visit(self) -> bool:
        """The person is here now, and has been shown all that was judged. False if that is nothing
        yet."""
        if (sources := self._memory.sources) is None or (self.is_loading() and not self._heard):
            return False
        now, visit = time.time(), self._memory.visit or self._since  # maybe another viewer's
        hosts = visit.heard.keys() | self._heard.keys()
        heard = sorted((max(visit.heard.get(h, 0), self._heard.get(h, 0)), h) for h in hosts)
        floor = max([visit.floor, *(last for last, _ in heard[:-_MOST_HOSTS])])
        kept = {host: last for last, host in heard[-_MOST_HOSTS:] if last > now - NEWS_SECONDS}
        behind = max(self._since.behind_since, now - NEWS_SECONDS) if self._states.news else now
        self._memory.visits.put(sources, Visit(now, kept, floor, behind, self._memory.members))
        return True

    def _judge(self, session: Session, look: Look | None, now: float) -> Look | None:
        """What to note of it, if something has happened that is not noted yet."""
        states, since = self._states, self._since
        if session in states.live:
            self._met.setdefault(session, now)
        shown = since.heard.get(_host_key(session.source), since.floor)
        untold = self._untold(session, look) if self._before else []
        if (session.last_time or 0) <= shown and not (untold or states.subagents(session)):
            return None
        happened = [
            (at, what)
            for at, what in self._happenings(session)
            if at > shown and not _covers(look, at, what)
        ]
        missed = [what for at, what in happened if self._was_missed(session, at, now)]
        missed += untold
        if not (missed or any(what in (FAILED, GONE) for _, what in happened)):
            return None
        news = max([look.news if look else "", *missed], key=_GRAVITY.index)
        return Look(*states.stamp(session), is_seen=False, news=news)

    def _happenings(self, session: Session) -> Iterator[tuple[float, str]]:
        states, moment = self._states, self._states.moment
        state = states.of(session).state
        if state is State.IDLE and (session.brief or any(moment.rows(session).latest_runs())):
            state = states.about(session).work.outcome
        if news := {State.DONE: FINISHED, State.FAILED: FAILED, State.GONE: GONE}.get(state):
            yield states.stamp(session)[0], news
        if session not in states.live or self._was_missed(session, 0, time.time()):
            for member in states.family(session):
                for request in member.requests.values():
                    if request.outcome is State.TIMEOUT and (end := moment.at(request.closed)):
                        yield end.time or 0, TIMED_OUT

    def _untold(self, session: Session, look: Look | None) -> list[str]:
        """What happened meanwhile with no event to tell of it, so that our clock has to."""
        states, left = self._states, self._since.left
        if session in states.moment.asking:
            noted = self._memory.looks.made_at(session_key(session))
            deadline = states.about(session).work.waits_until - (session.skew or 0)
            if max(left, noted) < deadline < self._began:
                return [TIMED_OUT]
        if states.has_left_work(session) and states.of(session).state is State.GONE:
            last = states.stamp(session)[0]
            was_at_work = left - states.thresholds.gone_seconds < last < left
            return [GONE] * (was_at_work and not _covers(look, last, GONE))
        return []

    def _was_missed(self, session: Session, at: float, now: float) -> bool:
        """Whether it came in a backlog, rather than before the person's eyes."""
        if not self._before or session.heard:
            return False
        is_new = now - self._met.get(session, now) < _BURST_SECONDS
        return session.skew is None or (is_new and at < self._began)


def _covers(look: Look | None, at: float, what: str) -> bool:
    """Whether that was known at the look. A session goes with no event to say so."""
    return look is not None and at <= look.last and (look.is_over or what != GONE)


@lru_cache(4096)
def _host_key(source: str) -> str:
    return key_of(host_of(source))
