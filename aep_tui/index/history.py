"""A history's totals, from parts that share no id and no session name, and so can be added up.

Each transcript begins as a part of its own, with its side files. Parts that prove to share a name,
as a fork and its original do, are read again as one.
"""

import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, pairwise

from aep_tui.feeds.files.feed import Files
from aep_tui.feeds.files.found import Found
from aep_tui.feeds.files.side_files import SideFiles
from aep_tui.index.cache import Cache
from aep_tui.index.part import Part
from aep_tui.index.workers import read_all
from aep_tui.query.totals import Totals

_NAMES_AT_ONCE = 100_000
_SETTLED_NS = 2 * 10**9
"""A file that changed more lately may change again without its times showing it."""


def totals_of(feeds: list[Files]) -> list[Totals]:
    """Raises OSError if a file or a folder cannot be read."""
    began, side_files = time.time_ns(), SideFiles()
    files: dict[bytes, Found] = {}
    older: dict[bytes, Found] = {}
    for feed in feeds:
        for found, is_new in feed.listing():
            file = found
            (files if is_new else older)[file.stamp] = file
    cache = Cache([feed.name for feed in feeds])
    known = cache.load()
    parts = [part for part in known if all(stamp in files for stamp in part.stamps)]

    families = defaultdict[str, list[bytes]](list)
    for stamp in files.keys() - {stamp for part in parts for stamp in part.stamps}:
        path = files[stamp].path
        families[side_files.parent(path) or path].append(stamp)
    if not (due := list(families.values())):
        return [part.totals for part in parts]

    def order(file: Found) -> tuple[bool, int, str]:
        return side_files.includes(file.path), file.status.st_mtime_ns, file.path

    others = [part for part in known if all(stamp in older for stamp in part.stamps)]
    while due:
        groups = [sorted((files[stamp] for stamp in group), key=order) for group in due]
        fresh = list(read_all(groups))
        parts, others, due = _regroup(fresh, parts, others)

    def is_lasting(part: Part) -> bool:
        changed = max(files[stamp].status.st_ctime_ns for stamp in part.stamps)
        return changed < began - _SETTLED_NS and not part.totals.waiting  # which holds their words

    cache.save([*filter(is_lasting, parts), *others])
    return [part.totals for part in parts]


def _regroup(
    fresh: list[Part], parts: list[Part], others: list[Part]
) -> tuple[list[Part], list[Part], list[list[bytes]]]:
    """The parts that stand alone; those of `others` that do; and the files to read together.

    `others` are cached for a longer `--since`. They and `parts` share no name already.
    """
    groups: dict[Part, set[Part]] = {}
    unwanted = set(others)
    for one, another in chain(_overlaps(fresh, parts + others), _kin(fresh, parts + others)):
        if one in unwanted or another in unwanted:
            others = [part for part in others if part not in (one, another)]
        elif another not in (group := groups.setdefault(one, {one})):
            small, large = sorted((group, groups.get(another, {another})), key=len)
            large |= small
            groups.update(dict.fromkeys([*small, another], large))
    distinct = {id(group): group for group in groups.values()}.values()
    due = [[stamp for part in group for stamp in part.stamps] for group in distinct]
    return [part for part in parts + fresh if part not in groups], others, due


def _overlaps(fresh: list[Part], old: list[Part]) -> Iterator[tuple[Part, Part]]:
    """Each part with a fresh one that shares a name. One range at a time keeps the table small."""
    ranges = sum(len(part.names) for part in fresh) // _NAMES_AT_ONCE + 1
    for low, high in pairwise(number * 2**64 // ranges for number in range(ranges + 1)):
        owners: dict[int, Part] = {}
        for place, part in enumerate(fresh + old):
            names = part.names
            names = names[bisect_left(names, low) : bisect_left(names, high)]
            if not owners.keys().isdisjoint(names):
                yield from {(part, owners[name]) for name in names if name in owners}
            if place < len(fresh):
                owners.update(dict.fromkeys(names, part))


def _kin(fresh: list[Part], old: list[Part]) -> Iterator[tuple[Part, Part]]:
    """Each part with one that speaks of a session of its own, where either is fresh."""
    for speakers, holders in ((fresh + old, fresh), (fresh, old)):
        by_name = defaultdict[int, list[Part]](list)
        for part in speakers:
            for name in part.relatives:
                by_name[name].append(part)
        for part in holders if by_name else ():
            for name in by_name.keys() & part.names:
                yield from ((part, speaker) for speaker in by_name[name])
