"""Text of any length, in a pane. The first screen is set at once and the rest in the background."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import cast

from textual.worker import WorkType

from aep_tui.pacing import Pacer
from aep_tui.query.finding.search import pattern_of
from aep_tui.query.inspecting.blocks import Block
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.canvas import Painted, Scroller
from aep_tui.ui.drawing.cells import Line, Piece
from aep_tui.ui.drawing.passages import to_lines

_AT_ONCE = 200


class Document(Scroller):
    def __init__(self, *, id: str, gutter: Piece = (" ", ""), ground: str = "background") -> None:
        super().__init__(id=id, ground=ground)
        self.sought = ""
        self.is_whole = True
        """False once some of the text could not be set."""
        self._margin = gutter
        self._lines: list[Line] = []
        self._subject: Hashable = None
        self._set_for: tuple[Hashable, int] = None, 0

    @property
    def line_count(self) -> int:
        return len(self._lines)

    @property
    def is_rendered(self) -> bool:
        return super().is_rendered and bool(self._painted or not self._lines)

    def load(
        self,
        subject: Hashable,
        version: Hashable,
        source: Callable[[], Iterable[Block]],
        width: int,
    ) -> None:
        """A new subject starts at the top; a new version of the same one keeps its place."""
        if (subject, (version, width)) != (self._subject, self._set_for):
            self.top = self.top if subject == self._subject else 0
            self._subject, self._set_for = subject, (version, width)
            rest = self._set(source, width - len(self._margin[0]) - 2)
            self._lines = list(islice(rest, self.top + _AT_ONCE))
            self.workers.cancel_group(self, "rest")
            if len(self._lines) == self.top + _AT_ONCE:
                work = partial(self._set_rest, self._lines, rest)
                self.run_worker(cast(WorkType[None], work), group="rest")
            self._show_first_match()
        self.redraw()

    def seek(self, *, forwards: bool) -> bool:
        """Scroll to the next line out of view that has what is sought, if there is one."""
        beyond = (
            range(self.top + self.page, self.line_count)
            if forwards
            else range(self.top - 1, -1, -1)
        )
        number = next((n for n in beyond if self._has_match(n)), None)
        if number is not None:
            self.scrolled(number - self.page // 3)
        return number is not None

    def _set(self, source: Callable[[], Iterable[Block]], width: int) -> Iterator[Line]:
        self.is_whole = True
        with self.app.guard(str(self.id)):
            yield from to_lines(source(), width)
            return
        self.is_whole = False
        yield [("The rest of this could not be drawn: see problems.", "failed")]

    def _has_match(self, number: int) -> bool:
        text = "".join(text for text, _ in self._lines[number])
        return bool(pattern_of(self.sought).search(text))

    def _show_first_match(self) -> None:
        in_view = range(min(self.page, self.line_count))
        if self.sought and not self.top and not any(map(self._has_match, in_view)):
            self.seek(forwards=True)

    def paint_lines(self, numbers: range, width: int) -> list[Painted]:
        lines = (cells.highlight(self._lines[number], self.sought) for number in numbers)
        return [([self._margin, *line], self.ground) for line in lines]

    async def _set_rest(self, lines: list[Line], rest: Iterator[Line]) -> None:
        pacer = Pacer()
        while more := list(islice(rest, 50)):
            lines += more
            await pacer.breathe()
        self._show_first_match()
        self.redraw()
