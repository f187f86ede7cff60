"""Some files into a store of their own, with the names by which they could bear on others."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from aep_tui.feeds.files.found import Found
from aep_tui.feeds.files.tail import looks_like_events
from aep_tui.formats.shared import Shared
from aep_tui.formats.translator import Translator
from aep_tui.index.unwritten import Unwritten
from aep_tui.model.session import Session
from aep_tui.model.store import Store
from aep_tui.pacing import finish
from aep_tui.protocol.emit import Draft
from aep_tui.protocol.reader import Batch, Reader

_CHUNK = 2**17
"""One batch, so that it need not be copied again."""
_MOST_IN_MEMORY = 16 * 2**20


class Cut(NamedTuple):
    """Before it, only two lines are read: the first, which may say whose file it is, and `turn`."""

    offset: int
    turn: int
    """Where the last line with one of a format's `turn_marks` begins, or 0."""


WHOLE = Cut(0, 0)
Cuts = Mapping[str, Cut]
"""By path."""


class Met(NamedTuple):
    names: set[str]
    """Every id and session name."""
    sessions: dict[str, set[Session]]
    """By the path of each file that has events of theirs."""


class _Noting(Shared):
    def __init__(self) -> None:
        super().__init__()
        self.names: set[str] = set()

    def mention(self, name: str) -> None:
        self.names.add(name)


def read_into(store: Store, files: list[Found], cuts: Cuts) -> Met:
    """`store` is new. Raises OSError."""
    shared, changes, sessions = _Noting(), store.changes(), {}
    write: Callable[[Draft], bytes] = Draft.line
    if size_of(files, cuts) < _MOST_IN_MEMORY:
        store.journal = journal = Unwritten()
        write = journal.ticket
    for file in files:
        reader = Reader(Translator(file.path, shared), write)
        for batch in _batches(file, reader, cuts.get(file.path, WHOLE)):
            shared.names.update([event.source + event.id for event in batch.events])
            store.take(batch)
        sessions[file.path] = changes.take()
    finish(store.settle())
    shared.names.update(session.name for session in store.sessions)
    return Met(shared.names, sessions)


def take(store: Store, file: Found, shared: Shared, cut: Cut = WHOLE) -> None:
    """Into a store that has other things too. Raises OSError."""
    for batch in _batches(file, Reader(Translator(file.path, shared)), cut):
        store.take(batch, file.path)


def size_of(files: list[Found], cuts: Cuts) -> int:
    return sum(file.status.st_size - cuts.get(file.path, WHOLE).offset for file in files)


def _batches(file: Found, reader: Reader, cut: Cut) -> Iterator[Batch]:
    with open(file.path, "rb") as stream:
        if not file.sniff or looks_like_events(stream.peek(4096)):
            for start in sorted({0, cut.turn}) if cut.offset else ():
                stream.seek(start)
                yield from reader.feed(stream.readline())
            stream.seek(cut.offset)
            # No further than it went when it was found, so that two readings agree.
            while chunk := stream.read(min(max(file.status.st_size - stream.tell(), 0), _CHUNK)):
                yield from reader.feed(chunk)
    yield reader.settle()
    yield reader.close()
