"""Everything taken in: each event once, in the journal and in its session."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from weakref import WeakSet

from aep_tui.formats.emitters import is_traced
from aep_tui.model.evicted import Evicted
from aep_tui.model.journal import NEVER, Journal
from aep_tui.model.session import Kind, Session
from aep_tui.model.skipped import Skipped
from aep_tui.model.storage.run import StoredRun
from aep_tui.model.storage.timeline import Timeline
from aep_tui.model.storage.unpaired import Unpaired
from aep_tui.pacing import Job, spare_the_collector
from aep_tui.protocol.event import JOINED, PROMPT_MARK, Event, is_foreign
from aep_tui.protocol.reader import Batch
from aep_tui.protocol.servers import server_of

_QUICK_TO_WAKE = 20_000
_SPARE_EVERY = 1000
# Payloads are not compared: a relay may have stripped one copy of its own.
_identity = attrgetter("type", "session", "epoch", "seq", "time")


class Changes:
    """One reader's cursor. The store keeps it up to date only while the reader holds it."""

    def __init__(self, sessions: Collection[Session]) -> None:
        self.sessions = set(sessions)

    def take(self) -> set[Session]:
        """The sessions that have changed since the last look: at first, all of them."""
        changed, self.sessions = self.sessions, set()
        return changed


@dataclass(slots=True)
class Emitter:
    """One `source`. Event ids and session names are unique only within it."""

    ids: dict[str, int] = field(default_factory=dict)
    """Empty while it rests."""
    sessions: dict[Hashable, Session] = field(default_factory=dict)
    rested: bool = False
    aliases: dict[Session, list[str]] = field(default_factory=dict)
    """The names of those that have joined each, which it is under in `sessions` too."""


