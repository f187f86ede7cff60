"""Which session sits under which, and which session a command was meant for.

Both are said by session name alone, and names repeat. So a link is made by `cause` or `subject`,
else by a name that is unique, and otherwise not at all.
"""

from collections.abc import Iterator

from aep_tui.model.journal import NEVER
from aep_tui.model.session import Kind, Session
from aep_tui.model.storage.spans import Stop
from aep_tui.model.store import Store
from aep_tui.protocol.event import Event, Relative

_DEEPEST = 12

_Claims = tuple[Relative | None, tuple[tuple[str, str | None, tuple[Stop, ...]], ...]]
"""The parent that a session names; and the children, each with its run and its stops."""


class Hierarchy:
    def __init__(self, store: Store) -> None:
        self.parents: dict[Session, tuple[Session, str | None]] = {}
        """With the run that the child belongs under."""
        self.children: dict[Session, list[Session]] = {}
        self.stops: dict[Session, tuple[Stop, ...]] = {}
        """When each child's parent has said that it stopped."""
        self._store = store
        self._upto = NEVER
        self._claims: dict[Session, _Claims] = {}
        self._claimants: dict[str | None, set[Session]] = {}
        """Who names each name, as its parent or as a child."""
        self._candidates: set[Session] = set()
        self._undecided: set[Session] = set()
        """Those whose `cause` has yet to tell their parent from its namesakes."""

    def update(self, sessions: set[Session], upto: int) -> set[Session]:
        """Take in what has changed in these sessions, and return those that it moves or stops."""
        is_rewound, self._upto = upto < self._upto, upto
        store, known = self._store, self._claims
        changed = {evicted for evicted in sessions & self._candidates if not evicted.events}
        related = [s for s in sessions if s.timeline.parent or s.timeline.children or s in known]
        for session in related:
            if (claims := self._claims_of(session)) != known.get(session):
                changed.update(self._replace(session, claims))
        for session in [s for s in sessions if s.name in self._claimants] if known else ():
            namesakes = self._named(session.name)
            if (session in namesakes) != (session in self._candidates) or (
                len(namesakes) > 1
                and (is_rewound or self._undecided & self._claimants[session.name])
            ):
                changed.add(session)
        names = {session.name for session in sessions} if store.commands_and_prompts else ()
        moved = {sender for sender in store.commands_and_prompts if sender.name in names}
        prompted = {session.name for session in sessions & moved if session.kind is Kind.PROMPT}
        moved.update(host for name in prompted for host in store.named(name))
        return moved | self._relink(self._family(changed))

    def root(self, session: Session) -> Session:
        while session in self.parents:
            session = self.parents[session][0]
        return session

    def descendants(self, session: Session, run: str | None = None) -> Iterator[Session]:
        """With `run`, only those under that run."""
        for child in self.children.get(session, ()):
            if run is None or self.parents[child][1] == run:
                yield child
                yield from self.descendants(child)

    def is_within(self, event: Event, top: Session) -> bool:
        """Whether an event is of this session or one under it, or is a command to one."""
        session = self._store.session_of(event)
        if session and session.kind is Kind.COMMANDS:
            session = self.target(event)
        if session and session.kind is Kind.PROMPT and session is not top:
            session = self.choose(session.name)
        while session is not top and session in self.parents:
            session = self.parents[session][0]
        return session is top

    def target(self, command: Event) -> Session | None:
        hooks = self._store.named(command.session or "", Kind.PROMPT)
        asker = next((hook for hook in hooks if command.subject in hook.timeline.requests), None)
        return asker or self.choose(command.session, command.subject, command.cause)

    def commands_to(self, session: Session) -> list[int]:
        return sorted(
            index
            for sender in self._store.named(session.name, Kind.COMMANDS)
            for index in sender.events
            if index < self._upto and self.target(self._store.journal.event(index)) is session
        )

    def is_attached(self, sender: Session) -> bool:
        """Whether all that a sender said is shown with the sessions that it was said to."""
        if len(self._named(sender.name)) == 1:
            return True
        said = (index for index in sender.events if index < self._upto)
        return all(self.target(self._store.journal.event(index)) for index in said)

    def _claims_of(self, session: Session) -> _Claims | None:
        upto = self._upto
        if not session.events or session.events[0] >= upto:
            return None
        timeline = session.timeline_at(upto, self._store.journal)
        begun = (
            (name, run.name, tuple(s for s in timeline.stops.get(name, ()) if s.event < upto))
            for name, (index, run) in timeline.children.items()
            if index < upto
        )
        return timeline.parent if timeline.own.start < upto else None, tuple(begun)

    def _replace(self, session: Session, claims: _Claims | None) -> Iterator[Session]:
        """Yields it, and those that it no longer names."""
        before, now = _names_in(self._claims.pop(session, None)), _names_in(claims)
        if claims:
            self._claims[session] = claims
        for name in now - before:
            self._claimants.setdefault(name, set()).add(session)
        for name in before - now:
            self._claimants[name].remove(session)
            if not self._claimants[name]:
                del self._claimants[name]
            yield from self._store.named(name or "")
        yield session

    def _family(self, sessions: set[Session]) -> set[Session]:
        """These, and all that a chain of claims joins them to. No link leads out of it."""
        family, followed = set(sessions), set[str | None]()
        while sessions:
            names = {name for s in sessions for name in (s.name, *_names_in(self._claims.get(s)))}
            sessions = set()
            for name in names - followed:
                sessions.update(
                    self._store.by_name.get(name or "", ()), self._claimants.get(name, ())
                )
            followed |= names
            sessions -= family
            family |= sessions
        return family

    def _relink(self, family: set[Session]) -> set[Session]:
        journal = self._store.journal
        self._undecided -= family
        before = {(s, self.parents.pop(s)) for s in family if s in self.parents}
        stopped = {(s, self.stops.pop(s)) for s in family if s in self.stops}
        claims = [(s, self._claims[s]) for s in family if s in self._claims]
        claims.sort(key=lambda item: (item[0].source, item[0].name))
        for session, (parent, _) in claims:
            if parent and session.events:
                is_shared = len(self._store.by_name.get(parent.session or "", ())) > 1
                cause = journal.event(session.timeline.own.start).cause if is_shared else None
                self._link(session, chosen := self.choose(parent.session, cause), parent.run)
                if cause and not chosen:
                    self._undecided.add(session)
        for session, (_, children) in claims:
            for name, run, stops in children:
                child = self.choose(name)
                self._link(child, session, run)
                if child and stops and self.parents.get(child, (None,))[0] is session:
                    self.stops[child] = stops
        for child in [s for s in family if s in self.parents and self._depth(s) % _DEEPEST == 0]:
            del self.parents[child]  # an endless chain of agents starts again at the margin
        for _, (above, _) in before:
            self.children.pop(above, None)
        linked = sorted(filter(self.parents.__contains__, family), key=lambda s: s.events[0])
        for child in linked:
            self.children.setdefault(self.parents[child][0], []).append(child)
        self._candidates -= family
        self._candidates.update(s for s in family if s.events and s.events[0] < self._upto)
        changes = before ^ {(child, self.parents[child]) for child in linked}
        stopped ^= {(s, self.stops[s]) for s in family if s in self.stops}
        moved = {session for child, (parent, _) in changes for session in (child, parent)}
        return moved | {child for child, _ in stopped}

    def _link(self, child: Session | None, parent: Session | None, run: str | None) -> None:
        if not (child and parent and parent.events) or child is parent:
            return
        is_free = self.parents.get(child, (parent, None)) == (parent, None)
        if is_free and self.root(parent) is not child:
            self.parents[child] = parent, run

    def _depth(self, session: Session) -> int:
        depth = 0
        while session in self.parents:
            session, depth = self.parents[session][0], depth + 1
        return depth

    def choose(self, name: str | None, *ids: str | None) -> Session | None:
        candidates = self._named(name)
        if len(candidates) > 1:
            candidates = [s for s in candidates if any(self._emitted(s, id) for id in ids)]
        return candidates[0] if len(candidates) == 1 else None

    def _named(self, name: str | None) -> list[Session]:
        return [s for s in self._store.named(name or "") if s.events[0] < self._upto]

    def _emitted(self, session: Session, event_id: str | None) -> bool:
        index = self._store.index_of(session.source, event_id) if event_id else None
        return index is not None and index < self._upto


def _names_in(claims: _Claims | None) -> set[str | None]:
    parent, children = claims or (None, ())
    return {name for name, _, _ in children} | ({parent.session} if parent else set())
