"""A file of what would take long to work out again. It can be deleted at any time."""

import contextlib
import os
import tempfile
import zlib
from typing import TypeVar

import msgspec
from platformdirs import user_cache_path

T = TypeVar("T")


class Cached:
    def __init__(self, name: str, version: object) -> None:
        """What was saved under another `version` is not loaded."""
        self._path = user_cache_path("aep-tui") / name
        self._seed = zlib.crc32(ascii(version).encode())

    def load(self, kind: type[T]) -> T | None:
        with contextlib.suppress(OSError, msgspec.DecodeError):
            saved = memoryview(self._path.read_bytes())
            if saved[:4] == self._checksum(saved[4:]):
                return msgspec.msgpack.decode(saved[4:], type=kind)
        return None

    def save(self, value: object) -> None:
        """All at once, so that of two programs that save, one wins whole."""
        folder = self._path.parent
        with contextlib.suppress(OSError, OverflowError, UnicodeError):
            body = msgspec.msgpack.encode(value)
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=folder) as file:
                file.writelines([self._checksum(body), body])
                file.flush()
                os.replace(file.name, self._path)  # so closing it finds nothing to delete

    def _checksum(self, body: bytes | memoryview) -> bytes:
        return zlib.crc32(body, self._seed).to_bytes(4)
