"""What the inspector shows beside plain passages. The screen fits each to its width."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from aep_tui.model.spending import Spending
from aep_tui.query.inspecting.details import Passage
from aep_tui.text import money

LABEL_WIDTH = 10


class Labelled(NamedTuple):
    """Text that wraps beside its label, not under it. The label is our own, and so is safe."""

    label: str
    text: str
    role: str = "text"
    label_role: str = "field"


class Meter(NamedTuple):
    """A bar, and a few words of our own after it."""

    label: str
    fraction: float
    text: str


class RunFigures(NamedTuple):
    number: int
    spent: Spending
    """With its subagents'."""
    by_subagents: Spending
    context: float | None


class Chart(NamedTuple):
    runs: list[RunFigures]
    notable: list[tuple[RunFigures, str]]
    """All of a few runs, or the dearest of many, each with what it was asked."""
    currency: str | None
    """That of every run's cost, if there is one. Otherwise they are compared by tokens."""


Block = Passage | Labelled | Meter | Chart


def facts(named: Mapping[str, object], role: str = "text") -> Iterator[Labelled]:
    """Those that are known, in a column."""
    return (Labelled(name.ljust(LABEL_WIDTH), str(f), role) for name, f in named.items() if f)


def tokens_of(spent: Spending) -> int | None:
    is_known = spent.input is not None or spent.output is not None
    return (spent.input or 0) + (spent.output or 0) if is_known else None


def size_of(spent: Spending, currency: str | None) -> float:
    """What runs are compared by."""
    return (tokens_of(spent) if currency is None else dict(spent.at_least).get(currency)) or 0


def price_of(spent: Spending) -> str:
    """A `~` marks an estimate, and a `+` that some tokens have no price."""
    amounts = " & ".join(money(*cost) for cost in spent.at_least)
    return amounts and "~" * spent.is_estimate + amounts + "+" * spent.is_partial
