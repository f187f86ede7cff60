"""A process that lists a history for the viewer, so that the screen never waits for it."""

import asyncio
import contextlib
import os
import time
from collections.abc import AsyncIterator, Iterator
from functools import partial
from multiprocessing import get_context
from multiprocessing.connection import Connection
from typing import NamedTuple

from aep_tui.feeds.files.feed import Files
from aep_tui.feeds.files.found import Found
from aep_tui.index.history import History
from aep_tui.index.workers import end_with_parent
from aep_tui.model.brief import Brief

_FIRST_BATCH, _LARGEST_BATCH = 64, 512
_GATHER_SECONDS = 0.05
_NICENESS = 5

Versions = dict[str, tuple[int, ...]]
"""Of files, by their paths."""


class Listing(NamedTuple):
    """A part, as the viewer needs it."""

    paths: list[str]
    """In the order in which to read them."""
    size: int
    briefs: list[Brief]
    is_asking: bool
    is_whole: bool
    """False if there is trouble to tell of, and no session whose opening would tell it."""


class Indexer:
    def __init__(self, feeds: list[Files], others: list[Files], small: int) -> None:
        """Make it before any thread is started, since it forks. A history of `small` bytes is
        not worth listing."""
        context = get_context("fork")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, feeds, others, small))
        self._process.start()
        theirs.close()
        self._new: set[str] = set()
        self._is_idle = False

    async def messages(self) -> AsyncIterator[Versions | list[Listing] | set[str]]:
        """The files that it will list; then their parts; then no paths. After each `look_at`,
        the parts that have changed, and then the paths that were looked at."""
        loop, ready = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self._connection, ready.set)
        try:
            while await ready.wait():
                ready.clear()
                if self._connection.poll():
                    yield (message := self._connection.recv())
                    self._is_idle = isinstance(message, set)
                    self.look_at(set())
        except (EOFError, OSError):
            return
        finally:
            loop.remove_reader(self._connection)

    def look_at(self, paths: set[str]) -> None:
        """New files, any of which may be a fork of one that is listed."""
        self._new |= paths
        # While it is busy it does not read, and each of us could wait for the other for ever.
        if self._new and self._is_idle:
            with contextlib.suppress(OSError):
                self._connection.send(self._new)
            self._new, self._is_idle = set(), False

    def close(self) -> None:
        self._process.kill()
        self._process.join()


def _serve(viewer: Connection, feeds: list[Files], others: list[Files], small: int) -> None:
    end_with_parent()
    with contextlib.suppress(Exception):  # the viewer then reads every file itself
        history = History(feeds, others)
        files = history.files.values()
        is_large = sum(file.status.st_size for file in files) > small
        viewer.send(left := {file.path: file.version for file in files if is_large})
        os.nice(_NICENESS)
        told, new = set[bytes](), set[str]()
        while left:
            for batch in _batches(_listings(history, told)):
                viewer.send(batch)
            viewer.send(new)
            new = viewer.recv()
            history.look(partial(_is_among, left, new))


def _is_among(left: Versions, new: set[str], file: Found) -> bool:
    return file.path in new or left.get(file.path) == file.version


def _listings(history: History, told: set[bytes]) -> Iterator[Listing]:
    for part in history.parts():
        if (key := b"".join(part.stamps)) not in told:
            told.add(key)
            files = [history.files[stamp] for stamp in part.stamps]
            paths, size = [file.path for file in files], sum(f.status.st_size for f in files)
            briefs = part.briefs
            is_whole = part.is_whole and bool(briefs or "skipped" not in part.totals.counts)
            yield Listing(paths, size, briefs, bool(part.totals.waiting), is_whole)


def _batches(listings: Iterator[Listing]) -> Iterator[list[Listing]]:
    batch, most, due = [], _FIRST_BATCH, 0.0
    for listing in listings:
        batch.append(listing)
        if len(batch) >= most or time.monotonic() >= due:
            yield batch
            batch, most, due = [], _LARGEST_BATCH, time.monotonic() + _GATHER_SECONDS
    yield batch
