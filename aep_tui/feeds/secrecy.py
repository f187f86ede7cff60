"""An answer's words count as secret until its request shows that they are not.

Every event passes here before anything stores or prints it. One with such words is held for a
short while if its request has not been read yet, and is masked for good if that never comes.
A bare option waits too, since it may be words that nobody offered, but then goes on as it is.
"""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from time import monotonic
from typing import Any, Generic, NamedTuple, TypeVar

from aep_tui.model.journal import NEVER
from aep_tui.model.store import Store
from aep_tui.protocol import answers, codec
from aep_tui.protocol.commands import MASK
from aep_tui.protocol.event import CANCEL, PAUSE, RESPOND, RESUME, Event, is_foreign
from aep_tui.protocol.question import Question
from aep_tui.protocol.reader import Batch

REVIEW_SECONDS = 0.1

_OPTION_SECONDS = 0.2
_MOMENT_SECONDS = 2.0
_LOAD_SECONDS = 60.0
_REMEMBERED = 100_000
_REQUESTED = "attention.requested"
_WATCHED = answers.CARRIERS | {_REQUESTED, CANCEL, PAUSE, RESUME}

Origin = TypeVar("Origin")
Key = tuple[str | None, str | None]
"""A session's name and an id: all that a command says of its request. Both repeat."""


class _Held(NamedTuple, Generic[Origin]):
    origin: Origin
    line: bytes
    event: Event
    since: float
    patience: float
    """How long it waits once nothing is loading."""


