"""What is known of a session's agent other than from its events. It holds only for the present."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum, auto
from typing import NamedTuple

from aep_tui.model.session import Session
from aep_tui.model.store import Store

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
    until: float = math.inf
    """When this may change by the clock alone."""
    detail: str = ""
    """A few words that are safe to show."""


NOTHING_KNOWN = Known(None)


class Signs:
    """Feeds write here, and `reading.liveness` weighs it against the events."""

    def __init__(self, store: Store, changed: Callable[[], None]) -> None:
        self.processes: dict[Name, Known] = {}
        """What each agent's process says of itself, or that it has gone."""
        self._store = store
        self._changed = changed

    def tell(self, news: Mapping[Name, Known]) -> None:
        if names := [name for name, known in news.items() if self.processes.get(name) != known]:
            self.processes.update(news)
            self._touch(session for name in names for session in self._family(name, set()))

    def _touch(self, sessions: Iterable[Session]) -> None:
        self._store.touch(set(sessions))
        self._changed()

    def _family(self, name: Name, met: set[Name]) -> Iterator[Session]:
        """A session and its subagents, which share its process."""
        store, source = self._store, name[0]
        met.add(name)
        for session in filter(None, [store.listed.get(name), *store.named(name[1])]):
            if session.source == source:
                yield session
                for child in session.timeline.children:
                    if (source, child) not in met:
                        yield from self._family((source, child), met)
