"""A session: its events as they arrived, and their fold."""

from array import array
from bisect import bisect_left
from collections.abc import Generator, Sequence
from enum import Enum

from aep_tui.model.fold import Fold
from aep_tui.model.journal import Journal
from aep_tui.pacing import Job, finish
from aep_tui.protocol.event import Event

_STEP = 500


class Kind(Enum):
    SESSION = "session"
    AGENT = "agent"
    """Not a session, but kept like one: what an emitter says about itself."""
    COMMANDS = "commands"
    """Likewise: what one sender addressed to one session name."""


class Session:
    __slots__ = (
        "_past",
        "agent",
        "born",
        "events",
        "fold",
        "folded",
        "in_order",
        "kind",
        "last",
        "name",
        "source",
    )

    def __init__(self, kind: Kind, event: Event, index: int) -> None:
        self.kind = kind
        self.born = index
        self.source = event.source
        self.agent = event.agent
        self.name = "" if kind is Kind.AGENT else event.session or ""
        self.events = array("q")
        """In the order of their arrival."""
        self.fold = Fold(index)
        self.folded: int | None = None
        """After a late event, how many of `events` are in the fold. The rest wait for `refold`."""
        self.last: Event | None = None
        """The event that the fold ends with, while the fold can be continued."""
        self.in_order = True
        """Whether the fold's order is the order of arrival, so that its past can be read off."""
        self._past: tuple[int, Fold] | None = None

    @property
    def is_stale(self) -> bool:
        return self.folded is not None

    def take(self, event: Event, index: int) -> None:
        self.events.append(index)
        last, seq = self.last, event.seq
        if last is None:
            if len(self.events) > 1:
                self.folded = self.folded or len(self.events) - 1
                return
        elif (
            not (seq and last.seq == seq - 1 and last.epoch == event.epoch)
            and event.order <= last.order
        ):
            self.folded, self.last = len(self.events) - 1, None
            return
        self.last = event
        self.fold.take(event, index)

    def refold(self, journal: Journal) -> Job:
        """Fold again from the journal, now that an event has come late."""
        arrived = self.events[:]
        fold, order = yield from fold_in_order(journal, arrived)
        since = self.events[len(arrived) :]
        self.adopt(fold, arrived, order, journal)
        for index in since:
            self.take(journal.event(index), index)

    def adopt(self, fold: Fold, events: "array[int]", order: list[int], journal: Journal) -> None:
        """Replace the fold with one made of `events`, taken in `order`."""
        fold.inherit(self.fold)
        self.events, self.fold, self.folded, self._past = events, fold, None, None
        self.in_order = list(events) == order
        self.last = journal.event(order[-1])
        self.agent = journal.event(order[0]).agent

    def fold_at(self, upto: int, journal: Journal) -> Fold:
        """A fold that can be read at the moment `upto`, which must be after its first event."""
        if upto > self.events[(self.folded or 0) - 1] or (
            self.in_order and not self.fold.rewritten
        ):
            return self.fold
        # Late events have reshaped the fold, so this moment needs one of its own.
        count = bisect_left(self.events, upto)
        if self._past is None or self._past[0] != count:
            self._past = count, finish(fold_in_order(journal, self.events[:count]))[0]
        return self._past[1]


def sort_by_position(journal: Journal, indices: Sequence[int]) -> Generator[float, None, list[int]]:
    keyed = []
    for start in range(0, len(indices), _STEP):
        keyed += [(journal.event(index).order, index) for index in indices[start : start + _STEP]]
        yield start / len(indices)
    keyed.sort()
    return [index for _, index in keyed]


def fold_in_order(
    journal: Journal, indices: Sequence[int]
) -> Generator[float, None, tuple[Fold, list[int]]]:
    order = yield from sort_by_position(journal, indices)
    fold = Fold(indices[0])
    for start in range(0, len(order), _STEP):
        for index in order[start : start + _STEP]:
            fold.take(journal.event(index), index)
        yield start / len(order)
    return fold, order
