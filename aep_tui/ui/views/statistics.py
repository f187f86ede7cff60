"""The statistics view: the slowest calls, then tables by project, model, day, tool and more."""

from collections.abc import Callable
from typing import Any, NamedTuple

from aep_tui.model.reading.rows import Row
from aep_tui.pacing import Job
from aep_tui.query.breakdown import BY, Breakdown, Tally, by_cost
from aep_tui.query.statistics import Figures, Slow, Statistics
from aep_tui.text import duration, one_line
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.canvas import Canvas
from aep_tui.ui.drawing.cells import MARKS, Line
from aep_tui.ui.drawing.rows import spending
from aep_tui.ui.drawing.tallies import Tallies
from aep_tui.ui.views.view import Context, Hints, View, register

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
_TALLY_KEYS: dict[str, Callable[[Tally], Any]] = {
    "name": lambda tally: tally.name.casefold(),
    "calls": lambda tally: -tally.calls,
    "failed": lambda tally: -tally.failures,
    "tokens": lambda tally: -tally.spending.tokens,
    "cost": by_cost,
}
_FIRST_LINES = 7


class _Share(NamedTuple):
    """A line of a breakdown."""

    by: str
    tally: Tally


class _More(NamedTuple):
    by: str
    lines: int


@register("statistics", order=30)
class StatisticsView(View):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._statistics = Statistics(context.viewer.moment)
        self._column = "calls"
        self._breakdown = Breakdown()
        self._tally_column = "cost"
        self._tallies: dict[str, Tallies] = {}
        self._unfolded: set[str] = set()
        self._items: list[str | Slow | Figures | _Share | _More] = []
        """A string is a heading, or a blank line."""

    @property
    def line_count(self) -> int:
        return len(self._items)

    @property
    def row(self) -> Row | None:
        item = self._items[self.cursor] if self._items else ""
        if isinstance(item, _Share):
            return item.tally.row
        return None if isinstance(item, str | _More) else item.row

    @property
    def hints(self) -> Hints:
        return [*super().hints, ("utc", "local days" if self.viewer.utc else "UTC days")]

    @property
    def status(self) -> str:
        return f"sorted by {self._column} · {self.context.key_for('sort')} changes"

    def compute(self) -> Job:
        viewer, breakdown = self.viewer, Breakdown(utc=self.viewer.utc)
        for done in breakdown.compute(viewer.states, viewer.outline.tops(), self._breakdown):
            yield done / 4
        for done in self._statistics.compute(viewer.outline.sessions_shown()):
            yield (1 + 3 * done) / 4
        self._breakdown = breakdown
        self._arrange()

    def paint_line(self, number: int, width: int) -> Line:
        item, column = self._items[number], 10 if width >= 76 else 7
        if isinstance(item, Slow):
            return self._slow(item, width)
        if isinstance(item, Figures):
            return self._figures(item, width, column)
        if isinstance(item, _Share):
            is_total = item.tally is self._breakdown.total
            return self._tallies[item.by].line(item.tally, width, is_total=is_total)
        if isinstance(item, _More):
            return [(f"  and {item.lines:,} more · {self.context.key_for('fold')} shows", "dim")]
        if item in BY:
            title = f"By {item}{' (UTC)' * (item == 'day' and self._breakdown.utc)}"
            order = "name" if item == "day" else self._tally_column
            return self._tallies[item].headings(title, order, width)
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

    def action_fold(self) -> None:
        if self._items and isinstance(item := self._items[self.cursor], _Share | _More):
            self._unfolded ^= {item.by}
            self._arrange()
            if item.by not in self._unfolded:
                self.move(self._items.index(item.by) + 1)

    def action_sort(self) -> None:
        self.action_right()

    def action_right(self, step: int = 1) -> None:
        names = list(_SORT_KEYS)
        self._sort(names[(names.index(self._column) + step) % len(names)])

    def action_left(self) -> None:
        self.action_right(-1)

    def _sort(self, column: str) -> None:
        self._column, self._tally_column = column, column if column in _TALLY_KEYS else "cost"
        self._arrange()
        self.redraw()
        self.post_message(self.Changed())

    def _arrange(self) -> None:
        slowest = self._statistics.slowest
        self._items = ["Slowest calls", *slowest, ""] if slowest else []
        for by in BY:
            self._items += self._shares(by)
        for title, table in self._statistics.tables.items():
            self._items += (
                [title, *sorted(table, key=_SORT_KEYS[self._column]), ""] if table else []
            )
        self.cursor = self.cursor or 1

    def _shares(self, by: str) -> list[str | _Share | _More]:
        """Days stay in their order. A table that could name nothing is left out."""
        table = self._breakdown.table(by)
        if not any(tally.name for tally in table):
            return []
        if by != "day":
            table.sort(key=_TALLY_KEYS[self._tally_column])
        self._tallies[by] = Tallies(table)
        is_whole = by in self._unfolded or len(table) <= _FIRST_LINES + 1
        shown = [_Share(by, tally) for tally in (table if is_whole else table[:_FIRST_LINES])]
        more = [] if is_whole else [_More(by, len(table) - _FIRST_LINES)]
        total = [_Share(by, self._breakdown.total)] if len(table) > 1 else []
        return [by, *shown, *more, *total, ""]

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
