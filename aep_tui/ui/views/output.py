"""What the command of `aep-tui run` has printed other than events, and how it ended."""

from bisect import bisect_left
from collections.abc import Generator, Sequence

from aep_tui.feeds.run.feed import Program, program_among
from aep_tui.query.finding.search import pattern_of
from aep_tui.text import count
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.cells import Line
from aep_tui.ui.views.view import Context, Hints, RecordView, register


@register("output", key="O", help="Output of the command that was run")
class OutputView(RecordView):
    inspects = False
    reads_everything = False

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.is_following = True
        self._program = program_among(context.feeds)
        self._rows: list[tuple[int, Line]] = []
        """Each with the number of the line that it is a part of."""
        self._ending: list[Line] = []
        self._version = self._width = 0

    @property
    def line_count(self) -> int:
        return len(self._rows) + len(self._ending)

    @property
    def hints(self) -> Hints:
        follow = [] if self.is_following else [("bottom", "follow")]
        return [("back", "back"), *follow, ("search", "search")]

    @property
    def status(self) -> str:
        if not (program := self._program):
            return ""
        output = program.output
        dropped = f"{output.dropped:,} oldest dropped" if output.dropped else ""
        ending = "" if program.status is None else program.ending
        return " · ".join(filter(None, (count(output.end, "line"), dropped, ending)))

    def redraw(self) -> None:
        if self._program and (width := self.scrollable_content_region.width - 3) > 0:
            self._lay_out(self._program, width)
        if self.is_following:
            self.cursor = self.line_count - 1
            self.keep_in_view()
        super().redraw()

    def paint_line(self, number: int, width: int) -> Line:
        below = number - len(self._rows)
        return self._rows[number][1] if below < 0 else self._ending[below]

    def matches(self, text: str) -> Generator[float, None, Sequence[int]]:
        yield 0.0
        if not self._program:
            return []
        self.redraw()
        output, pattern = self._program.output, pattern_of(text)
        lines = enumerate(output.since(0), output.dropped)
        return [self._row_of(number) for number, line in lines if pattern.search(line.text)]

    def when_empty(self) -> list[Line]:
        if self._program:
            return [[(f"{self._program.label} has printed nothing but events.", "dim")]]
        return [[("aep-tui run -- COMMAND", "accent"), (" keeps its output here.", "dim")]]

    def _row_of(self, number: int) -> int:
        return bisect_left(self._rows, number, key=lambda row: row[0])

    def _lay_out(self, program: Program, width: int) -> None:
        """Only what is new, and the last line, which may have grown."""
        output, rows = program.output, self._rows
        if (output.version, width) != (self._version, self._width):
            gone = self._row_of(output.dropped)
            self.cursor, self.top = self.cursor - gone, self.top - gone
            del rows[:gone]
            first = rows[-1][0] if rows and width == self._width else output.dropped
            del rows[self._row_of(first) :]
            for number, line in enumerate(output.since(first), first):
                margin = ("│ ", "stopped") if line.is_error else ("  ", "")
                parts = cells.wrap([(line.text, "text")], width)
                rows += ((number, [margin, *part]) for part in parts)
            self._version, self._width = output.version, width
        if program.status is not None:
            mark, role = ("✗", "failed bold") if program.has_crashed else ("■", "dim")
            self._ending = [[]] * bool(rows) + [
                [(f"{mark} {program.label} {program.ending}", role)]
            ]