class Secrecy(Generic[Origin]):
    def __init__(self, store: Store, is_loading: Callable[[], bool]) -> None:
        self.held: list[_Held[Origin]] = []
        self._store = store
        self._is_loading = is_loading
        self._secret: dict[Key, dict[str, set[str]]] = {}
        """For each source that asked for a secret, the options that it offered."""
        self._asks_secrets: set[tuple[str, str | None]] = set()
        # These two may forget, since what is unknown is masked.
        self._plain: OrderedDict[Key, dict[str, Origin]] = OrderedDict()
        """For each source that asked for something else, where we read that."""
        self._commands: OrderedDict[Key, set[str | None]] = OrderedDict()
        """The ids by which each command names its request; none, if it is not an answer."""
        self._awaited: set[Key] = set()
        self._review_at = 0.0

    def admit(self, batch: Batch, origin: Origin, *, is_ours: bool = False) -> Iterator[Batch]:
        """What may go on now, in order. The store must take each part before the next."""
        lines, events = batch.lines, batch.events
        # A command has no `seq`, which finds a vendor's without a look at each type's name.
        places = [n for n, e in enumerate(events) if e.type in _WATCHED or e.seq is None]
        for place in places:
            self._learn(lines[place], events[place], origin)
        start, is_patient = 0, not is_ours and self._is_loading()
        for place in places:
            line, event = lines[place], events[place]
            if event.type not in answers.CARRIERS or self._is_plain(event, origin, is_patient):
                continue
            masked = self._masked(line, event)
            if self._options(event) is not None:
                lines[place], events[place] = masked, codec.decode(masked)
                continue
            if masked == line and not answers.has_own_option(codec.parse(line)):
                continue
            yield Batch(lines[start:place], events[start:place])
            start = place
            if not self._follows_no_secret(event):
                start += 1
                patience = _OPTION_SECONDS if masked == line else _MOMENT_SECONDS
                self.held.append(_Held(origin, line, event, monotonic(), patience))
                self._awaited.update(self._keys(event))
        yield Batch(lines[start:], events[start:], batch.skips) if start else batch

    def release(self, *, at_end: bool = False) -> Iterator[tuple[Origin, Batch]]:
        """The events that need not, or may not, be held any longer."""
        if not self.held or (monotonic() < self._review_at and not at_end):
            return
        is_loading = self._is_loading() and not at_end
        waiting, self.held, self._awaited = self.held, [], set()
        for held in waiting:
            origin, line, event, since, patience = held
            is_due = at_end or monotonic() - since > (_LOAD_SECONDS if is_loading else patience)
            if self._is_plain(event, origin, is_loading and not is_due):
                yield origin, Batch([line], [event])
            elif is_due or self._options(event) is not None:
                masked = self._masked(line, event)
                yield origin, Batch([masked], [codec.decode(masked)])
            else:
                self.held.append(held)
                self._awaited.update(self._keys(event))
        self._review_at = monotonic() + REVIEW_SECONDS

    def forget(self) -> None:
        """History has been dropped, and the plain requests in it go too."""
        held = {(s.name or None, request) for s in self._store.sessions for request in s.requests}
        for key in self._plain.keys() - held:
            del self._plain[key]

    def _learn(self, line: bytes, event: Event, origin: Origin) -> None:
        key = event.session, event.id
        if key in self._awaited:
            self._review_at = 0.0
        if event.type == _REQUESTED:
            # A request whose payload was withheld does not show what it asks for.
            if event.data.kind == "auth" or not (event.data.kind or codec.parse(line).get("data")):
                options = {option.id for option in Question.of(codec.parse(line)).options}
                self._secret.setdefault(key, {})[event.source] = options
                self._asks_secrets.add((event.source, event.session))
            else:
                self._plain.setdefault(key, {})[event.source] = origin
                _trim(self._plain)
        elif is_foreign(event.type):
            requests = self._commands.setdefault(key, set())
            requests.update((event.subject, event.cause) if event.type == RESPOND else ())
            _trim(self._commands)

    def _keys(self, event: Event) -> list[Key]:
        """Whatever may be its request: what it names, and what the command that it names does."""
        ids = (event.subject, event.cause, *self._commands.get((event.session, event.cause), ()))
        return [(event.session, name) for name in ids if name is not None]

    def _options(self, event: Event) -> set[str] | None:
        """What the request offered, if this may be about one for a secret; otherwise None."""
        for key in self._keys(event) if self._secret else ():
            for source, options in self._secret.get(key, {}).items():
                if event.type == RESPOND or source == event.source:
                    return options
        return None

    def _is_plain(self, event: Event, origin: Origin, is_patient: bool) -> bool:
        if not self._secret and event.source in self._plain.get((event.session, event.subject), ()):
            return True  # the usual case, told quickly
        if self._options(event) is not None:
            return False
        if event.type in answers.ACKS and self._commands.get((event.session, event.cause)) == set():
            return True
        askers = [self._plain[key] for key in self._keys(event) if key in self._plain]
        if event.type != RESPOND:
            return any(event.source in sources for sources in askers)
        # A command does not say which emitter it is for. A request read elsewhere may be a
        # namesake of the real one, which is further on in the load.
        return any(not is_patient or origin in sources.values() for sources in askers)

    def _follows_no_secret(self, event: Event) -> bool:
        """Whether it is an acknowledgement in a session that is all here, and asked for none.

        Agents do not log the commands that they get, so this is often all there is to go by.
        """
        if event.type not in answers.ACKS or (event.source, event.session) in self._asks_secrets:
            return False
        session = self._store.session_of(event)
        if session is None or session.last is None or session.start == NEVER:
            return False
        first, last = self._store.journal.event(session.start), session.last
        if first.seq is None or not first.epoch == last.epoch == event.epoch:
            return False
        is_next = last.seq is not None and last.seq + 1 == event.seq
        return is_next and event.seq == first.seq + len(session.events)

    def _masked(self, line: bytes, event: Event) -> bytes:
        """The very same bytes, if there are no words in them."""
        record = codec.parse(line)
        masked = answers.without_words(record, options := self._options(event))
        # Where `cause` leads to the request, `subject` is free to hold anything.
        is_free = options is not None or event.type in answers.ACKS
        key = event.session, event.subject
        if is_free and event.subject and key not in self._secret and key not in self._plain:
            masked["subject"] = MASK
        return line if masked == record else codec.encode(masked)


def _trim(table: OrderedDict[Key, Any]) -> None:
    if len(table) > _REMEMBERED:
        table.popitem(last=False)
