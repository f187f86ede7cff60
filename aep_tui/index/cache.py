"""The parts that were read before. It holds no more words than their lines show."""

import contextlib
import inspect
import os
import tempfile
import zlib
from pathlib import Path

import msgspec
from platformdirs import user_cache_path

import aep_tui
from aep_tui.formats import formats
from aep_tui.index.part import Part


class Cache:
    def __init__(self, places: list[str]) -> None:
        name = f"totals-{zlib.crc32(ascii(places).encode()):08x}"
        self._path = user_cache_path("aep-tui") / name
        # Any change to the program may change the totals, whatever its version says.
        ours = Path(aep_tui.__file__).parent.rglob("*.py")
        sources = [*ours, *(Path(inspect.getfile(format)) for format in formats())]
        program = sorted(source.stat().st_ctime_ns for source in sources)
        self._parts: list[Part] | None = None
        self._seed = zlib.crc32(ascii(program).encode())

    def load(self) -> list[Part]:
        """None of them, if it is missing, damaged or another program's."""
        if self._parts is not None:
            return self._parts
        with contextlib.suppress(OSError, msgspec.DecodeError):
            saved = memoryview(self._path.read_bytes())
            if saved[:4] == self._checksum(saved[4:]):
                return msgspec.msgpack.decode(saved[4:], type=list[Part])
        return []

    def save(self, parts: list[Part]) -> None:
        """All at once, so that of two programs that save, one wins whole."""
        self._parts, folder = parts, self._path.parent
        with contextlib.suppress(OSError, OverflowError, UnicodeError):
            body = msgspec.msgpack.encode(parts)
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=folder) as file:
                file.writelines([self._checksum(body), body])
                file.flush()
                os.replace(file.name, self._path)  # so closing it finds nothing to delete

    def _checksum(self, body: bytes | memoryview) -> bytes:
        return zlib.crc32(body, self._seed).to_bytes(4)
