"""One thing that was said or done. Its words stay in the journal until they are wanted."""

from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from aep_tui.model.reading.rows import Row


class Kind(StrEnum):
    PROMPT = "prompt"
    REPLY = "reply"
    ANSWER = "answer"
    """The reply that a run finished with."""
    THINKING = "thinking"
    OUTPUT = "output"
    """What a program printed, as a stream."""
    CALL = "call"
    REQUEST = "request"
    SUBAGENT = "subagent"
    COMPACTION = "compaction"
    STATUS = "status"
    ERROR = "error"
    END = "end"
    """Of a run, however it ended; or of the session, if its row names no run."""


SPOKEN = frozenset({Kind.PROMPT, Kind.REPLY, Kind.ANSWER, Kind.THINKING, Kind.OUTPUT})
"""Those that have `Words`. The rest are told by their rows."""


class Words(NamedTuple):
    text: str
    """As it was sent, so not yet safe to show."""
    remark: str = ""
    """Ours, if that is not the whole of it: withheld, still coming, or with parts missing."""


class Stream(Struct, gc=False):
    """The deltas of one `subject`."""

    slack: int
    """How far `seq` was ahead of the count of the session's events. It grows at a gap."""
    events: list[int] = []
    pieces: list[str] = []
    has_gaps: bool = False
    chars: int | None = None
    ending: str | None = None


class Entry(Struct, eq=False, gc=False):
    kind: Kind
    row: Row
    first: int
    """The event that gives it its place and its time."""
    source: int
    """The event that holds its words, unless a `stream` does."""
    field: str = "text"
    """Where they are in that event's `data`."""
    stream: Stream | None = None
    is_instruction: bool = False
    """A prompt that came as a command, and so is none of the session's own events."""

    @property
    def key(self) -> tuple[int, bool, bool]:
        """It outlasts a rebuild. One event may bring thinking, an answer and an end."""
        return self.first, self.kind is Kind.THINKING, self.kind is Kind.END
