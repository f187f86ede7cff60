"""Ids that must be known for good, moved out of memory once history is being dropped."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from aep_tui.pacing import Job

_STEP = 1000
_LATEST = 2000


class Archive:
    """Hashes of ids and of their values, in a temporary file that SQLite unlinks."""

    def __init__(self) -> None:
        import sqlite3  # most runs drop nothing, and the hook must start quickly

        self.file = sqlite3.connect("", check_same_thread=False)  # any thread may collect it
        self.file.execute("CREATE TABLE ids (id INTEGER PRIMARY KEY, value INTEGER)")
        self.shelves = 0
        self.waiting: list[Shelf] = []

    def __del__(self) -> None:
        self.file.close()

    def shelve(self, ids: "Ids | Table") -> "Shelf":
        """What to use in place of these from now on. `flush` does the moving."""
        if not isinstance(ids, Shelf):
            self.shelves += 1
            ids = Shelf(self, ids if isinstance(ids, dict) else dict.fromkeys(ids))
        self.waiting.append(ids)
        return ids

    def flush(self) -> Job:
        """If the disk is full, this raises, and they stay in memory."""
        shelves, self.waiting = self.waiting, []
        rows = ((s.row(key), hash(value)) for s in shelves for key, value in s.recent.items())
        while part := sorted(islice(rows, _STEP)):
            with self.file:
                self.file.executemany("INSERT OR IGNORE INTO ids VALUES (?, ?)", part)
            yield 0.0
        for shelf in shelves:
            shelf.recent.clear()


class Shelf:
    """Stands in for a set or a dict, so that until then those cost nothing extra."""

    __slots__ = ("_file", "_number", "recent")

    def __init__(self, archive: Archive, recent: dict[str, Any]) -> None:
        self._file, self._number, self.recent = archive.file, archive.shelves, recent

    def row(self, key: str) -> int:
        return hash((self._number, key))

    def __contains__(self, key: str) -> bool:
        return key in self.recent or self._stored(key) is not None

    def add(self, key: str) -> None:
        self.recent[key] = None

    def update(self, keys: Iterable[str]) -> None:
        self.recent.update(dict.fromkeys(keys))

    def discard(self, key: str) -> None:
        self.recent.pop(key, None)
        self._file.execute("DELETE FROM ids WHERE id = ?", (self.row(key),))

    def setdefault(self, key: str, value: object) -> object:
        """The result is good only for comparing with `value`."""
        if key in self.recent or (stored := self._stored(key)) is None:
            return self.recent.setdefault(key, value)
        return value if stored == hash(value) else None

    def _stored(self, key: str) -> int | None:
        found = self._file.execute("SELECT value FROM ids WHERE id = ?", (self.row(key),))
        return next(found, (None,))[0]


Ids = set[str] | Shelf
Table = dict[str, Any] | Shelf


def trim(*tables: dict[Any, Any]) -> None:
    """For what only the next few records can refer to."""
    for table in tables:
        for key in list(table)[:-_LATEST]:
            del table[key]
