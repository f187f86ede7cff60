"""The shape of a model's prices."""

from msgspec import Struct, convert

_FAST = "fast", "priority"


class Rates(Struct, frozen=True, gc=False, array_like=True):
    """US dollars for a million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float
    above: int = -1
    """They hold for the whole of a request whose input is longer than this."""

    @classmethod
    def of(cls, figures: list[float]) -> "Rates":
        return convert(figures, cls)


Tariff = tuple[Rates, ...]
"""Those for the longest requests come first."""


class Listing(Struct, frozen=True, gc=False, array_like=True):
    window: int | None
    tariffs: tuple[tuple[str, str, Tariff], ...]
    """Each with its service, which is "" for the usual one, and its first day. Newest first."""

    @classmethod
    def flat(cls, window: int | None, input: float, output: float, **others: float) -> "Listing":
        """The same on any day and for any length. `fast` is what fast mode multiplies them by."""
        read, write = others.get("cache_read", input), others.get("cache_write", input)
        usual = input, output, read, write, others.get("cache_write_1h", write)
        factors = {"": 1.0} | {name: others["fast"] for name in _FAST if "fast" in others}
        scaled = {name: [rate * factor for rate in usual] for name, factor in factors.items()}
        return cls(window, tuple((name, "", (Rates.of(r),)) for name, r in scaled.items()))
