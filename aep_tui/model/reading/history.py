"""The events before a moment. Nothing is built again to get there."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter

from aep_tui.model.journal import NEVER
from aep_tui.model.reading.fingerprint import fingerprint
from aep_tui.model.reading.headline import Headline
from aep_tui.model.reading.hierarchy import Hierarchy
from aep_tui.model.reading.prompts import Prompts
from aep_tui.model.session import Kind, Session
from aep_tui.model.storage.run import StoredRequest
from aep_tui.model.storage.timeline import Timeline
from aep_tui.model.store import Store
from aep_tui.protocol.event import Record
from aep_tui.protocol.question import Question


class History:
    """What summaries and rows are read from. `Moment` keeps it up to date."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.journal = journal = store.journal
        self.upto = NEVER
        """The moment is made of the events with a lower index. NEVER is the present."""
        self.hierarchy = Hierarchy(store)
        self.prompts = Prompts(store, self.hierarchy, NEVER)
        self.asking: dict[Session, list[StoredRequest]] = {}
        self.headline = lru_cache(2048)(lambda index: Headline.of(journal.line(index)))
        self.fingerprint = lru_cache(32768)(lambda index: fingerprint(journal.record(index)))
        self.expiry = lru_cache(2048)(lambda index: Question.of(journal.record(index)).expires_at)
        self._by_call: dict[Session, dict[object, list[StoredRequest]]] = {}
        self._commands: dict[str, dict[str | None, list[int]]] = {}

    @property
    def events(self) -> int:
        return min(self.upto, self.journal.end)

    def at(self, index: int) -> Headline | None:
        """An event, if it has happened."""
        return self.headline(index) if index < self.upto else None

    def record(self, index: int) -> Record:
        """Likewise in full; or else an empty one."""
        return self.journal.record(index) if index < self.upto else {}

    def seen(self, *indices: int) -> list[int]:
        """Those that have happened, each once."""
        return [index for index in dict.fromkeys(indices) if index < self.upto]

    def exists(self, session: Session) -> bool:
        return bool(session.events) and session.events[0] < self.upto

    def latest(self, session: Session) -> int:
        events = session.events
        return events[bisect_left(events, self.upto) - 1] if events else NEVER

    def last_time(self, session: Session) -> float | None:
        if not self.exists(session) or session.events[-1] < self.upto:
            return session.last_time
        if session.in_order:
            return self.journal.event(self.latest(session)).timestamp
        return max(
            map(self.journal.event, self.indices(session)), key=attrgetter("order")
        ).timestamp

    def indices(self, session: Session) -> Sequence[int]:
        return session.events[: bisect_left(session.events, self.upto)]

    def timeline(self, session: Session) -> Timeline:
        if self.upto == NEVER or not self.exists(session):
            return session.timeline
        return session.timeline_at(self.upto, self.journal)

    def requests_by_call(self, session: Session) -> dict[object, list[StoredRequest]]:
        if session not in self._by_call:
            by_call = self._by_call[session] = {}
            for request in self.timeline(session).requests.values():
                if request.asked < self.upto:
                    by_call.setdefault(request.call, []).append(request)
        return self._by_call[session]

    def commands_about(self, session: Session, request_id: str) -> list[int]:
        if session.name not in self._commands:
            by_subject = self._commands[session.name] = {}
            for sender in self.store.named(session.name, Kind.COMMANDS):
                for index in self.indices(sender):
                    by_subject.setdefault(self.journal.event(index).subject, []).append(index)
        about = self._commands[session.name].get(request_id, [])
        return [i for i in about if self.hierarchy.target(self.headline(i).event) is session]
