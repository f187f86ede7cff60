"""A comparison as lines, side by side, for the screen and for `diff`. Secrets are masked."""

from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from itertools import groupby, islice
from typing import Any, NamedTuple

from aep_tui.masking import mask_text
from aep_tui.model.reading.headline import main_argument
from aep_tui.model.reading.rows import Leaf, Run
from aep_tui.model.state import State
from aep_tui.query.comparing.alignment import Pair, Relation
from aep_tui.query.comparing.arguments import Arguments, differences, masked
from aep_tui.query.comparing.comparison import Comparison
from aep_tui.query.comparing.side import Side, Step, What
from aep_tui.text import compact, count, duration, money, one_line
from aep_tui.ui.drawing import cells, table
from aep_tui.ui.drawing.cells import MARKS, Line, Piece

_CONTEXT = 2
_FEWEST_FOLDED = 4
_MOST_FIELDS = 4
_CHANGED = "waiting bold"
_SIGNS: dict[Relation, Piece] = {
    Relation.SAME: (" │ ", "faint"),
    Relation.UNSURE: (" ? ", "dim"),
    Relation.OUTCOME: (" ! ", "failed bold"),
    Relation.ARGUMENTS: (" ~ ", _CHANGED),
    Relation.ONLY_A: (" < ", "accent bold"),
    Relation.ONLY_B: (" > ", "accent bold"),
}
_DIVIDER = _SIGNS[Relation.SAME]


class Paired(NamedTuple):
    place: int
    """In the comparison's pairs."""
    detail: int | None = None
    """For a line under the pair's own: which differing field it shows, or `OUTCOMES`."""


class Fold(NamedTuple):
    """A stretch of pairs that match."""

    place: int
    size: int


OUTCOMES = -1
Item = Paired | Fold | Callable[[int], Line]


