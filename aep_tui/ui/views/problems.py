"""Skipped lines, and faults against the protocol."""

from aep_tui.model.reading.rows import Row
from aep_tui.pacing import Job
from aep_tui.query.problems import Problems
from aep_tui.text import count
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.cells import Line
from aep_tui.ui.views.view import Context, View, register


@register("problems", order=40)
class ProblemsView(View):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._problems = Problems(context.viewer.moment)

    @property
    def line_count(self) -> int:
        return len(self._problems.found)

    @property
    def row(self) -> Row | None:
        event = self._problems.found[self.cursor].event if self._problems.found else None
        return None if event is None else self.viewer.moment.row_of(event)

    @property
    def status(self) -> str:
        duplicates = count(self.viewer.store.duplicates, "duplicate")
        return f"{count(self.line_count, 'problem')} · {duplicates} dropped"

    def compute(self) -> Job:
        return self._problems.compute()

    def paint_line(self, number: int, width: int) -> Line:
        problem, span = self._problems.found[number], min(width // 3, 36)
        mark = (" ✗ ", "failed") if problem.is_fault else (" · ", "dim")
        # The end of a path, with its line number, says more than its beginning.
        where = problem.where if len(problem.where) <= span else "…" + problem.where[1 - span :]
        return [mark, (cells.left(where, span) + "  ", "dim"), (problem.what, "text")]

    def when_empty(self) -> list[Line]:
        return [[("✓ ", "done"), ("No line was skipped, and no event breaks the protocol.", "dim")]]
