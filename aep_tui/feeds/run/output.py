"""What the command prints that is not events: the end of it, by the line."""

import re
from collections import deque
from itertools import islice
from typing import NamedTuple

from aep_tui.text import one_line

_LINES = 10_000
_BYTES = 2**20
_LINE_BYTES = 8192
_ESCAPES = re.compile(rb"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|\(B)")


class Printed(NamedTuple):
    raw: bytes
    is_error: bool

    @property
    def text(self) -> str:
        """Safe to show, and without its colours."""
        plain = _ESCAPES.sub(b"", self.raw[:_LINE_BYTES]).rstrip(b"\r").decode(errors="replace")
        return one_line(plain.expandtabs(), len(plain) * 8) + "…" * (len(self.raw) > _LINE_BYTES)


class Output:
    def __init__(self) -> None:
        self.dropped = self.version = 0
        self._lines: deque[Printed] = deque()
        self._size = 0
        self._is_open = False

    @property
    def end(self) -> int:
        """How many lines there have been. The last may yet grow."""
        return self.dropped + len(self._lines)

    def since(self, number: int) -> list[Printed]:
        return list(islice(self._lines, max(number - self.dropped, 0), None))

    def write(self, chunk: bytes, is_error: bool) -> None:
        lines = self._lines
        if self._is_open and lines[-1].is_error == is_error:
            self._size -= len(begun := lines.pop().raw)
            chunk = begun + chunk
        self._is_open = not chunk.endswith(b"\n")
        texts = chunk.removesuffix(b"\n").split(b"\n")
        self.dropped += max(len(texts) - _LINES, 0)
        for text in texts[-_LINES:]:
            start = text.rfind(b"\r", 0, len(text.rstrip(b"\r"))) + 1  # a progress bar's last state
            lines.append(Printed(raw := text[start : start + _LINE_BYTES + 1], is_error))
            self._size += len(raw)
        while len(lines) > _LINES or self._size > _BYTES:
            self._size -= len(lines.popleft().raw)
            self.dropped += 1
        self.version += 1
