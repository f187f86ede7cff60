"""What is under a session: its runs, and their calls, spans, requests and notes.

Each is a light view of what is stored, made when it is asked for, and tells only of the moment: an
event that has not happened is None, or is left out. To keep hold of one, keep its `key`.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from aep_tui.model.journal import NEVER
from aep_tui.model.reading.headline import Headline
from aep_tui.model.reading.history import History
from aep_tui.model.reading.prompts import DECIDING
from aep_tui.model.reading.repeats import repeats_in
from aep_tui.model.session import Session
from aep_tui.model.state import Oddity, State
from aep_tui.model.storage.run import FAILED, REQUEST, SPAN, StoredRequest, StoredRun
from aep_tui.model.storage.spans import Stop
from aep_tui.model.storage.timeline import Timeline
from aep_tui.model.usage import Usage
from aep_tui.protocol.event import Record, dig

_UNSETTLED = (State.RUNNING, State.NOTE)  # a request is stored as a note


class Row(NamedTuple):
    """The key of a session, a run or a row in one. It stays the same through a rebuild."""

    session: Session
    run: str | None = None
    head: int | None = None
    """The event that began it; None for the session or the run itself."""


class Rows(Struct, frozen=True):
    """All that is under one session. `Moment.rows` is the one way to it."""

    history: History
    session: Session
    timeline: Timeline

    @property
    def build(self) -> object:
        return self.timeline

    @property
    def outside(self) -> "Run":
        """The rows that belong to no run, as a run with no name."""
        return Run(self, self.timeline.own)

    @property
    def runs(self) -> list["Run"]:
        upto = self.history.upto
        return [Run(self, run) for run in self.timeline.runs.values() if run.first < upto]

    def latest_runs(self) -> Iterator["Run"]:
        upto = self.history.upto
        return (Run(self, run) for run in reversed(self.timeline.runs.values()) if run.first < upto)

    @property
    def requests(self) -> list["Request"]:
        upto = self.history.upto
        return [self.request(r.id) for r in self.timeline.requests.values() if r.head < upto]

    @property
    def prompts(self) -> list["Request"]:
        """The requests of its permission hooks, which have no rows of their own in it."""
        history = self.history
        placed = history.prompts.within(self.session) if history.store.commands_and_prompts else ()
        return [rows_of(history, prompt.hook).request(prompt.request.id) for prompt in placed]

    @property
    def waiting(self) -> list["Request"]:
        """What the agent still waits for, whether it or its hook asked."""
        if not (self.session in self.history.asking or self.history.store.commands_and_prompts):
            return []  # as for most
        asking = [self.request(request.id) for request in self.history.asking.get(self.session, ())]
        own = [request for request in asking if not (request.is_cut_off or request.is_spare_copy)]
        # A viewer that quits leaves its card open in its recording, but the call's end tells.
        return own + [p for p in self.prompts if p.is_open and not (p.call and p.call.end)]

    @property
    def failures(self) -> list[int]:
        return self.timeline.failures[: bisect_left(self.timeline.failures, self.history.upto)]

    @property
    def oddities(self) -> list[tuple[int, Oddity]]:
        return [oddity for oddity in self.timeline.oddities if oddity[0] < self.history.upto]

    @property
    def background(self) -> list[int]:
        """The events that have no row, such as heartbeats."""
        return self.history.seen(*self.timeline.rowless)

    def tells_of(self, child: Session) -> bool:
        return self.timeline.children.get(child.name, (NEVER,))[0] < self.history.upto

    def run(self, name: str | None) -> "Run | None":
        run = self.timeline.own if name is None else self.timeline.runs.get(name)
        return Run(self, run) if run and run.first < self.history.upto else None

    def request(self, request_id: str) -> "Request":
        request = self.timeline.requests[request_id]
        return Request(Run(self, request.run), request.slot, request)


class Run(Struct, frozen=True):
    rows: Rows
    stored: StoredRun

    @property
    def key(self) -> Row:
        return Row(self.rows.session, self.stored.name)

    @property
    def name(self) -> str | None:
        return self.stored.name

    @property
    def number(self) -> int:
        return self.stored.number

    @property
    def place(self) -> int:
        """How many of the rows outside its session's runs come before it."""
        return self.stored.place

    @property
    def size(self) -> int:
        """How many rows it has. Their positions are counted from 0."""
        return bisect_left(self.stored.heads, self.rows.history.upto)

    @property
    def first(self) -> int:
        return self.stored.first

    @property
    def bounds(self) -> tuple[int, int]:
        """The indices of its start and its end."""
        return self.stored.start, self.stored.end

    @property
    def start(self) -> Headline | None:
        return self.rows.history.at(self.stored.start)

    @property
    def end(self) -> Headline | None:
        return self.rows.history.at(self.stored.end)

    @property
    def events(self) -> list[int]:
        return self.rows.history.seen(self.stored.start, self.stored.end)

    @property
    def ending(self) -> tuple[int, State]:
        """The event that has ended it, and how: its own, its parent's word, or its session's."""
        run, upto = self.stored, self.rows.history.upto
        if run.end < upto:
            return run.end, run.outcome
        if stop := self.stop:
            return stop.event, stop.outcome
        end = self.rows.timeline.own.end if run.abandoned == NEVER else run.abandoned
        return (end, State.CUT_SHORT) if end < upto else (NEVER, State.RUNNING)

    @property
    def stop(self) -> Stop | None:
        """Its parent's word that this subagent stopped, unless it began more work afterwards.

        Sessions share no order, so that is judged by time.
        """
        if not (stops := self.rows.history.hierarchy.stops.get(self.rows.session)):
            return None
        latest = self.row(size - 1).head if (size := self.size) else self.start
        worked = (latest.time if latest else None) or 0
        return next((stop for stop in stops if stop.time is None or stop.time >= worked), None)

    @property
    def state(self) -> State:
        state = self.ending[1]
        return State.WAITING if state is State.RUNNING and self.waiting else state

    @property
    def waiting(self) -> int:
        places = (r.call if r.is_prompt else r for r in self.rows.waiting)
        return sum(place is not None and place.run.stored is self.stored for place in places)

    @property
    def totals(self) -> tuple[int, int, Usage]:
        """Its calls, its failures and what it spent."""
        run, upto, size = self.stored, self.rows.history.upto, self.size
        calls = sum(run.marks.count(mark, 0, size) for mark in range(SPAN))
        return calls, run.failures(upto), run.usage(upto)

    def row(self, position: int) -> "Leaf":
        if (mark := self.stored.marks[position]) == REQUEST:
            return Request(self, position, self.rows.timeline.asks[self.stored.heads[position]])
        return (Call if mark < SPAN else Span if mark == SPAN else Note)(self, position)

    def position(self, head: int) -> int | None:
        return self.stored.slot_of(head) if head < self.rows.history.upto else None

    # These go through many rows without making an object of each.

    def calls(self) -> Iterator[tuple[int, int | None, bool]]:
        """Each call's first event, its end, and whether it ends in failure."""
        run, upto = self.stored, self.rows.history.upto
        for head, end, mark in zip(run.heads[: self.size], run.ends, run.marks, strict=False):
            if mark < SPAN:
                yield head, end if end < upto else None, mark == FAILED

    def repeats(self) -> list[range]:
        return list(repeats_in(self.rows.history, self.stored))

    def select(self, bits: Sequence[int], wanted: int, among: range) -> list[int]:
        """The positions of the rows whose events' `bits`, ORed together, are `wanted`."""
        run, asks, part = self.stored, self.rows.timeline.asks, slice(among.start, among.stop)
        limit, found = min(self.rows.history.upto, len(bits)), []
        for position, head, end in zip(among, run.heads[part], run.ends[part], strict=True):
            if head < limit:
                together = bits[head] | bits[end if end < limit else head]
                if head in asks:
                    for index in asks[head].events:
                        together |= bits[index] if index < limit else 0
                if together == wanted:
                    found.append(position)
        return found

    def in_states(self, positions: list[int], states: set[State]) -> list[int]:
        """Most rows have ended, and then their own state is all there is to it."""
        own, upto = self.stored.row_state, self.rows.history.upto
        known = ((position, own(position, upto)) for position in positions)
        return [p for p, s in known if (self.row(p).state if s in _UNSETTLED else s) in states]


