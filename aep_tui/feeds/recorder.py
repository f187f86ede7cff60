"""`--record`: each event's original bytes, once, appended as soon as it is taken in.

Several viewers may share the file. Each takes a lock on it, reads what the others have added,
and appends only what is not there.
"""

import asyncio
import contextlib
import errno
import fcntl
import os
import time
from collections import deque
from itertools import islice
from pathlib import Path

from aep_tui import private
from aep_tui.errors import UserError
from aep_tui.feeds.intake import Delivery, Intake
from aep_tui.protocol.event import Event
from aep_tui.protocol.reader import Reader

_CHUNK = 2**20
_LINES_AT_ONCE = 1000
_OWED_LIMIT = 256 * 2**20
_RETRY_SECONDS = 0.01
_LAST_TRIES = 200


class _Others:
    """What earlier runs and other viewers have written to the file."""

    def __init__(self, path: Path) -> None:
        self.identities: set[int] = set()
        self.offset = 0
        self.ends_mid_line = False
        self._descriptor = os.open(path, os.O_RDONLY)
        self._reader = Reader()

    def read_on(self) -> bool:
        """Read a part of what is new. True if that was all of it."""
        size = os.fstat(self._descriptor).st_size
        if size < self.offset:  # it has been truncated
            self.offset, self.ends_mid_line, self._reader = 0, False, Reader()
        if chunk := os.pread(self._descriptor, min(_CHUNK, size - self.offset), self.offset):
            self.offset, self.ends_mid_line = self.offset + len(chunk), chunk[-1:] != b"\n"
            for batch in self._reader.feed(chunk):
                self.identities.update(map(_identity, batch.events))
        return self.offset >= size


class Recorder:
    def __init__(self, path: Path, intake: Intake) -> None:
        if path.suffix in (".gz", ".zst"):
            raise UserError("A recording is plain JSONL: name it so, and compress it afterwards.")
        self._path = path
        self._intake = intake
        self._owed: deque[tuple[int, bytes]] = deque()
        """What a full disk or another viewer's turn has kept out of the file so far."""
        self._owed_bytes = self._missed = 0
        self._retry: asyncio.TimerHandle | None = None
        self.failure: str | None = None
        try:
            self._descriptor = private.open_for_append(path)
            self._others = _Others(path) if path.is_file() else None
            self._catch_up()
        except OSError as error:
            raise UserError(f"Cannot record to {path}: {error.strerror}.") from None
        intake.on_delivery.append(self._record)
        intake.on_end.append(self._finish)

    def _catch_up(self) -> None:
        while self._others and not self._others.read_on():
            pass

    def _record(self, delivery: Delivery) -> None:
        lines, events = delivery.fresh.lines, delivery.fresh.events
        if self._owed_bytes < _OWED_LIMIT:
            self._owed += zip(map(_identity, events), lines, strict=True)
            self._owed_bytes += sum(map(len, lines))
        else:
            self._missed += len(lines)
        self._pay()

    def _pay(self) -> None:
        if self._retry:
            self._retry.cancel()
        if not self._take_turn():
            self._retry = asyncio.get_running_loop().call_later(_RETRY_SECONDS, self._pay)

    def _finish(self) -> None:
        """The wait is bounded, since whoever has the lock may have been suspended."""
        for _ in range(_LAST_TRIES if self._owed else 0):
            with contextlib.suppress(OSError):
                self._catch_up()
            if self._take_turn():
                return
            time.sleep(_RETRY_SECONDS)

    def _take_turn(self) -> bool:
        """False if it is worth trying again in a moment."""
        try:
            if self._others is None:
                self._write()
            elif not self._write_shared(self._others):
                return False
        except OSError as error:
            if self.failure is None:
                self.failure = f"Cannot record to {self._path}: {error.strerror}."
                self._intake.notice(f"{self.failure} Watching goes on.")
            return True
        self.failure = None
        if self._missed:
            self._intake.notice(f"The recording fell behind, and lost {self._missed:,} events.")
            self._missed = 0
        return True

    def _write_shared(self, others: _Others) -> bool:
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        except OSError:  # a file system with no locks can still be recorded to
            pass
        try:
            if not others.read_on():
                return False
            if others.ends_mid_line:  # a torn last line must not spoil the next event
                os.write(self._descriptor, b"\n")
                others.read_on()
            self._write()
            return True
        finally:
            with contextlib.suppress(OSError):
                fcntl.flock(self._descriptor, fcntl.LOCK_UN)

    def _write(self) -> None:
        owed, others = self._owed, self._others
        there = others.identities if others else set()
        while owed:
            due = list(islice(owed, _LINES_AT_ONCE))
            text = b"".join([line + b"\n" for identity, line in due if identity not in there])
            written = left = os.write(self._descriptor, text)
            for identity, line in due:
                if identity not in there:
                    if left <= len(line):
                        break
                    left -= len(line) + 1
                self._owed_bytes -= len(owed.popleft()[1])
            if others:
                others.offset += written - left
            if left and others:  # another viewer may write next, so no half of a line can stay
                os.ftruncate(self._descriptor, others.offset)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            if left:  # a pipe takes the rest when it has room
                owed[0] = owed[0][0], owed[0][1][left:]
                self._owed_bytes -= left


def _identity(event: Event) -> int:
    return hash((event.source, event.id))
