"""A session, or one run of it, as entries in the order in which they happened."""

import time
from bisect import bisect_left, bisect_right, insort
from collections.abc import Generator, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from operator import itemgetter

from aep_tui.formats.emitters import is_traced
from aep_tui.formats.thread import THOUGHT, is_transcript
from aep_tui.formats.values import whole
from aep_tui.model.journal import NEVER
from aep_tui.model.reading.headline import is_withheld
from aep_tui.model.reading.instructions import Instruction
from aep_tui.model.reading.moment import Item, Moment
from aep_tui.model.reading.rows import Call, Note, Request, Row, Rows, Run, Span
from aep_tui.model.session import Session, sort_by_position
from aep_tui.pacing import Job, finish
from aep_tui.protocol.event import RESPOND, Record, dig
from aep_tui.protocol.question import Question
from aep_tui.query.conversation.entry import SPOKEN, Entry, Kind, Stream, Words
from aep_tui.query.conversation.fate import told
from aep_tui.query.conversation.script import Script, said
from aep_tui.query.inspecting import details
from aep_tui.query.inspecting.details import Passage
from aep_tui.text import count

_STEP = 1000
_LONG = 10 * _STEP
_THOUGHT = f'"{THOUGHT}":'.encode()
_OPENING = ("run.started", "tool.requested")

_Found = tuple[int, Row, type | str]
"""An event, its row, and the type of that row; or else "start" or "end", of a run."""


