"""What a call did to files, in words that are no agent's own.

A format or an emitter lists it in the `data` of the call's `tool.completed`, under `EDITS`.
"""

import zlib
from collections.abc import Callable

from msgspec import Struct, to_builtins

from aep_tui.formats.thread import Outcome
from aep_tui.protocol.event import Record

EDITS = "x.aep-tui.edits"


class Edit(Struct, frozen=True, omit_defaults=True):
    """Only `path` is needed. The more that is given, the more can be shown."""

    path: str
    """From the session's `cwd`, unless it is absolute."""
    kind: str = "update"
    """Or "add", or "delete"."""
    to: str | None = None
    """Where the file was moved to."""
    diff: str | None = None
    """Unified hunks. One whose place is not known has a bare `@@`."""
    old: str | None = None
    new: str | None = None
    """In place of `diff`: all of a deleted or an added file, or a part that an update replaced."""
    new_in: str | None = None
    """The call's argument that holds `new`, so that it need not be said twice."""
    before: str | None = None
    after: str | None = None
    """Digests of the file, of any one kind. They show if something else changed it in between."""
    tabs: int = 0
    """How many spaces stand for each tab that begins a line of `diff`, if any do."""
    hides_cr: bool = False
    """Whether `diff` has LF even where the file has CRLF, and keeps it."""
    may_replace: bool = False
    """Whether an added file may have taken the place of one that was there."""
    note: str = ""

    @property
    def is_told(self) -> bool:
        """Whether anything is known of its lines."""
        return (self.diff, self.old, self.new) != (None, None, None)

    @property
    def fate(self) -> str:
        """Empty if the file was there before, and still is."""
        added = "new or replaced" if self.may_replace else "new"
        return {"add": added, "delete": "deleted"}.get(self.kind, "")


Reader = Callable[[Record, str], list[Edit]]
"""Is given a completed call's arguments and its result."""

READERS: dict[str, Reader] = {}
"""By tool, for a call whose end lists no edits, as when an adapter or a transcript has not said."""


def reads(*tools: str) -> Callable[[Reader], Reader]:
    def add(reader: Reader) -> Reader:
        READERS.update(dict.fromkeys(tools, reader))
        return reader

    return add


def with_edits(outcome: Outcome, edits: list[Edit]) -> Outcome:
    return Outcome(outcome.type, outcome.data | {EDITS: to_builtins(edits)}) if edits else outcome


def digest(content: str | None) -> str | None:
    """A file that is read has its CRLF made LF, and one that is written does not."""
    if content is None:
        return None
    plain = content.replace("\r\n", "\n") if "\r" in content else content
    return f"{zlib.crc32(plain.encode(errors='replace')):08x}"


def with_spaces(line: str, tabs: int) -> str:
    """A line as an edit with that `tabs` spells it."""
    rest = line.lstrip("\t")
    return " " * (tabs * (len(line) - len(rest))) + rest
