"""A session's line in the table, kept as plain values so that its events need not be."""

import marshal
import math
from collections.abc import Iterator

from msgspec import Struct, convert, to_builtins

from aep_tui.model.spending import Spending
from aep_tui.model.state import State

QUARTER_HOUR = 900
"""In seconds. Every zone's midnight is at the start of one."""


class Share(Struct, frozen=True, gc=False, array_like=True):
    """What a session did with one model in one quarter of an hour. None is for unknown."""

    quarter: int | None
    model: str | None
    spending: Spending
    runs: int = 0
    calls: int = 0
    failures: int = 0
    """Of its calls."""


def pack(shares: list[Share]) -> bytes:
    return marshal.dumps(to_builtins(shares))


class Loop(Struct, frozen=True, gc=False, array_like=True):
    """An open run's last calls, where they are one call."""

    calls: int
    failed: int
    """How many of the latest failed."""
    alike: int
    """How many of the latest had one result."""


class Work(Struct, frozen=True, gc=False, array_like=True):
    """What a session's events say of it, whatever the time is."""

    last: float | None
    outcome: State = State.DONE
    """Of its last run that ended, unless the session's own end says worse."""
    has_ended: bool = False
    is_open: bool = False
    """Whether a run or a call is."""
    is_in_call: bool = False
    has_replied: bool = False
    """Whether its open run ends in a reply so far. Not every transcript marks the end of a turn."""
    asked_at: float | None = None
    """When the first of its open requests was made."""
    waits_until: float = -math.inf
    """When the last of its open requests expires."""
    is_only_written: bool = False
    """Whether those are known only from a transcript, which does not say when its agent dies."""
    is_paused: bool = False
    loop: Loop | None = None


class Brief(Struct, frozen=True, gc=False, array_like=True):
    """What `Summary` gives under the same names."""

    source: str
    agent: str
    name: str
    parent: str | None
    title: str
    project: str
    branch: str | None
    model: str | None
    doing: str
    work: Work
    started: float | None
    spending: Spending
    context: float | None
    events: int
    failures: int
    subagents: "tuple[Brief, ...]"
    packed_shares: bytes = b""
    """Only the index gives them. They are packed since few readers of a brief want them."""

    @property
    def shares(self) -> list[Share]:
        return convert(marshal.loads(self.packed_shares), list[Share])

    @property
    def last(self) -> float | None:
        return self.work.last

    def family(self) -> "Iterator[Brief]":
        yield self
        for subagent in self.subagents:
            yield from subagent.family()
