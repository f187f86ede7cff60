"""A history, in parts that share no id and no session name, and so can be added up.

Each transcript begins as a part of its own, with its side files. Parts that prove to share a name,
as a fork and its original do, are read again as one.
"""

import math
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from itertools import chain, pairwise, repeat

from aep_tui.feeds.files.feed import Files
from aep_tui.feeds.files.found import Found
from aep_tui.feeds.files.side_files import SideFiles
from aep_tui.formats.shared import Shared
from aep_tui.index.cache import Cache
from aep_tui.index.part import Part
from aep_tui.index.reading import take
from aep_tui.index.workers import read_all
from aep_tui.model.store import Store

_NAMES_AT_ONCE = 100_000
_SETTLED_NS = 2 * 10**9
"""A file that changed more lately may change again without its times showing it."""


class History:
    """The files that some feeds name, as they are now."""

    _KIND = "totals"

    def __init__(
        self,
        feeds: list[Files],
        others: Sequence[Files] = (),
        is_wanted: Callable[[Found], bool] = lambda file: True,
    ) -> None:
        """What is cached of `others` is kept, though it is not wanted."""
        self.files: dict[bytes, Found] = {}
        """By their stamps."""
        self.errors: dict[str, OSError] = {}
        """Of the folders that could not be listed."""
        self._feeds, self._others = feeds, others
        self._older: list[Found] = []
        self._side_files = SideFiles()
        self._cache = Cache(sorted(feed.name for feed in (*feeds, *others)), self._KIND)
        self.look(is_wanted)

    def look(self, is_wanted: Callable[[Found], bool]) -> None:
        self._began, self.files, self._older = time.time_ns(), {}, []
        for feed in (*self._feeds, *self._others):
            walk, oldest = feed.walk(), feed.newer_than if feed in self._feeds else math.inf
            for found in {found.inode: found for found in walk}.values():
                if found.status.st_mtime >= oldest and is_wanted(found):
                    self.files[found.stamp] = found
                else:
                    self._older.append(found)
            self.errors |= walk.errors

    def _families(self, stamps: Iterable[bytes]) -> list[list[Found]]:
        """Each transcript with its side files, the newest first."""
        families = defaultdict[str, list[Found]](list)
        for file in map(self.files.__getitem__, stamps):
            families[self._side_files.parent(file.path) or file.path].append(file)
        return sorted(families.values(), key=_changed_at, reverse=True)

    def parts(self) -> Generator[Part, None, list[Part]]:
        """Yields each as soon as it is known. It replaces any earlier one that has one of its
        files, and those that stand are returned."""
        files, cache = self.files, self._cache
        known = cache.load()
        parts = [part for part in known if all(stamp in files for stamp in part.stamps)]
        yield from sorted(parts, key=lambda part: -files[part.stamps[0]].status.st_mtime)
        due = self._families(files.keys() - {stamp for part in parts for stamp in part.stamps})
        if not due:
            return parts
        others = self._of_older_files(known)
        while due:
            fresh = []
            for part in self._read([self._side_files.in_order(group) for group in due]):
                fresh.append(part)
                yield part
            parts, others, groups = _regroup(fresh, parts, others)
            due = [[files[stamp] for stamp in group] for group in groups]
        lasting = [*filter(self._is_lasting, parts), *others]
        if set(lasting) != set(known):  # as it is not, when the only news is a growing file
            cache.save(lasting)
        return parts

    def read_into(self, store: Store, stamp: bytes, shared: Shared) -> None:
        """One file, for where its brief will not do. Raises OSError."""
        take(store, self.files[stamp], shared)

    def _read(self, groups: list[list[Found]]) -> Iterator[Part]:
        return read_all(groups)

    def _of_older_files(self, known: list[Part]) -> list[Part]:
        older = {file.stamp for file in self._older}
        return [part for part in known if older.issuperset(part.stamps)]

    def _is_lasting(self, part: Part) -> bool:
        changed = max(self.files[stamp].status.st_ctime_ns for stamp in part.stamps)
        has_words = bool(part.totals.waiting)  # more of them than a line shows
        return changed < self._began - _SETTLED_NS and part.is_whole and not has_words


def _changed_at(files: list[Found]) -> float:
    return max(file.status.st_mtime for file in files)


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
    parts = [(part, part.names) for part in fresh + old]
    for low, high in pairwise(number * 2**64 // ranges for number in range(ranges + 1)):
        owners: dict[int, Part] = {}
        for place, (part, every) in enumerate(parts):
            names = list(every[bisect_left(every, low) : bisect_left(every, high)])
            if not owners.keys().isdisjoint(names):
                yield from {(part, owners[name]) for name in names if name in owners}
            if place < len(fresh):
                owners.update(zip(names, repeat(part)))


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
