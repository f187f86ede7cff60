"""A model's prices and window: the config's, else the library's, else none."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from aep_tui.model.cost import library
from aep_tui.model.cost.rates import Listing, Tariff

CURRENCY = "USD"

_LONG_WINDOW = "[1m]"
_SPELLING = re.compile(r"^(?:anthropic|openai|google|models)/|\[1m\]$")
_DATE = re.compile(r"(?:[-@]20\d{6}|-20\d\d-\d\d-\d\d)$")
_configured: dict[str, Listing] = {}


def configure(listings: Mapping[str, Listing]) -> None:
    """Before anything is priced, and before any process is forked to read history."""
    _configured.clear()
    for name, listing in listings.items():
        _configured[name.lower()] = _configured[name.lower() + library.ANY_DATE] = listing
    tariff.cache_clear()
    window.cache_clear()


def version() -> object:
    """It differs whenever an estimate may."""
    return library.version(), sorted(_configured.items())


@lru_cache(4096)
def tariff(model: str, service: str, day: str) -> Tariff:
    """It is empty if the model, or that service of it, is unknown."""
    for listing in _listings(model):
        for offered, first_day, rates in listing.tariffs:
            if offered == service and first_day <= day:
                return rates
        if listing.tariffs:
            break
    return ()


@lru_cache(256)
def window(model: str, stated: int | None) -> int | None:
    """`stated` is the agent's own word."""
    stated = stated or (1_000_000 if model.lower().endswith(_LONG_WINDOW) else None)
    own = (listing.window for listing in _among(_configured, model))
    listed = (listing.window for listing in _listings(model))
    return next(filter(None, own), stated) or next(filter(None, listed), None)


def _listings(model: str) -> Iterator[Listing]:
    yield from _among(_configured, model)
    yield from _among(library.table(), model)


def _among(table: Mapping[str, Listing], model: str) -> list[Listing]:
    """A name that is only like a known one may be another model, at another price."""
    plain = _SPELLING.sub("", model := model.lower())
    names = model, plain, _DATE.sub(library.ANY_DATE, plain)
    return [table[name] for name in names if name in table]
