"""Bytes in, events out. However the bytes are split, the events are the same."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from itertools import compress, islice
from typing import NamedTuple, Protocol, TypeVar

import msgspec

from aep_tui.mishaps import describe
from aep_tui.protocol import answers, codec
from aep_tui.protocol.compression import Damaged, Inflater
from aep_tui.protocol.diagnosis import Reason, diagnose, is_open_telemetry
from aep_tui.protocol.emit import Draft
from aep_tui.protocol.event import Event, Record
from aep_tui.protocol.framing import BOM, LINE_LIMIT, Framer, Peeler, Piece

T = TypeVar("T")

_BATCH_BYTES = 128 * 1024
_BATCH_LINES = 1000
_OBJECT_START = re.compile(r'\{\s*"')
_DECODER = json.JSONDecoder(strict=False)
_RESCUE_TRIES = 8


class Translator(Protocol):
    def __call__(self, record: Record) -> list[Record] | None:
        """The events that a foreign record stands for; None if it is not understood."""

    def follow(self, line: bytes) -> list[Draft | Record] | None:
        """The same for a line, sooner, but only if it is in the format of the one before."""

    def release(self) -> list[Record]:
        """Those that were waiting for a next record."""

    def close(self) -> list[Record]:
        """Those too that were waiting for the end."""


class Skip(NamedTuple):
    """Input that was passed over."""

    line: int
    reason: Reason
    excerpt: bytes
    lines: int = 1
    """How many lines to count as skipped: none, for a prefix or for what was understood."""

    @property
    def is_fault(self) -> bool:
        """If not, it only explains an input that gives no events."""
        return bool(self.lines) or self.reason is not Reason.OPEN_TELEMETRY


@dataclass(slots=True)
class Batch:
    lines: list[bytes] = field(default_factory=list)
    """The original bytes of each event, on one line."""
    events: list[Event] = field(default_factory=list)
    skips: list[Skip] = field(default_factory=list)

    def add(self, line: bytes, event: Event) -> None:
        self.lines.append(line)
        self.events.append(event)

    def without(self, places: Collection[int]) -> "Batch":
        if not places:
            return self
        kept = [place not in places for place in range(len(self.lines))]
        return Batch(list(compress(self.lines, kept)), list(compress(self.events, kept)))

    def skip(self, piece: Piece, reason: Reason) -> None:
        self.skips.append(Skip(piece.line, reason, answers.excerpt(piece.text), piece.spans))

    def fail(self, piece: Piece, error: Exception) -> None:
        self.skips.append(Skip(piece.line, Reason.OUR_FAULT, describe(error).encode(), piece.spans))


class Reader:
    """Reads one stream of bytes from its beginning."""

    def __init__(
        self, translate: Translator | None = None, write: Callable[[Draft], bytes] = Draft.line
    ) -> None:
        self._translate, self._write = translate, write
        self._inflater = Inflater()
        self._framer = Framer()
        self._line = 1
        self._partial = bytearray()
        self._overlong = False
        self._peeler: Peeler | None = None

    def feed(self, chunk: bytes) -> Iterator[Batch]:
        """Batches that are each quick to take in, however large the chunk."""
        try:
            for plain in self._inflater.feed(chunk):
                for start in range(0, len(plain), _BATCH_BYTES):
                    yield from self._split(plain[start : start + _BATCH_BYTES])
        except Damaged:
            yield Batch(skips=[Skip(self._line, Reason.DAMAGED, b"")])

    def read_all(self, text: bytes) -> Iterator[Batch]:
        yield from self.feed(text)
        yield self.close()

    def settle(self) -> Batch:
        """No more is coming for now, so nothing that is whole waits any longer."""
        lines = []
        if self._lacks_only_line_feed():
            lines, self._partial, self._peeler = [bytes(self._partial)], bytearray(), None
        batch = self._read_slowly(lines, self._line)
        self._add(self._translate.release() if self._translate else [], self._line, batch)
        return batch

    def _lacks_only_line_feed(self) -> bool:
        """Whether the last line is whole. A part of one waits."""
        if not self._partial[-8:].rstrip().endswith((b"}", b"]")):
            return False
        if self._framer.held:
            return self._framer.depth == 1 and self._partial.strip() == b"}"
        try:
            codec.parse(bytes(self._partial).removeprefix(BOM).removeprefix(b"data:"))
        except (ValueError, RecursionError):
            return False
        return True

    def close(self) -> Batch:
        batch = self._read([bytes(self._partial)], self._line)
        self._partial.clear()
        for piece in self._framer.release():
            self._read_piece(piece, batch)
        if self._inflater.cut_short:
            batch.skips.append(Skip(self._line, Reason.DAMAGED, b""))
        self._add(self._translate.close() if self._translate else [], self._line, batch)
        return batch

    def _split(self, text: bytes) -> Iterator[Batch]:
        # A file finds line feeds three times as fast as `split`, which goes byte by byte.
        lines = [line.removesuffix(b"\n") for line in BytesIO(text)]
        rest = b"" if text.endswith(b"\n") else lines.pop()
        if not self._overlong:
            self._partial += lines[0] if lines else rest
        if len(self._partial) > LINE_LIMIT:
            excerpt = answers.excerpt(bytes(self._partial[:200]))
            self._partial, self._overlong, self._peeler = bytearray(), True, None
            yield Batch(skips=[Skip(self._line, Reason.TOO_LONG, excerpt)])
        if not lines:
            yield self._peel()
            return
        lines[0] = bytes(self._partial)
        self._partial, self._overlong, self._peeler = bytearray(rest), False, None
        first, self._line = self._line, self._line + len(lines)
        for start in range(0, len(lines), _BATCH_LINES):
            yield self._read(lines[start : start + _BATCH_LINES], first + start)

    def _peel(self) -> Batch:
        batch = Batch()
        if len(self._partial) >= _BATCH_BYTES and not self._framer.held:
            self._peeler = self._peeler or Peeler()
        for text in self._peeler.peel(self._partial) if self._peeler else ():
            self._read_piece(Piece(self._line, text), batch)
        return batch

    def _read(self, lines: list[bytes], first: int) -> Batch:
        if not self._framer.held:
            try:
                return Batch(lines, list(map(codec.decode_strictly, lines)))
            except codec.REFUSALS:
                pass
        return self._read_slowly(lines, first)

    def _read_slowly(self, lines: list[bytes], first: int) -> Batch:
        batch, follow = Batch(), self._translate.follow if self._translate else None
        for number, line in enumerate(lines, first):
            if not self._framer.held and line.startswith(b"{"):
                # One whole object needs no framing, and may be megabytes long.
                if follow and self._read_foreign(follow, line, number, batch):
                    continue
                try:
                    self._read_object(Piece(number, line), batch)
                    continue
                except Exception:  # `_read_piece` will say why
                    pass
            known = len(batch.skips)
            for piece in self._framer.take(number, line):
                self._read_piece(piece, batch)
            if batch.skips[known:] and answers.is_fragment(line):  # though a piece may look whole
                batch.skips[known:] = [
                    skip._replace(excerpt=b"") if skip.line == number else skip
                    for skip in batch.skips[known:]
                ]
        return batch

    def _read_piece(self, piece: Piece, batch: Batch) -> None:
        try:
            self._read_object(piece, batch)
        except RecursionError:
            batch.skip(piece, Reason.TOO_DEEP)
        except ValueError:
            if not self._rescue(piece, batch):
                batch.skip(piece, diagnose(piece.text))
        except Exception as error:
            batch.fail(piece, error)

    def _read_object(self, piece: Piece, batch: Batch) -> None:
        """Raises if the piece is not JSON."""
        translate, (number, text, spans) = self._translate, piece
        if translate and self._read_foreign(translate.follow, text, number, batch, spans):
            return
        try:
            batch.add(piece.text, codec.decode_strictly(piece.text))
            return
        except codec.REFUSALS:
            record = codec.parse(piece.text)
        if not isinstance(record, dict):
            batch.skip(piece, Reason.NOT_AN_EVENT)
        elif not codec.claims_to_be_event(record):
            known = len(batch.events)
            if not (translate and self._read_foreign(translate, record, number, batch, spans)):
                batch.skip(piece, diagnose(piece.text, record))
            elif len(batch.events) == known and is_open_telemetry(record):
                batch.skips.append(Skip(number, Reason.OPEN_TELEMETRY, b"", 0))
        elif codec.major_version(record) == "0":
            batch.add(piece.text, codec.coerce(record))
        else:
            batch.skip(piece, Reason.OTHER_VERSION)

    def _read_foreign(
        self,
        translate: Callable[[T], Sequence[Draft | Record] | None],
        given: T,
        number: int,
        batch: Batch,
        spans: int = 1,
    ) -> bool:
        """False if it was not understood."""
        try:
            if records := translate(given):
                self._add(records, number, batch)
        except Exception as error:
            batch.fail(Piece(number, b"", spans), error)
            return True
        return records is not None

    def _add(self, records: Sequence[Draft | Record], number: int, batch: Batch) -> None:
        for record in records:
            if isinstance(record, Draft):
                batch.add(self._write(record), record.finish())
                continue
            line = codec.encode(record)
            try:
                event = msgspec.convert(record, Event)
            except (msgspec.ValidationError, UnicodeError):
                event = None
            # A fraction may be NaN, which the line has as null.
            if event and not (event.data.cost or event.data.duration_ms):
                batch.add(line, event)
            else:
                self._read_piece(Piece(number, line), batch)

    def _rescue(self, piece: Piece, batch: Batch) -> bool:
        """Save an event from among a logger's own words, or from the end of a torn line."""
        text, is_torn = piece.text.decode(errors="surrogateescape"), piece.text.startswith(b"{")
        passed = 0
        for match in islice(_OBJECT_START.finditer(text, 1), _RESCUE_TRIES):
            if (start := match.start()) < passed:
                continue
            try:
                passed = end = _DECODER.raw_decode(text, start)[1]
            except (ValueError, RecursionError):
                is_torn = True
                continue
            if is_torn and end < len(text):  # only a part of the torn one
                continue
            found, whole = Batch(), text[start:end].encode(errors="surrogateescape")
            self._read_object(Piece(piece.line, whole), found)
            if not found.skips:
                batch.lines += found.lines
                batch.events += found.events
                # What a logger says of an answer may be the answer.
                is_answer = any(event.type in answers.CARRIERS for event in found.events)
                words = "" if is_answer and not is_torn else text[:start]
                before = Piece(
                    piece.line, words.encode(errors="surrogateescape"), piece.spans * is_torn
                )
                batch.skip(before, Reason.TORN if is_torn else Reason.PREFIX)
                return True
        return False
