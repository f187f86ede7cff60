"""Which model each token went to. Nothing is priced until somebody looks: see `cost/bills.py`."""

from collections import defaultdict
from functools import partial
from sys import intern
from typing import Any

from msgspec import Struct, field

from aep_tui.formats.emitters import TWINS
from aep_tui.model.spending import Costs
from aep_tui.model.usage import Usage
from aep_tui.protocol.event import USAGE_REPORTED, Event, ModelRequest

_ONE_REQUEST = dict.fromkeys((USAGE_REPORTED, "message.agent.replied", *TWINS), ModelRequest())
"""Other types may sum up several: a step or a run may go round its loop many times."""


class Charge(Struct, gc=False):
    """The tokens of one event."""

    index: int
    model: str | None
    day: str
    input: int
    output: int
    read: int | None = None
    written: int = 0
    request: ModelRequest | None = None
    """None if they may be a sum over several."""
    is_paid: bool = False
    """Whether the event gave their cost."""
    names_model: bool = False
    costs: Costs = ()


def charge_of(event: Event, index: int, usage: Usage, model: str | None) -> Charge:
    data = event.data
    return Charge(
        index,
        model,
        intern(event.time[:10]),
        usage.input_tokens or 0,
        usage.output_tokens or 0,
        data.cache_read_tokens,
        data.cache_write_tokens or 0,
        data.request or _ONE_REQUEST.get(event.type),
        bool(usage.costs),
        bool(data.model or data.response_model),
        usage.costs,
    )


class Bill(Struct, frozen=True, gc=False):
    """A sum of charges."""

    input: int = 0
    output: int = 0
    cached: int | None = None
    estimate: float = 0
    priced: int = 0
    """How many of its tokens the estimate is for."""
    unpriced: int = 0
    paid: int = 0
    """How many of its events gave a cost."""

    def plus(self, other: "Bill", times: int = 1) -> "Bill":
        cached = self.cached if other.cached is None else (self.cached or 0) + times * other.cached
        return Bill(
            self.input + times * other.input,
            self.output + times * other.output,
            cached,
            self.estimate + times * other.estimate,
            self.priced + times * other.priced,
            self.unpriced + times * other.unpriced,
            self.paid + times * other.paid,
        )


class Account(Struct, gc=False):
    """A run's, or that of what a session did outside its runs. Most have only one end."""

    charges: list[Charge] = []
    ends: tuple[Charge, ...] = ()
    """The totals that its ends have stated."""
    carried: Bill = Bill()
    """For events that have since been evicted."""
    sums: list[Bill] | None = None
    """The running sum of its charges after each full block of them, as far as it has been read."""
    last_read: tuple[object, Any] | None = None
    """The figures of a run that is over, under what they are true of."""


class Ledger(Struct, gc=False):
    accounts: defaultdict[str | None, Account] = field(
        default_factory=partial(defaultdict, Account)
    )
    """By the name of the run."""
    gone: Bill = Bill()
    """For runs that have been evicted."""
    entries: int = 0
    last_read: tuple[tuple[int, int], Bill] | None = None
    """The session's bill, under the moment and the count of entries that it is true of."""
