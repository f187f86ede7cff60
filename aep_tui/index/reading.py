"""Some files into a store of their own, with the names by which they could bear on others."""

from collections.abc import Callable, Iterator
from functools import partial

from aep_tui.feeds.files.found import Found
from aep_tui.feeds.files.tail import looks_like_events
from aep_tui.formats.shared import Shared
from aep_tui.formats.translator import Translator
from aep_tui.index.unwritten import Unwritten
from aep_tui.model.store import Store
from aep_tui.pacing import finish
from aep_tui.protocol.emit import Draft
from aep_tui.protocol.reader import Batch, Reader

_CHUNK = 2**20
_MOST_IN_MEMORY = 16 * 2**20


class _Noting(Shared):
    def __init__(self) -> None:
        super().__init__()
        self.names: set[str] = set()

    def mention(self, name: str) -> None:
        self.names.add(name)


def read_into(store: Store, files: list[Found]) -> set[str]:
    """`store` is new. Returns every id and session name that was met. Raises OSError."""
    shared = _Noting()
    write: Callable[[Draft], bytes] = Draft.line
    if sum(file.status.st_size for file in files) < _MOST_IN_MEMORY:
        store.journal = journal = Unwritten()
        write = journal.ticket
    for file in files:
        for batch in _batches(file, Reader(Translator(file.path, shared), write)):
            shared.names.update([event.source + event.id for event in batch.events])
            store.take(batch)
    finish(store.settle())
    shared.names.update(session.name for session in store.sessions)
    return shared.names


def _batches(file: Found, reader: Reader) -> Iterator[Batch]:
    with open(file.path, "rb") as stream:
        if not file.sniff or looks_like_events(stream.peek(4096)):
            for chunk in iter(partial(stream.read, _CHUNK), b""):
                yield from reader.feed(chunk)
    yield reader.settle()
    yield reader.close()
