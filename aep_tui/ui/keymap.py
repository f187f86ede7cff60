"""The declared actions as Textual bindings, and their keys as a person reads them."""

from collections.abc import Iterable
from string import punctuation

from textual.binding import Binding, BindingType
from textual.keys import Keys, format_key

from aep_tui import keys
from aep_tui.config import Config
from aep_tui.keys import ANSWERING, Action

# With priority a key is dealt with at once, so keys that arrive together keep their order.
BINDINGS: list[BindingType] = [
    Binding(a.keys, f"do('{a.id}')", a.description, show=False, priority=True, id=a.id)
    for a in keys.ACTIONS
]

_NAMED_KEYS = {key.value for key in Keys}
_NAMES = {
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "pageup": "PgUp",
    "pagedown": "PgDn",
    "escape": "Esc",
    "space": "Space",
}


def applies(action: Action, *, answering: bool) -> bool:
    """The attention panel has keys of its own, and shares only a few."""
    return (
        action.group == "Program"
        or action.id == "attention"
        or (action.group == ANSWERING) == answering
    )


def spelled(key: str) -> str:
    if key in _NAMES:
        return _NAMES[key]
    shown = format_key(key)
    return shown if len(shown) == 1 and key not in _NAMED_KEYS else key.title()


def check(config: Config, actions: Iterable[Action]) -> None:
    """Raise UserError if the person's keys name no key, or give one key two meanings."""
    taken: dict[tuple[bool, str], str] = {}
    for action in sorted(actions, key=lambda action: action.id in config.keys):
        for key in map(str.strip, action.keys.split(",")):
            base = key.rpartition("+")[2] or key
            if not (base in _NAMED_KEYS or len(base) == 1 or format_key(base) in set(punctuation)):
                raise config.fault(f"keys.{action.id}", f"names no key: {key}")
            for answering in (False, True):
                if not applies(action, answering=answering):
                    continue
                if (other := taken.setdefault((answering, spelled(key)), action.id)) != action.id:
                    raise config.fault(
                        f"keys.{action.id}", f"takes {key}, which is the key for {other}"
                    )