class Store:
    def __init__(self, *, pairs_calls: bool = True) -> None:
        """Without `pairs_calls` it is quicker, but good only for telling which events are new."""
        self._timeline = Timeline if pairs_calls else Unpaired
        self.journal = Journal()
        self.sessions: list[Session] = []
        """In the order in which they appeared."""
        self.commands_and_prompts: set[Session] = set()
        """Those that speak of another session: the kinds COMMANDS and PROMPT."""
        self.by_name: dict[str, list[Session]] = {}
        self.listed: dict[tuple[str, str], Session] = {}
        """By source and name, those known from the index. They are in `sessions` only once read."""
        self.duplicates = 0
        self.collisions: set[int] = set()
        """Events whose id was used again for a different event."""
        self.skipped = Skipped()
        self.evicted = Evicted()
        self.stale: set[Session] = set()
        self._cursors: WeakSet[Changes] = WeakSet()
        self._emitters = defaultdict[str, Emitter](Emitter)

    def changes(self) -> Changes:
        self._cursors.add(cursor := Changes([*self.sessions, *self.listed.values()]))
        return cursor

    def take(
        self, batch: Batch, origin: str = "", now: float | None = None, *, again: bool = False
    ) -> Batch:
        """Return the events that were new. `now` says that they came live, and `again` that we
        asked for them a second time, so that repeats are not the emitter's duplicates."""
        self.skipped.add(origin, batch.skips)
        touched: set[Session] = set()
        repeats: dict[int, int | None] = {}
        emitters, evicted = self._emitters, self.evicted.sessions
        index = first = self.journal.end
        read = self.journal.event
        # Every event comes through this loop, so the usual one does as little as it can.
        for event in batch.events:
            emitter = emitters[event.source]
            ids = emitter.ids or self._wake(emitter)
            if evicted and event.id not in ids and event in self.evicted:
                repeats[index - first + len(repeats)] = None
                continue
            if (held := ids.setdefault(event.id, index)) != index:
                repeats[index - first + len(repeats)] = held
                continue
            session = emitter.sessions.get(event.session)
            if session is None or event.seq is None:
                session = self._session_for(emitter, event, index)
            try:
                session.take(event, index)
            except Exception as error:  # the event is kept, though it may have no row
                self.skipped.mishap(origin, error)
            if event.type == JOINED:
                self._join(emitter, session, event)
            touched.add(session)
            index += 1
        fresh = batch.without(repeats)
        if fresh.lines:
            self.journal.append(fresh.lines)
        self.duplicates += 0 if again else len(repeats)
        for place, kept in repeats.items():
            if kept is not None and _identity(batch.events[place]) != _identity(read(kept)):
                self.collisions.add(kept)
        self.touch(touched)
        for session in touched:
            if now:
                session.hear(now)
            else:
                session.heard = None  # only their own times say how recent these are
            if session.late:
                self.stale.add(session)
            elif session.timeline.own.end != NEVER:
                self._rest(session)
        return fresh

    def settle(self) -> Job:
        """Put in order every session that has had a late event."""
        stale = sorted(self.stale, key=attrgetter("born"))  # neighbours read the same pages
        for done, session in enumerate(stale):
            if session.is_stale:
                report = partial(self.skipped.mishap, f"{session.agent} {session.name}")
                for _ in session.rebuild(self.journal, report):
                    yield done / len(stale)
            if not session.is_stale:
                self.stale.discard(session)
                # While there are gaps, more is likely to come.
                last = session.last
                if session.has_ended and last and (last.seq or 0) <= len(session.events):
                    self._rest(session)
            self.touch([session])
            if done % _SPARE_EVERY == _SPARE_EVERY - 1:
                spare_the_collector()

    def session_of(self, event: Event) -> Session | None:
        emitter = self._emitters.get(event.source)
        return emitter.sessions.get(_key(_kind_of(event), event.session or "")) if emitter else None

    def index_of(self, source: str, event_id: str) -> int | None:
        emitter = self._emitters.get(source)
        return (emitter.ids or self._wake(emitter)).get(event_id) if emitter else None

    def named(self, name: str, kind: Kind = Kind.SESSION) -> list[Session]:
        return [session for session in self.by_name.get(name, ()) if session.kind is kind]

    def named_beside(self, name: str, source: str, kind: Kind = Kind.SESSION) -> list[Session]:
        """A name means nothing beyond the machine where it was said."""
        server = server_of(source)
        return [one for one in self.named(name, kind) if server_of(one.source) == server]

    def forget(self, session: Session, events: list[Event]) -> None:
        """Let go of these events' ids, and of the session itself if it has no events left."""
        emitter = self._emitters[session.source]
        for event in events:
            emitter.ids.pop(event.id, None)
        self.touch([session])
        if session.events:
            return
        for key in (_key(session.kind, session.name), *emitter.aliases.pop(session, ())):
            del emitter.sessions[key]
        self.commands_and_prompts.discard(session)
        self._unname(session)
        if not emitter.sessions:
            del self._emitters[session.source]

    def landmarks(self, kind: str) -> list[int]:
        """Where each "failure", "request" or "run" end is, in order."""
        timelines = [session.timeline for session in self.sessions]
        if kind == "failure":
            indices = [index for one in timelines for index in one.failures]
        elif kind == "request":
            indices = [request.asked for one in timelines for request in one.requests.values()]
        else:
            indices = [run.end for one in timelines for run in one.runs.values()]
        return sorted(index for index in indices if index != NEVER)

    def touch(self, sessions: Collection[Session]) -> None:
        """Tell every reader that these have changed."""
        for cursor in self._cursors:
            cursor.sessions.update(sessions)

    def _unname(self, session: Session) -> None:
        self.by_name[session.name].remove(session)
        if not self.by_name[session.name]:
            del self.by_name[session.name]

    def _place(self, session: Session) -> int:
        return bisect_left(self.sessions, session.born, key=attrgetter("born"))

    def _join(self, emitter: Emitter, session: Session, event: Event) -> None:
        name = event.data.child and event.data.child.session
        part = emitter.sessions.get(name)
        if not name or not is_traced(event.source) or part is session:
            return
        if part:
            # What has been evicted is counted under its own name for good.
            if part.name != name or part in emitter.aliases or self.evicted.knows(part):
                return
            # They are in order of birth, and it takes the elder's place.
            first, second = sorted(map(self._place, (part, session)))
            self.sessions[first] = session
            del self.sessions[second]
            session.absorb(part)
            self._unname(part)
            self.listed.pop((part.source, name), None)
            self.touch([part])
        emitter.sessions[name] = session
        emitter.aliases.setdefault(session, []).append(name)

    def _rest(self, session: Session) -> None:
        """Drop the lookup tables of an emitter whose only session has ended.

        They are most of the memory, and the journal can rebuild them. That is done at most once,
        so an emitter that keeps talking does not pay for it again and again.
        """
        emitter = self._emitters[session.source]
        is_alone = len(emitter.sessions) == 1
        if is_alone and not emitter.rested and len(session.events) < _QUICK_TO_WAKE:
            emitter.ids, emitter.rested = {}, True
            session.rest()

    def _wake(self, emitter: Emitter) -> dict[str, int]:
        for session in emitter.sessions.values():
            emitter.ids.update((self.journal.event(index).id, index) for index in session.events)
        return emitter.ids

    def _session_for(self, emitter: Emitter, event: Event, index: int) -> Session:
        if session := self.session_of(event):
            return session
        kind = _kind_of(event)
        name, timeline = event.session or "", self._timeline(StoredRun(None, index))
        if self.listed and kind is Kind.SESSION and (event.source, name) in self.listed:
            session = self.listed[event.source, name]
            session.born, session.timeline = index, timeline
        else:
            session = Session(kind, event.source, event.agent, name, index, timeline)
        emitter.sessions[_key(kind, name)] = session
        if kind in (Kind.COMMANDS, Kind.PROMPT):
            self.commands_and_prompts.add(session)
        self.sessions.append(session)
        self.by_name.setdefault(session.name, []).append(session)
        return session


def _key(kind: Kind, name: str) -> Hashable:
    """A real session is under its bare name, which is the quickest to look up."""
    return name if kind is Kind.SESSION else (kind, name)


def _kind_of(event: Event) -> Kind:
    if event.session is None:
        return Kind.AGENT
    if PROMPT_MARK in event.source:
        return Kind.PROMPT
    return Kind.COMMANDS if event.seq is None and is_foreign(event.type) else Kind.SESSION
