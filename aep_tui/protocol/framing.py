"""Finding JSON objects in text that is not one object a line.

That covers what `jq` prints, arrays, Server-Sent Events, objects run together, and lines with a
prefix. The usual line never comes here.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

LINE_LIMIT = 64 * 2**20

_BOM = b"\xef\xbb\xbf"
_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[{}"]', re.DOTALL)
_PUNCTUATION = b"[], \t\r\x1e" + _BOM
_SSE_FIELD = re.compile(rb"(event|id|retry)?:[^{]*$")
_CONTINUATION = re.compile(
    rb'["{}\[\],:]|(-?[\d.eE+-]+|true|false|null|NaN|-?Infinity)\s*([,\]}]|$)'
)


class Piece(NamedTuple):
    """Some text that may be one object, on a single line."""

    line: int
    text: bytes
    spans: int = 1
    """How many lines of the input it came from."""


class Framer:
    """Takes lines in order, and holds on to an object that has not closed yet."""

    def __init__(self) -> None:
        self._held: list[bytes] = []
        self._is_flat = False
        self._first_line = self._indent = self._depth = self._size = 0

    @property
    def holding(self) -> bool:
        return bool(self._held)

    @property
    def needs_one_brace(self) -> bool:
        return self._depth == 1

    def take(self, number: int, line: bytes) -> Iterator[Piece]:
        line = line.removeprefix(_BOM)
        text = line.strip()
        if not text:
            return
        indent = len(line) - len(line.lstrip())
        if self._held and self._breaks_off(text, indent):
            yield from self.release()
        if not self._held:
            if _SSE_FIELD.match(text):
                return
            text = text.removeprefix(b"data:").lstrip()
            self._indent = indent
        yield from self._scan(number, text)

    def release(self) -> Iterator[Piece]:
        """Give up on the object that is open."""
        if self._held:
            yield self._piece()

    def _breaks_off(self, text: bytes, indent: int) -> bool:
        """Whether the open object was torn, so that it must not swallow this line."""
        begins_another = text.startswith(b"{") and indent <= self._indent
        if len(self._held) == 1:
            self._is_flat = indent <= self._indent
        elif self._is_flat and text == b"{" and self._held[-1].endswith((b"[", b"},")):
            begins_another = False  # with no indentation to go by, an item of a list
        return begins_another or not _CONTINUATION.match(text) or self._size > LINE_LIMIT

    def _scan(self, number: int, text: bytes) -> Iterator[Piece]:
        start = 0
        for token in _TOKEN.finditer(text):
            mark = token[0]
            if self._depth == 0:
                if mark != b"{" or text[start : token.start()].strip(_PUNCTUATION):
                    break
                start, self._first_line = token.start(), number
            if mark == b'"':  # a string that never closes: the line was torn
                self._held.append(text[start:])
                yield self._piece()
                return
            self._depth += (mark == b"{") - (mark == b"}")
            if self._depth == 0:
                self._held.append(text[start : token.end()])
                start = token.end()
                yield self._piece()
        rest = text[start:]
        if self._depth:
            self._held.append(rest)
            self._size += len(rest)
        elif rest.strip(_PUNCTUATION):
            yield Piece(number, rest)

    def _piece(self) -> Piece:
        piece = Piece(self._first_line, b" ".join(self._held), len(self._held))
        self._held, self._depth, self._size = [], 0, 0
        return piece
