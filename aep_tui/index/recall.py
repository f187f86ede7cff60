"""Reading listed sessions when they are wanted, and putting others back to make room."""

import asyncio
from collections.abc import Iterable
from typing import NamedTuple

import aiofiles

from aep_tui.errors import UserError
from aep_tui.feeds.intake import Delivery, Feed, Intake
from aep_tui.formats.shared import Shared
from aep_tui.index.catalog import Catalog, Entry
from aep_tui.model.session import Session
from aep_tui.protocol.compression import Damaged, Inflater
from aep_tui.query.finding.search import Needle
from aep_tui.text import count

_CHUNK = 2**20
_OVERLAP = 1024
_SCAN_BYTES = 8 * 2**20


class Wanted(NamedTuple):
    sessions: frozenset[Session] = frozenset()
    """Those that the person has opened. They are read whatever room there is."""
    text: str = ""
    """Those whose files hold this."""
    everything: bool = False


class Recall(Feed):
    def __init__(self, intake: Intake, catalog: Catalog) -> None:
        super().__init__("history")
        self.catalog = catalog
        self.is_busy = False
        self._intake = intake
        self._doing = ""
        self._wanted = Wanted()
        self._awaited: set[Session] = set()
        self._read: dict[Entry, None] = {}
        """The least lately wanted first."""
        self._holds_text: dict[Entry, bool] = {}
        self._failed: dict[Entry, str] = {}
        self._reading: Entry | None = None
        self._progressed = asyncio.Condition()
        intake.on_delivery.append(self._count)

    @property
    def status(self) -> str:
        """A few words, for as long as some of what is wanted is missing."""
        done = self.catalog.progress
        return self._doing if done is None else f"listing history {done:.0%}"

    def want(self, wanted: Wanted) -> None:
        if wanted != self._wanted:
            self._holds_text = self._holds_text if wanted.text == self._wanted.text else {}
            self._wanted, self.is_busy = wanted, True
            self.catalog.changed.set()

    async def read(self, sessions: Iterable[Session]) -> None:
        """Wait until these have been read. Raises UserError if they cannot be."""
        sessions = {session for session in sessions if session.brief}
        entries = self._entries_of(sessions)
        if len(entries) > 1 and not self._fits(entries, beside=False):
            raise UserError("That is more history than --keep allows at once.")
        self._awaited |= sessions
        self.catalog.changed.set()
        try:
            async with self._progressed:
                await self._progressed.wait_for(lambda: not self._due(self._entries_of(sessions)))
        finally:
            self._awaited -= sessions
        if failures := [self._failed[entry] for entry in entries if entry in self._failed]:
            raise UserError(failures[0])

    async def run(self, intake: Intake, *, follow: bool) -> None:
        while await self.catalog.changed.wait():
            self.catalog.changed.clear()
            self.is_busy = True
            await self._serve()
            self.is_busy = self.catalog.changed.is_set() or not self.catalog.is_complete
            intake.changed()

    async def _serve(self) -> None:
        """What was opened comes first, and then the rest from the newest, while it is wanted."""
        catalog, wanted, awaited = self.catalog, self._wanted, set(self._awaited)
        self._read = dict.fromkeys(filter(catalog.is_listed, self._read))
        listed = set(catalog.entries.values())
        needed = self._entries_of(wanted.sessions | awaited)
        needed |= {entry for entry in listed if entry.listing.is_asking}
        for entry in sorted(needed, key=_age):
            await self._recall(entry, needed, must=True)
        async with self._progressed:
            self._progressed.notify_all()
        others = sorted(listed - needed, key=_age) if wanted.text or wanted.everything else []
        for place, entry in enumerate(others):
            if self._wanted is not wanted or self._awaited - awaited:
                return
            self._doing = "reading" if wanted.everything else "searching"
            self._doing += f" history {place / len(others):.0%}"
            if not (wanted.everything or entry in self._holds_text):
                await self._scan(others[place:], wanted.text)
            if wanted.everything or self._holds_text.get(entry):
                needed.add(entry)
                if not await self._recall(entry, needed):
                    left = sum(len(one.listing.briefs) for one in self._due(others[place:]))
                    self._doing = f"{count(left, 'older session')} beyond --keep"
                    return
        self._doing = ""

    def _entries_of(self, sessions: Iterable[Session]) -> set[Entry]:
        return set(filter(None, (self.catalog.entries.get(s.name) for s in sessions if s.brief)))

    def _due(self, entries: Iterable[Entry]) -> list[Entry]:
        return [entry for entry in entries if entry not in self._read and entry not in self._failed]

    def _fits(self, entries: Iterable[Entry], *, beside: bool = True) -> bool:
        """`beside` what the store holds."""
        keep, journal = self.catalog.keep, self._intake.store.journal
        events, size = (len(journal), journal.size) if beside else (0, 0)
        for entry in entries:
            events, size = events + entry.events, size + entry.listing.size
        return events <= keep.events and size <= keep.size

    async def _recall(self, entry: Entry, needed: set[Entry], *, must: bool = False) -> bool:
        """False if there is no room for it."""
        if self._due([entry]) and self.catalog.is_listed(entry):
            while not self._fits([entry]):
                if not (spare := [other for other in self._read if other not in needed]):
                    if not must:
                        return False
                    break
                going = spare[: len(spare) // 4 + 1]  # many at once, since that rewrites files
                for other in going:
                    del self._read[other]
                await self.catalog.put_back(going)
            await self._take(entry)
        if entry in self._read:
            self._read[entry] = self._read.pop(entry)
        return True

    async def _take(self, entry: Entry) -> None:
        shared, self._reading = Shared(), entry
        self.catalog.lend(entry, (0, 0))
        try:
            for path in entry.listing.paths:
                stream = self._intake.open_past(path, shared)
                async with aiofiles.open(path, "rb") as file:
                    while self.catalog.is_listed(entry) and (chunk := await file.read(_CHUNK)):
                        await stream.feed(chunk)
                stream.settle()
                if self.catalog.is_listed(entry):
                    stream.close()
        except OSError as error:
            why = "it has been deleted" if isinstance(error, FileNotFoundError) else error.strerror
            self._failed[entry] = f"Cannot read {path}: {why}."
            self._intake.notice(self._failed[entry])
        await self._intake.drained(settled=True)
        self._read[entry], self._reading = None, None

    def _count(self, delivery: Delivery) -> None:
        if delivery.is_past and (entry := self._reading) and entry.held:
            lines, (events, size) = delivery.fresh.lines, entry.held
            size += len(lines) + sum(map(len, lines))
            self.catalog.lend(entry, (events + len(lines), size))

    async def _scan(self, entries: list[Entry], text: str) -> None:
        """The first of these, as many as are quick to go through."""
        known, needle, part, size = self._holds_text, Needle(text), [], 0
        for entry in entries:
            part.append(entry)
            if (size := size + entry.listing.size) > _SCAN_BYTES:
                break

        def scan() -> dict[Entry, bool]:
            return {one: any(_may_hold(path, needle) for path in one.listing.paths) for one in part}

        known.update(await asyncio.to_thread(scan))
        self._intake.changed()


def _age(entry: Entry) -> float:
    return -entry.last


def _may_hold(path: str, needle: Needle) -> bool:
    inflater, before = Inflater(), b""
    try:
        with open(path, "rb") as file:
            while chunk := file.read(_CHUNK):
                for plain in inflater.feed(chunk):
                    if needle.may_be_in(before + plain):
                        return True
                    before = plain[-_OVERLAP:]
    except (OSError, Damaged):
        return True  # reading it will say what is wrong
    return False
