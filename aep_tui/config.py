"""The one configuration file. A mistake in it is named with its key."""

import os
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import chain
from pathlib import Path
from typing import Any

import platformdirs

from aep_tui.errors import UserError
from aep_tui.feeds.listen.presence import UNATTENDED_SECONDS
from aep_tui.model.cost import prices
from aep_tui.model.cost.rates import Listing
from aep_tui.model.standing import Thresholds
from aep_tui.query.alerting.wishes import Reason, Wishes
from aep_tui.query.budget import Budget
from aep_tui.query.finding.filter import Filter

LOCAL = "local"
"""This machine's usual places, unless a source has that name."""

_TABLES = (
    *("theme", "default", "keys", "sources", "groups", "filters"),
    *("hooks", "states", "alerts", "budget", "prices"),
)
_ADDRESS_MARKS = frozenset("/.*?[~")
_SOURCE_KEYS = ("address", "token", "token_env", "token_file", "command", "exec")
_RATES = ("input", "output", "cache_read", "cache_write", "cache_write_1h")


@dataclass(frozen=True)
class NamedSource:
    address: str = ""
    token: str | None = field(default=None, repr=False)
    token_env: str | None = None
    token_file: str | None = None
    command: str | None = None
    exec: str | None = None
    """In place of an address."""


@dataclass
class Config:
    path: Path
    theme: str | None = None
    keys: dict[str, str] = field(default_factory=dict)
    sources: dict[str, NamedSource] = field(default_factory=dict)
    groups: dict[str, list[str]] = field(default_factory=dict)
    default: str | None = None
    filters: dict[str, str] = field(default_factory=dict)
    unattended_seconds: float = UNATTENDED_SECONDS
    thresholds: Thresholds = field(default_factory=Thresholds)
    alerts: Wishes = field(default_factory=Wishes)
    prices: dict[str, Listing] = field(default_factory=dict)

    @property
    def themes_folder(self) -> Path:
        return self.path.parent / "themes"

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.groups, *self.sources, LOCAL]))

    def members(self, name: str, within: tuple[str, ...] = ()) -> list[str]:
        """The sources of a group and of the groups in it, once each. Anything else is itself."""
        if name in within:
            circle = " > ".join([*within[within.index(name) :], name])
            raise self.fault(f"groups.{name}", f"holds itself: {circle}")
        if name not in self.groups:
            return [name]
        nested = (self.members(member, (*within, name)) for member in self.groups[name])
        return list(dict.fromkeys(chain.from_iterable(nested)))

    def filter(self, text: str) -> Filter | None:
        """A filter as it was typed, in which `@name` stands for a saved one."""
        text = text.strip()
        if text.startswith("@"):
            name, _, rest = text[1:].partition(" ")
            if name not in self.filters:
                raise UserError(f'Bad filter: "@{name}" is not under [filters] in {self.path}.')
            text = f"{self.filters[name]} {rest}"
        return Filter(text) if text else None

    def only(self, table: dict[str, Any], known: Sequence[str], prefix: str) -> None:
        for key in table:
            if key not in known:
                raise self.fault(prefix + key, f"is not a setting{_hint(key, known)}")

    def fault(self, key: str, complaint: str) -> UserError:
        return UserError(f"{self.path}: {key} {complaint}.")


def load() -> Config:
    """Its prices hold from then on."""
    config = _read()
    prices.configure(config.prices)
    return config


def _read() -> Config:
    chosen = os.environ.get("AEP_TUI_CONFIG")
    path = Path(chosen) if chosen else platformdirs.user_config_path("aep-tui") / "config.toml"
    config = Config(path)
    if not chosen and not path.exists():
        return config
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None
    config.only(table, _TABLES, "")
    if "theme" in table:
        config.theme = _texts(config, {"theme": table["theme"]}, "")["theme"]
    config.keys = _texts(config, table.get("keys", {}), "keys.")
    hooks = _table(config, table.get("hooks", {}), "hooks.")
    config.only(hooks, ("unattended_seconds",), "hooks.")
    config.unattended_seconds = seconds = hooks.get("unattended_seconds", UNATTENDED_SECONDS)
    if type(seconds) not in (int, float) or not seconds >= 0:
        raise config.fault("hooks.unattended_seconds", "must be a number from 0")
    states = _table(config, table.get("states", {}), "states.")
    config.only(states, Thresholds.__struct_fields__, "states.")
    for key, value in states.items():
        least = 3 if key.endswith("repeats") else 1
        if type(value) not in (int, float) or not value >= least:
            raise config.fault(f"states.{key}", f"must be a number from {least}")
    config.thresholds = Thresholds(**states)
    config.alerts = _wishes(config, table.get("alerts", {}), table.get("budget", {}))
    config.filters = _texts(config, table.get("filters", {}), "filters.")
    for name, text in config.filters.items():
        try:
            Filter(text)
        except UserError as error:
            raise config.fault(f"filters.{name}:", str(error).rstrip(".")) from None
    for name, source in _table(config, table.get("sources", {}), "sources.").items():
        config.sources[name] = _source(config, source, f"sources.{name}.")
    config.groups = _table(config, table.get("groups", {}), "groups.")
    _check_groups(config)
    if "default" in table:
        config.default = name = _texts(config, {"default": table["default"]}, "")["default"]
        if name not in config.names:
            raise config.fault("default", f"names no group or source{_hint(name, config.names)}")
    for name, model in _table(config, table.get("prices", {}), "prices.").items():
        config.prices[name] = _listing(config, model, f'prices."{name}".')
    return config


