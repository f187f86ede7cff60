"""The decisions that the moment, the filter and the narrowing leave, newest first.

Only their order is kept. A decision is read when it is shown, searched or exported, and only the
sessions that have changed are gone through again.
"""

import re
from collections.abc import Generator, Iterator
from functools import reduce
from itertools import chain
from operator import or_
from typing import NamedTuple

from msgspec.structs import astuple

from aep_tui.model.journal import Block
from aep_tui.model.reading.rows import Call, Request, Row
from aep_tui.model.session import Kind, Session
from aep_tui.pacing import Job
from aep_tui.protocol import codec
from aep_tui.protocol.event import ALLOWED_BY, dig
from aep_tui.query.attention.decision import verdict
from aep_tui.query.audit.entry import Entry, entry_of, is_transcript
from aep_tui.query.audit.wording import glance
from aep_tui.query.finding.search import Matches, Needle
from aep_tui.query.viewer import Viewer
from aep_tui.text import clock

_BY_PERSON = "user_setting"
"""What a transcript's `tool.denied` says of a person. From any other emitter it means a setting."""
_CLUES = [re.compile(re.escape(f'"{word}"'.encode())) for word in (_BY_PERSON, ALLOWED_BY)]


class Line(NamedTuple):
    time: float
    settled: int
    """The event that settled it."""
    row: Row


