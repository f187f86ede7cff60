"""Two sides, aligned, and what can be said of them."""

from collections import Counter
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cached_property

from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.rows import Row
from aep_tui.model.state import OPEN
from aep_tui.query.comparing.alignment import Pair, Relation, align
from aep_tui.query.comparing.side import Side, What, read_side
from aep_tui.text import count

_AT_ONCE = 1000
_WORDS = {
    Relation.OUTCOME: "with another outcome",
    Relation.ARGUMENTS: "with other arguments",
    Relation.ONLY_A: "only in A",
    Relation.ONLY_B: "only in B",
}


@dataclass
class Comparison:
    a: Side
    b: Side
    pairs: list[Pair]

    @cached_property
    def differences(self) -> list[int]:
        """Their places in `pairs`."""
        return [place for place, pair in enumerate(self.pairs) if pair.differs]

    @property
    def match(self) -> bool | None:
        """None if no difference was found, but there may be one in what could not be compared."""
        return False if self.differences else None if self.doubts else True

    @cached_property
    def verdict(self) -> str:
        if self.differences:
            tally = Counter(self.pairs[place].relation for place in self.differences)
            if len(self.differences) == 1:
                return f"1 difference, {_WORDS[next(iter(tally))]}."
            parts = [f"{tally[kind]:,} {words}" for kind, words in _WORDS.items() if tally[kind]]
            return f"{count(len(self.differences), 'difference')}: {', '.join(parts)}."
        if self.doubts:
            return "No difference was found, but not everything could be compared."
        if not (calls := self.a.calls):
            return "Neither made a call."
        return f"Calls and outcomes match ({count(calls, 'call')}). Their output is not compared."

    @cached_property
    def doubts(self) -> list[str]:
        """What could not be compared."""
        return list(self._doubts())

    def _doubts(self) -> Iterator[str]:
        both = [(a, b) for _, a, b in self.pairs if a and b]
        partial = [(a.arguments, b.arguments) for a, b in both if a.what is What.CALL]
        matches = Counter(a.match(b) for a, b in partial if not (a.is_whole and b.is_whole))
        if matches[None]:
            yield f"The arguments of {count(matches[None], 'call')} are withheld or missing."
        if matches[False]:
            calls = count(matches[False], "call")
            yield f"Withheld arguments differ in {calls}, perhaps only by an id or a folder."
        for name, side in (("A", self.a), ("B", self.b)):
            still = Counter(step.what.value for step in side.steps if step.state in OPEN)
            if still:
                yield f"Still open in {name}: {', '.join(count(n, w) for w, n in still.items())}."
            if side.missing:
                yield f"The events of {count(len(side.missing), 'subagent')} of {name} are missing."
            yield from (f"{name} {gap}." for gap in side.gaps)


def compare(
    a: tuple[Moment, Row], b: tuple[Moment, Row]
) -> Generator[float, None, Comparison | None]:
    """None unless both exist."""
    ours, theirs = (yield from read_side(*a)), (yield from read_side(*b))
    if ours is None or theirs is None:
        return None
    pairs = []
    for pair in align(ours.steps, theirs.steps):
        pairs.append(pair)
        if len(pairs) % _AT_ONCE == 0:
            yield 1.0
    return Comparison(ours, theirs, pairs)
