"""What a session has spent, in parts that add up to it."""

import math
from collections.abc import Hashable, Sequence
from typing import Any, Generic, TypeVar

from aep_tui.model.cost import bills
from aep_tui.model.spending import Spending
from aep_tui.model.storage.ledger import Bill, Charge
from aep_tui.model.usage import Usage

K = TypeVar("K", bound=Hashable)
_COST = "cost in "
_Figures = dict[str, Any]
"""Counts of tokens, and amounts of money."""


class Split(Generic[K]):
    def __init__(self) -> None:
        self._parts: dict[K, _Figures] = {}

    def charge(self, key: K, charges: Sequence[Charge]) -> None:
        bill = bills.add(Bill(), charges)
        paid = Usage.total(Usage(costs=c.costs) for c in charges).costs if bill.paid else ()
        self._add(key, _figures(Usage(bill.input, bill.output, paid), bill))

    def absorb(self, other: "Split[K]") -> None:
        for key, figures in other._parts.items():
            self._add(key, figures)

    def drop_estimates(self) -> None:
        for figures in self._parts.values():
            for name in ("estimate", "priced", "unpriced"):
                figures.pop(name, None)

    def settle(self, usage: Usage, bill: Bill, end: K) -> None:
        """Make the parts come to this. What they lack is the end's; so is the whole of a figure
        that they exceed, since nothing says which of them was wrong."""
        whole, parts = _figures(usage, bill), list(self._parts.values())
        if parts in ([], [whole]):  # as for most
            self._parts = self._parts or {end: whole}
            return
        for name in set(whole).union(*parts):
            total, told = whole.get(name, 0), sum([figures.get(name, 0) for figures in parts])
            if total == told or (isinstance(told, float) and math.isclose(total, told)):
                continue
            if told > total:
                for figures in parts:
                    figures.pop(name, None)
            if rest := total if told > total else total - told:
                self._add(end, {name: rest})

    def spendings(self) -> dict[K, Spending]:
        return {key: _spending(figures) for key, figures in self._parts.items() if figures}

    def _add(self, key: K, more: _Figures) -> None:
        if (figures := self._parts.setdefault(key, more)) is not more:
            for name, figure in more.items():
                figures[name] = figures.get(name, 0) + figure


def _figures(usage: Usage, bill: Bill) -> _Figures:
    figures = {
        "input": usage.input_tokens,
        "cached": bill.cached,
        "output": usage.output_tokens,
        "estimate": bill.estimate,
        "priced": bill.priced,
        "unpriced": bill.unpriced,
    }
    costs = {_COST + currency: amount for currency, amount in usage.costs}
    return {name: figure for name, figure in figures.items() if figure} | costs


def _spending(figures: _Figures) -> Spending:
    costs = [(name[len(_COST) :], n) for name, n in figures.items() if name.startswith(_COST)]
    get = figures.get
    priced = get("priced", "estimate" in figures)  # an end may have an estimate and no tokens
    bill = Bill(0, 0, get("cached"), get("estimate", 0), priced, get("unpriced", 0))
    return bills.spending(Usage(get("input"), get("output"), tuple(sorted(costs))), bill)
