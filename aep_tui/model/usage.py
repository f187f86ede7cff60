"""Tokens and cost."""

from collections import defaultdict
from collections.abc import Iterable
from sys import intern

from msgspec import Struct

from aep_tui.protocol.event import Data

_MOST = 10**18


class Usage(Struct, frozen=True, gc=False):
    """None means that nobody said, which is not the same as none used."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    costs: tuple[tuple[str, float], ...] = ()
    """An amount for each currency. They are never added together."""

    @classmethod
    def of(cls, data: Data) -> "Usage":
        if data.input_tokens is None and data.output_tokens is None and data.cost is None:
            return NOTHING
        costs: tuple[tuple[str, float], ...] = ()
        if cost := data.cost:
            parts = (cost.prompt, cost.completion, cost.cache, cost.reasoning)
            stated = [part for part in parts if part is not None]
            amount = sum(stated) if cost.total is None and stated else cost.total
            if amount is not None and abs(amount) < _MOST:  # or a sum could overflow
                costs = ((intern(cost.currency or ""), amount),)
        return cls(_plausible(data.input_tokens), _plausible(data.output_tokens), costs)

    @classmethod
    def total(cls, usages: "Iterable[Usage]") -> "Usage":
        """A sum that comes out the same in any order, which adding floats one by one does not."""
        inputs, outputs, amounts = 0, 0, defaultdict[str, list[float]](list)
        for usage in usages:
            inputs += usage.input_tokens or 0
            outputs += usage.output_tokens or 0
            for currency, amount in usage.costs:
                amounts[currency].append(amount)
        return cls(inputs, outputs, tuple(sorted((c, sum(sorted(a))) for c, a in amounts.items())))

    @property
    def tokens(self) -> int:
        return (self.input_tokens or 0) + (self.output_tokens or 0)

    def __add__(self, other: "Usage") -> "Usage":
        if self is NOTHING or other is NOTHING:
            return other if self is NOTHING else self
        costs = self.costs or other.costs
        if self.costs and other.costs:
            amounts = dict(self.costs)
            for currency, amount in other.costs:
                amounts[currency] = amounts.get(currency, 0) + amount
            costs = tuple(sorted(amounts.items()))
        inputs = _add(self.input_tokens, other.input_tokens)
        return Usage(inputs, _add(self.output_tokens, other.output_tokens), costs)

    def beyond(self, other: "Usage") -> "Usage":
        """By how much each of these figures exceeds `other`'s."""
        if self is NOTHING or other is NOTHING:
            return self
        paid = dict(other.costs)
        return Usage(
            self.input_tokens and max(self.input_tokens - (other.input_tokens or 0), 0),
            self.output_tokens and max(self.output_tokens - (other.output_tokens or 0), 0),
            tuple((name, max(amount - paid.get(name, 0), 0)) for name, amount in self.costs),
        )

    def otherwise(self, other: "Usage") -> "Usage":
        """These figures where they are stated, and `other`'s where they are not."""
        if self is NOTHING or other is NOTHING:
            return other if self is NOTHING else self
        return Usage(
            other.input_tokens if self.input_tokens is None else self.input_tokens,
            other.output_tokens if self.output_tokens is None else self.output_tokens,
            self.costs or other.costs,
        )


NOTHING = Usage()


def _plausible(tokens: int | None) -> int | None:
    return tokens if tokens is None or 0 <= tokens < _MOST else None


def _add(a: int | None, b: int | None) -> int | None:
    return b if a is None else a if b is None else a + b
