"""Which step on one side stands opposite which on the other."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from enum import StrEnum
from operator import attrgetter
from typing import NamedTuple

from aep_tui.model.state import State
from aep_tui.query.comparing.side import Step, What

Key = Callable[[Step], Hashable]

_OPEN_OR_DONE = {State.RUNNING, State.DONE}


class Relation(StrEnum):
    SAME = "same"
    UNSURE = "unsure"
    """The same but for withheld arguments, or for a run that is not known to be over."""
    OUTCOME = "outcome"
    ARGUMENTS = "arguments"
    """The outcome may differ too."""
    ONLY_A = "only_a"
    ONLY_B = "only_b"


class Pair(NamedTuple):
    relation: Relation
    a: Step | None
    b: Step | None

    @property
    def differs(self) -> bool:
        return self.relation not in (Relation.SAME, Relation.UNSURE)

    def step(self, side: int) -> Step | None:
        return self.b if side else self.a


def align(a: list[Step], b: list[Step]) -> Iterator[Pair]:
    """As many of the same calls as can be; then, between those, as many of the same tools."""
    keys = attrgetter("call"), attrgetter("kind")
    return _align(a, _in_the_order_of(a, b), keys)


def _align(a: list[Step], b: list[Step], keys: Sequence[Key]) -> Iterator[Pair]:
    if not (a and b and keys):
        yield from (Pair(Relation.ONLY_A, step, None) for step in a)
        yield from (Pair(Relation.ONLY_B, None, step) for step in b)
        return
    done_a = done_b = 0
    for at_a, at_b, size in _matching(a, b, keys[0]):
        yield from _align(a[done_a:at_a], b[done_b:at_b], keys[1:])
        done_a, done_b = at_a + size, at_b + size
        yield from map(_pair, a[at_a:done_a], b[at_b:done_b])


def _matching(a: list[Step], b: list[Step], key: Key) -> list[tuple[int, int, int]]:
    """The stretches that match, and then an empty one at the end.

    Indel matches the most. Levenshtein keeps a changed call opposite the one that it replaces,
    even among repeats, so it is preferred where it matches as many.
    """
    from rapidfuzz.distance import Indel, Levenshtein

    numbers: dict[Hashable, int] = {}
    ours, theirs = ([numbers.setdefault(key(s), len(numbers)) for s in steps] for steps in (a, b))
    ways = (way.editops(ours, theirs).as_matching_blocks() for way in (Levenshtein, Indel))
    best = max(ways, key=lambda blocks: sum(block.size for block in blocks))
    return [(block.a, block.b, block.size) for block in best]


def _pair(a: Step, b: Step) -> Pair:
    if (match := a.arguments.match(b.arguments)) is False:
        return Pair(Relation.ARGUMENTS, a, b)
    if a.outcome != b.outcome:
        # Some transcripts never say that their last turn ended, unless it ended badly.
        may_agree = a.what is What.RUN and {a.outcome[0], b.outcome[0]} == _OPEN_OR_DONE
        return Pair(Relation.UNSURE if may_agree else Relation.OUTCOME, a, b)
    return Pair(Relation.SAME if match else Relation.UNSURE, a, b)


def _in_the_order_of(a: list[Step], b: list[Step]) -> list[Step]:
    """`b`, where both made the same calls at once: then their order is a matter of chance."""
    if all(_whole(ours) == _whole(theirs) for ours, theirs in zip(a, b, strict=False)):
        return b
    orders = defaultdict[Hashable, deque[list[Step]]](deque)
    for batch in _batches(a):
        if len(batch) > 1:
            orders[_contents(batch)].append(batch)
    steps: list[Step] = []
    for batch in _batches(b):
        if len(batch) > 1 and (models := orders.get(_contents(batch))):
            model, ranked = models.popleft(), sorted(batch, key=_whole)
            places = sorted(range(len(model)), key=lambda place: _whole(model[place]))
            batch = [step for _, step in sorted(zip(places, ranked, strict=True))]
        steps += batch
    return steps


def _batches(steps: list[Step]) -> Iterator[list[Step]]:
    starts = [place for place, step in enumerate(steps) if not step.is_parallel]
    return (steps[start:stop] for start, stop in zip(starts, [*starts[1:], None], strict=False))


def _contents(batch: list[Step]) -> Hashable:
    return tuple(sorted(map(_whole, batch)))


_whole = attrgetter("call", "outcome")