class Sheet:
    def __init__(self, comparison: Comparison, names: tuple[str, str] = ("", "")) -> None:
        """`names` say where each side came from."""
        self.comparison = comparison
        self._sides = comparison.a, comparison.b
        self._names = names

    def items(self, unfolded: Collection[int] | None = (), most: int = 0) -> Iterator[Item]:
        """One for each line. `unfolded` are the places of the folds to open; None opens all.

        Given `most`, it lists no more differences than that.
        """
        comparison, place = self.comparison, 0
        rest = comparison.differences[most:] if most else []
        pairs = comparison.pairs[: rest[0]] if rest else comparison.pairs
        yield from (self._titles, self._origins)
        yield from [] if comparison.differences[:1] == [0] else [_rule]
        for differs, group in groupby(pairs, lambda pair: pair.differs):
            places = range(place, place := place + len(list(group)))
            if differs and places.start == comparison.differences[0]:
                yield lambda width: _rule(width, "first difference")
            yield from self._differing(places) if differs else _matching(places, unfolded)
        if rest:
            words = f"   … and {count(len(rest), 'more difference')}, which --all lists"
            yield lambda width: cells.fit([(words, "dim")], width)
        yield _rule
        yield from self._totals()
        yield _rule

    def conclusion(self, width: int) -> Iterator[Line]:
        comparison = self.comparison
        role = "done bold" if comparison.match else "text bold"
        for words in [(comparison.verdict, role), *((one, "waiting") for one in comparison.doubts)]:
            yield from ([(" ", ""), *line] for line in cells.wrap([words], width - 1))

    def paint(self, item: Item, width: int, chosen: int | None = None) -> Line:
        """`chosen` is the side to point out."""
        if isinstance(item, Fold):
            pairs = self.comparison.pairs[item.place : item.place + item.size]
            unsure = sum(pair.relation is Relation.UNSURE for pair in pairs)
            note = f", but for {unsure:,} that could not be compared" if unsure else ""
            return cells.fit([(f"   … {item.size:,} more the same{note}", "dim")], width)
        if not isinstance(item, Paired):
            return item(width)
        pair, room = self.comparison.pairs[item.place], (width - 3) // 2
        if item.detail is not None:
            a, b = self._detail(pair, item.detail, room)
            return _beside(a, b, width)
        a, b = (self._cell(pair, number, room, number == chosen) for number in (0, 1))
        return _beside(a, b, width, _SIGNS[pair.relation])

    def _differing(self, places: range) -> Iterator[Item]:
        for place in places:
            yield Paired(place)
            relation, a, b = self.comparison.pairs[place]
            if a and b and relation is Relation.ARGUMENTS:
                fields = _fields(a.arguments, b.arguments)
                yield from (Paired(place, number) for number in range(len(fields)))
            if a and b and a.outcome != b.outcome and a.what is What.CALL:
                yield Paired(place, OUTCOMES)

    def _titles(self, width: int) -> Line:
        def title(letter: str, side: Side) -> Line:
            item, words = side.moment.item(side.row), side.moment.summary(side.row.session).title
            if isinstance(item, Run):
                words = f"run {item.number}  {item.start.summary if item.start else ''}"
            return [
                (f" {letter}  ", "accent bold"),
                (_shown(words or side.row.session.name), "bold"),
            ]

        a, b = map(title, "AB", self._sides)
        return _beside(a, b, width)

    def _origins(self, width: int) -> Line:
        def origin(name: str, side: Side) -> Line:
            session, summary = side.row.session, side.moment.summary(side.row.session)
            parts = name or session.name[:13], session.agent, summary.model, summary.project
            return [("    " + _shown(" · ".join(filter(None, parts))), "dim")]

        a, b = map(origin, self._names, self._sides)
        return _beside(a, b, width)

    def _cell(self, pair: Pair, number: int, room: int, is_chosen: bool) -> Line:
        step, other = pair.step(number), pair.step(1 - number)
        if step is None:
            return []
        role, (label, words) = "text" if pair.differs else "dim", self._words(step, number)
        mark, mark_role = MARKS[step.state]
        start = [
            (" " + "  " * step.depth + mark + " ", mark_role),
            (cells.cut(label, 20), "accent reverse" if is_chosen else role),
            (" " * max(7 - len(label), 2), ""),
        ]
        if other and pair.relation is Relation.ARGUMENTS:
            room -= cells.width_of(start)
            return start + _contrast(words, _main(other.arguments), room)
        return [*start, (one_line(words), role)]

    def _words(self, step: Step, number: int) -> tuple[str, str]:
        if step.what is What.CALL:
            return _shown(step.tool) or "tool", _main(step.arguments)
        moment = self._sides[number].moment
        if step.what is What.SUBAGENT:
            return "subagent", _shown(moment.summary(step.row.session).title)
        run = moment.item(step.row)
        label = f"run {run.number}" if isinstance(run, Run) else "run"
        return label, _outcome(step, self._sides[number])[0]

    def _detail(self, pair: Pair, detail: int, room: int) -> tuple[Line, Line]:
        assert pair.a
        assert pair.b
        indent = " " * (5 + 2 * pair.a.depth)
        if detail == OUTCOMES:
            a, b = map(_outcome, (pair.a, pair.b), self._sides)
            return [(indent, ""), a], [(indent, ""), b]
        path, *texts = _fields(pair.a.arguments, pair.b.arguments)[detail]
        name = [(f"{indent}{one_line(path, 24)}{': ' * bool(path)}", "dim")]
        if texts[0] == texts[1]:
            return (said := [*name, (texts[0] or "", "dim")]), said
        ours, theirs = (
            [("not given", "dim italic")]
            if text is None
            else _contrast(text, other or "", room - cells.width_of(name))
            for text, other in (texts, texts[::-1])
        )
        return name + ours, name + theirs

    def _totals(self) -> Iterator[Item]:
        a, b = self._sides
        figures: list[tuple[str, Any, Any, Callable[[Any], str]]] = [
            ("calls", a.calls, b.calls, "{:,}".format),
            ("failures", a.failures, b.failures, "{:,}".format),
            ("time", a.seconds, b.seconds, duration),
            ("tokens in", a.spending.input, b.spending.input, compact),
            ("tokens out", a.spending.output, b.spending.output, compact),
        ]
        for name, ours, theirs, spell in figures:
            shown = ["" if figure is None else spell(figure) for figure in (ours, theirs)]
            yield from _total(name, shown, _change(ours, theirs, spell))
        costs, change = [dict(side.spending.costs) for side in (a, b)], ""
        if len(costs[0]) == 1 and costs[0].keys() == costs[1].keys():
            (currency,) = costs[0]
            change = _change(costs[0][currency], costs[1][currency], lambda n: money(currency, n))
        yield from _total("cost", [table.cost(side.spending) for side in (a, b)], change)


