"""The original bytes of every event, in private temporary files.

An event's index here is its name everywhere else, and is also the model's clock: the moment
`upto` is made of the events whose index is lower. Indices are never reused.
"""

import io
import os
import tempfile
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import IO, NamedTuple

from aep_tui.pacing import Job
from aep_tui.protocol import codec
from aep_tui.protocol.event import Event, Record

NEVER = 2**62
"""The index of something that has not happened."""

_SEGMENT_BYTES = 32 * 2**20
_BLOCK_BYTES = 256 * 2**10
_WORTH_A_BLOCK = 50
_SPARSEST = 4
# Stands in for an evicted event, for whatever is still drawing it.
_DROPPED = b'{"aep":"0.1","id":"","type":"history dropped","time":"","source":"","agent":""}'


class Block(NamedTuple):
    """Consecutive lines, read in one piece for a scan."""

    indices: Sequence[int]
    offsets: Sequence[int]
    text: bytes

    def lines(self) -> list[bytes]:
        return self.text.split(b"\n")[:-1]

    def around(self, position: int) -> tuple[int, int, int]:
        """The index, start and end of the line that holds this position of `text`."""
        base = self.offsets[0]
        slot = bisect_right(self.offsets, base + position) - 1
        return self.indices[slot], self.offsets[slot] - base, self.offsets[slot + 1] - base


class _Segment:
    """One file of lines. There are several so that old ones can be given back."""

    def __init__(self, first: int) -> None:
        self.first = first
        self.indices: Sequence[int] = range(first, first)
        self.offsets = array("I", [0])
        self._file: IO[bytes] | None = None

    @property
    def size(self) -> int:
        return self.offsets[-1]

    def append(self, lines: list[bytes]) -> None:
        self._write(b"\n".join([*lines, b""]))
        end = self.offsets.pop()
        self.offsets.extend(accumulate([len(line) + 1 for line in lines], initial=end))

    def read(self, low: int, high: int) -> bytes:
        """The lines in slots `low` to `high`, each with its line feed."""
        start, stop, file = self.offsets[low], self.offsets[high], self._file
        if type(file) is io.FileIO:
            return os.pread(file.fileno(), stop - start, start)
        return bytes(file.getbuffer()[start:stop]) if isinstance(file, io.BytesIO) else b""

    def line(self, index: int) -> bytes:
        held, slot, offsets = self.indices, index - self.first, self.offsets
        if type(held) is range and index in held and type(file := self._file) is io.FileIO:
            start = offsets[slot]  # the usual case, which a rebuild meets for every event
            return os.pread(file.fileno(), offsets[slot + 1] - start - 1, start)
        slot = self.slot(index)
        return self.read(slot, slot + 1)[:-1] if index in held[slot : slot + 1] else _DROPPED

    def slot(self, index: int) -> int:
        """Where `index` is, or else the next index that is here."""
        if isinstance(self.indices, range):
            return min(max(index - self.first, 0), len(self.indices))
        return bisect_left(self.indices, index)

    def block(self, low: int, stop: int) -> Block:
        high = bisect_left(self.offsets, self.offsets[low] + _BLOCK_BYTES, low + 1, stop)
        return Block(self.indices[low:high], self.offsets[low : high + 1], self.read(low, high))

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _write(self, text: bytes) -> None:
        try:
            self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            self._file.seek(self.size)
            if self._file.write(text) == len(text):
                return
        except OSError:
            pass
        # The disk is full. No event may be lost, so this segment carries on in memory.
        held = self.read(0, len(self.offsets) - 1)
        self.close()
        self._file = io.BytesIO(held + text)


