"""What is known of a session's agent other than from its events. It holds only for the present."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import takewhile
from typing import NamedTuple

from aep_tui.model.session import Kind, Session
from aep_tui.model.store import Changes, Store

Name = tuple[str, str]
"""A session's source and name. Its agent may be heard of before its first event."""


class Sign(Enum):
    ALIVE = auto()
    """Its process or its connection is there."""
    IDLE = auto()
    """And it says that it is between runs, whatever its events have left open."""
    BLOCKED = auto()
    """And it waits for a person at its own terminal."""
    DEAD = auto()
    UNREACHABLE = auto()
    """The link that its events came by is down."""


class Known(NamedTuple):
    sign: Sign | None
    since: float | None = None
    """By our clock. None for a process that had died before we looked."""
    until: float = math.inf
    """When this may change by the clock alone."""
    detail: str = ""
    """A few words that are safe to show."""


NOTHING_KNOWN = Known(None)


@dataclass(slots=True, eq=False)
class Link:
    """A way by which events come, and what its state says of those who send them."""

    known: Known = NOTHING_KNOWN
    agent: str | None = None
    """Who says that it is at the far end. Any other agent's sessions are only passed on."""
    oldest: float = math.inf
    """The time of the first event that it brought."""
    closed: float = math.inf
    """When it ended for good. From then on, silence means nothing."""
    roster: dict[tuple[str | None, str], Known] = field(default_factory=dict)
    """By agent and session name: who is, or was, connected to the far end."""
    sessions: set[Session] = field(default_factory=set)


class Signs:
    """Feeds write here, and `reading.liveness` weighs it against the events."""

    def __init__(self, store: Store, changed: Callable[[], None] = lambda: None) -> None:
        self.began = time.time()
        self.processes: dict[Name, Known] = {}
        """What each agent's process says of itself, or that it has gone."""
        self.links: dict[Session, tuple[Link, int]] = {}
        """The last link that brought each session an event, and that event."""
        self._store = store
        self._changed = changed
        self._taken: Changes | None = None
        self._by_emitter = defaultdict[str, set[Session]](set)
        self._filed_upto = 0

    def tell(self, news: Mapping[Name, Known]) -> None:
        if names := [name for name, known in news.items() if self.processes.get(name) != known]:
            self.processes.update(news)
            self._touch(self.family(names))

    def tell_of_link(self, link: Link, known: Known) -> None:
        link.known = known
        self._touch(link.sessions)

    def tell_of_roster(self, link: Link, news: Mapping[tuple[str | None, str], Known]) -> None:
        link.roster.update(news)
        self._touch([session for _, name in news for session in self._store.named(name)])

    def took(self, link: Link | None, first: int) -> None:
        """The store has taken the events from `first` on. This costs nothing for each event."""
        if link is None and "" not in self._store.by_name:
            return
        if link and not link.sessions and first < self._store.journal.end:
            link.oldest = min(link.oldest, self._store.journal.event(first).timestamp or 0)
        self._taken = self._taken or self._store.changes()
        for session in [s for s in self._taken.take() if s.events and s.events[-1] >= first]:
            if session.kind is Kind.AGENT:
                self._store.touch(self._unended(session.source))
            elif link and session.kind is Kind.SESSION:
                self.links[session] = link, session.events[-1]
                link.sessions.add(session)
                key = session.agent, session.name
                if link.roster and link.roster.get(key, NOTHING_KNOWN).sign is Sign.DEAD:
                    del link.roster[key]

    def forget(self) -> None:
        """Let go of the sessions that have been evicted."""
        for link in {link for link, _ in self.links.values()}:
            link.sessions = {session for session in link.sessions if session.events}
            link.roster = {
                key: known
                for key, known in link.roster.items()
                if known.sign is Sign.ALIVE or key[1] in self._store.by_name
            }
        self.links = {session: by for session, by in self.links.items() if session.events}
        self._by_emitter.clear()
        self._filed_upto = 0

    def family(self, names: Iterable[Name]) -> set[Session]:
        """These sessions and their subagents, which share their processes."""
        store, due, family = self._store, set(names), set[Session]()
        wards = defaultdict[Name, list[Session]](list)
        for session in store.sessions:
            if parent := session.timeline.parent:
                wards[session.source, parent.session or ""].append(session)
        while due:
            source, name = key = due.pop()
            named = filter(None, [store.listed.get(key), *store.named(name)])
            for session in {s for s in named if s.source == source} - family:
                family.add(session)
                children = [*session.timeline.children, *(ward.name for ward in wards[key])]
                due.update((source, child) for child in children)
        return family

    def _unended(self, emitter: str) -> list[Session]:
        """The sessions that an emitter speaks for when it speaks of itself."""
        newest = reversed(self._store.sessions)
        for session in takewhile(lambda s: s.born >= self._filed_upto, newest):
            for source in emitters_of(session) if session.kind is Kind.SESSION else ():
                self._by_emitter[source].add(session)
        self._filed_upto = self._store.journal.end
        return [session for session in self._by_emitter[emitter] if not session.has_ended]

    def _touch(self, sessions: Collection[Session]) -> None:
        if sessions:
            self._store.touch(sessions)
            self._changed()


def emitters_of(session: Session) -> tuple[str, ...]:
    """Its source; and its agent's, where that has the form that AEP-0001 recommends."""
    agents, mark, _ = session.source.partition("/session/")
    return (session.source, agents) if mark else (agents,)
