"""Each source with its state, and the notices so far."""

from aep_tui.text import one_line
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.cells import FEED_MARKS, Line
from aep_tui.ui.views.view import Context, View, register


@register("sources", key="i", help="Sources and their state", order=60)
class SourcesView(View):
    reads_everything = False

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._lines: list[Line] = []

    @property
    def line_count(self) -> int:
        return len(self._lines)

    def redraw(self) -> None:
        lines: list[Line] = []
        for feed in self.context.feeds:
            mark, role = FEED_MARKS[feed.state]
            lines.append(
                [(f" {mark} ", role), (one_line(feed.name), "bold"), (f"  {feed.state}", role)]
            )
            lines += [[("   " + one_line(feed.detail), "dim")]] if feed.detail else []
        if self.context.notices:
            lines += [[], [(" Notices", "heading")]]
            lines += [[(" " + one_line(notice), "text")] for notice in self.context.notices]
        self._lines = [part for line in lines for part in cells.wrap(line, self.size.width - 3)]
        super().redraw()

    def paint_line(self, number: int, width: int) -> Line:
        return self._lines[number]
