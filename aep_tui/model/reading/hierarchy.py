"""Which session sits under which, and which session a command was meant for.

Both are said by session name alone, and names repeat. So a link is made by `cause` or `subject`,
else by a name that is unique, and otherwise not at all.
"""

from bisect import bisect_left, insort
from collections.abc import Iterator
from operator import attrgetter

from msgspec import Struct

from aep_tui.model.journal import NEVER
from aep_tui.model.reading.headline import Headline
from aep_tui.model.reading.instructions import Instruction, Sifted
from aep_tui.model.session import Kind, Session
from aep_tui.model.storage.run import StoredRun
from aep_tui.model.storage.spans import Stop
from aep_tui.model.storage.timeline import Timeline
from aep_tui.model.store import Store
from aep_tui.protocol.event import INSTRUCT, Event, Relative, verb_of

_DEEPEST = 12
_PRECEDENCE = attrgetter("source", "name")
"""Whose claim is heard first."""
_NOTHING_SAID = Timeline(StoredRun(None, NEVER))

_Link = tuple[Session, tuple[Session, str | None]]


class _Claims(Struct):
    """What one session says of its relatives."""

    parent: Relative | None = None
    children: dict[str, tuple[str | None, tuple[Stop, ...]]] = {}
    """Each with its run and its stops."""
    mentions: list[tuple[int, str]] = []
    read: int = 0
    """How many of those had happened."""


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
        self._claimants: dict[str, set[Session]] = {}
        """Who names each name as a child."""
        self._wards: dict[str, set[Session]] = {}
        """Who names each name as its parent."""
        self._candidates: set[Session] = set()
        """Those that were there when their name was last looked up."""
        self._undecided: set[Session] = set()
        """Those whose `cause` has yet to tell their parent from its namesakes."""
        self._sifted: dict[Session, Sifted] = {}

    def update(self, sessions: set[Session], upto: int) -> set[Session]:
        """Take in what has changed in these sessions, and return those that it moves or stops."""
        is_rewound, self._upto = upto < self._upto, upto
        store, known = self._store, self._claims
        changed = {evicted for evicted in sessions & self._candidates if not evicted.events}
        for evicted in [s for s in self._sifted if not s.events]:
            del self._sifted[evicted]
        related = [s for s in sessions if s.has_relatives or s in known]
        for session in related:
            changed.update(self._review(session))
        claimants, wards = self._claimants, self._wards
        named = [s for s in sessions if s.name in claimants or s.name in wards] if known else []
        for session in named:
            namesakes = self._named(session.name)
            if (session in namesakes) != (session in self._candidates) or (
                len(namesakes) > 1
                and (is_rewound or self._undecided & wards.get(session.name, set()))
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
            session = self.choose(session.name, session.source)
        while session is not top and session in self.parents:
            session = self.parents[session][0]
        return session is top

    def target(self, command: Event) -> Session | None:
        if verb_of(command.type) == INSTRUCT:  # it names no event, but a reply names it
            named = self._named(command.session, command.source)
            named = [s for s in named if len(named) == 1 or self._replies(s, command.id)]
            return named[0] if len(named) == 1 else None
        hooks = self._store.named_beside(command.session or "", command.source, Kind.PROMPT)
        asker = next((hook for hook in hooks if command.subject in hook.timeline.requests), None)
        return asker or self.choose(command.session, command.source, command.subject, command.cause)

    def commands_to(self, session: Session) -> list[int]:
        return sorted(
            index
            for sender in self._store.named(session.name, Kind.COMMANDS)
            for index in sender.events
            if index < self._upto and self.target(self._store.journal.event(index)) is session
        )

    def instructions_from(self, sender: Session) -> list[Instruction]:
        found, upto = [], self._upto
        for index, command in self._sift(sender).commands.items():
            if index < upto:
                target = self.target(command.event)
                replies = self._replies(target, command.event.id) if target else {}
                replies = replies or self._replies(sender, command.event.id)
                end = target.timeline_at(upto, self._store.journal).own.end if target else NEVER
                found.append(Instruction(index, command, replies, end < upto))
        return found

    def instructions_to(self, session: Session) -> list[Instruction]:
        senders = self._store.named(session.name, Kind.COMMANDS)
        given = (one for sender in senders for one in self.instructions_from(sender))
        return [one for one in given if self.target(one.command.event) is session]

    def _replies(self, session: Session, command_id: str) -> dict[int, Headline]:
        replies = self._sift(session).replies.get(command_id, {})
        return {index: reply for index, reply in replies.items() if index < self._upto}

    def _sift(self, session: Session) -> Sifted:
        return self._sifted.setdefault(session, Sifted()).catch_up(session, self._store.journal)

    def is_attached(self, sender: Session) -> bool:
        """Whether all that a sender said is shown with the sessions that it was said to."""
        if not all(instruction.has_row for instruction in self.instructions_from(sender)):
            return False
        if len(self._named(sender.name, sender.source)) == 1:
            return True
        said = (index for index in sender.events if index < self._upto)
        return all(self.target(self._store.journal.event(index)) for index in said)

    def _review(self, session: Session) -> Iterator[Session]:
        """Bring its claims up to date. Yields those whose place that may change."""
        upto, claims = self._upto, self._claims.pop(session, None) or _Claims()
        timeline = _NOTHING_SAID
        if session.events and session.events[0] < upto:
            timeline = session.timeline_at(upto, self._store.journal)
            self._claims[session] = claims
        if (parent := timeline.parent if timeline.own.start < upto else None) != claims.parent:
            for relative, is_named in ((claims.parent, False), (parent, True)):
                if relative:
                    _file(self._wards, relative.session or "", session, is_named)
            claims.parent = parent
            yield session
        mentions, read = timeline.mentions, bisect_left(timeline.mentions, (upto,))
        if mentions is claims.mentions:
            names = {name for _, name in mentions[min(read, claims.read) : max(read, claims.read)]}
        else:
            names = {*claims.children, *timeline.children}
        claims.mentions, claims.read = mentions, read
        for name in names:
            before = claims.children.pop(name, None)
            if (begun := timeline.children.get(name)) and begun[0] < upto:
                stops = tuple(stop for stop in timeline.stops.get(name, ()) if stop.event < upto)
                claims.children[name] = begun[1].name, stops
            if claims.children.get(name) != before:
                _file(self._claimants, name, session, name in claims.children)
                yield from self._store.named(name)

    def _family(self, sessions: set[Session]) -> set[Session]:
        """These, their namesakes, and all that may be under them. No other's place depends on
        theirs, so a new subagent costs nothing for its siblings."""
        family, followed = set(sessions), set[str]()
        while sessions:
            names = {session.name for session in sessions}
            names.update(*(self._claims[s].children for s in sessions if s in self._claims))
            sessions = set()
            for name in names - followed:
                sessions.update(self._store.named(name), self._wards.get(name, ()))
            followed |= names
            sessions -= family
            family |= sessions
        return family

    def _relink(self, family: set[Session]) -> set[Session]:
        self._undecided -= family
        self._candidates -= family
        before = {(s, self.parents.pop(s)) for s in family if s in self.parents}
        stopped = {(s, self.stops.pop(s)) for s in family if s in self.stops}
        names = {session.name for session in family}
        claims = [(s, name) for name in names for s in self._claimants.get(name, ())]
        for session in sorted(filter(self._claims.__contains__, family), key=_PRECEDENCE):
            if parent := self._claims[session].parent:
                self._link(session, self._parent_of(session, parent), parent.run)
                names.add(parent.session or "")
        for session, name in sorted(claims, key=lambda claim: _PRECEDENCE(claim[0])):
            child = self.choose(name, session.source)
            run, stops = self._claims[session].children[name]
            self._link(child, session, run)
            if child and stops and self.parents.get(child, (None,))[0] is session:
                self.stops[child] = stops
        for child in [s for s in family if s in self.parents and self._depth(s) % _DEEPEST == 0]:
            del self.parents[child]  # an endless chain of agents starts again at the margin
        for name in names:
            self._candidates.difference_update(self._store.named(name))
            self._candidates.update(self._named(name))
        after = {(s, self.parents[s]) for s in family if s in self.parents}
        self._move(before - after, after - before)
        stopped ^= {(s, self.stops[s]) for s in family if s in self.stops}
        moved = {session for child, (parent, _) in before ^ after for session in (child, parent)}
        return moved | {child for child, _ in stopped}

    def _parent_of(self, session: Session, parent: Relative) -> Session | None:
        is_shared = len(self._store.by_name.get(parent.session or "", ())) > 1
        cause = self._store.journal.event(session.timeline.own.start).cause if is_shared else None
        if (chosen := self.choose(parent.session, session.source, cause)) is None and cause:
            self._undecided.add(session)
        return chosen

    def _move(self, undone: set[_Link], made: set[_Link]) -> None:
        gone = {child for child, _ in undone}
        for parent in {parent for _, (parent, _) in undone}:
            if staying := [child for child in self.children.pop(parent) if child not in gone]:
                self.children[parent] = staying
        for child, (parent, _) in made:
            insort(self.children.setdefault(parent, []), child, key=attrgetter("born"))

    def _link(self, child: Session | None, parent: Session | None, run: str | None) -> None:
        if not (child and child.events and parent and parent.events) or child is parent:
            return
        is_free = self.parents.get(child, (parent, None)) == (parent, None)
        if is_free and self.root(parent) is not child:
            self.parents[child] = parent, run

    def _depth(self, session: Session) -> int:
        depth = 0
        while session in self.parents:
            session, depth = self.parents[session][0], depth + 1
        return depth

    def choose(self, name: str | None, source: str, *ids: str | None) -> Session | None:
        """The session that `source` means by this name."""
        candidates = self._named(name, source)
        if len(candidates) > 1:
            candidates = [s for s in candidates if any(self._emitted(s, id) for id in ids)]
        return candidates[0] if len(candidates) == 1 else None

    def _named(self, name: str | None, beside: str | None = None) -> list[Session]:
        store, name = self._store, name or ""
        named = store.named(name) if beside is None else store.named_beside(name, beside)
        return [session for session in named if session.events[0] < self._upto]

    def _emitted(self, session: Session, event_id: str | None) -> bool:
        index = self._store.index_of(session.source, event_id) if event_id else None
        return index is not None and index < self._upto


def _file(table: dict[str, set[Session]], name: str, session: Session, is_named: bool) -> None:
    if is_named:
        table.setdefault(name, set()).add(session)
    else:
        table[name].remove(session)
        if not table[name]:
            del table[name]
