"""What streams that are read together know in common, since one may copy another's history."""

import re
from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakSet

from aep_tui.formats.shelf import Archive, Table
from aep_tui.pacing import Job
from aep_tui.protocol.emit import Draft
from aep_tui.protocol.event import Record

T = TypeVar("T")

RANDOM_ID = re.compile(r"[0-9A-Za-z]{16}|[0-9a-f]{4}-[0-9a-f]{12}")


class Forgetful:
    def forget(self, archive: Archive) -> None:
        """History has been dropped: shelve ids, and let go of whatever else is finished with."""


class Shared:
    def __init__(self) -> None:
        self.out: list[Draft | Record] = []
        """Where events go. It belongs to the stream being read, whosever session they are in."""
        self.unsure: list[Draft] = []
        """Likewise, the ends among them that a following record may yet correct."""
        self.holding: set[Callable[[], None]] = set()
        """Likewise, what to call for the events that are held back, once no more is coming."""
        self.forgetful: WeakSet[Forgetful] = WeakSet()
        self._owners: Table = {}
        self._states: dict[object, Any] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._owners

    def claim(self, name: str, owner: object) -> bool:
        """Whether an id is this owner's, as it is if nobody had it before."""
        self.mention(name)
        return self._owners.setdefault(name, owner) == owner

    def mention(self, name: str) -> None:
        """This stream may read differently beside another that has this id or session name."""

    def key(self, given: str, record: str) -> str:
        """What to build event ids on: the model's id, if it is unique, or else its record's too."""
        is_unique = RANDOM_ID.search(given) and self.claim(given, record)
        return given if is_unique else f"{record}/{given}"

    def one(self, kind: Callable[..., T], *arguments: object) -> T:
        """The one of this kind that all the streams use."""
        if kind not in self._states:
            self._states[kind] = kind(*arguments)
        state: T = self._states[kind]
        return state

    def forget(self) -> Job:
        """No record may be translated until this is done."""
        archive = self.one(Archive)
        self._owners = archive.shelve(self._owners)
        for each in [*self.forgetful, *self._states.values()]:
            if isinstance(each, Forgetful):
                each.forget(archive)
                yield 0.0
        yield from archive.flush()
