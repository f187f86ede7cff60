"""A session: its events as they arrived, and their timeline."""

from array import array
from bisect import bisect_left, insort
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field, fields
from enum import Enum
from itertools import pairwise

from aep_tui.model.brief import Brief
from aep_tui.model.journal import NEVER, Journal
from aep_tui.model.storage.run import StoredRequest, StoredRun
from aep_tui.model.storage.timeline import ENDS_WITH_TOTALS, Timeline
from aep_tui.pacing import Job, finish
from aep_tui.protocol.event import Event

_STEP = 500
_MOST_KEPT = 20_000
_MOST_SKEW_SECONDS = 3600
"""Beyond this, an event is taken to be old rather than its clock wrong."""
_STEADY_SECONDS = 1
"""An old file that is copied in arrives all at once."""
_EVERYTHING = ""
_ALL_IN_DOUBT: set[str | None] = {_EVERYTHING}

Report = Callable[[Exception], object]


class Kind(Enum):
    SESSION = "session"
    AGENT = "agent"
    """Not a session, but kept like one: what an emitter says about itself."""
    COMMANDS = "commands"
    """Likewise: what one sender addressed to one session name."""
    PROMPT = "prompt"
    """Likewise: one prompt of a permission hook, which has the name of the agent's session."""


@dataclass(slots=True, eq=False, repr=False)
class Session:
    kind: Kind
    source: str
    agent: str
    name: str
    born: int
    timeline: Timeline
    events: "array[int]" = field(default_factory=array("q").__copy__)
    """In the order of their arrival."""
    last: Event | None = None
    """The event that the timeline ends with, while that can be continued."""
    in_order: bool = True
    """Whether the timeline is in the order of arrival, so that its past can be read off."""
    is_consecutive: bool = True
    """Whether each event came next after the one before it, by `seq`."""
    skew: float | None = None
    """How far its clock is ahead of ours, once one of its events has arrived live."""
    heard: float | None = None
    """When its events last came, if they keep coming: it is at work, whatever its clock says."""
    _first_heard: float | None = None
    brief: Brief | None = None
    """What the index says of it, while it is listed: then its events may come and go."""
    late: list[int] = field(default_factory=list)
    """Events that wait for `rebuild`. Those that come in order meanwhile are added at once."""
    _doubts: set[str | None] | None = None
    """The requests, calls and runs that they speak of."""
    _order: Sequence[int] = ()
    """The events of the last `rebuild`, by position."""
    _past: tuple[int, Timeline] | None = None
    _rested_at: float | None = None

    @classmethod
    def listed(cls, brief: Brief) -> "Session":
        names, timeline = (brief.source, brief.agent, brief.name), Timeline(StoredRun(None, NEVER))
        return cls(Kind.SESSION, *names, NEVER, timeline, brief=brief)

    @property
    def is_stale(self) -> bool:
        return bool(self.late)

    @property
    def start(self) -> int:
        return self.timeline.own.start

    @property
    def has_ended(self) -> bool:
        return self.timeline.own.end != NEVER

    @property
    def last_time(self) -> float | None:
        """When its latest event was, by position. It reads nothing from the journal."""
        if self.last:
            return self.last.timestamp
        return self.brief.last if self.brief and not self.events else self._rested_at

    @property
    def names_a_parent(self) -> bool:
        return self.timeline.parent is not None

    @property
    def has_relatives(self) -> bool:
        return bool(self.timeline.parent or self.timeline.children)

    @property
    def requests(self) -> dict[str, StoredRequest]:
        return self.timeline.requests

    def first_of(self, run: str) -> int | None:
        """The index of the first event that names the run."""
        stored = self.timeline.runs.get(run)
        return stored.first if stored else None

    def is_cut_off(self, request: StoredRequest) -> bool:
        return self.timeline.cut_at(request.run, request.slot) != NEVER

    def clock(self, now: float) -> float:
        """The time by the agent's own clock, on which its deadlines are set."""
        return now + (self.skew or 0)

    def hear(self, now: float) -> None:
        """Its latest event has just arrived live. Delays only make its clock look slower."""
        self._first_heard = self._first_heard or now
        self.heard = now if now - self._first_heard >= _STEADY_SECONDS else None
        sent = self.last.timestamp if self.last else None
        if sent and abs(skew := sent - now) < _MOST_SKEW_SECONDS:
            self.skew = skew if self.skew is None else max(skew, self.skew)

    def may_change(self, request_id: str | None = None) -> bool:
        """Whether a late event that is not yet placed could end the session or, given a request,
        change whether that is open or what it is about."""
        if self._doubts is None:
            return False
        request = self.timeline.requests.get(request_id) if request_id else None
        about = (request.cause, request.run.name) if request else ()
        return not self._doubts.isdisjoint({_EVERYTHING, request_id, *about} - {None})

    def take(self, event: Event, index: int) -> None:
        self.events.append(index)
        last, seq = self.last, event.seq
        if not (seq and last and last.seq == seq - 1 and last.epoch == event.epoch):
            is_first = len(self.events) == 1
            self.is_consecutive &= is_first
            if not (event.follows(last) if last else is_first):
                self._put_off(event, index)
                return
        self.last = event
        self.timeline.take(event, index)

    def rest(self) -> None:
        """Let go of what it takes to continue the timeline. A further event has it rebuilt."""
        self._rested_at, self.last = self.last_time, None
        self.timeline.rest()

    def clear(self, brief: Brief) -> None:
        """Let go of every event, so as to take them again from the first."""
        blank = Session.listed(brief)
        for each in fields(self):
            setattr(self, each.name, getattr(blank, each.name))

    def absorb(self, other: "Session") -> None:
        """Take over all its events. The next `rebuild` places them."""
        self.events = array("q", sorted(self.events + other.events))
        self.late, self._order, self._past = list(self.events), (), None
        self.born, self.is_consecutive = min(self.born, other.born), False
        other.events, other.late, other.brief = array("q"), [], None

    def _put_off(self, event: Event, index: int) -> None:
        self.late.append(index)
        if self._doubts is _ALL_IN_DOUBT:
            return
        doubts = self._doubts = self._doubts or set()
        if event.type in ("session.started", "session.ended"):
            self._doubts = _ALL_IN_DOUBT
        elif event.type in ENDS_WITH_TOTALS:
            doubts.add(event.run)
        elif event.type in ("tool.requested", "attention.requested"):
            doubts.add(event.id)
        elif event.type.startswith("attention."):
            doubts.update((event.subject, event.cause))

    def rebuild(self, journal: Journal, report: Report) -> Job:
        """Build the timeline again from the journal, now that events have come late."""
        events, arrived = self.events, self.events[:]
        read: dict[int, Event] = {}
        order = yield from self._ordered(journal, arrived, read)
        timeline = yield from build(journal, order, arrived[0], report, read)
        if self.events is not events:  # one session has absorbed another meanwhile
            return
        since = self.events[len(arrived) :]
        self.adopt(timeline, arrived, order, journal, read)
        for index in since:
            try:
                self.take(journal.event(index), index)
            except Exception as error:
                report(error)

    def _ordered(
        self, journal: Journal, arrived: Sequence[int], read: dict[int, Event]
    ) -> Generator[float, None, list[int]]:
        """The others are in order already, so a few late events are placed by bisection."""
        if len(self.late) * len(arrived).bit_length() > len(arrived):
            return (yield from sort_by_position(journal, arrived, read))
        late = set(self.late)
        order = [*self._order, *(i for i in arrived[len(self._order) :] if i not in late)]
        for index in late:
            insort(order, index, key=lambda other: journal.event(other).order)
            yield 0.0
        return order

    def adopt(
        self,
        timeline: Timeline,
        events: "array[int]",
        order: list[int],
        journal: Journal,
        read: dict[int, Event] | None = None,
    ) -> None:
        """Replace the timeline with one made of `events`, taken in `order`."""
        timeline.inherit(self.timeline)
        self.events, self.timeline, self._past = events, timeline, None
        self.late, self._doubts, self._order = [], None, array("q", order)
        self.in_order = list(events) == order
        event = read.__getitem__ if read else journal.event
        self.last, self.agent = event(order[-1]), event(order[0]).agent

    def timeline_at(self, upto: int, journal: Journal) -> Timeline:
        """A timeline that can be read at the moment `upto`, which must be after its first event."""
        if upto > self.events[-1] or (self.in_order and not self.timeline.rewritten):
            return self.timeline
        # Late events have changed the timeline, so this moment needs one of its own.
        count = bisect_left(self.events, upto)
        if self._past is None or self._past[0] != count:
            order = finish(sort_by_position(journal, self.events[:count]))
            self._past = count, finish(build(journal, order, self.events[0]))
        return self._past[1]


