"""The parts that were read before. It holds no more words than their lines show."""

import inspect
import zlib
from pathlib import Path

import aep_tui
from aep_tui.cached import Cached
from aep_tui.formats import formats
from aep_tui.index.part import Part
from aep_tui.model.cost import prices


class Cache:
    def __init__(self, places: list[str], kind: str) -> None:
        name = f"{kind}-{zlib.crc32(ascii(places).encode()):08x}"
        # Any change to the program may change the totals, whatever its version says.
        ours = Path(aep_tui.__file__).parent.rglob("*.py")
        sources = [*ours, *(Path(inspect.getfile(format)) for format in formats())]
        program = sorted(source.stat().st_ctime_ns for source in sources)
        self.version = program, prices.version()
        self._file = Cached(name, self.version)
        self._parts: list[Part] | None = None

    def load(self) -> list[Part]:
        """None of them, if it is missing, damaged, another program's or at other prices."""
        return (self._file.load(list[Part]) or []) if self._parts is None else self._parts

    def save(self, parts: list[Part]) -> None:
        self._parts = parts
        self._file.save(parts)
