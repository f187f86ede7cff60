"""The statistics view: the slowest calls, then tables by tool, agent and session."""

from collections.abc import Callable
from typing import Any

from aep_tui.model.reading.rows import Row
from aep_tui.pacing import Job
from aep_tui.query.statistics import Figures, Slow, Statistics
from aep_tui.text import duration, one_line
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.canvas import Canvas
from aep_tui.ui.drawing.cells import MARKS, Line
from aep_tui.ui.drawing.rows import spending
from aep_tui.ui.views.view import Context, View, register

_SORT_KEYS: dict[str, Callable[[Figures], Any]] = {
    "name": lambda figures: figures.name.casefold(),
    "calls": lambda figures: -figures.calls,
    "failed": lambda figures: -figures.failures,
    "median": lambda figures: -(figures.median or 0),
    "p95": lambda figures: -(figures.p95 or 0),
    "tokens": lambda figures: -figures.usage.tokens,
    "cost": lambda figures: (
        [(currency, -amount) for currency, amount in figures.usage.costs] or [("~", 0)]
    ),
}
_COLUMNS = list(_SORT_KEYS)[1:]


@register("statistics", order=30)
class StatisticsView(View):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._statistics = Statistics(context.viewer.moment)
        self._column = "calls"
        self._items: list[str | Slow | Figures] = []
        """A string is a heading, or a blank line."""

    @property
    def line_count(self) -> int:
        return len(self._items)

    @property
    def row(self) -> Row | None:
        item = self._items[self.cursor] if self._items else ""
        return None if isinstance(item, str) else item.row

    @property
    def status(self) -> str:
        return f"sorted by {self._column} · {self.context.key_for('sort')} changes"

    def compute(self) -> Job:
        yield from self._statistics.compute(self.viewer.outline.sessions_shown())
        self._arrange()

    def paint_line(self, number: int, width: int) -> Line:
        item, column = self._items[number], 10 if width >= 76 else 7
        if isinstance(item, Slow):
            return self._slow(item, width)
        if isinstance(item, Figures):
            return self._figures(item, width, column)
        if item not in self._statistics.tables:
            return [(item, "heading")]
        titles = [
            (cells.right(name, column), f"{'accent' if name == self._column else 'dim'} @{name}")
            for name in _COLUMNS
        ]
        return cells.spread([(f"By {item}", "heading @name")], [*titles, (" ", "")], width)

    def when_empty(self) -> list[Line]:
        return [[("No sessions to count.", "dim")]]

    def on_canvas_clicked(self, message: Canvas.Clicked) -> None:
        message.stop()
        self._sort(message.tag)

    def action_sort(self) -> None:
        self.action_right()

    def action_right(self, step: int = 1) -> None:
        names = list(_SORT_KEYS)
        self._sort(names[(names.index(self._column) + step) % len(names)])

    def action_left(self) -> None:
        self.action_right(-1)

    def _sort(self, column: str) -> None:
        self._column = column
        self._arrange()
        self.redraw()
        self.post_message(self.Changed())

    def _arrange(self) -> None:
        slowest = self._statistics.slowest
        self._items = ["Slowest calls", *slowest, ""] if slowest else []
        for title, table in self._statistics.tables.items():
            self._items += (
                [title, *sorted(table, key=_SORT_KEYS[self._column]), ""] if table else []
            )
        self.cursor = self.cursor or 1

    def _slow(self, slow: Slow, width: int) -> Line:
        session, item = slow.row.session, self.viewer.moment.item(slow.row)
        if item is None:
            return []
        caption = self.viewer.captions.of(item)
        mark, role = MARKS[caption.state]
        call = [
            (f"  {mark} ", role),
            (cells.left(caption.label, 16), "text"),
            (f" {caption.summary}", "dim"),
        ]
        where = cells.cut(f"  {one_line(session.agent)} {one_line(session.name)}", width // 3)
        return cells.spread(
            call, [(where, "dim"), (cells.right(duration(slow.seconds), 9) + " ", "text")], width
        )

    def _figures(self, figures: Figures, width: int, column: int) -> Line:
        name = [("  " + (one_line(figures.name) or "(no name)"), "text")]
        if figures.row and figures.row.head is None:
            summary = self.viewer.moment.summary(figures.row.session)
            name.append((f"  {one_line(summary.session.agent)}  {summary.title}", "dim"))
        tokens, cost = spending(figures.usage)
        times = [
            "" if value is None else duration(value) for value in (figures.median, figures.p95)
        ]
        values = [
            (f"{figures.calls:,}", "text"),
            (f"{figures.failures:,}" if figures.failures else "", "failed"),
            *((text, "dim") for text in (*times, tokens.removesuffix(" tok"), cost)),
        ]
        return cells.spread(
            name, [*((cells.right(t, column), r) for t, r in values), (" ", "")], width
        )
