"""Files, folders and globs.

They are polled, which works alike on every file system, NFS and WSL included. The few files that
changed last are held open and checked often; the rest are found by a slower scan. Where
there are so many that scans are seconds apart, the system's notifications tell of changes sooner.
"""

import asyncio
import contextlib
import glob
import math
import os
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Container, Iterable, Sequence
from pathlib import Path

from aep_tui.errors import UserError
from aep_tui.feeds.files.found import Found, Inode
from aep_tui.feeds.files.notifications import Notifications
from aep_tui.feeds.files.side_files import SideFiles
from aep_tui.feeds.files.tail import Sink, Tail
from aep_tui.feeds.files.walk import Walk
from aep_tui.feeds.intake import Feed, FeedState, Intake
from aep_tui.pacing import Pacer
from aep_tui.text import count

_HELD_OPEN = 16
_BACKLOG_BYTES = 2**20
_WARM_SECONDS = 600
_REWRITES_TOLD = 3
_BUSY_POLL, _WARM_POLL, _COLD_POLL = 0.05, 0.015, 0.1
_SHORTEST_PAUSE, _LONG_PAUSE, _LONGEST_PAUSE = 0.25, 0.5, 3


class Files(Feed):
    _intake: Intake

    def __init__(
        self,
        patterns: Sequence[str],
        label: str = "",
        *,
        newer_than: float = 0,
        excluded: str | None = None,
        only_jsonl: bool = False,
    ) -> None:
        """A pattern need not exist yet. `excluded` is a file of ours, not to be read back.

        `only_jsonl` is for another program's folder, whose other files are none of our business.
        """
        name = _name(patterns)
        super().__init__(name, label or os.path.basename(name.rstrip("/")))
        self.patterns = patterns
        self.strays: Sequence[str] = ()
        """More files, for the first scan only."""
        self.open: Callable[[str, int], Sink] = lambda path, descriptor: self._intake.open(path)
        self.rank: Callable[[Inode], int] = lambda inode: 0
        """Files that have changed together are read by this, and then the oldest first."""
        self.newer_than = newer_than
        self.older: list[float] = []
        """When each transcript or log last changed that is too old to be read, while none is."""
        self.listed: Callable[[Iterable[Found]], Awaitable[Container[str]]] | None = None
        """Says which of the files that are not followed yet an index stands for."""
        self._excluded = excluded
        self._only_jsonl = only_jsonl
        self._tails: dict[Inode, Tail] = {}
        self._held: dict[Inode, Tail] = {}
        self._unreadable: dict[str, str] = {}
        self._side_files = SideFiles()
        self._rewrites: Counter[str] = Counter()
        self._backlog: list[tuple[Tail, int]] = []
        self._too_old: set[Inode] = set()
        self._scanned_at = self._pause = 0.0
        self._trees = Notifications(recursive=True)
        self._parents = Notifications(recursive=False)
        self._is_watching = self._is_hurried = False

    @property
    def progress(self) -> float | None:
        if not self._backlog:
            return None
        read = sum(min(tail.offset, size) for tail, size in self._backlog)
        return read / sum(size for _, size in self._backlog)

    def walk(self) -> Walk:
        return Walk([*self.patterns, *self.strays], self._side_files, self._only_jsonl)

    def look_soon(self) -> None:
        self._is_hurried = True

    async def run(self, intake: Intake, *, follow: bool) -> None:
        self._intake = intake
        intake.report(self, FeedState.LOADING)
        try:
            await self._scan()
            has_none = all(tail.path in self._unreadable for tail in self._tails.values())
            if self._unreadable and has_none and not follow:
                raise UserError(next(iter(self._unreadable.values())))
            busy, grown_at = 0, -math.inf
            while follow:
                warm = time.monotonic() - grown_at < _WARM_SECONDS
                await asyncio.sleep(_BUSY_POLL if busy > 1 else _WARM_POLL if warm else _COLD_POLL)
                grown = self._grown()
                busy = busy + 1 if grown else 0
                if grown:
                    grown_at = time.monotonic()
                    await self._read(grown)
                if self._is_hurried or time.monotonic() >= self._scanned_at + self._pause:
                    await self._scan()
            for tail in self._tails.values():
                tail.end()
        finally:
            for tail in self._held.values():
                tail.release()
            self._trees.watch(())
            self._parents.watch(())

    def _grown(self) -> list[tuple[Inode, os.stat_result]]:
        """Of the files held open or told of. Word of one not yet followed hastens the scan."""
        statuses = {inode: tail.status() for inode, tail in self._held.items()}
        for path, is_new in (self._trees.take() | self._parents.take()).items():
            with contextlib.suppress(OSError):
                told = os.stat(path)
                if (inode := (told.st_dev, told.st_ino)) in self._tails:
                    statuses[inode] = told
                elif is_new or inode in self._too_old:
                    self._pause = _SHORTEST_PAUSE
        return [(i, s) for i, s in statuses.items() if s and self._tails[i].is_behind(s)]

    async def _scan(self) -> None:
        """Find what is new, changed or gone, and decide when to look again."""
        began, pacer = time.thread_time(), Pacer()
        excluded = _inode_at(self._excluded)
        present: dict[Inode, os.stat_result] = {}
        new_paths, self._too_old = set(), set()
        walk, unknown, older = self.walk(), dict[Inode, Found](), []
        for found in walk:
            if (inode := found.inode) in self._tails:
                self._tails[inode].path, present[inode] = found.path, found.status
            elif found.status.st_mtime < self.newer_than:
                self._too_old.add(inode)
                if not (self._tails or self._side_files.includes(found.path)):
                    older.append(found.status.st_mtime)
            elif inode != excluded:
                unknown[inode] = found
            await pacer.breathe()
        self.older, self.strays = older, ()
        for path, error in walk.errors.items():
            self._complain(path, error)
        listed = await self.listed(unknown.values()) if self.listed else ()
        self._is_hurried = False
        for inode, (path, status, sniff) in unknown.items():
            if path in listed:
                self._too_old.add(inode)
            else:
                self._tails[inode] = Tail(path, status.st_ino, self.open, self._rewritten, sniff)
                present[inode] = status
                new_paths.add(path)
        cost = time.thread_time() - began
        for inode in self._tails.keys() - present.keys():
            tail = self._tails[inode]
            if renamed := _renamed(tail, inode):
                present[inode] = renamed
                continue
            gone = tail.status()
            if tail.offset and tail.path in new_paths and not (gone and gone.st_nlink):
                self._rewritten(tail.path)  # by renaming another over it
                new_paths.remove(tail.path)
            # A writer may go on for a while in a file that has been rotated away.
            if not gone or time.time() - gone.st_ctime > _WARM_SECONDS:
                self._held.pop(inode, None)
                tail.release()
                self._tails.pop(inode).end()
        changed = [item for item in present.items() if self._tails[item[0]].is_behind(item[1])]
        await self._read(sorted(changed, key=lambda item: item[1].st_mtime_ns))
        self._scanned_at = time.monotonic()
        self._pause = min(max(cost * 100, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        self._is_watching |= self._pause > _LONG_PAUSE
        if self._is_watching:
            self._trees.watch(walk.trees)
            self._parents.watch(walk.parents)

    async def _read(self, changed: list[tuple[Inode, os.stat_result]]) -> None:
        sizes = [(self._tails[inode], status.st_size) for inode, status in changed]
        if sum(abs(size - tail.offset) for tail, size in sizes) > _BACKLOG_BYTES:
            self._backlog = sizes if any(size for _, size in sizes) else []
            self._intake.report(self, FeedState.LOADING)
        is_side_file = self._side_files.includes
        inodes = [inode for inode, _ in changed]
        for inode in sorted(
            inodes, key=lambda i: (is_side_file(self._tails[i].path), self.rank(i))
        ):
            tail = self._tails[inode]
            try:
                await tail.catch_up()
                self._unreadable.pop(tail.path, None)
            except OSError as error:
                self._complain(tail.path, error)
            finally:
                self._hold(inode)
        if self.state is FeedState.LOADING:
            await self._intake.caught_up(self)
        self._backlog = []
        unreadable = f", {len(self._unreadable):,} unreadable" if self._unreadable else ""
        self._intake.report(self, FeedState.LIVE, count(len(self._tails), "file") + unreadable)

    def _hold(self, inode: Inode) -> None:
        self._held.pop(inode, None)
        self._held[inode] = self._tails[inode]
        if len(self._held) > _HELD_OPEN:
            self._held.pop(next(iter(self._held))).release()

    def _complain(self, path: str, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError) and path not in self._unreadable:
            self._unreadable[path] = f"Cannot read {path}: {error.strerror}."
            self._intake.notice(self._unreadable[path])

    def _rewritten(self, path: str) -> None:
        self._rewrites[path] += 1
        if self._rewrites[path] < _REWRITES_TOLD:
            self._intake.notice(f"{path} was rewritten, so it is read again from its start.")
        elif self._rewrites[path] == _REWRITES_TOLD:
            self._intake.notice(
                f"{path} was rewritten again, as by rotation. No more will be said of it."
            )


def _name(patterns: Sequence[str]) -> str:
    if len(patterns) > 2:
        return count(len(patterns), "path")
    folder = f"{os.path.dirname(patterns[0])}/"
    return " and ".join([patterns[0], *(path.removeprefix(folder) for path in patterns[1:])])


def _renamed(tail: Tail, inode: Inode) -> os.stat_result | None:
    """Follow a file that is not held open to a name such as `a.jsonl.1`, if it has more to read."""
    path = Path(tail.path)
    with contextlib.suppress(OSError):
        for candidate in () if tail.status() else path.parent.glob(f"{glob.escape(path.stem)}*"):
            status = candidate.stat()
            if (status.st_dev, status.st_ino) == inode and tail.is_behind(status):
                tail.path = str(candidate)
                return status
    return None


def _inode_at(path: str | None) -> Inode | None:
    try:
        status = os.stat(path or "")
    except OSError:
        return None
    return status.st_dev, status.st_ino
