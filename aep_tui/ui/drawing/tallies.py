"""How a table by project, model or day looks."""

from collections.abc import Callable

from rich.cells import cell_len

from aep_tui.query.breakdown import Tally
from aep_tui.text import compact
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.cells import Line, Piece
from aep_tui.ui.drawing.table import cost

_COLUMNS = {
    # In order on the screen: what a click there sorts by, its heading and room in a narrow view,
    # and the width of the view from which it shows.
    "sessions": ("", "sess", 5, 72),
    "runs": ("", "runs", 5, 72),
    "calls": ("calls", "calls", 6, 40),
    "failed": ("failed", "failed", 7, 64),
    "input": ("tokens", "in", 5, 48),
    "cached": ("", "cached", 7, 56),
    "output": ("tokens", "out", 5, 48),
    "cost": ("cost", "cost", 11, 0),
}
_WIDE = 100
"""From here on, columns have more air, and headings and counts are in full."""
_SHORTEST_BAR, _LONGEST_BAR = 3, 16


class Tallies:
    def __init__(self, table: list[Tally]) -> None:
        """Bars measure cost, if that is in one currency; else tokens; else calls."""
        is_one = len({currency for t in table for currency, _ in t.spending.at_least}) == 1
        measures: list[Callable[[Tally], float]] = [
            lambda tally: sum(amount for _, amount in tally.spending.at_least) * is_one,
            lambda tally: tally.spending.tokens,
            lambda tally: tally.calls,
        ]
        self._measure = next((m for m in measures if max(map(m, table)) > 0), measures[-1])
        self._most = max(map(self._measure, table)) or 1
        self._longest = max(cell_len(_name(tally)) for tally in table)

    def headings(self, title: str, order: str, width: int) -> Line:
        names = {
            name: (
                name if width >= _WIDE else short,
                f"{'accent' if key == order else 'dim'}{key and f' @{key}'}",
            )
            for name, (key, short, _, _) in _COLUMNS.items()
        }
        return cells.spread([(title, "heading")], _columns(names, width), width)

    def line(self, tally: Tally, width: int, *, is_total: bool) -> Line:
        spent, strong = tally.spending, "bold" if is_total else "text"
        counted = "{:,}".format if width >= _WIDE else compact
        tokens = {"input": spent.input, "cached": spent.cached, "output": spent.output}
        figures = {
            "sessions": (counted(tally.sessions), "dim"),
            "runs": (counted(tally.runs), "dim"),
            "calls": (counted(tally.calls), "text"),
            "failed": (counted(tally.failures) if tally.failures else "", "failed"),
            **{name: (compact(n) if n else "", "dim") for name, n in tokens.items()},
            "cost": (cost(spent, in_part=True), strong),
        }
        end = _columns(figures, width)
        room = width - cells.width_of(end) - 1
        span = min(max(room - self._longest, _SHORTEST_BAR), _LONGEST_BAR)
        part = 0 if is_total else self._measure(tally) / self._most
        bar = "━" * round(part * span) or "─" * (part > 0)
        name = _name(tally), strong if tally.name else "dim"
        return cells.spread([name], [(f" {bar:{span}}", "accent"), *end], width)


def _name(tally: Tally) -> str:
    return f"  {tally.name or '(unknown)'}"


def _columns(pieces: dict[str, Piece], width: int) -> Line:
    line = [
        (cells.right(pieces[name][0], size if width < _WIDE else max(size, 7) + 1), pieces[name][1])
        for name, (_, _, size, least) in _COLUMNS.items()
        if width >= least
    ]
    return [*line, (" ", "")]
