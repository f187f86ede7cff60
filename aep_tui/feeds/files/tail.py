"""Following one file, by its inode rather than its name, through whatever is done to it."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import aiofiles.base

_CHUNK = 2**20
_FINGERPRINT = 1024
_LOOKS_RIGHT = re.compile(
    rb'[\xef\xbb\xbf\s]*([{\[:]|data:|event:).*"(aep|resourceSpans")', re.DOTALL
)


class Sink(Protocol):
    """Where a file's bytes go, from its first: a `Stream`, or something in front of one."""

    async def feed(self, chunk: bytes) -> None: ...
    def settle(self) -> None: ...
    def close(self) -> None: ...


@dataclass(eq=False, repr=False)
class Tail:
    path: str
    _inode: int
    _open: Callable[[str, int], Sink]
    _rewritten: Callable[[str], None]
    sniff: bool
    """Whether its name promises nothing, so that it is read only if it looks right."""
    offset: int = 0
    _stream: Sink | None = None
    _descriptor: int | None = None
    _seen: tuple[int, int] | None = None
    # The first and the last bytes read. If either changes, the file has been rewritten.
    _head: bytes = b""
    _tail: bytes = b""

    def is_behind(self, status: os.stat_result) -> bool:
        return self._seen != (status.st_size, status.st_mtime_ns)

    def status(self) -> os.stat_result | None:
        """The state of the file held open, even if it has been renamed or deleted."""
        return None if self._descriptor is None else os.fstat(self._descriptor)

    async def catch_up(self) -> None:
        """Read as far as the file now goes. Raises OSError."""
        if self._descriptor is None:
            self._descriptor = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
        status = os.fstat(self._descriptor)
        if status.st_ino != self._inode:  # rotated since it was found; the next scan sorts it out
            self.release()
            return
        while True:
            chunk = await self._next_chunk(self._descriptor)
            if chunk is None:
                self.end()  # events that come twice are dropped by their ids
                self._rewritten(self.path)
                continue
            if not chunk or (self.sniff and not self.offset and not looks_like_events(chunk)):
                break
            self._head += chunk[: _FINGERPRINT - len(self._head)]
            self._tail = (self._tail + chunk[-_FINGERPRINT:])[-_FINGERPRINT:]
            self.offset += len(chunk)
            self._stream = self._stream or self._open(self.path, self._descriptor)
            await self._stream.feed(chunk)
            if self.offset >= status.st_size:
                self._stream.settle()
                break
        self._seen = status.st_size, status.st_mtime_ns

    def release(self) -> None:
        """Give back the descriptor, and keep the place."""
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def end(self) -> None:
        """What has been read is all there was; anything further is a new beginning."""
        if self._stream:
            self._stream.close()
        self._stream, self.offset, self._head, self._tail = None, 0, b"", b""

    @aiofiles.base.wrap  # in a thread
    def _next_chunk(self, descriptor: int) -> bytes | None:
        """None if the file no longer holds what was read from it."""
        # The check comes after the read, so that a truncation between the two is caught.
        chunk = os.pread(descriptor, _CHUNK, self.offset)
        tail = os.pread(descriptor, len(self._tail), self.offset - len(self._tail))
        head = os.pread(descriptor, len(self._head), 0)
        return chunk if (head, tail) == (self._head, self._tail) else None


def looks_like_events(beginning: bytes) -> bool:
    return bool(_LOOKS_RIGHT.match(beginning[:4096]))
