"""One file at the far end, of which only what the near end lacks is sent.

What a line means depends on those before it, so a file is always read from its start. Nothing is
sent until reading has passed the place that the near end had.
"""

import os
import zlib
from collections.abc import Awaitable, Callable
from functools import partial

import msgspec

from aep_tui.feeds.intake import Intake
from aep_tui.protocol.reader import Batch

_QUIET_PIECE = 2**18
_FINGERPRINT = 1024


class Place(msgspec.Struct, array_like=True, omit_defaults=True):
    offset: int = 0
    settled: int = 0
    """Where the reader was last told to give up what it was holding back."""
    fingerprint: int = 0
    owed: list[int] = []
    """Events from before here that were not sent, as they may yet prove to be secret."""

    def is_in(self, descriptor: int) -> bool:
        """False if the file has been rewritten, or is another with the same inode."""
        size = min(self.offset, _FINGERPRINT)
        ends = os.pread(descriptor, size, 0) + os.pread(descriptor, size, self.offset - size)
        return len(ends) == 2 * size and zlib.crc32(ends) == self.fingerprint


class Reading:
    def __init__(
        self,
        intake: Intake,
        path: str,
        inode: int,
        had: Place,
        advanced: Callable[["Reading"], None],
        room: Callable[[], Awaitable[int]],
    ) -> None:
        """`room` waits until more may be read, and says how much."""
        self.stream, self.inode = intake.open(path), inode
        self.place = had
        self.ready = Batch()
        """All that is not yet sent, as far as `place` and no further."""
        self._intake, self._had = intake, had
        self._advanced, self._room = advanced, room
        self._offset = self._settled = self._marks_queued = 0
        self._head = self._tail = b""
        self._is_repeating = had.offset > 0
        self._delivered = Batch()
        self._held_again: set[int] = set()

    async def feed(self, chunk: bytes) -> None:
        """In pieces, so that a hook's request never has much to wait behind."""
        while chunk:
            most = _QUIET_PIECE if self._offset < self._had.offset else await self._room()
            stops = (stop - self._offset for stop in (self._had.settled, self._had.offset))
            size = min([most, *(distance for distance in stops if distance > 0)])
            piece, chunk = chunk[:size], chunk[size:]
            self._offset += len(piece)
            self._head += piece[: _FINGERPRINT - len(self._head)]
            self._tail = (self._tail + piece[-_FINGERPRINT:])[-_FINGERPRINT:]
            self.stream.push(piece)
            if self._offset == self._had.settled:
                self.settle()
            else:
                self._mark()
            await self._intake.drained()

    def settle(self) -> None:
        self._settled = self._offset
        self.stream.settle()
        self._mark()

    def close(self) -> None:
        self.stream.close()
        self._mark()

    def take(self, batch: Batch) -> None:
        """What the intake has made of the stream."""
        if not self._is_repeating:
            self._delivered.skips += batch.skips
        if not (self._is_repeating or self._held_again):
            self._delivered.lines += batch.lines
            self._delivered.events += batch.events
        elif self._had.owed or not self._is_repeating:
            for line, event in zip(batch.lines, batch.events, strict=True):
                key = _key(event.source, event.id)
                if key in self._held_again:
                    self._held_again.remove(key)
                elif key in self._had.owed or not self._is_repeating:
                    self._delivered.add(line, event)
        if not self._marks_queued:  # it had been held
            self._mark()

    def _mark(self) -> None:
        place = Place(self._offset, self._settled, zlib.crc32(self._head + self._tail))
        self._marks_queued += 1
        self._intake.enqueue(self.stream, partial(self._reach, place))

    def _reach(self, place: Place) -> list[Batch]:
        """Called in its turn, once all before `place` is delivered or held."""
        self._marks_queued -= 1
        if place.offset < self._had.offset:
            return []
        held = {_key(event.source, event.id) for event in self._intake.held_from(self.stream)}
        if self._is_repeating:
            self._is_repeating, self._held_again = False, held - set(self._had.owed)
        place.owed = sorted(held - self._held_again)
        delivered, self._delivered = self._delivered, Batch()
        if place != self.place or delivered.lines or delivered.skips:
            self.place = place
            self.ready.lines += delivered.lines
            self.ready.events += delivered.events
            self.ready.skips += delivered.skips
            self._advanced(self)
        return []


def _key(source: str, event_id: str) -> int:
    return zlib.crc32(ascii((source, event_id)).encode())