def sort_by_position(
    journal: Journal, indices: Sequence[int], read: dict[int, Event] | None = None
) -> Generator[float, None, list[int]]:
    """Unless they are many, the events are left in `read`, to save `build` reading them again."""
    seqs: list[int] = []
    epochs: list[int] = []
    for start in range(0, len(indices), _STEP):
        events = journal.events(part := indices[start : start + _STEP])
        seqs += [-1 if event.seq is None else event.seq for event in events]
        epochs += [event.epoch for event in events]
        if read is not None and len(indices) <= _MOST_KEPT:
            read.update(zip(part, events, strict=True))
        if start:
            yield start / len(indices)
    # Two sorts by a number are quicker than one by a pair.
    places = sorted(range(len(indices)), key=seqs.__getitem__)
    places.sort(key=epochs.__getitem__)
    order = [indices[place] for place in places]
    if len(set(seqs)) < len(seqs):
        yield from _break_ties(journal, order, [(epochs[n], seqs[n]) for n in places])
    return order


def _break_ties(journal: Journal, order: list[int], positions: list[tuple[int, int]]) -> Job:
    """Only events that share a position need their times parsed."""
    ties = [n for n, (a, b) in enumerate(pairwise(positions)) if a == b]
    places, tied = sorted({*ties, *(n + 1 for n in ties)}), []
    for start in range(0, len(places), _STEP):
        part = [order[place] for place in places[start : start + _STEP]]
        tied += [(e.order, index) for e, index in zip(journal.events(part), part, strict=True)]
        yield 1.0
    for place, (_, index) in zip(places, sorted(tied), strict=True):
        order[place] = index


def build(
    journal: Journal,
    order: list[int],
    first: int,
    report: Report = lambda listed_already: None,
    read: dict[int, Event] | None = None,
) -> Generator[float, None, Timeline]:
    timeline = Timeline(StoredRun(None, first))
    for start in range(0, len(order), _STEP):
        part = order[start : start + _STEP]
        events = map(read.__getitem__, part) if read else journal.events(part)
        for event, index in zip(events, part, strict=True):
            try:
                timeline.take(event, index)
            except Exception as error:  # it costs only this event's row
                report(error)
        yield start / len(order)
    return timeline
