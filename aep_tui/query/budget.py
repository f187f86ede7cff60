"""How much a session may use before the person wants to know."""

import math

from msgspec import Struct

from aep_tui.model.spending import Spending


class Budget(Struct, frozen=True):
    cost: float = math.inf
    """With its subagents'."""
    currency: str = "USD"
    context: float = math.inf

    def is_overspent(self, spent: Spending) -> bool:
        """The part whose cost is known is enough to tell."""
        return dict(spent.at_least).get(self.currency, 0) > self.cost
