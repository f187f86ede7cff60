"""What is wrong with the input: lines that were skipped, and faults against the protocol.

Taking events in checks only what it must. The rest is checked here, when somebody asks.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from aep_tui.errors import UserError
from aep_tui.formats.emitters import is_traced
from aep_tui.model.reading.agent_state import AgentState
from aep_tui.model.reading.moment import Moment
from aep_tui.model.session import Kind, Session
from aep_tui.model.state import Oddity
from aep_tui.pacing import Job
from aep_tui.protocol import codec
from aep_tui.protocol.event import dig
from aep_tui.protocol.faults import Sieve, faults
from aep_tui.protocol.question import Question
from aep_tui.text import one_line

_STEP = 200
_ACKS = ("control.accepted", "control.rejected")


class Problem(NamedTuple):
    where: str
    what: str
    event: int | None = None
    is_fault: bool = True
    """False for what may only mean that we began watching late."""


class Problems:
    def __init__(self, moment: Moment) -> None:
        self.found: list[Problem] = []
        self._moment = moment
        self._by_session: dict[Session, tuple[object, list[Problem]]] = {}
        self._scanned = self._evicted = 0
        self._sieve = Sieve(held_back=_ACKS)
        self._wrong: dict[Session | None, dict[str, int]] = {}
        """The first event with each fault. An emitter that errs once does so every time."""
        self._acknowledged: set[tuple[Session | None, str]] = set()

    def compute(self) -> Job:
        moment, store, kept = self._moment, self._moment.store, {}
        yield from (done * 0.9 for done in self._scan())
        sessions = [session for session in store.sessions if moment.exists(session)]
        total, done = max(sum(len(session.events) for session in sessions), 1), 0
        for session in sessions:
            version = moment.summary(session).version
            known, found = self._by_session.get(session, (None, []))
            if known != version:
                found = []
                yield from (0.9 + 0.1 * (done + n) / total for n in self._audit(session, found))
            kept[session], done = (version, found), done + len(session.events)
        self._by_session = kept
        reused = moment.seen(*sorted(store.collisions))
        self.found = list(self._skipped())
        self.found += (self._at(i, "its id was used again for a different event") for i in reused)
        for session, (_, found) in kept.items():
            wrong = self._wrong.get(session, {}).items()
            self.found += [self._at(index, what) for what, index in wrong if index < moment.upto]
            self.found += found

    def _skipped(self) -> Iterator[Problem]:
        for where, what in self._moment.store.skipped.mishaps:
            yield Problem(one_line(where), one_line(what))
        for origin, skip in self._moment.store.skipped.latest:
            excerpt = one_line(skip.excerpt.decode(errors="replace"), 80)
            what = f"{skip.reason.cause}: {excerpt}" if excerpt else skip.reason.cause
            yield Problem(f"{one_line(origin)}:{skip.line}", what)

    def _scan(self) -> Job:
        """Check each event by itself, once."""
        store, end = self._moment.store, self._moment.events
        if self._evicted != store.evicted.events:
            self._evicted, self._scanned = store.evicted.events, 0
            self._wrong, self._acknowledged = {}, set()
        for block in store.journal.blocks(self._scanned, end):
            indices = [block.indices[place] for place in self._sieve.doubtful(block.text)]
            if not _is_utf8(block.text):
                indices = list(block.indices)
            for index, line in zip(indices, store.journal.lines(indices), strict=True):
                self._check(index, line)
            self._scanned = block.indices[-1] + 1
            yield self._scanned / end

    def _check(self, index: int, line: bytes) -> None:
        event, wrong = codec.decode(line), list(faults(codec.parse(line)))
        session = self._moment.store.session_of(event)
        wrong += [] if _is_utf8(line) else ["it is not valid UTF-8"]
        if event.type in _ACKS and event.cause:
            wrong += ["a second acknowledgement"] * ((session, event.cause) in self._acknowledged)
            self._acknowledged.add((session, event.cause))
        for what in wrong:
            self._wrong.setdefault(session, {}).setdefault(what, index)

    def _audit(self, session: Session, found: list[Problem]) -> Iterator[int]:
        """Check its events against each other. Yields how many it has read."""
        yield 0
        if session.kind is not Kind.SESSION:
            return
        moment, places = self._moment, []
        is_plain = session.is_consecutive or is_traced(session.source)
        for read, index in enumerate(() if is_plain else moment.indices(session)):
            if read % _STEP == 0:
                yield read
            if (event := moment.journal.event(index)).seq is not None:
                places.append((event.epoch, event.seq, index))
        is_whole = not moment.store.evicted.knows(session)
        found += self._order_faults(sorted(places), is_whole)
        found += self._lifecycle_faults(session, is_whole)
        if state := AgentState.of(moment, session):
            yield from (int(done * len(session.events)) for done in state.catch_up())
            for index, why, is_fault in state.misfits:
                found.append(self._at(index, why)._replace(is_fault=is_fault))

    def _order_faults(
        self, places: list[tuple[int, int, int]], is_whole: bool
    ) -> Iterator[Problem]:
        for (epoch, seq, index), (next_epoch, next_seq, later) in pairwise(places):
            if next_epoch != epoch:
                before, after = self._moment.headline(index).time, self._moment.headline(later).time
                if before and after and after < before:
                    yield self._at(index, f"epoch {epoch} goes on after epoch {next_epoch} began")
            elif next_seq == seq:
                yield self._at(later, "two events on one position")
            elif next_seq > seq + 1 and is_whole:
                missing = f"{seq + 1}" + (f" to {next_seq - 1}" if next_seq > seq + 2 else "")
                yield self._at(later, f"a gap: seq {missing} never came")

    def _lifecycle_faults(self, session: Session, is_whole: bool) -> Iterator[Problem]:
        moment, rows = self._moment, self._moment.rows(session)
        for index, oddity in rows.oddities:
            is_certain = oddity is Oddity.SECOND_END or (is_whole and moment.summary(session).start)
            yield self._at(index, oddity.value)._replace(is_fault=bool(is_certain))
        for request in rows.requests:
            if request.is_orphaned:
                yield self._at(request.asked, "the session ended with this request open")
            values = dig(request.answer, "data", "answer", "values")
            try:
                if isinstance(values, dict) and (asked := moment.record(request.asked)):
                    Question.of(asked).check_values(values)
            except UserError as error:
                yield self._at(request.replies[0], f"the answer does not fit the form: {error}")

    def _at(self, index: int, what: str) -> Problem:
        event = self._moment.journal.event(index)
        position = "" if event.seq is None else f" #{event.seq}"
        name = one_line(f"{event.agent} {event.session or ''}", 80).strip()
        return Problem(name + one_line(position, 24), one_line(f"{event.type}: {what}"), index)


def _is_utf8(text: bytes) -> bool:
    try:
        text.decode()
    except UnicodeDecodeError:
        return False
    return True
