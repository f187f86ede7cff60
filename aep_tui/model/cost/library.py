"""The prices that come with genai-prices, as a table that is quick to load.

That library takes a tenth of a second to import, so the table is cached. Only its data is used:
it fetches nothing unless asked to, and its own matching of names, by which a version 4-10 would be
priced as 4-1, is left out.
"""

import os
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from aep_tui.cached import Cached
from aep_tui.model.cost.rates import Listing, Rates, Tariff

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

ANY_DATE = "@date"
"""After a name, it stands for the date of any release."""

_DATES = "-20250101", "-2025-01-01"
_SERVICES = ("speed", "service_tier")
_ALWAYS = "1970-01-01"


def version() -> list[int]:
    """It differs whenever the table may, and is known without importing the library."""
    spec = find_spec("genai_prices")
    assert spec
    return [os.stat(source).st_ctime_ns for source in (str(spec.origin), __file__)]


@cache
def table() -> dict[str, Listing]:
    """By each name that a model is known to have, in lower case."""
    cached = Cached("prices", version())
    if (listings := cached.load(dict[str, Listing])) is None:
        cached.save(listings := _compile())
    return listings


def _compile() -> dict[str, Listing]:
    from genai_prices.data import providers

    listings: dict[str, Listing] = {}
    for provider in providers:
        # Those that resell others' models have prices of their own, and no names of their own.
        if (is_own := provider.model_match) is None:
            continue
        for model in provider.models:
            spellings = (name.lower() for name in (model.id, *_names(model.match)))
            if names := {n for n in spellings if is_own.is_match(n) and model.is_match(n)}:
                dated = (n for n in names if any(model.is_match(n + date) for date in _DATES))
                names |= {name + ANY_DATE for name in dated}
                listing = Listing(model.context_window, tuple(_tariffs(model)))
                listings |= dict.fromkeys(names - listings.keys(), listing)
    return listings


def _names(clause: Any) -> Iterator[str]:
    """What the library takes as the start of a name counts only as the whole of one."""
    for part in getattr(clause, "or_", ()):
        yield from _names(part)
    if name := getattr(clause, "equals", None) or getattr(clause, "starts_with", None):
        yield name


def _tariffs(model: "ModelInfo") -> Iterator[tuple[str, str, Tariff]]:
    periods: list[Any] = model.prices if isinstance(model.prices, list) else []
    variants = [v for v in model.price_variants or () if v.when.keys() <= set(_SERVICES)]
    if any(hasattr(period.constraint, "start_time") for period in periods):
        return  # its prices go by the hour
    days = {_first_day(each) for each in (*periods, *variants)}
    for day in sorted({_ALWAYS, *days}, reverse=True):
        offered = {
            name: v.when for v in variants if _first_day(v) <= day for name in v.when.values()
        }
        for service, context in {"": None, **offered}.items():
            if tariff := _tariff(model.get_prices(datetime.fromisoformat(day), context)):
                yield service, day, tariff


def _first_day(conditional: Any) -> str:
    return str(getattr(conditional.constraint, "start_date", _ALWAYS))


def _tariff(price: "ModelPrice") -> Tariff:
    given = vars(price).get
    fresh, output = given("input_mtok"), given("output_mtok")
    if fresh is None or output is None or given("requests_kcount"):
        return ()
    write = given("cache_write_mtok", fresh)
    read, write_1h = given("cache_read_mtok", fresh), given("cache_write_1h_mtok", write)
    parts = fresh, output, read, write, write_1h
    starts = {tier.start for part in parts for tier in getattr(part, "tiers", ())}
    longest_first = sorted({-1, *starts}, reverse=True)
    return tuple(Rates.of([*(_rate(p, start) for p in parts), start]) for start in longest_first)


def _rate(price: Any, above: int) -> float:
    if not hasattr(price, "tiers"):
        return float(price)
    return float([price.base, *(tier.price for tier in price.tiers if tier.start <= above)][-1])
