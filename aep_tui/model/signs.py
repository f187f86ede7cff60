"""What is known of a session's agent other than from its events. It holds only for the present."""

import math
import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import takewhile
from typing import NamedTuple

from aep_tui.model.journal import NEVER
from aep_tui.model.session import Kind, Session
from aep_tui.model.store import Store
from aep_tui.protocol.event import Event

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
    first: int = NEVER
    oldest: float = math.inf
    """The index and the time of the first event that it brought."""
    closed: float = math.inf
    """When it ended for good. From then on, silence means nothing."""
    skew: float = 0
    """How far the clock at its far end is ahead of ours, where that end has said."""
    roster: dict[tuple[str | None, str], tuple[Known, int]] = field(default_factory=dict)
    """By agent and session name: who is or was connected to the far end, and from which event."""


class Signs:
    """Feeds write here, and `reading.liveness` weighs it against the events."""

    def __init__(self, store: Store, changed: Callable[[], None] = lambda: None) -> None:
        self.began = time.time()
        self.processes: dict[Name, Known] = {}
        """What each agent's process says of itself, or that it has gone."""
        self._store = store
        self._changed = changed
        self._firsts = [0]
        self._links: list[Link | None] = [None]
        """The journal in stretches: the first index of each, and what it came by."""
        self._by_emitter = defaultdict[str, set[Session]](set)
        self._filed_upto = 0

    def tell(self, news: Mapping[Name, Known]) -> None:
        if names := [name for name, known in news.items() if self.processes.get(name) != known]:
            self.processes.update(news)
            self._touch(self.family(names))

    def tell_of_link(self, link: Link, known: Known) -> None:
        if link.known != known:
            link.known = known
            recent = (s for s in self._store.sessions if s.events and s.events[-1] >= link.first)
            self._touch([session for session in recent if self.link_of(session) is link])

    def tell_of_roster(self, link: Link, news: Mapping[tuple[str | None, str], Known]) -> None:
        link.roster.update((key, (known, self._store.journal.end)) for key, known in news.items())
        self._touch([session for _, name in news for session in self._store.named(name)])

    def took(self, link: Link | None, events: list[Event]) -> None:
        """The store has just taken these. Every batch comes through here, so it does little."""
        if link is not self._links[-1] and events:
            self._firsts.append(first := self._store.journal.end - len(events))
            self._links.append(link)
            if link and link.first == NEVER:
                link.first, link.oldest = first, events[0].timestamp or 0
        if link and link.skew:
            for session in filter(None, map(self._store.session_of, events)):
                session.skew = link.skew
        if "" in self._store.by_name:
            for emitter in {event.source for event in events if event.session is None}:
                self._store.touch(self._unended(emitter))

    def link_of(self, session: Session) -> Link | None:
        """The one that its latest event came by."""
        if len(self._links) == 1 or not session.events or session.kind is not Kind.SESSION:
            return None
        return self._links[bisect_right(self._firsts, session.events[-1]) - 1]

    def forget(self) -> None:
        """Let go of all that is only about evicted events."""
        lasts = (session.events[-1] for session in self._store.sessions if session.events)
        kept = sorted({0, *(bisect_right(self._firsts, last) - 1 for last in lasts)})
        self._firsts = [*(self._firsts[place] for place in kept), self._store.journal.end]
        self._links = [*(self._links[place] for place in kept), None]
        for link in set(filter(None, self._links)):
            link.roster = {
                key: said
                for key, said in link.roster.items()
                if said[0].sign is Sign.ALIVE or key[1] in self._store.by_name
            }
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
                children += (one.name for one in session.brief.subagents) if session.brief else ()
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
