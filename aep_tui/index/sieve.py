"""Which listed transcripts hold a text, found without taking them into the store.

A look at their raw bytes rules out most, and the rest are translated. That misses the words which
only translation adds, so a thorough search translates them all.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterable

import aiofiles

from aep_tui.formats.shared import Shared
from aep_tui.formats.translator import Translator
from aep_tui.index.catalog import Entry
from aep_tui.pacing import Pacer
from aep_tui.protocol.compression import Damaged, Inflater
from aep_tui.protocol.reader import Batch, Reader
from aep_tui.query.finding.search import Needle

_CHUNK = 2**20
_GLANCE_BYTES = 8 * 2**20
_OUR_WORDS = """
    session.started session.compacted run.started run.finished run.failed run.cancelled
    tool.requested tool.completed tool.failed tool.denied attention.requested attention.answered
    attention.resolved delegation.subagent.started delegation.subagent.stopped progress.status
"""


class Sieve:
    def __init__(self, text: str, gives_up: Callable[[], bool]) -> None:
        self._gives_up = gives_up
        self._needle = Needle(text)
        self._may_hold: dict[Entry, bool] = {}
        self._holds: dict[Entry, bool] = {}
        self._pacer = Pacer()

    @property
    def may_have_missed(self) -> bool:
        """Whether a thorough search is worth its time."""
        glimpsed = (self._may_hold.get(entry) for entry, holds in self._holds.items() if holds)
        return self._needle.text in _OUR_WORDS or not any(glimpsed)

    async def holds(self, entries: list[Entry], place: int, *, thorough: bool) -> bool:
        """Of the entry at `place`. Those after it are glanced at along with it."""
        entry = entries[place]
        if not thorough and entry not in self._may_hold:
            await asyncio.to_thread(self._glance, (entries[n] for n in range(place, len(entries))))
        if entry not in self._holds and (thorough or self._may_hold[entry]):
            async for batch in _batches(entry):
                if any(map(self._needle.is_in, batch.lines)):
                    self._holds[entry] = True
                    break
                await self._pacer.breathe()
                if self._gives_up():
                    return False
            self._holds.setdefault(entry, False)
        return self._holds.get(entry, False)

    def _glance(self, entries: Iterable[Entry]) -> None:
        size = 0
        for entry in entries:
            self._may_hold[entry] = any(map(self._is_in_bytes, entry.listing.paths))
            if (size := size + entry.listing.size) > _GLANCE_BYTES:
                break

    def _is_in_bytes(self, path: str) -> bool:
        inflater, before = Inflater(), b""
        with contextlib.suppress(OSError, Damaged), open(path, "rb") as file:
            while chunk := file.read(_CHUNK):
                for plain in inflater.feed(chunk):
                    if self._needle.may_be_in(before := before + plain):
                        return True
                    before = before[-len(self._needle.text) - 6 :]  # or one escaped character
        return False


async def chunks_of(path: str) -> AsyncIterator[bytes]:
    async with aiofiles.open(path, "rb") as file:
        while chunk := await file.read(_CHUNK):
            yield chunk


async def _batches(entry: Entry) -> AsyncIterator[Batch]:
    shared = Shared()
    for path in entry.listing.paths:
        reader = Reader(Translator(path, shared))
        with contextlib.suppress(OSError):  # opening the session will say what is wrong
            async for chunk in chunks_of(path):
                for batch in reader.feed(chunk):
                    yield batch
        yield reader.settle()
        yield reader.close()
