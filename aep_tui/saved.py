"""What the person has made, kept across restarts. Unlike a cache, it cannot be worked out again.

Each record is a file that is written once, under a name of its own, and never changed. A change
adds a file, and only then deletes those that it replaces. So nothing is ever overwritten, viewers
need no lock even on NFS, and the worst that a race or a crash can do is to leave both records.
"""

import json
import os
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
from platformdirs import user_state_path

from aep_tui.errors import UserError

T = TypeVar("T")

VERSION = 1
"""It goes up when an older release would misread a record. Every earlier one must still open."""
_LISTINGS = 5


class _File(msgspec.Struct):
    version: int
    record: object = None


class Saved(Generic[T]):
    """Only `read` and `write` touch the disk. Another thread may do them, so that no key waits."""

    def __init__(self, name: str, kind: type[T], root: Path | None = None) -> None:
        self.folder = (root or user_state_path("aep-tui")) / name
        self.faults: list[str] = []
        """A sentence for each thing that the last `read` had to pass over."""
        self.changes = 0
        """Goes up when `records` has changed."""
        self._kind = kind
        self._stored: dict[str, T] = {}
        """It is replaced and never changed, so that either thread can read it."""
        self._unwritten: deque[tuple[set[str], dict[str, T]]] = deque()
        self._writing = threading.Lock()

    @property
    def records(self) -> dict[str, T]:
        """By name, oldest first, with the changes that have not been written yet."""
        unwritten, records = self._unwritten.copy(), self._stored
        for old, new in unwritten:
            records = _replaced(records, old, new)
        return dict(sorted(records.items()))

    @property
    def is_behind(self) -> bool:
        return bool(self._unwritten)

    def replace(self, old: Iterable[str], *new: T) -> None:
        """Put these records in place of the named ones. Either may be none."""
        named = {f"{time.time_ns()}-{os.urandom(4).hex()}.json": record for record in new}
        self._unwritten.append((set(old), named))
        self.changes += 1

    def read(self) -> None:
        """Take in what other viewers, or earlier ones, have done."""
        try:
            # A record may be replaced as it is read, by one that the listing did not have.
            for _ in range(_LISTINGS):
                if self._read(self._names()):
                    return
        except OSError as error:
            self.faults = [f"Cannot read {self.folder}: {error.strerror}."]

    def _names(self) -> list[str]:
        with suppress(FileNotFoundError, NotADirectoryError):
            return sorted(name for name in os.listdir(self.folder) if name.endswith(".json"))
        return []

    def _read(self, names: list[str]) -> bool:
        """False if one of them has gone."""
        known, stored, faults = self._stored, {}, []
        for name in names:
            try:
                with suppress(FileNotFoundError):
                    stored[name] = known[name] if name in known else self._open(self.folder / name)
            except OSError as error:
                faults.append(f"Cannot read {self.folder / name}: {error.strerror}.")
            except UserError as error:
                faults.append(str(error))
        self._stored, self.faults = stored, faults
        if stored.keys() != known.keys():
            self.changes += 1
        return len(stored) + len(faults) == len(names)

    def write(self) -> None:
        """Raises UserError. What has not been written is kept, for the next try."""
        with self._writing:  # on quitting, the other thread may still be at it
            while self._unwritten:
                old, new = self._unwritten[0]
                try:
                    for name, record in new.items():
                        self._create(name, record)
                    for name in old:
                        (self.folder / name).unlink(missing_ok=True)
                except OSError as error:
                    raise UserError(f"Cannot save in {self.folder}: {error.strerror}.") from None
                self._stored = _replaced(self._stored, old, new)
                self._unwritten.popleft()

    def _open(self, path: Path) -> T:
        try:
            file = msgspec.convert(json.loads(path.read_bytes()), _File)
            if file.version > VERSION:
                raise UserError(f"{path} is from a newer aep-tui, and is left as it is.")
            return msgspec.convert(file.record, self._kind)
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise UserError(f"{path} is damaged, and is left as it is: {error}.") from None

    def _create(self, name: str, record: T) -> None:
        # Python's own JSON, since an id may hold half a surrogate pair.
        text = json.dumps(msgspec.to_builtins(_File(VERSION, record)))
        for folder in (self.folder.parent, self.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=self.folder, suffix=".draft")
        try:
            with open(descriptor, "w") as file:
                print(text, file=file, flush=True)
                os.fsync(file)
            os.replace(draft, self.folder / name)
        finally:
            Path(draft).unlink(missing_ok=True)
        descriptor = os.open(self.folder, os.O_RDONLY)
        with suppress(OSError):  # not every file system can
            os.fsync(descriptor)  # or a power cut could keep only the deletion that follows
        os.close(descriptor)


def _replaced(records: dict[str, T], old: set[str], new: dict[str, T]) -> dict[str, T]:
    return {name: record for name, record in records.items() if name not in old} | new
