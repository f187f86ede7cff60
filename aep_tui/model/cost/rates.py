"""The shape of a model's prices."""

from msgspec import Struct


class Rates(Struct, frozen=True, gc=False, array_like=True):
    """US dollars for a million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float
    above: int = -1
    """They hold for the whole of a request whose input is longer than this."""


Tariff = tuple[Rates, ...]
"""Those for the longest requests come first."""


class Listing(Struct, frozen=True, gc=False, array_like=True):
    window: int | None
    tariffs: tuple[tuple[str, str, Tariff], ...]
    """Each with its service, which is "" for the usual one, and its first day. Newest first."""
