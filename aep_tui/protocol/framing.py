"""Finding JSON objects in text that is not one object a line.

That covers what `jq` prints, arrays, Server-Sent Events, objects run together, and lines with a
prefix. The usual line never comes here.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

LINE_LIMIT = 64 * 2**20
BOM = b"\xef\xbb\xbf"

_IN_STRING = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)
# It stops at a brace, at the end, or at the quote of a string that does not close.
_TO_BRACE = re.compile(rb'(?:[^{}"]++|"%b")*+' % _IN_STRING.pattern, re.DOTALL)
_PUNCTUATION = b"[], \t\r\x1e" + BOM
_BETWEEN = re.compile(b"[%b]*+" % re.escape(_PUNCTUATION))
_BRACKETS_ALONE = 4  # more, with no object among them, are not the edges of an array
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
        self.held: list[bytes] = []
        self._is_flat = self._is_sse = False
        self._first_line = self._indent = self.depth = self._size = 0

    def take(self, number: int, line: bytes) -> Iterator[Piece]:
        line = line.removeprefix(BOM)
        if _SSE_FIELD.match(line.strip()) and (self._is_sse or not self.held):
            return
        is_sse = line.lstrip().startswith(b"data:")
        if is_sse:  # one Server-Sent Event may have several such lines, which are joined
            line = line.lstrip().removeprefix(b"data:").removeprefix(b" ")
        text, indent = line.strip(), len(line) - len(line.lstrip())
        if not text:
            if self._is_sse and not is_sse:  # the blank line that ends one
                yield from self.release()
            return
        if self.held and (is_sse != self._is_sse or self._breaks_off(text, indent)):
            yield from self.release()
        if not self.held:
            if _SSE_FIELD.match(text):
                return
            self._indent, self._is_sse = indent, is_sse
        yield from self._scan(number, text)

    def release(self) -> Iterator[Piece]:
        """The object that is held, whether it has closed or is given up on."""
        if self.held:
            piece = Piece(self._first_line, b" ".join(self.held), len(self.held))
            self.held, self.depth, self._size = [], 0, 0
            yield piece

    def _breaks_off(self, text: bytes, indent: int) -> bool:
        """Whether the open object was torn, so that it must not swallow this line."""
        begins_another = text.startswith(b"{") and indent <= self._indent
        if len(self.held) == 1:
            self._is_flat = indent <= self._indent
        elif self._is_flat and text == b"{" and self.held[-1].endswith((b"[", b"},")):
            begins_another = False  # with no indentation to go by, an item of a list
        return begins_another or not _CONTINUATION.match(text) or self._size > LINE_LIMIT

    def _scan(self, number: int, text: bytes) -> Iterator[Piece]:
        start = at = 0
        while True:
            at = _skip(_TO_BRACE if self.depth else _BETWEEN, text, at)
            mark = text[at : at + 1]
            if not mark or (self.depth == 0 and mark != b"{"):
                break
            if self.depth == 0:
                start, self._first_line = at, number
            if mark == b'"':  # a string that never closes: the line was torn
                self.held.append(text[start:])
                yield from self.release()
                return
            at += 1
            self.depth += 1 if mark == b"{" else -1
            if self.depth == 0:
                self.held.append(text[start:at])
                start = at
                yield from self.release()
        rest = text[start:]
        if self.depth:
            self.held.append(rest)
            self._size += len(rest)
        elif at < len(text) or rest.count(b"[") + rest.count(b"]") > _BRACKETS_ALONE:
            yield Piece(number, rest)


class Peeler:
    """Takes whole objects off the front of one long line while the rest is still coming.

    So an array on one line is read a little at a time, like any other input.
    """

    def __init__(self) -> None:
        self._start = self._at = self._depth = 0
        self._in_string = self._has_peeled = False

    def peel(self, line: bytearray) -> Iterator[bytes]:
        """Each object that has closed, which is removed from `line`."""
        if self._at and not self._has_peeled and line.startswith(b"{"):
            return  # one large object, which is quicker to parse than to scan
        while True:
            pattern = _IN_STRING if self._in_string else _TO_BRACE if self._depth else _BETWEEN
            self._at = _skip(pattern, line, self._at)
            mark = bytes(line[self._at : self._at + 1])
            if mark in (b"", b"\\") or (self._depth == 0 and mark != b"{"):
                return
            if self._depth == 0:
                self._start = self._at
            self._at += 1
            if mark == b'"':
                self._in_string = not self._in_string
                continue
            self._depth += 1 if mark == b"{" else -1
            if self._depth == 0:
                yield bytes(line[self._start : self._at])
                del line[: self._at]
                self._at, self._has_peeled = 0, True


def _skip(pattern: re.Pattern[bytes], text: bytes | bytearray, at: int) -> int:
    match = pattern.match(text, at)
    assert match  # each of them matches nothing, too
    return match.end()
