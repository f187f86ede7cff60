"""Which model each token went to. Nothing is priced until somebody looks: see `cost/bills.py`."""

from collections import defaultdict
from sys import intern

from msgspec import Struct, field

from aep_tui.model.usage import Usage
from aep_tui.protocol.event import Event, ModelRequest

_PLAIN = ModelRequest()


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

    @classmethod
    def of(
        cls, event: Event, index: int, usage: Usage, model: str | None, is_one_request: bool
    ) -> "Charge":
        data = event.data
        return cls(
            index,
            model,
            intern(event.time[:10]),
            usage.input_tokens or 0,
            usage.output_tokens or 0,
            data.cache_read_tokens,
            data.cache_write_tokens or 0,
            data.request or (_PLAIN if is_one_request else None),
            bool(usage.costs),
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
    """A run's, or that of what a session did outside its runs."""

    charges: list[Charge] = []
    ends: list[Charge] = []
    """The totals that its ends have stated."""
    carried: Bill = Bill()
    """For events that have since been evicted."""
    sums: list[Bill] = []
    """The running sum of its charges after each full block of them, as far as it has been read."""


class Ledger(Struct, gc=False):
    accounts: defaultdict[str | None, Account] = field(default_factory=lambda: defaultdict(Account))
    """By the name of the run."""
    entries: int = 0
    last_read: tuple[tuple[int, int], Bill] | None = None
    """The session's bill, under the moment and the count of entries that it is true of."""
