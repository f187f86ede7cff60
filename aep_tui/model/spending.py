"""What a session or a run has spent, as it is shown: with an estimate where no cost is reported."""

from msgspec import Struct

from aep_tui.model.usage import Usage

Costs = tuple[tuple[str, float], ...]


class Spending(Struct, frozen=True, gc=False, array_like=True):
    """None means that nobody said, which is not the same as none used."""

    input: int | None = None
    """It includes `cached`."""
    cached: int | None = None
    output: int | None = None
    at_least: Costs = ()
    """For each currency, the sum of the parts whose cost is known."""
    is_estimate: bool = False
    is_partial: bool = False
    """Whether some tokens have neither a reported cost nor a known price."""

    @property
    def costs(self) -> Costs:
        """An estimate is of the whole or there is none. What was reported stands in any case."""
        return () if self.is_estimate and self.is_partial else self.at_least

    @property
    def tokens(self) -> int:
        return (self.input or 0) + (self.output or 0)

    def __add__(self, other: "Spending") -> "Spending":
        total = Usage(self.input, self.output, self.at_least)
        total += Usage(other.input, other.output, other.at_least)
        cached = other.cached if self.cached is None else self.cached + (other.cached or 0)
        return Spending(
            *(total.input_tokens, cached, total.output_tokens, total.costs),
            is_estimate=self.is_estimate or other.is_estimate,
            is_partial=self.is_partial or other.is_partial,
        )
