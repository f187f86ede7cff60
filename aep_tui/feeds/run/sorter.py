"""A command's stdout, parted into events and other output."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from aep_tui.formats.shared import Shared
from aep_tui.formats.translator import Translator
from aep_tui.protocol import codec
from aep_tui.protocol.diagnosis import Reason
from aep_tui.protocol.event import Record
from aep_tui.protocol.framing import LINE_LIMIT
from aep_tui.protocol.reader import Batch, Reader

STDOUT = "<stdout>"

_AEP = re.compile(rb'"aep" *:')
_OBJECT = re.compile(rb'\{ *("|\Z)')
# Lines that are a JSON object, or have an event after other words.
_CANDIDATES = re.compile(rb'(?:^(?: *+\{ *+"|[^{\n]*+\{.*%b).*+\n?)+' % _AEP.pattern, re.MULTILINE)


class _Translator(Translator):
    """Its reader is closed after each stretch of lines, but the stream goes on."""

    is_over = False

    def close(self) -> list[Record]:
        return super().close() if self.is_over else self.release()


class Sorter:
    def __init__(self, shared: Shared, other: Callable[[bytes], None]) -> None:
        self._translator = _Translator(STDOUT, shared)
        self._reader, self._other = Reader(self._translator), other
        self._held = bytearray()
        self._line = self._readers_line = 1

    def take(self, chunk: bytes, is_last: bool = False) -> Iterator[Batch]:
        """An unfinished line is output at once, as far as whatever may become an event."""
        self._held += chunk
        is_forced = is_last or len(self._held) > LINE_LIMIT
        end = len(self._held)
        if not is_forced:
            begun = end - len(chunk) + chunk.rfind(b"\n") + 1 if b"\n" in chunk else 0
            end = match.start() if (match := _OBJECT.search(self._held, begun)) else end
        text, at = bytes(self._held[:end]), 0
        del self._held[:end]
        for match in _CANDIDATES.finditer(text) if b"{" in text else ():
            self._pass_on(text[at : match.start()])
            yield from self._read(match[0])
            at = match.end()
        self._pass_on(text[at:])
        if is_last:
            self._translator.is_over = True
            yield self._reader.close()

    def _pass_on(self, text: bytes) -> None:
        if text:
            self._line += text.count(b"\n")
            self._other(text)

    def _read(self, text: bytes) -> Iterator[Batch]:
        """What the reader passes over is output, unless it was meant to be an event."""
        ended = text if text.endswith(b"\n") else text + b"\n"
        first, passed = self._readers_line, set[int]()
        lines: list[bytes] = []
        for batch in self._reader.read_all(ended):
            skips, batch.skips, others = batch.skips, [], []
            for skip in skips:
                lines = lines or re.findall(rb".*\n|.+", text)
                line = lines[place := skip.line - first]
                if skip.reason is Reason.PREFIX:
                    others += [skip.excerpt + b"\n"] if skip.excerpt else []
                elif _is_problem(skip.reason, line):
                    batch.skips.append(skip._replace(line=self._line + place))
                elif skip.is_fault and place not in passed:
                    passed.add(place)
                    others += lines[place : place + max(skip.lines, 1)]
            yield batch
            if others:
                self._other(b"".join(others))
        self._line += (count := ended.count(b"\n"))
        self._readers_line += count


def _is_problem(reason: Reason, line: bytes) -> bool:
    if reason is Reason.WRAPPED:
        with suppress(ValueError):
            return "aep" in codec.parse(line)
    return reason is Reason.OUR_FAULT or bool(_AEP.search(line))
