"""What the person wants to be told of."""

import math
from enum import StrEnum

from msgspec import Struct

from aep_tui.model.spending import Spending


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


class Budget(Struct, frozen=True):
    """For each session."""

    cost: float = math.inf
    """With its subagents'."""
    currency: str = "USD"
    context: float = math.inf

    def is_overspent(self, spent: Spending) -> bool:
        """The part whose cost is known is enough to tell."""
        return dict(spent.at_least).get(self.currency, 0) > self.cost


class Wishes(Struct, frozen=True):
    reasons: frozenset[Reason] = frozenset(Reason)
    long_work_seconds: float = 60
    budget: Budget = Budget()
