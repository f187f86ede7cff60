"""A journal for a store that is only summed up, and so has very few of its lines read."""

from collections.abc import Iterator
from itertools import accumulate

from aep_tui.model.journal import Block, Journal
from aep_tui.protocol.emit import Draft


class Unwritten(Journal):
    """It is all in memory, and drops nothing. A draft's line is written only when asked for."""

    def __init__(self) -> None:
        super().__init__()
        self._drafts: list[Draft] = []
        self._lines: list[bytes] = []

    def __len__(self) -> int:
        return self.end

    def ticket(self, draft: Draft) -> bytes:
        """What to append in place of its line. No event's line is a number."""
        self._drafts.append(draft)
        return b"%d" % (len(self._drafts) - 1)

    def append(self, lines: list[bytes]) -> None:
        self._lines += lines
        self.end += len(lines)

    def line(self, index: int) -> bytes:
        line = self._lines[index]
        return self._drafts[int(line)].line() if line.isdigit() else line

    def time(self, index: int) -> str:
        line = self._lines[index]
        return self._drafts[int(line)].event.time if line.isdigit() else super().time(index)

    def rank(self, index: int) -> int:
        return min(index, self.end)

    def nth(self, rank: int) -> int:
        return min(rank, self.end)

    def blocks(self, start: int, stop: int) -> Iterator[Block]:
        if indices := range(start, min(stop, self.end)):
            lines = [self.line(index) + b"\n" for index in indices]
            yield Block(indices, list(accumulate(map(len, lines), initial=0)), b"".join(lines))