class Leaf(Struct, frozen=True):
    """A row in a run."""

    run: Run
    position: int

    @property
    def history(self) -> History:
        return self.run.rows.history

    @property
    def key(self) -> Row:
        run = self.run
        return Row(run.rows.session, run.stored.name, run.stored.heads[self.position])

    @property
    def head(self) -> Headline:
        return self.history.headline(self.run.stored.heads[self.position])

    @property
    def end(self) -> Headline | None:
        return self.history.at(self.run.stored.ends[self.position])

    @property
    def events(self) -> list[int]:
        run = self.run.stored
        return self.history.seen(run.heads[self.position], run.ends[self.position])

    @property
    def cut(self) -> int:
        """The event from which it is cut short, if it is still open then."""
        end = self.run.rows.timeline.cut_at(self.run.stored, self.position)
        return stop.event if end >= self.history.upto and (stop := self.run.stop) else end

    @property
    def is_cut_off(self) -> bool:
        return self.cut < self.history.upto

    @property
    def state(self) -> State:
        run = self.run
        state = run.stored.row_state(self.position, run.rows.history.upto)
        if state is not State.RUNNING:
            return state
        if self.is_cut_off:
            return State.CUT_SHORT
        return State.WAITING if any(r.call == self for r in run.rows.waiting) else state


