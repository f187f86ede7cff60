"""The viewer's list of the transcripts that it does not follow.

A part stays listed for as long as nothing else bears on it. Once one of its files changes, or one
of its sessions is heard of, it is left to the feeds, which read it with everything else.
"""

import asyncio
from collections.abc import Container, Iterable
from dataclasses import dataclass

from aep_tui.feeds.files.feed import Files
from aep_tui.feeds.files.found import Found
from aep_tui.feeds.intake import Delivery, Feed, Intake
from aep_tui.index.indexer import Indexer, Listing, Versions
from aep_tui.model.eviction import Keep, put_back
from aep_tui.model.session import Session
from aep_tui.pacing import Job, Pacer
from aep_tui.protocol.event import Event

_SMALL_BYTES = 32 * 2**20
_BYTES_AN_EVENT = 500
_PATIENCE_SECONDS = 2
_NEW = (0,)
"""In place of the version of a file that the indexer has been asked about."""


@dataclass(eq=False, slots=True)
class Entry:
    listing: Listing
    sessions: list[Session]
    last: float
    events: int
    held: tuple[int, int] | None = None
    """The events and bytes that it has in the store, from when it begins to be read."""
    duplicates: int = 0
    """Those that reading it has added to the store's count."""
    fault: str = ""
    """Why one of its files could not be read."""


