"""An agent's own state, rebuilt from `state.snapshot` and `state.delta` in `(epoch, seq)` order."""

import pickle
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from msgspec import Struct

from aep_tui.model.journal import Journal
from aep_tui.model.reading import patching
from aep_tui.model.reading.headline import content, is_withheld
from aep_tui.model.reading.history import History
from aep_tui.model.reading.patching import Change
from aep_tui.model.session import Session, sort_by_position
from aep_tui.pacing import Job, finish
from aep_tui.protocol import codec
from aep_tui.protocol.event import Record, dig

_STEP = 100
_SAVED_BYTES_PER_EVENT = 200
"""A large state is saved less often, so that memory grows with the events and not their square."""
_LARGEST = 16 * 2**20
_NO_SNAPSHOT = "no snapshot was seen before this patch"


class Channel(Struct):
    """The state under one `key`, just after the event `index`."""

    index: int
    state: Any = None
    rev: int | None = None
    changes: list[Change] | None = None
    """What that event did, if it was a patch that applied."""
    unknown: tuple[int, str] | None = None
    """The event since which the state is unknown, and why."""
    has_gaps: bool = False
    """Whether events are missing since its snapshot, and `rev` cannot rule out that they were
    patches."""
    is_redacted: bool = False
    copied: int = 0
    stretch: object = None
    """It is the same for two events if none is missing between them."""


class Misfit(NamedTuple):
    event: int
    why: str
    is_fault: bool
    """False if the cause may be what we did not see."""


class AgentState(Struct, frozen=True):
    """A session's state events, as far as a moment."""

    reader: "_Reader"
    count: int

    @classmethod
    def of(
        cls, history: History, session: Session, after: int | None = None
    ) -> "AgentState | None":
        """With `after`, as far as that event, if it is one of them."""
        if (log := history.timeline(session).circumstances.states) is None:
            return None
        # The indices may be out of order, but then they are all before `upto`.
        events = log.events
        count = bisect_left(events, history.upto)
        if after is not None:
            if not history.headline(after).event.type.startswith("state."):
                return None
            place = bisect_left(events, after)
            is_there = place < count and events[place] == after
            count = place + 1 if is_there else events.index(after) + 1 if after in events else 0
        if not count:
            return None
        log.reader = log.reader or _Reader(history, session, events)
        return cls(log.reader, count)

    def catch_up(self) -> Job:
        """The slow part, which is done once: going through events for the first time."""
        return self.reader.reach(self.count)

    @property
    def misfits(self) -> list[Misfit]:
        finish(self.catch_up())
        return [misfit for place, misfit in self.reader.misfits if place < self.count]

    @property
    def channels(self) -> dict[str, Channel]:
        """By key, the last to change last. They hold only until another moment is read."""
        finish(self.catch_up())
        return self.reader.seek(self.count)