class Conversation:
    """Run `update` to its end before the first look, and whenever the moment may have changed."""

    def __init__(self, moment: Moment, session: Session, run: str | None = None) -> None:
        self.moment = moment
        self.session = session
        self.run = run
        self.entries: list[Entry] = []
        """The same list for as long as it only grows, though its entries may change."""
        self._script = Script(moment.journal, self._rank)
        self._built_from: object = None
        self._upto = 0
        self._taken: dict[str | None, int] = {}
        """How many of each run's rows have been read."""
        self._ranks: dict[int, int] = {}
        """Of the events, if they did not arrive in order."""
        self._instructions: dict[int, Instruction] = {}

    def update(self) -> Job:
        """It reads only what is new, unless the past has changed."""
        moment, session = self.moment, self.session
        if not moment.exists(session):
            self.entries, self._built_from = [], None
            return
        rows, upto = moment.rows(session), moment.events
        strays = self._strays()
        self._instructions = {one.sent: one for one in moment.hierarchy.instructions_to(session)}
        places = self._places_of_instructions(rows)
        basis = rows.build, rows.outside.events, strays, places
        news = session.events[slice(*(bisect_left(session.events, n) for n in (self._upto, upto)))]
        is_continued = basis == self._built_from and upto >= self._upto and len(news) < _STEP
        self._built_from = None  # in case this is never finished
        if not (is_continued and (yield from self._continue(rows, news, upto))):
            yield from self._begin(rows, upto)
            for child in strays:
                entry = Entry(Kind.SUBAGENT, Row(child), child.events[0], child.events[0])
                insort(self._script.entries, entry, key=lambda each: self.time(each) or 0)
            self._instruct(places)
        self.entries, self._upto = self._script.entries, upto
        self._built_from = basis if moment.events >= upto else None

    def preview(self) -> bool:
        """Have only the latest entries, until the first `update`. False if it is too short to be
        worth that, or its latest cannot be told at once."""
        moment, session, upto = self.moment, self.session, self.moment.events
        count = bisect_left(session.events, upto)
        if self.entries or count < _LONG or not session.in_order:
            return False
        rows, self._upto = moment.rows(session), session.events[count - _STEP]
        runs = [rows.outside, *islice(rows.latest_runs(), _STEP // 10)]
        for run in runs:
            head = partial(_head, run)
            self._taken[run.name] = bisect_left(range(run.size), self._upto, key=head)
        self._enter(sorted(finish(self._gather(runs, upto)), key=itemgetter(0)))
        self.entries = self._script.entries
        return bool(self.entries)

    def time(self, entry: Entry) -> float | None:
        return self.moment.journal.event(entry.first).timestamp

    def item(self, entry: Entry) -> Item | None:
        """Its call, request, run or other row, which `Captions.of` tells in a line."""
        return self.moment.item(entry.row)

    def events(self, entry: Entry) -> list[int]:
        """Those that it is told from."""
        if entry.stream:
            return entry.stream.events
        if entry.kind in SPOKEN or entry.row.head is None:
            return [entry.source]
        return self.moment.events_of(entry.row)

    def version(self, entry: Entry) -> object:
        """It differs whenever the entry's kind, `words` or `details` may."""
        if stream := entry.stream:
            return entry.kind, len(stream.events), self._remark(entry, stream)
        return entry.kind, *self.events(entry), self._fate(entry)

    def words(self, entry: Entry) -> Words:
        """Only the `SPOKEN` kinds have any."""
        if entry.kind not in SPOKEN:
            return Words("")
        text, record = said(self.moment.journal, entry), self.moment.journal.record(entry.source)
        if entry.is_instruction:
            return Words(text, self._fate(entry) + "; its words were withheld" * (not text))
        if not text and is_withheld(record):
            size = entry.stream.chars if entry.stream else whole(dig(record, "data", "chars"))
            return Words("", f"{count(size, 'character') if size else entry.kind} withheld")
        if entry.stream:
            return Words(text, self._remark(entry, entry.stream))
        return Words(text, "truncated by its sender" * (dig(record, "data", "truncated") is True))

    def subagent(self, entry: Entry) -> Session | None:
        """The session that a SUBAGENT entry tells of, if its events are here."""
        if entry.row.session is not self.session:
            return entry.row.session
        if entry.kind is not Kind.SUBAGENT or (span := self.item(entry)) is None:
            return None
        named = (self.moment.headline(i).event.data.child for i in self.moment.events_of(span.key))
        store, parents = self.moment.store, self.moment.hierarchy.parents
        namesakes = (one for child in named if child for one in store.named(child.session or ""))
        return next((s for s in namesakes if s in parents and parents[s][0] is self.session), None)

    def details(self, entry: Entry) -> Iterator[Passage]:
        """What is behind the one line of an entry that is not `SPOKEN`: a call's arguments and
        result, or a request and its answer."""
        request = None
        for index in self.events(entry):
            record = self.moment.journal.record(index)
            if record["type"] == "tool.requested":
                yield from details.arguments(request := record)
            elif record["type"].startswith("tool."):
                yield from details.outcome(record, request)
            elif record["type"] == "attention.requested":
                yield from _asked(record)
            elif record["type"] == "attention.answered":
                yield from details.heading("Answer")
                answer = dig(record, "data", "answer")
                yield from details.payload(record | {"data": answer} if answer else record)
            elif not (entry.kind is Kind.CALL or record["type"] == RESPOND):
                yield from details.payload(record)

    def place_of(self, index: int) -> int:
        """The number of the last entry that begins with this event or before it."""
        rank = self._rank
        return max(bisect_right(self.entries, rank(index), key=lambda e: rank(e.first)) - 1, 0)

    def _fate(self, entry: Entry) -> str:
        if not (entry.is_instruction and (instruction := self._instructions.get(entry.source))):
            return ""
        moment = self.moment
        now = time.time() if moment.upto == NEVER else moment.headline(moment.events - 1).time
        return f"instruction · {told(instruction, now or 0)}"

    def _places_of_instructions(self, rows: Rows) -> list[tuple[int, int]]:
        """Each stands at the first reply to it, which is in the session's own order."""
        places = [(min(i.replies, default=i.sent), i.sent) for i in self._instructions.values()]
        run = None if self.run is None else rows.run(self.run)
        return sorted(each for each in places if not run or run.first < each[0] < run.ending[0])

    def _instruct(self, places: list[tuple[int, int]]) -> None:
        entries, rank = self._script.entries, self._rank
        spots = [bisect_left(entries, rank(at), key=lambda e: rank(e.first)) for at, _ in places]
        for spot, (_, index) in sorted(zip(spots, places, strict=True), reverse=True):
            entry = Entry(Kind.PROMPT, Row(self.session), index, index, is_instruction=True)
            entries.insert(spot, entry)

    def _remark(self, entry: Entry, stream: Stream) -> str:
        if stream.ending is None:
            run = self.moment.rows(self.session).run(entry.row.run)
            is_over = run is None or run.ending[0] < self.moment.upto
            ending = "cut short" if is_over else "still coming"
        else:
            ending = {"aborted": "aborted", "error": "ended in an error"}.get(stream.ending, "")
        if stream.chars:
            missing = "parts are missing" * (sum(map(len, stream.pieces)) < stream.chars)
        else:
            missing = "parts may be missing" * stream.has_gaps
        return "; ".join(filter(None, (ending, missing)))

    def _rank(self, index: int) -> int:
        rank = self._ranks.get(index)
        return bisect_left(self.session.events, index) if rank is None else rank

    def _strays(self) -> list[Session]:
        """Subagents that name this session, though it says nothing of them."""
        hierarchy, rows = self.moment.hierarchy, self.moment.rows(self.session)
        return [
            child
            for child in hierarchy.children.get(self.session, ())
            if not rows.tells_of(child) and self.run in (None, hierarchy.parents[child][1])
        ]

    def _begin(self, rows: Rows, upto: int) -> Job:
        journal, events = self.moment.journal, self.session.events
        self._script, self._taken, self._upto = Script(journal, self._rank), {}, 0
        order: list[int] = []
        if not self.session.in_order:
            order = yield from sort_by_position(journal, events[: bisect_left(events, upto)])
        self._ranks = {index: rank for rank, index in enumerate(order)}
        found = yield from self._gather([rows.outside, *rows.runs], upto)
        found.sort(key=(lambda each: self._rank(each[0])) if order else itemgetter(0))
        for start in range(0, len(found), _STEP):
            self._enter(found[start : start + _STEP])
            yield start / len(found)

    def _continue(self, rows: Rows, news: Sequence[int], upto: int) -> Generator[float, None, bool]:
        """False if a beginning has changed an earlier row, rather than added one."""
        events = self.moment.journal.events(news)
        runs = filter(None, map(rows.run, {event.run for event in events}))
        found = yield from self._gather(runs, upto)
        heads = {index for index, _, what in found if what is not Note}
        for index, event in zip(news, events, strict=True):
            if event.type in _OPENING and self.run in (None, event.run) and index not in heads:
                return False
        self._enter(sorted(found, key=itemgetter(0)))
        return True

    def _gather(self, runs: Iterable[Run], upto: int) -> Generator[float, None, list[_Found]]:
        found: list[_Found] = []
        due = _STEP
        for run in runs:
            if self.run not in (None, run.name):
                continue
            for index in run.events:
                what = "end" if index == run.ending[0] else "start"
                if self._upto <= index < upto and (what == "end" or run.name is not None):
                    found.append((index, run.key, what))
            taken = self._taken.get(run.name, 0)
            for position in range(taken, run.size):
                key = (leaf := run.row(position)).key
                if key.head is None or key.head >= upto:  # it has come meanwhile
                    break
                found.append((key.head, key, type(leaf)))
                taken += 1
                if len(found) > due:
                    due += _STEP
                    yield 0.0
            self._taken[run.name] = taken
        return found

    def _enter(self, found: list[_Found]) -> None:
        script, journal = self._script, self.moment.journal
        may_think = is_transcript(self.session.source) or is_traced(self.session.source)
        for index, row, what in found:
            if what is Call:
                if may_think and _THOUGHT in journal.line(index):
                    script.think(row, index)
                script.add(Kind.CALL, row, index)
            elif what is Note:
                script.note(row, index)
            elif what is Request:
                script.add(Kind.REQUEST, row, index)
            elif what is Span:
                if journal.event(index).type.startswith("delegation."):
                    script.add(Kind.SUBAGENT, row, index)
            else:
                (script.start if what == "start" else script.end)(row, index)


def _head(run: Run, position: int) -> int:
    return run.row(position).key.head or 0


def _asked(record: Record) -> Iterator[Passage]:
    question = Question.of(record)
    yield Passage(question.prompt) if question.prompt else Passage("prompt withheld", "dim")
    for name, offered in ("options", question.options), ("fields", question.fields):
        if offered:
            yield Passage(f"{name}: {', '.join(each.label for each in offered)}", "field")
