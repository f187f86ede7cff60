"""Reading listed sessions when they are wanted, and putting others back to make room."""

import asyncio
import contextlib
from collections.abc import Iterable

from aep_tui.errors import UserError
from aep_tui.feeds.intake import Delivery, Feed, Intake
from aep_tui.formats.shared import Shared
from aep_tui.index.catalog import Catalog, Entry
from aep_tui.index.sieve import Sieve, chunks_of
from aep_tui.index.wanted import Wanted
from aep_tui.model.session import Session
from aep_tui.text import count


class _Outdated(Exception):
    """Something else is wanted by now."""


class Recall(Feed):
    def __init__(self, intake: Intake, catalog: Catalog) -> None:
        super().__init__("history")
        self.catalog = catalog
        self.is_busy = False
        self._intake = intake
        self._doing = ""
        self._wanted = Wanted()
        self._awaited: list[set[Session]] = []
        self._is_outdated = False
        self._read: dict[Entry, None] = {}
        """The least lately wanted first."""
        self._sieve: Sieve | None = None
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
            if wanted.text != self._wanted.text:
                self._sieve = Sieve(wanted.text, lambda: self._is_outdated) if wanted.text else None
            self._wanted = wanted
            self._begin_again()

    async def read(self, sessions: Iterable[Session]) -> None:
        """Wait until these have been read. Raises UserError if none can be."""
        sessions = {session for session in sessions if session.brief}
        entries = self._entries_of(sessions)
        if len(entries) > 1 and not self._fits(entries, beside=False):
            raise UserError("That is more history than --keep allows at once.")
        self._awaited.append(sessions)
        self._begin_again()
        try:
            async with self._progressed:
                await self._progressed.wait_for(
                    lambda: self._entries_of(sessions) <= self._read.keys()
                )
        finally:
            self._awaited.remove(sessions)
        if entries and all(entry.fault for entry in entries):
            raise UserError(entries.pop().fault)

    async def run(self, intake: Intake, *, follow: bool) -> None:
        while await self.catalog.changed.wait():
            self.catalog.changed.clear()
            self.is_busy, self._is_outdated = True, False
            with contextlib.suppress(_Outdated):
                self._doing = await self._serve()
            self.is_busy = self.catalog.changed.is_set() or not self.catalog.is_complete
            intake.changed()

    def _begin_again(self) -> None:
        self.is_busy = self._is_outdated = True
        self.catalog.changed.set()

    async def _serve(self) -> str:
        """Returns what there was no room for."""
        wanted, sieve, listed = self._wanted, self._sieve, set(self.catalog.entries.values())
        self._read = dict.fromkeys(filter(self.catalog.is_listed, self._read))
        in_hand = self._entries_of(wanted.in_hand.union(*self._awaited))
        needed = in_hand | {entry for entry in listed if entry.listing.is_asking}
        for entry in sorted(needed, key=lambda entry: (entry not in in_hand, _age(entry))):
            await self._recall(entry, needed, must=True)
            if entry.fault and entry.fault not in self._intake.notices:
                self._intake.notice(entry.fault)
        async with self._progressed:
            self._progressed.notify_all()
        opened = sorted(self._entries_of(wanted.opened), key=_age)
        left = await self._recall_all(opened, needed)
        if sieve or wanted.everything:
            shown = self._entries_of(wanted.shown)
            others = sorted(listed - needed, key=lambda entry: (entry not in shown, _age(entry)))
            unsearched = await self._search(sieve, others, needed) if sieve else []
            left += await self._recall_all(others, set(needed)) if wanted.everything else unsearched
            if sieve and not unsearched and sieve.may_have_missed:
                unread = [entry for entry in others if entry not in self._read]
                left += await self._search(sieve, unread, needed, thorough=True)
        missing = sum(len(entry.listing.briefs) for entry in set(left) - self._read.keys())
        return f"{count(missing, 'older session')} beyond --keep" if missing else ""

    async def _recall_all(self, entries: list[Entry], needed: set[Entry]) -> list[Entry]:
        """Returns them all if there is no room for some."""
        for place, entry in enumerate(entries):
            self._go_on("reading", place / len(entries))
            if not await self._recall(entry, needed):
                return entries
        return []

    async def _search(
        self, sieve: Sieve, entries: list[Entry], needed: set[Entry], *, thorough: bool = False
    ) -> list[Entry]:
        """Read those that hold the text, the first whatever room there is. Returns the rest from
        where there is no more."""
        is_first = True
        for place, entry in enumerate(entries):
            self._go_on("searching", place / len(entries))
            if await sieve.holds(entries, place, thorough=thorough):
                if not await self._recall(entry, needed, must=is_first):
                    return entries[place:]
                is_first = False
        return []

    def _go_on(self, doing: str, done: float) -> None:
        if self._is_outdated:
            raise _Outdated
        before, self._doing = self._doing, f"{doing} history {done:.0%}"
        if self._doing != before:
            self._intake.changed()

    def _entries_of(self, sessions: Iterable[Session]) -> set[Entry]:
        return set(filter(None, (self.catalog.entries.get(s.name) for s in sessions if s.brief)))

    def _fits(self, entries: Iterable[Entry], *, beside: bool = True) -> bool:
        """`beside` what the store holds."""
        keep, journal = self.catalog.keep, self._intake.store.journal
        events, size = (len(journal), journal.size) if beside else (0, 0)
        for entry in entries:
            events, size = events + entry.events, size + entry.listing.size
        return events <= keep.events and size <= keep.size

    async def _recall(self, entry: Entry, needed: set[Entry], *, must: bool = False) -> bool:
        """False if there is no room for it. Otherwise it joins `needed`."""
        if entry not in self._read and self.catalog.is_listed(entry):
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
        needed.add(entry)
        return True

    async def _take(self, entry: Entry) -> None:
        """Nothing is queued once the entry is no longer listed: a feed may be reading it."""
        shared, self._reading, entry.fault = Shared(), entry, ""
        self.catalog.lend(entry, (0, 0))
        for path in entry.listing.paths:
            stream = self._intake.open_past(path, shared)
            try:
                async for chunk in chunks_of(path):
                    if not self.catalog.is_listed(entry):
                        break
                    await stream.feed(chunk)
            except OSError as error:
                is_gone = isinstance(error, FileNotFoundError)
                why = "it has been deleted" if is_gone else error.strerror
                entry.fault = f"Cannot read {path}: {why}."
            if self.catalog.is_listed(entry):
                stream.settle()
                stream.close()
        await self._intake.drained(settled=True)
        self._read[entry], self._reading = None, None

    def _count(self, delivery: Delivery) -> None:
        if delivery.is_past and (entry := self._reading) and entry.held:
            lines, (events, size) = delivery.fresh.lines, entry.held
            entry.duplicates += len(delivery.batch.lines) - len(lines)
            size += len(lines) + sum(map(len, lines))
            self.catalog.lend(entry, (events + len(lines), size))


def _age(entry: Entry) -> float:
    return -entry.last
