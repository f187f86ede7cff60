"""Sessions in order, each so many lines high. Lines are found by bisecting their running sum."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, compress
from typing import Any

from aep_tui.model.journal import NEVER
from aep_tui.model.session import Session

Key = tuple[Any, ...]


class Order:
    """The greatest key comes first. Inside it is last, since that is where sessions are added.

    Columns rather than objects, so that a whole history is gone through at C speed.
    """

    def __init__(self) -> None:
        self.sessions: list[Session] = []
        self._keys: list[Key] = []
        self._heights: list[int] = []
        self._ends: list[int] = []
        """For a session that is one line from some event on, that event. Otherwise NEVER."""
        self._key_of: dict[Session, Key] = {}
        self._irregular: dict[Session, int] = {}
        """The heights that `_ends` does not tell."""
        self._starts: list[int] | None = None

    def __iter__(self) -> Iterator[Session]:
        """Those that have a line."""
        return compress(reversed(self.sessions), reversed(self._heights))

    @property
    def shown(self) -> int:
        return self.lines - sum(self._irregular.values()) + len(self._irregular)

    @property
    def lines(self) -> int:
        return self._summed()[-1]

    def put(self, session: Session, key: Key, height: int, end: int = NEVER) -> None:
        end = -1 if height == 1 and end == NEVER else end
        if self._key_of.get(session) != key:
            self.remove(session)
            place, self._key_of[session] = bisect_right(self._keys, key), key
            self._keys.insert(place, key)
            self.sessions.insert(place, session)
            self._heights.insert(place, height)
            self._ends.insert(place, end)
            self._starts = None
        else:
            place = self._place(session)
            self._starts = self._starts if self._heights[place] == height else None
            self._heights[place], self._ends[place] = height, end
        if height and end == NEVER:
            self._irregular[session] = height
        else:
            self._irregular.pop(session, None)

    def hide(self, session: Session) -> None:
        """It keeps its place, which in a long list is far cheaper than to give it up."""
        self.put(session, self._key_of[session], 0)

    def remove(self, session: Session) -> None:
        if session in self._key_of:
            place, self._starts = self._place(session), None
            del self._keys[place], self.sessions[place], self._heights[place], self._ends[place]
            del self._key_of[session]
            self._irregular.pop(session, None)

    def move(self, upto: int) -> None:
        """Show those that have ended by this moment, and hide those that have not."""
        self._heights, self._starts = [end < upto for end in self._ends], None
        for session, height in self._irregular.items():
            self._heights[self._place(session)] = height

    def sort(self, key: Callable[[Session], Key]) -> None:
        keys = list(map(key, self.sessions))
        places = sorted(range(len(keys)), key=keys.__getitem__)
        self._key_of, self._starts = dict(zip(self.sessions, keys, strict=True)), None
        self._keys, self.sessions = _picked(keys, places), _picked(self.sessions, places)
        self._heights, self._ends = _picked(self._heights, places), _picked(self._ends, places)

    def at(self, line: int) -> tuple[Session, int]:
        """Whose line it is, and which of that session's."""
        starts = self._summed()
        place = bisect_left(starts, starts[-1] - line) - 1
        return self.sessions[place], line - (starts[-1] - starts[place + 1])

    def extent(self, session: Session) -> range:
        starts, place = self._summed(), self._place(session)
        return range(starts[-1] - starts[place + 1], starts[-1] - starts[place])

    def _place(self, session: Session) -> int:
        return self.sessions.index(session, bisect_left(self._keys, self._key_of[session]))

    def _summed(self) -> list[int]:
        self._starts = self._starts or list(accumulate(self._heights, initial=0))
        return self._starts


def _picked(column: list[Any], places: Iterable[int]) -> list[Any]:
    return list(map(column.__getitem__, places))
