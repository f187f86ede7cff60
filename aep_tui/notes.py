"""Small facts that outlast a restart but not a month, on top of `saved.py`.

Of two notes under one key the later stands, so viewers need agree on nothing. A key is a digest,
which keeps names and words off the disk.
"""

import hashlib
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Generic, TypeVar

from aep_tui.saved import Saved

T = TypeVar("T")

KEPT_SECONDS = 30 * 86400
MOST_NOTES = 5000
MOST_FILES = 16


def key_of(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]


class Notes(Generic[T]):
    """`stage` and `merge` go between here and `saved`, whose disk another thread may deal with."""

    def __init__(self, name: str, kind: Any, root: Path | None = None) -> None:
        self.saved: Saved[dict[str, tuple[float, T]]]
        self.saved = Saved(name, dict[str, tuple[float, kind]], root)
        self._all: dict[str, tuple[float, T]] = {}
        """Each with the time at which it was made."""
        self._new: dict[str, tuple[float, T]] = {}
        self._merged: set[str] = set()
        self._groups: dict[str, list[T]] | None = None

    def __len__(self) -> int:
        return len(self._all)

    def get(self, key: str) -> T | None:
        return note[1] if (note := self._all.get(key)) else None

    def values(self) -> list[T]:
        return [value for _, value in self._all.values()]

    def under(self, group: str) -> list[T]:
        """Those whose keys are `group/…`."""
        if self._groups is None:
            self._groups = {}
            for key, (_, value) in self._all.items():
                self._groups.setdefault(key.partition("/")[0], []).append(value)
        return self._groups.get(group, [])

    def made_at(self, key: str) -> float:
        return note[0] if (note := self._all.get(key)) else 0

    def put(self, key: str, value: T) -> None:
        """It stands over the one that we know of, even if the clock has been put back."""
        self._all[key] = self._new[key] = max(time.time(), self.made_at(key) + 0.001), value
        self._groups = None

    def stage(self) -> None:
        """Hand the new notes to `saved`. Now and then, one file takes the place of them all."""
        if not self._new or self.saved.is_behind:
            return
        self.merge()
        if len(self._merged) < MOST_FILES and len(self._new) < MOST_NOTES:
            self.saved.replace((), self._new)
        else:
            self._all = dict(_fresh(sorted(self._all.items(), key=_made_at)[-MOST_NOTES:]))
            self.saved.replace(self._merged, dict(self._all))
        self._new = {}

    def merge(self) -> bool:
        """Take in what `saved` has read. True if any of it was not known."""
        records, has_changed = self.saved.records, False
        for name in records.keys() - self._merged:
            for key, note in _fresh(records[name].items()):
                if note[0] > self.made_at(key):
                    self._all[key], self._groups, has_changed = note, None, True
        self._merged = set(records)
        return has_changed

    def load(self) -> None:
        self.saved.read()
        self.merge()

    def save(self) -> None:
        """Raises UserError."""
        self.saved.write()
        self.stage()
        self.saved.write()


def _made_at(item: tuple[str, tuple[float, T]]) -> float:
    return item[1][0]


def _fresh(items: Iterable[tuple[str, tuple[float, T]]]) -> list[tuple[str, tuple[float, T]]]:
    oldest = time.time() - KEPT_SECONDS
    return [item for item in items if _made_at(item) > oldest]
