"""The list of marked requests, each in full. It tells the listing which lines were painted."""

from collections.abc import Iterator
from itertools import islice

from aep_tui.control.marks import Listing
from aep_tui.query.tree.caption import Captions
from aep_tui.ui.attention import card
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.canvas import Canvas
from aep_tui.ui.drawing.cells import Line
from aep_tui.ui.drawing.passages import to_lines


def is_under_a_toast(*parts: Canvas) -> bool:
    toasts = parts[0].screen.query("Toast")
    return any(toast.region.overlaps(part.region) for toast in toasts for part in parts)


class Sheet(Canvas):
    """Lines are set only as they are reached, since one request can be a megabyte."""

    def __init__(self) -> None:
        super().__init__(id="listing")
        self._listing: Listing | None = None
        self._width = self._top = self._page = 0
        self._lines: list[tuple[int, Line]] = []
        """Each with the number of its request."""
        self._rest: Iterator[tuple[int, Line]] = iter(())
        self._is_set = False
        self._in_view = range(0)

    @property
    def unread(self) -> int:
        """How many requests are out of sight below, wholly or in part."""
        if self._listing is None or self._in_view.stop >= len(self._lines):
            return 0
        return len(self._listing.cards) - self._lines[self._in_view.stop][0]

    def redraw(self, listing: Listing | None, captions: Captions, width: int, most: int) -> None:
        if (listing, width) != (self._listing, self._width):
            self._listing, self._width, self._top = listing, width, 0
            self._lines, self._is_set = [], False
            self._rest = self._set(listing, captions, width) if listing else iter(())
        self._page = most
        self._lines += islice(self._rest, max(self._top + most + 1 - len(self._lines), 0))
        self._top = max(min(self._top, len(self._lines) - most), 0)
        before, self._in_view = self._in_view, range(len(self._lines))[self._top :][:most]
        if before != self._in_view:  # a page just like the last must be painted too, to count
            self.refresh()
        self.show([self._line(number) for number in self._in_view])
        self.set_height(len(self._in_view))

    def move(self, lines: int = 0, pages: int = 0) -> None:
        """Never past a line that has not been painted, however fast the keys come."""
        self._top = max(self._top + lines + pages * max(self._page - 1, 1), 0)
        if self._listing and not self._listing.is_whole:
            self._top = min(self._top, self._listing.reached)

    def painted(self) -> None:
        """What it was last given has been written to the terminal."""
        if self._listing and self.region.width >= self._width and not is_under_a_toast(self):
            is_last = self._is_set and not self.unread
            self._listing.painted(self._width, self._in_view, is_last=is_last)

    def _line(self, number: int) -> Line:
        assert self._listing
        place, line = self._lines[number]
        if not (why := self._listing.left_out.get(self._listing.cards[place].ask)):
            return line
        line = [(text, "dim") for text, _ in line]
        is_heading = not number or self._lines[number - 1][0] != place
        note = [(f" Left out. {why} " if self._width >= 80 else " Left out. ", "failed")]
        return cells.spread(line, note, self._width) if is_heading else line

    def _set(self, listing: Listing, captions: Captions, width: int) -> Iterator[tuple[int, Line]]:
        for place, pending in enumerate(listing.cards):
            # Wrapped, not cut: it ends with the name of the tool.
            naming = cells.wrap(card.naming(pending, captions, width - 4), width - 4)
            for number, line in enumerate(naming):
                yield place, [("   " if number else " * ", "accent bold"), *line]
            for line in to_lines(card.body(pending, captions.moment), width - 6):
                yield place, [card.BAR, *line]
        self._is_set = True
