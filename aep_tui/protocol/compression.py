"""Compressed input, known by its first bytes, since a pipe or a socket has no file name."""

import sys
import zlib
from collections.abc import Callable, Iterator
from typing import Any

_STEP = 4096
_PLAIN_BYTES = 2**20  # one step of a highly compressed stream could otherwise fill the memory
_WINDOW_BITS = 31  # what `zstd --long=31` declares. Only the part that is used takes memory.


def _zstandard() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: _WINDOW_BITS})


_FORMATS: dict[bytes, Callable[[], Any]] = {
    b"\x1f\x8b": lambda: zlib.decompressobj(wbits=31),
    b"\x28\xb5\x2f\xfd": _zstandard,
    # Skippable frames, with which pzstd begins.
    **{bytes([first]) + b"\x2a\x4d\x18": _zstandard for first in range(0x50, 0x60)},
}


class Damaged(Exception):
    """The compressed stream cannot be read past this point."""


class Inflater:
    """Passes plain bytes through, and unpacks gzip and Zstandard as they arrive."""

    def __init__(self) -> None:
        self._head: bytes | None = b""
        self._format: Callable[[], Any] | None = None
        self._member: Any = None
        self._damaged = False

    @property
    def cut_short(self) -> bool:
        """Whether the input so far stops in the middle of compressed data."""
        return bool(self._head) or self._member is not None

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        if self._head is not None:
            chunk = self._head + chunk
            if any(magic.startswith(chunk) for magic in _FORMATS):
                self._head = chunk
                return
            self._head = None
            self._format = next((f for m, f in _FORMATS.items() if chunk.startswith(m)), None)
        if self._format is None:
            yield chunk
        elif not self._damaged:
            for start in range(0, len(chunk), _STEP):
                yield from self._unpack(self._format, chunk[start : start + _STEP])

    def _unpack(self, begin: Callable[[], Any], packed: bytes) -> Iterator[bytes]:
        is_full = False
        while packed or is_full:  # files joined with `cat` hold several members
            member = self._member or begin()
            try:
                plain = member.decompress(packed, _PLAIN_BYTES)
            except Exception as error:  # each library has an error class of its own
                self._damaged, self._member = True, None
                raise Damaged from error
            is_full = len(plain) == _PLAIN_BYTES and not member.eof
            # zlib hands back the input that it has not got to, where Zstandard keeps it.
            packed = member.unused_data if member.eof else getattr(member, "unconsumed_tail", b"")
            self._member = None if member.eof else member
            yield plain