class _Reader:
    """It patches one copy in place, and goes back by way of saved ones."""

    def __init__(self, history: History, session: Session, events: Sequence[int]) -> None:
        self.misfits: list[tuple[int, Misfit]] = []
        self._journal: Journal = history.journal
        self._events, self._arrived = events, session.events
        self._ranks: dict[int, int] = {}
        unsorted = () if session.in_order else history.indices(session)
        self._ranking = _rank(history.journal, unsorted, self._ranks)
        self._channels: dict[str, Channel] = {}
        self._place = self._reached = 0
        self._saved = [(0, pickle.dumps(self._channels))]
        self._near = self._saved[0]
        """Saved a little before the last place sought, for the next step back."""

    def reach(self, count: int) -> Job:
        for _ in self._ranking:  # if this job is dropped, the next takes that one up again
            yield 0.0
        while self._reached < count:
            self.seek(min(self._reached + _STEP, count))
            place, saved = self._saved[-1]
            if self._place - place >= max(_STEP, len(saved) // _SAVED_BYTES_PER_EVENT):
                self._saved.append(self._save())
            yield self._reached / count

    def seek(self, count: int) -> dict[str, Channel]:
        place, saved = self._saved[bisect_right(self._saved, count, key=itemgetter(0)) - 1]
        if place < self._near[0] <= count:
            place, saved = self._near
        if not place <= self._place <= count:
            self._place, self._channels = place, pickle.loads(saved)
        if count - self._place > 2 * _STEP:
            self._advance(count - _STEP)
            self._near = self._save()
        self._advance(count)
        return self._channels

    def _save(self) -> tuple[int, bytes]:
        return self._place, pickle.dumps(self._channels)

    def _advance(self, count: int) -> None:
        indices = self._events[self._place : count]
        for index, line in zip(indices, self._journal.lines(indices), strict=True):
            misfit = self._take(index, codec.parse(line))
            if self._place == self._reached:
                self.misfits += [(self._place, misfit)] if misfit else []
                self._reached += 1
            self._place += 1

    def _take(self, index: int, event: Record) -> Misfit | None:
        channels, key, rev = self._channels, dig(event, "data", "key"), dig(event, "data", "rev")
        key, rev = key if isinstance(key, str) else "", rev if type(rev) is int else None
        if event.get("capture") == "none" and not event.get("data"):  # so it may be of any key
            for other in channels.values():
                _lose(other, index, _absent("content", event))
        before = channels.pop(key, None)
        channel = channels[key] = before or Channel(index)
        stretch, misfit = self._stretch(index, event), None
        if event["type"] == "state.snapshot":
            channel = channels[key] = Channel(index, content(event, "state"))
            if not isinstance(channel.state, dict | list):
                _lose(channel, index, _absent("snapshot", event))
        elif not isinstance(operations := content(event, "delta"), list):
            _lose(channel, index, _absent("patch", event))
        elif before is None:
            misfit = _lose(channel, index, _NO_SNAPSHOT)
        elif not channel.unknown:
            misfit = _patch(channel, index, event, operations, rev, stretch != channel.stretch)
        channel.index, channel.rev, channel.stretch = index, rev, stretch
        channel.is_redacted |= event.get("capture") != "full"
        return misfit

    def _stretch(self, index: int, event: Record) -> object:
        rank = self._ranks[index] if index in self._ranks else bisect_left(self._arrived, index)
        seq = event.get("seq")
        return event.get("epoch") or 0, seq - rank if isinstance(seq, int) else None


def _rank(journal: Journal, indices: Sequence[int], ranks: dict[int, int]) -> Job:
    """How many events come before each, where that is not how they arrived."""
    order = yield from sort_by_position(journal, indices)
    ranks.update((index, rank) for rank, index in enumerate(order))


def _patch(
    channel: Channel, index: int, event: Record, operations: list[Any], rev: int | None, gap: bool
) -> Misfit | None:
    revisions = None if rev is None or channel.rev is None else rev - channel.rev
    if gap and revisions and revisions > 1:
        return _lose(channel, index, f"patches were missed between rev {channel.rev} and {rev}")
    channel.has_gaps |= gap and revisions != 1
    try:
        channel.state, channel.changes, copied = patching.patched(channel.state, operations)
        channel.copied += copied
        if channel.copied > patching.MOST_COPIED:
            channel.copied = 0
            if len(codec.encode(channel.state)) > _LARGEST:
                raise patching.TooMuch
    except patching.TooMuch:
        return _lose(channel, index, "the patch makes the state too large or too deep to follow")
    except patching.Misfit as error:
        is_redacted = channel.is_redacted or event.get("capture") != "full"
        excuse = ""
        if channel.has_gaps:
            excuse = ", perhaps as events are missing"
        elif is_redacted and isinstance(error, patching.FailedTest):
            excuse = ", perhaps as values are redacted"
        misfit = _lose(channel, index, f"the patch does not apply{excuse}: {error}")
        return misfit._replace(is_fault=not excuse)
    return None


def _lose(channel: Channel, index: int, why: str) -> Misfit:
    """The first cause stands until the next snapshot."""
    channel.state, channel.changes, channel.unknown = None, None, channel.unknown or (index, why)
    return Misfit(index, why, is_fault=False)


def _absent(what: str, event: Record) -> str:
    if is_withheld(event):
        return f"the {what} was withheld (capture: {event.get('capture') or 'metadata'})"
    return f"the event holds no {what} in the standard's form"