class Ledger:
    def __init__(self, viewer: Viewer) -> None:
        self.lines: list[Line] = []
        """As of the last `update`."""
        self._viewer = viewer
        self._moment = viewer.moment
        self._changes = viewer.store.changes()
        self._choices: object = None
        self._due: set[Session] = set()
        self._is_sorted = True
        self._by_session: dict[Session, list[Line]] = {}
        self._times: dict[int, float] = {}
        self._at_terminal: dict[Session, list[int]] = {}
        self._scanner = Matches(viewer.store.journal, self._note_ends)
        self._evicted = viewer.store.evicted.events
        self._sought: object = None
        self._found: dict[Session, tuple[object, dict[int, bool]]] = {}
        """Whether each complete decision holds what is sought, as of a `_stamp` of its session."""

    def update(self) -> Job:
        """It may be put down for good at any step: the next one takes up what is left."""
        viewer, moment, store = self._viewer, self._moment, self._viewer.store
        viewer.catch_up()  # so that the moment knows of every change that is taken here
        changed, only = self._changes.take(), viewer.outline.only
        within = {only, *moment.hierarchy.descendants(only)} if only else None
        if self._evicted != store.evicted.events:
            self._evicted, self._times = store.evicted.events, {}
            for indices in self._at_terminal.values():
                indices[:] = (i for i in indices if store.journal.event(i).id)
        if self._choices != (choices := (viewer.filter, within, moment.upto)):
            self._choices = choices
            self._due.update(self._by_session, self._at_terminal)
            self._due.update(session for session in store.sessions if session.requests)
        # A hook, and whoever answers, speak under the name of the agent's session.
        names = {session.name for session in changed}
        self._due.update(changed, *(store.by_name.get(name, ()) for name in names))
        row_filter = viewer.outline.layout.row_filter
        yield from row_filter.scan() if row_filter else ()
        yield from self._scanner.scan()
        due = list(self._due)
        for done, session in enumerate(due):
            lines = []
            for leaf, settled in self._decided(session, within):
                if self._passes(leaf):
                    lines.append(Line(self._time(settled), settled, leaf.key))
                yield done / len(due)
            self._is_sorted &= lines == self._by_session.pop(session, [])
            self._by_session.update({session: lines} if lines else {})
            self._due.discard(session)
            yield done / len(due)
        if not self._is_sorted:
            lines = list(chain.from_iterable(self._by_session.values()))
            self.lines, self._is_sorted = sorted(lines, key=lambda one: one[:2], reverse=True), True

    def entry(self, line: Line) -> Entry | None:
        """None if the moment has since moved back, or history has been dropped."""
        leaf = self._moment.item(line.row)
        sent = self._viewer.memory.sent
        return entry_of(leaf, sent) if isinstance(leaf, Request | Call) and leaf.end else None

    def find(self, text: str) -> Generator[float, None, list[int]]:
        """The places in `lines` of the decisions that hold the text, on their line or page."""
        if self._sought != (sought := (text, self._viewer.utc, self._moment.upto)):
            self._sought, self._found = sought, {}
        needle, found = Needle(text), set[int]()
        for done, (session, lines) in enumerate(self._by_session.items()):
            stamp, known = self._found.get(session, (None, {}))
            if stamp != (stamp := self._stamp(session)):
                known = {}
            self._found[session] = stamp, known
            for line in lines:
                holds = known.get(line.settled)
                if holds is None and (entry := self.entry(line)):
                    holds = needle.is_in(self._haystack(entry))
                    known.update({line.settled: holds} if entry.is_complete else {})
                    yield done / len(self._by_session)
                found.update([line.settled] if holds else ())
            yield done / len(self._by_session)
        return [place for place, line in enumerate(self.lines) if line.settled in found]

    def _stamp(self, session: Session) -> object:
        """It differs whenever a complete decision may, but not for each new call."""
        host, store = self._moment.prompts.host(session), self._viewer.store
        said = sum(len(request.events) for request in session.requests.values())
        sent = sum(len(sender.events) for sender in store.named(session.name, Kind.COMMANDS))
        summaries = list(map(self._moment.summary, (host, session)))
        return [summary.build for summary in summaries], said, sent, summaries[0].title

    def _haystack(self, entry: Entry) -> bytes:
        seen, utc = glance(entry), self._viewer.utc
        phrases = f"{seen.tool} {seen.asked}", seen.answer + seen.who + seen.where + seen.late
        times = (clock(t, utc=utc, date=True) for t in (entry.asked_at, entry.decided_at) if t)
        parts = (*astuple(entry), *seen, *phrases, *times)
        return codec.encode([part for part in parts if part and not isinstance(part, float | bool)])

    def _decided(
        self, session: Session, within: set[Session] | None
    ) -> Iterator[tuple[Request | Call, int]]:
        moment, row_filter = self._moment, self._viewer.outline.layout.row_filter
        if not (moment.exists(session) and (session.requests or session in self._at_terminal)):
            return
        host = moment.prompts.host(session)
        if row_filter and not row_filter.admits(host):
            return
        if within and host not in within:
            return
        if row_filter and row_filter.filter.picks_sessions and not row_filter.keeps_session(host):
            return
        for request in moment.rows(session).requests:
            settled = min(request.replies)
            if settled < moment.upto and not (request.is_spare_copy or _gave_way(request)):
                yield request, settled
        for index in moment.seen(*self._at_terminal.get(session, ())):
            call = (row := moment.row_of(index)) and moment.item(row)
            if isinstance(call, Call) and index in call.events:
                is_told = call.requests or any(p.end and not _gave_way(p) for p in call.prompts)
                yield from [] if is_told else [(call, index)]

    def _passes(self, leaf: Request | Call) -> bool:
        """A decision is judged by its state, and by its events and its call's together."""
        row_filter = self._viewer.outline.layout.row_filter
        if row_filter is None or (chosen := row_filter.filter).picks_sessions:
            return True
        events, verdicts = leaf.events, row_filter.verdicts
        if isinstance(leaf, Request):
            events += [*leaf.commands, *(call.events if (call := leaf.call) else ())]
        if reduce(or_, (verdicts[i] for i in events if i < len(verdicts)), 0) != chosen.passing:
            return False
        if not chosen.picks_states:
            return True
        if isinstance(leaf, Request):
            return verdict(leaf).state in chosen.states
        return entry_of(leaf).state in chosen.states

    def _time(self, index: int) -> float:
        if index not in self._times:
            self._times[index] = self._moment.journal.event(index).timestamp or 0
        return self._times[index]

    def _note_ends(self, block: Block) -> tuple[()]:
        found = (block.around(m.start()) for clue in _CLUES for m in clue.finditer(block.text))
        for index, start, end in sorted(set(found)):
            event = codec.decode(line := block.text[start:end])
            session = self._viewer.store.session_of(event)
            if session and is_transcript(session) and event.type.startswith("tool."):
                data = dig(codec.parse(line), "data")
                is_by_person = dig(data, "by") == _BY_PERSON or bool(dig(data, ALLOWED_BY))
                self._at_terminal.setdefault(session, []).extend([index] * is_by_person)
        return ()


def _gave_way(request: Request) -> bool:
    """A prompt that closed unanswered, to one that came later about the same call."""
    call = request.call if request.is_prompt and not request.answer else None
    return call is not None and any(other.asked > request.asked for other in call.prompts)
