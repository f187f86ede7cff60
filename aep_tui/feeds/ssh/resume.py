"""Which files the far end reads after a reconnect, and in what order.

One that has not changed is left asleep until a file that may copy from it, or that it may copy
from, has to be read. Those are then read in the order of the first time, so they mean the same.
"""

import contextlib
import glob
import os
import re
import stat
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from operator import attrgetter

import msgspec

from aep_tui.feeds.files.feed import Files
from aep_tui.feeds.files.found import Found
from aep_tui.feeds.ssh.reading import Place
from aep_tui.model.signs import Sign, Signs

Kin = Callable[[Files, set[str]], Awaitable[set[str]]]
"""Finds the files that must be read together with these."""

_QUICK_TO_READ = 2**23
_NUMBER = re.compile(r"[.-]\d")


class Resume:
    def __init__(self, cursor: dict[int, bytes], signs: Signs, kin: Kin) -> None:
        """The cursor is by inode alone, since a device's number can change with a restart."""
        decode = msgspec.msgpack.Decoder(Place).decode
        self._places = {inode: decode(place) for inode, place in cursor.items()}
        self._ranks = {inode: rank for rank, inode in enumerate(cursor)}
        self._signs, self._kin = signs, kin
        self._unchanged: set[tuple[int, ...]] = set()
        self._copies: dict[str, Place] = {}

    def prepare(self, feed: Files, began: float) -> None:
        feed.listed = partial(self._asleep, feed)
        feed.rank = lambda inode: self._ranks.get(inode[1], len(self._ranks))
        feed.strays = list(self._rotated(feed, began))
        for path in feed.strays:  # `copytruncate` leaves what we have read under a new inode
            with contextlib.suppress(OSError), open(path, "rb") as file:
                found = (place for place in self._places.values() if place.is_in(file.fileno()))
                self._copies[path] = max(found, key=attrgetter("offset"), default=Place())

    def place_in(self, path: str, descriptor: int) -> Place:
        """How much of this file the near end has. It is told only once."""
        own = self._places.pop(os.fstat(descriptor).st_ino, None)
        places = filter(None, (own, self._copies.pop(path, None)))
        return next((place for place in places if place.is_in(descriptor)), Place())

    def _rotated(self, feed: Files, began: float) -> Iterable[str]:
        """What a named file has been renamed to while we were away, once or several times."""
        named = {*feed.patterns, *(path for one in feed.patterns for path in glob.iglob(one))}
        for folder in {os.path.dirname(path) for path in named if not os.path.isdir(path)}:
            for path in set(glob.iglob(f"{glob.escape(folder)}/*")) - named:
                is_numbered = any(path[: mark.start()] in named for mark in _NUMBER.finditer(path))
                with contextlib.suppress(OSError):
                    if not stat.S_ISREG((status := os.stat(path)).st_mode):
                        continue
                    if (is_numbered and status.st_mtime >= began) or self._is_known(path, status):
                        yield path

    def _is_known(self, path: str, status: os.stat_result) -> bool:
        if stat.S_ISREG(status.st_mode) and (place := self._places.get(status.st_ino)):
            with contextlib.suppress(OSError), open(path, "rb") as file:
                return place.is_in(file.fileno())
        return False

    async def _asleep(self, feed: Files, files: Iterable[Found]) -> set[str]:
        # The request that stands in for a blocked agent's prompt is made from its transcript.
        signs = self._signs.processes.items()
        blocked = [name for (_, name), known in signs if known.sign is Sign.BLOCKED]
        sizes, awake = {}, set()
        for file in files:
            if self._is_unchanged(file) and not any(name in file.path for name in blocked):
                sizes[file.path] = file.status.st_size
            else:
                awake.add(file.path)
        if not (awake and sizes):
            return set(sizes)
        if sum(sizes.values()) < _QUICK_TO_READ:
            return set()
        return sizes.keys() - await self._kin(feed, awake)

    def _is_unchanged(self, file: Found) -> bool:
        place = self._places.get(file.status.st_ino)
        if place is None or place.owed or not place.offset == place.settled == file.status.st_size:
            return False
        if file.version not in self._unchanged and self._is_known(file.path, file.status):
            self._unchanged.add(file.version)
        return file.version in self._unchanged