def _matching(places: range, unfolded: Collection[int] | None) -> Iterator[Item]:
    hidden = places[_CONTEXT:-_CONTEXT]
    if unfolded is None or len(hidden) < _FEWEST_FOLDED or hidden.start in unfolded:
        yield from map(Paired, places)
    else:
        yield from map(Paired, places[:_CONTEXT])
        yield Fold(hidden.start, len(hidden))
        yield from map(Paired, places[-_CONTEXT:])


def _beside(a: Line, b: Line, width: int, sign: Piece = _DIVIDER) -> Line:
    room = max((width - 3) // 2, 0)
    return [*cells.fit(a, room), sign, *cells.fit(b, room)]


def _rule(width: int, words: str = "") -> Line:
    start = [("── ", "faint"), (words, "accent bold"), (" ", "")] if words else []
    return cells.fit(start, width, ("─", "faint"))


def _total(name: str, figures: list[str], change: str) -> Iterator[Item]:
    a, b = ([(f"   {name:<10}", "dim"), (cells.right(f or "-", 9), "text")] for f in figures)
    if any(figures):
        yield lambda width: _beside(a, [*b, (f"  {change}", "bold")], width)


def _change(a: float | None, b: float | None, spell: Callable[[float], str]) -> str:
    if a is None or b is None or spell(abs(b - a)) == spell(0) or abs(b - a) < 0.0005:
        return ""
    share = f" ({(b - a) / a:+.0%})" if a else ""
    return f"{'+' if b > a else '-'}{spell(abs(b - a))}{share}"


def _outcome(step: Step, side: Side) -> Piece:
    item = side.moment.item(step.row)
    said = item.end.summary if isinstance(item, Leaf | Run) and item.end else ""
    is_plain = step.state is State.DONE and not step.status
    words = step.state.value if is_plain or not said else f"{step.state.value}: {said}"
    return _shown(words), MARKS[step.state][1].removesuffix(" bold")


def _contrast(text: str, other: str, room: int) -> Line:
    """The text with the part that `other` lacks picked out, and in sight."""
    from rapidfuzz.distance import Postfix, Prefix

    same = Prefix.similarity(text, other)
    end = len(text) - Postfix.similarity(text[same:], other[same:])
    is_in_sight = same < room * 2 // 3 or max(len(text), len(other)) <= room
    start = 0 if is_in_sight else max(same - room // 3, 0)
    parts = ("…" * bool(start) + text[start:same], text[same:end], text[end:])
    roles = "text", _CHANGED, "text"
    return [(one_line(p[:400].replace("\n", "↵")), r) for p, r in zip(parts, roles, strict=True)]


def _shown(words: str) -> str:
    return one_line(mask_text(words)[0])


def _main(arguments: Arguments) -> str:
    return "(arguments withheld)" if arguments.text is None else main_argument(masked(arguments))


@lru_cache(64)
def _fields(a: Arguments, b: Arguments) -> list[tuple[str, str | None, str | None]]:
    """Those that differ, but for the one that the call's own line shows."""
    if a.text is None or b.text is None:
        ours, theirs = (_shown(one.digest or "").strip('"') for one in (a, b))
        return [("digest", ours, theirs)]
    if not (found := list(differences(masked(a), masked(b)))):
        return [("", words := "the difference is in what is masked", words)]
    found = [field for field in found if field[1:] != (_main(a), _main(b))]
    rest = f"and {count(len(found) - _MOST_FIELDS + 1, 'field')} more"
    return (
        found
        if len(found) <= _MOST_FIELDS
        else [*islice(found, _MOST_FIELDS - 1), ("", rest, rest)]
    )
