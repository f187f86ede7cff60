"""Every match of a search in one conversation. They are counted without laying it out."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate, islice

from aep_tui.pacing import Job
from aep_tui.query.conversation.finding import may_hold
from aep_tui.query.finding.search import Matches, pattern_of
from aep_tui.ui.drawing.cells import Line
from aep_tui.ui.drawing.dialogue import PROSE
from aep_tui.ui.drawing.pages import Pages
from aep_tui.ui.drawing.reel import Place

_WIDE_ENOUGH = 1000


class Stops:
    def __init__(self, pages: Pages, search: Matches, sought: str) -> None:
        self.pages = pages
        self.search = search
        self._pattern = pattern_of(sought)
        self._parts: list[tuple[int, int]] = []
        """Each entry and part that has a match."""
        self._before = [0]
        """How many matches come before each of those, and then how many there are."""
        self._counted: dict[object, tuple[object, list[int]]] = {}
        """The matches in each part of an entry, by its key, with its version."""
        self._found_for: object = None

    def __len__(self) -> int:
        return self._before[-1]

    def update(self) -> Job:
        conversation = self.pages.conversation
        entries, moment = conversation.entries, conversation.moment
        state = entries, len(entries), moment.latest(conversation.session)
        if state == self._found_for:
            return
        yield from self.search.scan()
        matches, found = set(self.search.indices), dict[tuple[int, int], int]()
        for number, entry in enumerate(entries):
            if may_hold(conversation, number, matches):
                version, known = conversation.version(entry), self._counted.get(entry.key)
                if known is None or known[0] != version:
                    known = self._counted[entry.key] = version, self._count(number)
                found |= {(number, part): size for part, size in enumerate(known[1]) if size}
            yield number / len(entries)
        self._parts, self._before = list(found), list(accumulate(found.values(), initial=0))
        self._found_for = state

    def beside(self, here: Place, *, forwards: bool, or_at: bool) -> int:
        """The number of the nearest match on another line, round again from the other end."""
        low = self._before[bisect_left(self._parts, here[:2])]
        high = self._before[bisect_right(self._parts, here[:2])]
        bisect = bisect_right if forwards and not or_at else bisect_left
        after = bisect(range(len(self)), here, low, high, key=self.place)
        return (after - (not forwards)) % len(self)

    def place(self, number: int) -> Place:
        """As if its entry were open. A match in mere markup has the line of one nearby."""
        which = bisect_right(self._before, number) - 1
        thing, part = self._parts[which]
        lines = self.pages.parts(thing, is_open=True)[part].lines
        so_far = list(islice(self._lines(lines), number - self._before[which] + 1))
        return Place(thing, part, so_far[-1] if so_far else 0 if lines[0] else 1)

    def _count(self, number: int) -> list[int]:
        """An entry's one line counts only if nothing under it does: it has a call's name, say."""
        pages, pattern = self.pages, self._pattern
        sizes = [len(pattern.findall(part.text)) for part in pages.parts(number, is_open=True)]
        if any(sizes) or pages.conversation.entries[number].kind in PROSE:
            return sizes
        return [bool(pattern.search(_text(pages.paint(pages.start(number), _WIDE_ENOUGH))))]

    def _lines(self, lines: list[Line]) -> Iterator[int]:
        """Where each match begins, though it be wrapped."""
        texts = [_text(line[1:]) for line in lines]  # without the gutter
        ends = list(accumulate(map(len, texts)))
        return (bisect_right(ends, each.start()) for each in self._pattern.finditer("".join(texts)))


def _text(line: Line) -> str:
    return "".join(text for text, _ in line)