class Catalog(Feed):
    def __init__(self, intake: Intake, feeds: list[Files], others: list[Files]) -> None:
        """It stands for the files of `feeds`. Make it before any thread, and close it."""
        super().__init__("history")
        self.keep = keep = intake.keep or Keep()
        self.entries: dict[str, Entry] = {}
        """By the name of each of their sessions."""
        self.changed = asyncio.Event()
        self.is_complete = False
        self._intake, self._store, self._feeds = intake, intake.store, feeds
        self._left: Versions = {}
        """The files that the feeds are to leave alone."""
        self._by_path: dict[str, Entry] = {}
        self._met: set[str] = set()
        self._leaving: list[Entry] = []
        """No longer listed, but still shown until a feed is about to read them."""
        self._has_begun, self._has_ended = asyncio.Event(), False
        small = min(_SMALL_BYTES, keep.size // 2, keep.events * _BYTES_AN_EVENT // 2)
        self._indexer = Indexer(feeds, others, small)
        for feed in feeds:
            feed.listed = self._stands_for

    @property
    def progress(self) -> float | None:
        return None if self.is_complete or not self._left else len(self._by_path) / len(self._left)

    def close(self) -> None:
        self._indexer.close()

    async def run(self, intake: Intake, *, follow: bool) -> None:
        intake.on_delivery.append(self._notice_sessions)
        try:
            async for message in self._indexer.messages():
                if isinstance(message, dict):
                    self._left, self._met = message, set(message)
                    self._has_begun.set()
                elif isinstance(message, set):
                    self.is_complete = True
                    self._leave(message)
                else:
                    pacer = Pacer()
                    for listing in message:
                        await self._add(listing)
                        await pacer.breathe()
                self._tell()
        finally:  # whatever has not been listed by now is read
            self._has_ended = True
            self._leave(self._left.keys() - self._by_path.keys())
            self.is_complete = True
            self._has_begun.set()
            self._tell()

    def is_listed(self, entry: Entry) -> bool:
        return self._by_path.get(entry.listing.paths[0]) is entry

    def lend(self, entry: Entry, held: tuple[int, int] | None) -> None:
        (events, size), (had_events, had_size) = held or (0, 0), entry.held or (0, 0)
        self.keep.lent_events += events - had_events
        self.keep.lent_size += size - had_size
        entry.held = held

    async def put_back(self, entries: list[Entry]) -> None:
        await self._intake.between_batches(self._put_back(entries))

    def _put_back(self, entries: list[Entry]) -> Job:
        if held := [entry for entry in entries if entry.held]:
            paths = {path for entry in held for path in entry.listing.paths}
            yield from put_back(self._store, (s for entry in held for s in entry.sessions), paths)
        for entry in entries:
            self._store.duplicates -= entry.duplicates
            entry.duplicates = 0
            self.lend(entry, None)
            if not self.is_listed(entry):
                self._withdraw(entry)

    async def _see_off(self) -> None:
        """What was read of them goes first, or reading their files again would make duplicates."""
        while self._leaving:
            leaving, self._leaving = self._leaving, []
            await self.put_back(leaving)
            self._tell()

    async def _add(self, listing: Listing) -> None:
        for path in listing.paths:
            self._unlist(path)
        await self._see_off()
        briefs = [brief for top in listing.briefs for brief in top.family()]
        is_ours = listing.is_whole and all(map(self._is_left, listing.paths))
        if not is_ours or any(brief.name in self._store.by_name for brief in briefs):
            self._leave(path for path in listing.paths if self._left.get(path) is not _NEW)
            for entry in filter(None, [self.entries.get(brief.name) for brief in briefs]):
                self._leave(entry.listing.paths)  # under a name that the file no longer has
            return
        last = max((brief.last or 0 for brief in briefs), default=0)
        entry = Entry(listing, [], last, sum(brief.events for brief in briefs))
        for brief in briefs:
            key = brief.source, brief.name
            session = self._store.listed.setdefault(key, Session.listed(brief))
            session.brief, self.entries[brief.name] = brief, entry
            entry.sessions.append(session)
        self._by_path.update(dict.fromkeys(listing.paths, entry))
        self._store.touch(entry.sessions)

    def _is_left(self, path: str) -> bool:
        return self._left.get(path, _NEW) is not _NEW

    def _unlist(self, path: str) -> list[str]:
        """Returns the paths that were listed with it."""
        if not (entry := self._by_path.get(path)):
            return []
        self._leaving.append(entry)
        for each in entry.listing.paths:
            del self._by_path[each]
        return entry.listing.paths

    def _withdraw(self, entry: Entry) -> None:
        """Its sessions stay known to the store, so that each is the same one when it returns."""
        for session in entry.sessions:
            if self.entries.get(session.name) is entry:
                del self.entries[session.name]
            if session.name not in self.entries:
                session.brief = None
                if session.events:
                    self._store.listed.pop((session.source, session.name), None)
        self.lend(entry, None)
        self._store.touch(entry.sessions)

    def _leave(self, paths: Iterable[str]) -> None:
        """To the feeds, with all that must be read with them."""
        for path in paths:
            if [each for each in self._unlist(path) or [path] if self._left.pop(each, None)]:
                for feed in self._feeds:
                    feed.look_soon()

    async def _stands_for(self, files: Iterable[Found]) -> Container[str]:
        await self._has_begun.wait()
        changed = {file.path for file in files if self._left.get(file.path) != file.version}
        self._leave(filter(self._is_left, changed))
        if self._left and (new := changed - self._met) and not self._has_ended:
            self._met |= new
            self._indexer.look_at(new)
            # A fork must be read after its original, so it waits for the answer if that is quick.
            self._left.update(dict.fromkeys(new, _NEW) if self.is_complete else ())
            asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, self._look_again, new)
        await self._see_off()
        return self._left

    def _look_again(self, new: set[str]) -> None:
        """At the first look, a fork may not yet have had its history copied into it."""
        self._leave(new)
        self._indexer.look_at(new)

    def _notice_sessions(self, delivery: Delivery) -> None:
        originals = self._originals(delivery)
        if delivery.is_past or not self._store.listed:
            return
        for source, name in {
            (e.source, e.session or "") for e in delivery.batch.events + originals
        }:
            session = self._store.listed.get((source, name))
            if entry := self.entries.get(name):
                self._leave(entry.listing.paths)
                if session:  # it has events from elsewhere, which must not be put back
                    self._withdraw(entry)
            elif session:
                del self._store.listed[source, name]

    def _originals(self, delivery: Delivery) -> list[Event]:
        """A fork may be read before the indexer has tied it to its original. What it repeats is
        then dropped, which is no fault of its ids, and leaves only the original's copy."""
        store, events = self._store, delivery.batch.events
        if not self.keep.lent_events or len(delivery.fresh.events) == len(events):
            return []
        indices = (store.index_of(event.source, event.id) for event in events)
        kept = {index: store.journal.event(index) for index in indices if index is not None}
        store.collisions -= {
            index for index, one in kept.items() if delivery.is_past or one.session in self.entries
        }
        return list(kept.values())

    def _tell(self) -> None:
        self.changed.set()
        self._intake.changed()
