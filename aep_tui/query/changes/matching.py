"""Which lines two texts share. `difflib` finds fewer than `diff` does, and can take minutes."""

from collections import Counter
from collections.abc import Iterator, Sequence

_MOST_BITS = 2**26
"""The table for 8,000 lines against as many, which takes a few hundredths of a second."""
_MOST_SPLITS = 8


def shared(
    old: Sequence[str], new: Sequence[str], splits: int = _MOST_SPLITS
) -> list[tuple[int, int]]:
    """Their places in each, in order. Unless the texts are huge, no such list is longer."""
    start, most = 0, min(len(old), len(new))
    while start < most and old[start] == new[start]:
        start += 1
    end = 0
    while end < most - start and old[-1 - end] == new[-1 - end]:
        end += 1
    both = set(old[start : len(old) - end]).intersection(new[start : len(new) - end])
    lows, highs = (
        [n for n in range(start, len(side) - end) if side[n] in both] for side in (old, new)
    )
    left, right = [old[n] for n in lows], [new[n] for n in highs]
    is_small = len(left) * max(len(left), len(right)) <= _MOST_BITS
    middle = _longest(left, right) if is_small else _in_halves(left, right, splits)
    return [
        *((n, n) for n in range(start)),
        *((lows[low], highs[high]) for low, high in middle),
        *((len(old) - n, len(new) - n) for n in range(end, 0, -1)),
    ]


def _longest(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    """The usual table for a longest common subsequence, with each row as the bits of an integer.

    A set bit says that the line of `old` adds nothing. It is filled from the end and read from
    the start, so that a line is matched as early as it can be.
    """
    places: dict[str, int] = {}
    for bit, line in enumerate(reversed(old)):
        places[line] = places.get(line, 0) | 1 << bit
    rows = [every := (1 << len(old)) - 1]
    for line in reversed(new):
        found = rows[-1] & places[line]
        rows.append((rows[-1] + found | rows[-1] - found) & every)
    low = high = 0
    while low < len(old) and high < len(new):
        if old[low] == new[high]:
            yield low, high
            low, high = low + 1, high + 1
        elif rows[len(new) - high] >> len(old) - 1 - low & 1:
            low += 1
        else:
            high += 1


def _in_halves(old: list[str], new: list[str], splits: int) -> Iterator[tuple[int, int]]:
    """Cut at a line near the middle that each has once. With none, nothing counts as shared."""
    in_old, in_new = Counter(old), Counter(new)
    single = [n for n, line in enumerate(old) if in_old[line] == in_new[line] == 1]
    if single and splits:
        low = single[len(single) // 2]
        high = new.index(old[low])
        yield from shared(old[:low], new[:high], splits - 1)
        yield from ((low + a, high + b) for a, b in shared(old[low:], new[high:], splits - 1))
