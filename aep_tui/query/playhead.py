"""Moving through time, in a replay or in a live view that has been frozen."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, time, tzinfo
from functools import lru_cache
from itertools import chain, pairwise

from aep_tui.errors import UsageError
from aep_tui.model.journal import NEVER
from aep_tui.model.store import Store
from aep_tui.text import one_line

SPEEDS = (0.25, 0.5, 1, 2, 5, 10, 25, 50, 100, 250, 1000)

_LONGEST_WAIT = 2.0
"""Real seconds that a silence may take; a longer one is skipped."""
_LOOK_BACK = 20
_SAMPLES, _SKEW_SECONDS = 200, 5
_OFFSET = re.compile(r"([+-])(\d+(?:\.\d+)?)([smh])")


class Playhead:
    def __init__(self, store: Store) -> None:
        self.upto = NEVER
        """The moment shown; NEVER follows the present."""
        self.now = 0.0
        """The time on the recording's own clock."""
        self.speed = 1.0
        self.is_playing = False
        self.is_merged = False
        """Whether the events have been put in time order, as for a replay."""
        self._journal = store.journal
        self._landmarks = lru_cache(3)(lambda kind, journal_end: store.landmarks(kind))

    @property
    def position(self) -> int:
        """How many of the events still held have been played."""
        return self._journal.rank(self.upto)

    def go(self, position: int) -> None:
        self.upto = self._journal.nth(max(position, 0))
        self.now = self.time_at(max(self.position - 1, 0))

    def advance(self, seconds: float) -> None:
        """Play for this much real time."""
        position, held = self.position, len(self._journal)
        if position >= held:
            self.is_playing = False
            return
        following = self.time_at(position)
        now = self.now + seconds * self.speed
        if following - now > _LONGEST_WAIT * self.speed:
            now = following - _LONGEST_WAIT * self.speed / 4
        self.upto, self.now = self._journal.nth(self._after(now, position)), now

    def change_speed(self, steps: int) -> None:
        place = (
            bisect_left(SPEEDS, self.speed) if steps < 0 else bisect_right(SPEEDS, self.speed) - 1
        )
        self.speed = SPEEDS[min(max(place + steps, 0), len(SPEEDS) - 1)]

    def jump(
        self,
        *kinds: str,
        forwards: bool,
        wanted: Callable[[int], bool] = lambda index: True,
        also: Iterable[int] = (),
    ) -> int | None:
        """Go to just after the next wanted landmark of these kinds, and return its index."""
        last = self._journal.nth(self.position - 1) if self.position else -1
        indices = sorted(chain(also, *map(self.landmarks, kinds)))
        if forwards:
            ahead = indices[bisect_right(indices, last) :]
        else:
            ahead = indices[: bisect_left(indices, last)][::-1]
        if (index := next(filter(wanted, ahead), None)) is not None:
            self.go(self._journal.rank(index) + 1)
        return index

    def landmarks(self, kind: str) -> list[int]:
        """Where each "failure", "request" or "run" end is, in order."""
        return self._landmarks(kind, self._journal.end)

    def go_to(self, place: str, *, utc: bool = False) -> None:
        """`40%`, `10:15:03`, a date and time, `+5m` or `-30s`, or an event's number."""
        place = place.strip()
        if re.fullmatch(r"\d{1,3}(\.\d+)?%", place):
            self.go(round(len(self._journal) * float(place[:-1]) / 100))
        elif re.fullmatch(r"\d{1,15}", place):
            self.go(self._journal.rank(int(place)))
        else:
            when, held = self._time_of(place, utc), len(self._journal)
            samples = [self.time_at(held * part // _SAMPLES) for part in range(_SAMPLES)]
            if not self.is_merged and any(a > b + _SKEW_SECONDS for a, b in pairwise(samples)):
                raise UsageError("These events did not arrive in time order: use aep-tui replay.")
            self.go(self._after(when + 0.0005, 0))
            self.now = max(self.now, min(when, self.time_at(len(self._journal) - 1)))

    def time_at(self, position: int) -> float:
        """An event with no usable time is taken to share that of the one before."""
        for earlier in range(position, max(position - _LOOK_BACK, -1), -1):
            if seconds := self._journal.event(self._journal.nth(earlier)).timestamp:
                return seconds
        return self.now

    def _after(self, when: float, start: int) -> int:
        """The position after the events up to `when`. It gallops, since clocks can go back."""
        held, reach = len(self._journal), 1
        while start + reach <= held and self.time_at(start + reach - 1) <= when:
            start, reach = start + reach, reach * 2
        return bisect_right(range(held), when, start, min(start + reach, held), key=self.time_at)

    def _time_of(self, place: str, utc: bool) -> float:
        if offset := _OFFSET.fullmatch(place):
            return self.now + float(offset[1] + offset[2]) * {"s": 1, "m": 60, "h": 3600}[offset[3]]
        zone: tzinfo | None = UTC if utc else None
        try:
            if not re.match(r"\d\d?:", place):
                moment = datetime.fromisoformat(place)
                return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
            of_day = time.fromisoformat(place if place[2] == ":" else f"0{place}")
        except (ValueError, OverflowError):
            raise UsageError(
                f"{one_line(place, 40)} is not a place: try 40%, 10:15:03, +5m or 1200."
            ) from None
        zone, first = of_day.tzinfo or zone, self.time_at(0)
        when = datetime.combine(datetime.fromtimestamp(first, zone), of_day, zone).timestamp()
        tomorrow = when + 24 * 3600  # a recording may run past midnight
        return (
            tomorrow if when < first and tomorrow <= self.time_at(len(self._journal) - 1) else when
        )
