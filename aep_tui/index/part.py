"""Some files that are read together, and what is kept of them."""

import hashlib
import os
from array import array
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple
from zlib import adler32, crc32

from msgspec import Struct

from aep_tui.feeds.files.tail import looks_like_events
from aep_tui.formats.shared import Shared
from aep_tui.formats.translator import Translator
from aep_tui.model.reading.moment import Moment
from aep_tui.model.store import Store
from aep_tui.pacing import finish
from aep_tui.protocol.reader import Batch, Reader
from aep_tui.query.totals import Totals

_CHUNK = 2**20


class File(NamedTuple):
    path: str
    status: os.stat_result
    sniff: bool

    @property
    def stamp(self) -> bytes:
        """It changes whenever the file may have: a program can put back only `mtime`."""
        status = self.status
        facts = self.path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return hashlib.blake2b(ascii(facts).encode(), digest_size=12).digest()


class Part(Struct, eq=False, gc=False):
    stamps: list[bytes]
    totals: Totals
    packed_names: bytes
    relatives: list[int]
    """Sessions that it only speaks of. They tie it to a part that has them among its `names`."""

    @property
    def names(self) -> Sequence[int]:
        """A hash of each id and session name by which it could bear on another part, sorted."""
        return memoryview(self.packed_names).cast("Q")


class _Noting(Shared):
    def __init__(self) -> None:
        super().__init__()
        self.names: set[str] = set()

    def mention(self, name: str) -> None:
        self.names.add(name)


def read(files: list[File]) -> Part:
    """Raises OSError."""
    store, shared = Store(), _Noting()
    names = shared.names
    try:
        for file in files:
            for batch in _batches(file, shared):
                names.update([event.source + event.id for event in batch.events])
                store.take(batch)
        finish(store.settle())
        (moment := Moment(store)).update_for_totals()
        names.update(session.name for session in store.sessions)
        relatives = {name for one in store.sessions for name in moment.summary(one).relatives}
        totals = Totals.of(moment)
    finally:
        store.journal.close()
    packed = array("Q", _hashes(names)).tobytes()
    return Part([file.stamp for file in files], totals, packed, _hashes(relatives - names))


def _hashes(names: set[str]) -> list[int]:
    """A quick hash will do: two names that collide only have their files read together."""
    encoded = [name.encode(errors="replace") for name in names]
    return sorted([crc32(name) << 32 | adler32(name) for name in encoded])


def _batches(file: File, shared: Shared) -> Iterator[Batch]:
    reader = Reader(Translator(file.path, shared))
    with open(file.path, "rb") as stream:
        if not file.sniff or looks_like_events(stream.peek(4096)):
            for chunk in iter(partial(stream.read, _CHUNK), b""):
                yield from reader.feed(chunk)
    yield reader.settle()
    yield reader.close()