class Journal:
    def __init__(self) -> None:
        self.end = 0
        """The index that the next event will get."""
        self._segments = [_Segment(0)]
        self._firsts = [0]

    def __len__(self) -> int:
        return sum(len(segment.indices) for segment in self._segments)

    @property
    def size(self) -> int:
        return sum(segment.size for segment in self._segments)

    def append(self, lines: list[bytes]) -> None:
        if self._segments[-1].size >= _SEGMENT_BYTES:
            self._begin_segment()
        segment = self._segments[-1]
        segment.append(lines)
        self.end += len(lines)
        segment.indices = range(segment.first, self.end)

    def line(self, index: int) -> bytes:
        return self._segments[bisect_right(self._firsts, index) - 1].line(index)

    def event(self, index: int) -> Event:
        return codec.decode(self.line(index))

    def time(self, index: int) -> str:
        return self.event(index).time

    def events(self, indices: Sequence[int]) -> list[Event]:
        lines = self.lines(indices)
        try:
            return list(map(codec.decode_strictly, lines))
        except codec.REFUSALS:
            return list(map(codec.decode, lines))

    def lines(self, indices: Sequence[int]) -> list[bytes]:
        """Where many of them lie together, one read is far quicker than one for each."""
        if len(indices) < _WORTH_A_BLOCK or max(indices) - min(indices) > _SPARSEST * len(indices):
            return list(map(self.line, indices))
        near: dict[int, bytes] = {}
        for block in self.blocks(min(indices), max(indices) + 1):
            near.update(zip(block.indices, block.lines(), strict=True))
        return [near.get(index, _DROPPED) for index in indices]

    def record(self, index: int) -> Record:
        record: Record = codec.parse(self.line(index))
        return record

    def rank(self, index: int) -> int:
        """How many of the events still held come before `index`."""
        return sum(segment.slot(index) for segment in self._segments)

    def nth(self, rank: int) -> int:
        """The index of the event with that rank, or `end` if there are not so many."""
        for segment in self._segments:
            if rank < len(segment.indices):
                return segment.indices[rank]
            rank -= len(segment.indices)
        return self.end

    def still_held(self, indices: "array[int]") -> "array[int]":
        """Those of these ascending indices that have not been dropped."""
        held = array("q")
        for segment, stop in zip(self._segments, [*self._firsts[1:], self.end], strict=True):
            part = indices[bisect_left(indices, segment.first) : bisect_left(indices, stop)]
            is_whole = isinstance(segment.indices, range)
            held.extend(part if is_whole else sorted(set(part).intersection(segment.indices)))
        return held

    def blocks(self, start: int, stop: int) -> Iterator[Block]:
        """The events from `start` to `stop`. The journal may change between blocks."""
        while (start := self.nth(self.rank(start))) < min(stop, self.end):
            segment = self._segment_at(start)
            block = segment.block(segment.slot(start), segment.slot(stop))
            start = block.indices[-1] + 1
            yield block

    def drop(self, indices: set[int]) -> Job:
        """Rewrite the segments that hold these events without them."""
        if not indices:
            return
        if self._segments[-1].size:
            self._begin_segment()
        touched = {bisect_right(self._firsts, index) - 1 for index in indices}
        for done, segment in enumerate([self._segments[number] for number in sorted(touched)]):
            number = self._segments.index(segment)
            # Taking in a small neighbour keeps the number of open files low.
            low = number - (number > 0 and self._segments[number - 1].size < _SEGMENT_BYTES // 4)
            old, new = self._segments[low : number + 1], _Segment(self._firsts[low])
            new.indices = kept = array("q")
            for block in self.blocks(new.first, self._firsts[number + 1]):
                if not indices.issuperset(block.indices):
                    pairs = zip(block.indices, block.lines(), strict=True)
                    lines = {index: line for index, line in pairs if index not in indices}
                    new.append(list(lines.values()))
                    kept.extend(lines)
                yield done / len(touched)
            self._segments[low : number + 1] = [new]
            self._firsts[low : number + 1] = [new.first]
            for replaced in old:
                replaced.close()

    def close(self) -> None:
        for segment in self._segments:
            segment.close()

    def _segment_at(self, index: int) -> _Segment:
        return self._segments[bisect_right(self._firsts, index) - 1]

    def _begin_segment(self) -> None:
        self._segments.append(_Segment(self.end))
        self._firsts.append(self.end)
