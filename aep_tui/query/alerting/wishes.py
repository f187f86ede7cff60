"""What the person wants to be told of."""

from enum import StrEnum

from msgspec import Struct

from aep_tui.query.budget import Budget


class Reason(StrEnum):
    """The gravest first."""

    GONE = "gone"
    FAILED = "failed"
    LOOPING = "looping"
    STUCK = "stuck"
    COST = "cost"
    CONTEXT = "context"
    IDLE = "idle"
    """It has handed the turn back after long work."""


class Wishes(Struct, frozen=True):
    reasons: frozenset[Reason] = frozenset(Reason)
    long_work_seconds: float = 60
    budget: Budget = Budget()