def _source(config: Config, source: object, prefix: str) -> NamedSource:
    given = _texts(config, {"address": source} if isinstance(source, str) else source, prefix)
    config.only(given, _SOURCE_KEYS, prefix)
    if "exec" in given:
        if other := next((key for key in given if key != "exec"), None):
            raise config.fault(prefix + other, "cannot go with exec")
    elif "address" not in given:
        hint = "; to read a command's output, use exec" if "command" in given else ""
        raise config.fault(f"{prefix}address", f"is missing{hint}")
    elif "command" in given and not given["address"].startswith("ssh://"):
        raise config.fault(f"{prefix}command", "is only for an ssh:// address")
    return NamedSource(**given)


def _check_groups(config: Config) -> None:
    names = config.names
    for name, members in config.groups.items():
        key = f"groups.{name}"
        if name in config.sources or name == LOCAL:
            owner = "a source" if name in config.sources else "this machine's usual places"
            raise config.fault(key, f"has the name of {owner}: give it another")
        if not (isinstance(members, list) and members and all(type(m) is str for m in members)):
            raise config.fault(key, 'must be a list of sources, such as ["local", "ssh://db-2"]')
        for member in members:
            if member not in names and _ADDRESS_MARKS.isdisjoint(member):
                hint = _hint(member, names) or f"; for a file, write ./{member}"
                raise config.fault(key, f'holds "{member}", which is no group or source{hint}')
    for name in config.groups:
        config.members(name)


def _hint(word: str, known: Sequence[str]) -> str:
    return "".join(f"; try {near}" for near in get_close_matches(word.lower(), known, 1))


def _wishes(config: Config, alerts: object, budget: object) -> Wishes:
    given = dict(_table(config, alerts, "alerts."))
    config.only(given, (*Reason, "long_work_seconds"), "alerts.")
    seconds = given.pop("long_work_seconds", Wishes().long_work_seconds)
    if type(seconds) not in (int, float) or not seconds >= 0:
        raise config.fault("alerts.long_work_seconds", "must be a number from 0")
    for key, value in given.items():
        if not isinstance(value, bool):
            raise config.fault(f"alerts.{key}", "must be true or false")
    reasons = frozenset(reason for reason in Reason if given.get(reason, True))
    return Wishes(reasons, seconds, _budget(config, _table(config, budget, "budget.")))


def _budget(config: Config, given: dict[str, Any]) -> Budget:
    config.only(given, Budget.__struct_fields__, "budget.")
    for key, value in given.items():
        if key == "currency":
            _texts(config, {key: value}, "budget.")
        elif type(value) not in (int, float) or not value > 0:
            raise config.fault(f"budget.{key}", "must be a number above 0")
        elif key == "context" and value >= 1:
            raise config.fault("budget.context", "must be a fraction, such as 0.9")
    return Budget(**given)


def _listing(config: Config, table: object, prefix: str) -> Listing:
    given = dict(_table(config, table, prefix))
    if any(isinstance(value, dict) for value in given.values()):
        raise config.fault(prefix[:-1], "holds a table; put a name that has a dot in quotes")
    config.only(given, (*_RATES, "fast", "window"), prefix)
    window = given.pop("window", None)
    if window is not None and not (type(window) is int and window > 0):
        raise config.fault(f"{prefix}window", "must be a whole number of tokens")
    if window and not given:
        return Listing(window, ())
    for key in ("input", "output", *given):
        if key not in given:
            raise config.fault(prefix + key, "is missing")
        if type(given[key]) not in (int, float) or not 0 <= given[key] < 1e9:
            unit = "times the usual prices" if key == "fast" else "dollars for a million tokens"
            raise config.fault(prefix + key, f"must be a number from 0: {unit}")
    return Listing.flat(window, **given)


def _table(config: Config, table: object, prefix: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise config.fault(prefix.rstrip("."), "must be a table")
    return table


def _texts(config: Config, table: object, prefix: str) -> dict[str, str]:
    for key, value in (checked := _table(config, table, prefix)).items():
        if not (isinstance(value, str) and value):
            raise config.fault(prefix + key, "must be text in quotes")
    return checked
