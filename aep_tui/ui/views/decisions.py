"""The requests that have been decided, newest first."""

from aep_tui.model.reading.rows import Request, Row
from aep_tui.model.session import Kind
from aep_tui.pacing import Job
from aep_tui.query.attention.decision import decided, decision
from aep_tui.text import clock, count, one_line
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.cells import MARKS, Line
from aep_tui.ui.drawing.rows import elapsed
from aep_tui.ui.views.view import Context, View, register


@register("decisions", key="d", help="History of decisions", order=50)
class DecisionsView(View):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._rows: list[Row] = []

    @property
    def line_count(self) -> int:
        return len(self._rows)

    @property
    def row(self) -> Row | None:
        return self._rows[self.cursor] if self._rows else None

    @property
    def status(self) -> str:
        return f"{count(self.line_count, 'decision')}, newest first"

    def compute(self) -> Job:
        rows = yield from decided(self.viewer.moment)
        row, self._rows = self.row, rows[::-1]
        if self.cursor and row in self._rows:
            self.cursor = self._rows.index(row)

    def paint_line(self, number: int, width: int) -> Line:
        row, moment = self._rows[number], self.viewer.moment
        if not isinstance(request := moment.item(row), Request):
            return []
        caption = self.viewer.captions.of(request)
        when = clock(caption.interval and caption.interval[1], utc=self.viewer.utc)
        mark, role = MARKS[caption.state]
        by = decision(request).by
        about = self.viewer.captions.about(request)
        is_hooks = row.session.kind is Kind.PROMPT  # whose prompt says no more than the call
        asked = [
            (f"{when[:8]}{when[12:]} ", "dim"),
            (f" {mark} ", role),
            (cells.left(one_line(row.session.agent), 12) + " ", "text"),
            (about + "  " if about else "", "text"),
            ("" if is_hooks else caption.summary or caption.aside, "dim"),
        ]
        span, by = width // 4 + 22, by and cells.cut(f" by {by}", 14)
        answer = cells.fit(
            [("  " + cells.cut(caption.outcome, span - len(by) - 2), "text"), (by, "dim")], span
        )
        return cells.spread(
            asked, [*answer, (cells.right(elapsed(caption), 8) + " ", "dim")], width
        )

    def when_empty(self) -> list[Line]:
        return [[("Nothing has been decided yet.", "dim")]]
