"""Figures run by run: a line with a bar for each of a few runs, and sparklines for many."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from aep_tui.query.inspecting.blocks import (
    Chart,
    Meter,
    RunFigures,
    price_of,
    size_of,
    tokens_of,
)
from aep_tui.text import compact, money
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.cells import Line

_UNKNOWN = "?"
_OWN, _SUBAGENTS = ("━", "accent"), ("╍", "stopped")
_LONGEST_BAR = 24
_METER_WORDS = 15
_ROOM_FOR_WORDS = 16
_LABEL, _PEAK = 8, 8
_CURRENCIES_SHOWN = 4
_HEADROOM = 8 / 7
"""A full block would touch the line above."""

_Measure = Callable[[Sequence[RunFigures]], float | None]


def meter(block: Meter, width: int) -> Line:
    size = min(max(width - len(block.label) - 1 - _METER_WORDS, 0), _LONGEST_BAR)
    bar = cells.bar(block.fraction, size)
    return cells.fit([(block.label, "field"), *bar, (f" {block.text}", "text")], width)


def lines(chart: Chart, width: int) -> Iterator[Line]:
    drawn = list(_table(chart, width))
    if len(chart.notable) < len(chart.runs):
        title = "Largest runs" if chart.currency is None else "Dearest runs"
        drawn = [*_sparklines(chart.runs, width), [], [(title, "heading")], *drawn]
    return (cells.fit(line, width) for line in drawn)


def _table(chart: Chart, width: int) -> Iterator[Line]:
    runs = [run for run, _ in chart.notable]
    columns = {
        "run": [str(run.number) for run in runs],
        "cost": [price_of(run.spent) for run in runs],
        "tokens": ["" if (n := tokens_of(run.spent)) is None else compact(n) for run in runs],
        "cache": [_percent(_cached([run])) for run in runs],
        "ctx": [_percent(run.context) for run in runs],
    }
    sizes = {name: max(map(len, (name, *told))) for name, told in columns.items() if any(told)}
    gap = 1 if width < 50 else 2
    room = width - sum(sizes.values()) - gap * len(sizes)
    has_words = room >= 2 * _ROOM_FOR_WORDS
    bar = max(min(room // 3 if has_words else room, _LONGEST_BAR), 0)
    peak = max(size_of(run.spent, chart.currency) for run in runs)
    # The bar stands just before the figure that it shows.
    order = sorted(sizes, key=lambda n: (n != "run", chart.currency is None and n != "tokens"))

    def row(figures: dict[str, Line], middle: Line, words: str) -> Line:
        first, *rest = (cells.spread([], figures[name], sizes[name]) for name in order)
        parts = [first, cells.fit(middle, bar), *rest, [(words, "dim")] if has_words else []]
        return cells.joined(parts, (" " * gap, ""))

    yield row({name: [(name, "dim")] for name in sizes}, [], "")
    for place, (run, words) in enumerate(chart.notable):
        told = {name: column[place] for name, column in columns.items()}
        figures = {name: [(t or _UNKNOWN, "text" if t else "dim")] for name, t in told.items()}
        yield row(figures, _bar(run, chart.currency, peak, bar), words)
    if any(size_of(run.by_subagents, chart.currency) for run in runs):
        yield [
            (" " * (sizes["run"] + gap), ""),
            _OWN,
            (" own  ", "dim"),
            _SUBAGENTS,
            (" subagents", "dim"),
        ]


def _bar(run: RunFigures, currency: str | None, peak: float, width: int) -> Line:
    if (size := size_of(run.spent, currency)) <= 0:
        return []
    whole = max(round(size / peak * width), 1)
    share = min(max(size_of(run.by_subagents, currency) / size, 0), 1)
    theirs = max(round(share * whole), whole > 1 and share > 0)
    return [(_OWN[0] * (whole - theirs), _OWN[1]), (_SUBAGENTS[0] * theirs, _SUBAGENTS[1])]


def _sparklines(runs: list[RunFigures], width: int) -> Iterator[Line]:
    room = max(width - _LABEL - _PEAK - 1, 1)
    columns, stretch = min(room, len(runs)), max(room // len(runs), 1)
    edges = (column * len(runs) // columns for column in range(columns + 1))
    groups = [runs[start:stop] for start, stop in pairwise(edges)]
    span = len(groups) * stretch
    yield [(cells.right("peak", _LABEL + span + 1 + _PEAK), "dim")]
    for label, measure, words in _measures(runs):
        values = list(map(measure, groups))
        if (peak := max((v for v in values if v is not None), default=None)) is None:
            continue
        top = (max(peak, 1) if words is _percent else peak) * _HEADROOM
        line: Line = [(cells.left(label, _LABEL), "field")]
        for value in values:
            mark = _UNKNOWN if value is None else cells.spark(value, top)
            role = "faint" if value is None else "dim" if words is _percent else "accent"
            line.append((mark * stretch, role))
        yield [*line, (" " + cells.right(words(peak), _PEAK), "text")]
    ends = [(f"run {runs[0].number:,}", "dim")], [(f"{runs[-1].number:,}", "dim")]
    yield [(" " * _LABEL, ""), *cells.spread(*ends, span)]
    if columns < len(runs):
        sizes = "-".join(f"{size:,}" for size in sorted(set(map(len, groups))))
        yield [(" " * _LABEL, ""), (f"means of {sizes} runs", "dim")]


def _measures(runs: list[RunFigures]) -> Iterator[tuple[str, _Measure, Callable[[float], str]]]:
    """Each currency has a line of its own."""
    currencies = sorted({name for run in runs for name, _ in run.spent.at_least})
    is_estimate = any(run.spent.is_estimate for run in runs)
    for name in currencies[:_CURRENCIES_SHOWN]:

        def cost(group: Sequence[RunFigures], name: str = name) -> float | None:
            return _mean([dict(run.spent.at_least).get(name) for run in group])

        def words(amount: float, name: str = name) -> str:
            return "~" * is_estimate + money(name, amount)

        yield "cost", cost, words
    yield "tokens", lambda group: _mean([tokens_of(run.spent) for run in group]), compact
    if any(tokens_of(run.by_subagents) for run in runs):
        yield (
            "by subs",
            lambda group: _mean([tokens_of(r.by_subagents) or 0 for r in group]),
            compact,
        )
    yield "cached", _cached, _percent
    yield "context", lambda group: _mean([run.context for run in group]), _percent


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


def _cached(runs: Sequence[RunFigures]) -> float | None:
    told = [run.spent for run in runs if run.spent.cached is not None]
    inputs = sum(spent.input or 0 for spent in told)
    return sum(spent.cached or 0 for spent in told) / inputs if inputs else None


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"
