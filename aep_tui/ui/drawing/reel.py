"""Things of unknown height as numbered lines. Only those near one place are laid out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from aep_tui.ui.drawing.cells import Line

_GUESS = 3
"""The lines that a part is taken to have while it is not laid out."""


class Place(NamedTuple):
    """One past the end of a thing, or of a part, stands for its last."""

    thing: int
    part: int = 0
    line: int = 0


@dataclass
class Part:
    """So little of a thing that it is quick to draw."""

    text: str
    draw: Callable[[str], list[Line]]

    @cached_property
    def lines(self) -> list[Line]:
        return self.draw(self.text) or [[]]


class Reel:
    def __init__(self, parts_of: Callable[[int], Sequence[Part]]) -> None:
        self._parts_of = parts_of
        self._window: list[Place] = []
        self._before = self._after = 0
        """The parts that are left out of it, with each further thing counted as one."""

    def __len__(self) -> int:
        return (self._before + self._after) * _GUESS + len(self._window)

    def wind(self, place: Place, things: int, reach: int) -> int:
        """Lay out `reach` lines on either side of a place, and return its number."""
        if not things:
            self._window, self._before, self._after = [], 0, 0
            return 0
        parts = self._parts_of(thing := min(place.thing, things - 1))
        part = min(place.part, len(parts) - 1)
        place = Place(thing, part, min(place.line, len(parts[part].lines) - 1))
        above = list(islice(self._walk(place, -1, -1), reach))
        self._window = [*reversed(above), place, *islice(self._walk(place, 1, things), reach)]
        first, last = self._window[0], self._window[-1]
        self._before = first.thing + first.part + bool(first.line)
        parts = self._parts_of(last.thing)
        is_cut = last.line + 1 < len(parts[last.part].lines)
        self._after = things - last.thing - 1 + len(parts) - last.part - 1 + is_cut
        return self._before * _GUESS + len(above)

    def place(self, number: int) -> Place:
        """Outside what is laid out, it is the start of a part."""
        window, inside = self._window, number - self._before * _GUESS
        if 0 <= inside < len(window):
            return window[inside]
        if inside < 0:
            thing, beyond = window[0].thing, number // _GUESS
            return Place(min(beyond, thing), max(beyond - thing, 0))
        thing, part, _ = window[-1]
        part += (inside - len(window)) // _GUESS + 1
        further = part - len(self._parts_of(thing))
        return Place(thing, part) if further < 0 else Place(thing + 1 + further)

    def _walk(self, start: Place, step: int, stop: int) -> Iterator[Place]:
        def along(size: int, first: int | None) -> range:
            end = size if step > 0 else -1
            return range(size)[::step] if first is None else range(first, end, step)

        for thing in range(start.thing, stop, step):
            parts = self._parts_of(thing)
            for part in along(len(parts), start.part if thing == start.thing else None):
                first = start.line + step if (thing, part) == start[:2] else None
                for line in along(len(parts[part].lines), first):
                    yield Place(thing, part, line)