class Note(Leaf, frozen=True):
    """An event that neither begins nor ends anything, or an error."""


class Span(Leaf, frozen=True):
    """A step, or a subagent as its parent tells of it."""


class Call(Leaf, frozen=True):
    @property
    def requests(self) -> list["Request"]:
        """What the agent asked a person about it."""
        rows, place = self.run.rows, (self.run.stored, self.position)
        asked = self.history.requests_by_call(rows.session).get(place, ())
        return [rows.request(request.id) for request in asked]

    @property
    def prompts(self) -> list["Request"]:
        """What its hook did."""
        history, place = self.history, (self.run.stored, self.position)
        placed = (p for p in history.prompts.within(self.run.rows.session) if p.call == place)
        return [rows_of(history, prompt.hook).request(prompt.request.id) for prompt in placed]


class Request(Leaf, frozen=True):
    stored: StoredRequest

    @property
    def id(self) -> str:
        return self.stored.id

    @property
    def asked(self) -> int:
        """The index of `attention.requested`, which may have been missed."""
        return self.stored.asked

    @property
    def answer(self) -> Record:
        """`attention.answered`, or else nothing."""
        return self.history.record(self.stored.answered)

    @property
    def option(self) -> object:
        return dig(self.answer, "data", "answer", "option")

    @property
    def replies(self) -> tuple[int, int]:
        """The indices of its answer, and of its resolution or timeout."""
        return self.stored.answered, self.stored.closed

    @property
    def end(self) -> Headline | None:
        return self.history.at(min(self.replies))

    @property
    def events(self) -> list[int]:
        return self.history.seen(*self.stored.events)

    @property
    def commands(self) -> list[int]:
        return self.history.commands_about(self.run.rows.session, self.id)

    @property
    def is_open(self) -> bool:
        return self.stored.waits(self.history.upto)

    @property
    def is_orphaned(self) -> bool:
        """Whether its session has ended, now or before a resume, and left it unresolved."""
        timeline, upto = self.run.rows.timeline, self.history.upto
        cut = timeline.cut_at(self.run.stored, self.position)
        ends = [period.end for period in timeline.periods]
        is_sessions_end = timeline.period(upto).end < upto or cut in ends
        return is_sessions_end and max(self.asked, cut) < upto <= self.stored.closed

    @property
    def is_prompt(self) -> bool:
        return self.history.prompts.of(self.run.rows.session) is not None

    @property
    def call(self) -> Call | None:
        """The one that it is about. A hook's prompt is about a call in the agent's session."""
        rows, place = self.run.rows, self.stored.call
        if (prompt := self.history.prompts.of(rows.session)) and prompt.host:
            rows, place = rows_of(self.history, prompt.host), prompt.call
        return Call(Run(rows, place[0]), place[1]) if place else None

    @property
    def is_spare_copy(self) -> bool:
        """A transcript and a hook may both tell of one question. The hook's copy is the one shown
        while it waits, or if it was answered through the hook; otherwise, the transcript's."""
        if not self.history.store.commands_and_prompts or (call := self.call) is None:
            return False
        if self.is_prompt:
            return bool(call.requests) and not self._is_in_force
        # The hook finds its call only a moment after it asks. Until then, its tool tells.
        unplaced = (p for p in self.run.rows.prompts if p.is_open and p.call is None)
        tools = [self.history.headline(prompt.asked).event.subject for prompt in unplaced]
        return call.head.event.tool_name in tools or any(p._is_in_force for p in call.prompts)

    @property
    def state(self) -> State:
        state = self.stored.state(self.history.upto)
        if state is State.DONE and self.option == "deny":
            return State.DENIED
        return State.CUT_SHORT if state is State.WAITING and self.is_cut_off else state

    @property
    def _is_in_force(self) -> bool:
        return self.is_open or self.option in DECIDING


def rows_of(history: History, session: Session) -> Rows:
    return Rows(history, session, history.timeline(session))
