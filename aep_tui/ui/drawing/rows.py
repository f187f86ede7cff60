"""How one line of the tree looks."""

from aep_tui import text
from aep_tui.model.reading.summary import Summary
from aep_tui.model.state import State
from aep_tui.model.usage import Usage
from aep_tui.query.tree.caption import Caption, Interval
from aep_tui.query.tree.outline import Line as OutlineLine
from aep_tui.ui.drawing import cells, table
from aep_tui.ui.drawing.cells import MARKS, TWISTIES, Line

_OUTCOME_ROLES = {
    State.FAILED: "failed",
    State.DENIED: "stopped",
    State.CANCELLED: "stopped",
    State.TIMEOUT: "stopped",
}
_LONGEST_LABEL = 26


def paint_row(line: OutlineLine, caption: Caption, window: Interval | None, width: int) -> Line:
    """`window` is the time that the waterfall spans: that of the row's run."""
    is_session = isinstance(line.item, Summary)
    figures = _figures(caption, line, window, width)
    badges = _badges(caption) if line.is_open is False else []
    badges += [(f"  ×{line.repeats}", "bold")] if line.repeats > 1 else []
    room = width - cells.width_of(figures) - cells.width_of(badges)

    # Labels narrow as rows indent, so that the words after them line up.
    least = 14 - 2 * min(line.depth, 2) if width >= 60 else 6
    label = cells.cut(caption.label, min(_LONGEST_LABEL, room // 2))
    label_role = "bold" if is_session else "dim" if caption.state is State.NOTE else "text"
    mark, mark_role = MARKS[caption.state]
    start = [
        (" " * (2 * line.depth) + TWISTIES[line.is_open], "dim @fold"),
        (mark + " ", mark_role),
        (
            label + " " * max(least - cells.width_of([(label, "")]), 0),
            label_role,
        ),
        ("  ", ""),
    ]
    words = _words(caption, line, room - cells.width_of(start))
    return cells.spread([*start, *words, *badges], figures, width)


def spending(usage: Usage) -> tuple[str, str]:
    """Tokens and cost, each in a few characters. A `+` stands for other currencies."""
    cost = text.money(*usage.costs[0]) + "+" * (len(usage.costs) > 1) if usage.costs else ""
    return f"{text.compact(usage.tokens)} tok" if usage.tokens else "", cost


def elapsed(caption: Caption) -> str:
    if caption.seconds is None:
        return ""
    return text.age(caption.seconds) if caption.is_growing else text.duration(caption.seconds)


def _words(caption: Caption, line: OutlineLine, room: int) -> Line:
    summary, outcome = caption.summary, caption.outcome
    if outcome:  # what came of it matters at least as much as what it was
        summary = cells.cut(summary, max(room // 2, room - cells.width_of([(outcome, "")]) - 5))
    is_quiet = line.is_leaf and caption.state is not State.WAITING
    arrow = "→ " if line.is_leaf and summary else ""
    words = cells.joined(
        [
            [(summary, "dim" if is_quiet else "text")] if summary else [],
            [(arrow + outcome, _OUTCOME_ROLES.get(caption.state, "dim"))] if outcome else [],
        ],
        ("  ", ""),
    )
    spent = spending(caption.usage) if line.is_leaf else ()
    for aside in filter(None, (caption.aside, *spent)):
        extra = [("  " if words else "", ""), (aside, "dim italic" if line.is_leaf else "dim")]
        words += extra if cells.width_of(words + extra) <= room else []
    return cells.fit(words, max(min(cells.width_of(words), room), 0))


def _badges(caption: Caption) -> Line:
    waiting = [(f"  ?{caption.asking}", "waiting bold")] if caption.asking else []
    return waiting + ([(f"  ✗{caption.failures}", "failed")] if caption.failures else [])


def _figures(caption: Caption, line: OutlineLine, window: Interval | None, width: int) -> Line:
    """The columns at the right. A narrow screen loses the least useful first."""
    figures: Line = []
    if line.is_leaf:
        if window and width >= 60:
            figures = _waterfall(caption, window, 28 if width >= 110 else 16 if width >= 90 else 10)
    elif width >= 60:
        tokens, cost = spending(caption.usage)
        cost = table.cost(caption.spending) if caption.spending else cost
        spent = cells.right(tokens, 8) + cells.right(cost, 8) if width >= 76 else ""
        place = cells.right(caption.place, 14 if width >= 110 else 10)
        # Empty columns at the left are given to the words.
        figures = [(spent + place if spent.strip() or width >= 110 else place, "dim")]
    role = "waiting" if caption.state is State.WAITING and line.is_leaf else "dim"
    clock = [(cells.right(elapsed(caption), 8), role)] if width >= 36 else []
    return [("  " if figures else "", ""), *figures, *clock, (" ", "")]


def _waterfall(caption: Caption, window: Interval, span: int) -> Line:
    """When in its run this happened. Time spent waiting for a person is dashed."""
    if caption.interval is None or caption.state is State.NOTE:
        return []
    scale = span / max(window[1] - window[0], 0.001)

    def columns(interval: Interval) -> range:
        first = min(max(int((interval[0] - window[0]) * scale), 0), span - 1)
        return range(first, min(max(round((interval[1] - window[0]) * scale), first + 1), span))

    whole, waits = columns(caption.interval), [columns(wait) for wait in caption.waits]
    role = {State.FAILED: "failed", State.RUNNING: "running"}.get(caption.state, "dim")
    drawn = [
        ("╍", "waiting") if any(cell in wait for wait in waits) else ("━", role) for cell in whole
    ]
    return [(" " * whole.start, ""), *drawn, (" " * (span - whole.stop), "")]
