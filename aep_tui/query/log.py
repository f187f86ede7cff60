"""Every event in one list, in the order of their times."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cache

from aep_tui.model.journal import Block
from aep_tui.model.session import Session
from aep_tui.pacing import Job
from aep_tui.protocol import codec
from aep_tui.query.finding.filter import Filter
from aep_tui.query.finding.search import Matches
from aep_tui.query.states import States
from aep_tui.query.tree.table import is_admitted


class Log:
    """Make a new one when history is dropped."""

    def __init__(self, states: States, chosen: Filter | None, only: Session | None) -> None:
        self.indices: Sequence[int] = ()
        """As of the last `compute`."""
        self._states = states
        self._moment = moment = states.moment
        self._filter = chosen
        self._only = only
        self._order, self._times = array("q"), array("d")
        self._unsorted_from, self._is_ascending = 0, True
        self._scanner = Matches(moment.journal, self._take)

    def compute(self) -> Job:
        moment = self._moment
        yield from self._scanner.scan()
        if self._unsorted_from < len(self._order):
            start = bisect_right(
                self._times, min(self._times[self._unsorted_from :]), hi=self._unsorted_from
            )
            moved = sorted(range(start, len(self._order)), key=self._times.__getitem__)
            self._is_ascending &= moved == list(range(start, len(self._order)))
            yield 1.0
            self._order[start:] = array("q", map(self._order.__getitem__, moved))
            self._times[start:] = array("d", map(self._times.__getitem__, moved))
            self._unsorted_from = len(self._order)
        if self._is_ascending:
            self.indices = self._order[: bisect_left(self._order, moment.upto)]
        else:
            self.indices = array("q", filter(moment.upto.__gt__, self._order))

    def find(self, index: int) -> int | None:
        if self._is_ascending:
            place = bisect_left(self.indices, index)
            return place if place < len(self.indices) and self.indices[place] == index else None
        return self.indices.index(index) if index in self.indices else None

    def _take(self, block: Block) -> tuple[()]:
        latest = self._times[-1] if self._times else 0.0
        is_sorted = self._unsorted_from == len(self._order)
        chosen, session_of = self._filter, self._moment.store.session_of
        admits = cache(lambda session: chosen and is_admitted(self._states, chosen, session))
        for index, line in zip(block.indices, block.lines(), strict=True):
            if self._filter and not self._filter.admits_alone(line):
                continue
            event = codec.decode(line)
            if self._only and not self._moment.hierarchy.is_within(event, self._only):
                continue
            if chosen and chosen.of_sessions and not admits(session_of(event)):
                continue
            time = event.timestamp or latest
            is_sorted &= time >= latest
            self._unsorted_from += is_sorted
            self._order.append(index)
            self._times.append(latest := time)
        return ()
