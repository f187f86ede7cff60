"""The standard's filter dialect (AEP-0003 §6). One that is not valid is refused."""

from collections.abc import Callable
from typing import Any

from aep_tui.errors import UsageError
from aep_tui.protocol.event import EXTENSION_NAME, SEVERITIES, Record
from aep_tui.text import one_line

_NOT_FILTERABLE = {"time", "seq", "aep", "traceparent", "data"}
_DEFAULTS = {"severity": "info", "capture": "metadata", "epoch": 0}

Test = Callable[[Record], bool]


def compile_filter(members: Record) -> list[Test]:
    """One test for each member. Raises UsageError, naming the key at fault."""
    return [_member(key, predicate) for key, predicate in members.items()]


def _member(key: str, predicate: Any) -> Test:
    if key in _NOT_FILTERABLE or not EXTENSION_NAME.fullmatch(key):
        raise bad_filter(key, "is not an attribute that can be filtered on")
    wanted = predicate if isinstance(predicate, list) else [predicate]
    if key == "severity" and isinstance(predicate, dict):
        wanted = _band(predicate)
    elif not wanted or not all(isinstance(value, str | int) for value in wanted):
        raise bad_filter(key, "needs a value, or a list of values")
    patterns = [value for value in wanted if isinstance(value, str) and "*" in value]
    if any(key != "type" or not p.endswith(".*") or "*" in p[:-1] or p == ".*" for p in patterns):
        raise bad_filter(key, 'cannot take that *: the one pattern is "type": "PREFIX.*"')
    prefixes = tuple(pattern[:-1] for pattern in patterns)

    def test(event: Record) -> bool:
        value = _DEFAULTS.get(key) if event.get(key) is None else event[key]
        if isinstance(value, str) and value.startswith(prefixes):
            return True
        # In Python, though not in JSON, true equals 1.
        return any(value == one and type(value) is type(one) for one in wanted)

    return test


def _band(bounds: Record) -> list[str]:
    if not bounds or bounds.keys() - {"gte", "lte"}:
        raise bad_filter("severity", "compares only with gte and lte")
    if any(level not in SEVERITIES for level in bounds.values()):
        raise bad_filter("severity", "must be one of " + ", ".join(SEVERITIES))
    low, high = bounds.get("gte", SEVERITIES[0]), bounds.get("lte", SEVERITIES[-1])
    return list(SEVERITIES[SEVERITIES.index(low) : SEVERITIES.index(high) + 1])


def bad_filter(key: str, complaint: str) -> UsageError:
    return UsageError(f'Bad filter: "{one_line(key, 40)}" {complaint}.')
