"""The actions that this viewer has, with the person's own keys."""

from collections.abc import Collection, Iterator
from string import punctuation

from textual.binding import Binding
from textual.keys import Keys, format_key

from aep_tui.config import Config
from aep_tui.keys import ACTIONS, ANSWERING, YIELDING, Action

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


class Keymap:
    def __init__(self, config: Config, views: list[Action], *, can_send: bool) -> None:
        """Raises UserError if the person's keys name no key, or give one key two meanings."""
        declared: list[Action] = []
        for action in ACTIONS:
            if action.id == "view":  # it goes through those that have no key of their own
                cycled = ", ".join(view.id for view in views if not view.keys)
                declared.append(action._replace(description=f"{action.description}: {cycled}"))
                declared += [view for view in views if view.keys]
            else:
                declared.append(action)
        config.only(config.keys, [action.id for action in declared if action.id != "pick"], "keys.")
        if blank := next((name for name, keys in config.keys.items() if not keys), None):
            raise config.fault(f"keys.{blank}", "names no key")
        self.actions = {
            action.id: action._replace(keys=config.keys.get(action.id, action.keys))
            for action in declared
            if can_send or not action.sends
        }
        for name in (YIELDING & self.actions.keys()) - config.keys.keys():
            if self.keys_of([name]) & self.keys_of(self._rivals(name, config.keys)):
                self.actions[name] = self.actions[name]._replace(keys="")
        self._check(config)

    def bindings(self) -> Iterator[Binding]:
        """With priority a key is dealt with at once, so keys that arrive together keep order."""
        for action in self.actions.values():
            for key in _keys(action):
                yield Binding(key, f"do('{action.id}')", show=False, priority=True)

    def key_for(self, action: str) -> str:
        """Empty if it has none, in this viewer."""
        if not (action in self.actions and (keys := _keys(self.actions[action]))):
            return ""
        return "1-9" if action == "pick" else spelled(keys[0])

    def keys_of(self, names: Collection[str]) -> set[str]:
        """The keys of these actions, or of the actions in these groups, as `spelled` gives them."""
        chosen = (a for a in self.actions.values() if a.id in names or a.group in names)
        return {spelled(key) for action in chosen for key in _keys(action)}

    def applies(self, name: str, *, answering: bool) -> bool:
        """The attention panel has keys of its own, and shares only a few."""
        if (action := self.actions.get(name)) is None:
            return False
        is_shared = action.group == "Program" or name == "attention"
        return is_shared or (action.group == ANSWERING) == answering

    def _rivals(self, name: str, others: Collection[str]) -> list[str]:
        """Those of the others that can apply at the same time."""
        places = [place for place in (False, True) if self.applies(name, answering=place)]
        return [other for other in others if any(self.applies(other, answering=p) for p in places)]

    def _check(self, config: Config) -> None:
        taken: dict[tuple[bool, str], str] = {}
        for action in sorted(self.actions.values(), key=lambda action: action.id in config.keys):
            for key in _keys(action):
                base, setting = key.rpartition("+")[2] or key, f"keys.{action.id}"
                if not (
                    base in _NAMED_KEYS or len(base) == 1 or format_key(base) in set(punctuation)
                ):
                    raise config.fault(setting, f"names no key: {key}")
                for answering in (False, True):
                    if self.applies(action.id, answering=answering):
                        other = taken.setdefault((answering, spelled(key)), action.id)
                        if other != action.id:
                            raise config.fault(
                                setting, f"takes {key}, which is the key for {other}"
                            )


def spelled(key: str) -> str:
    if key in _NAMES:
        return _NAMES[key]
    shown = format_key(key)
    return shown if len(shown) == 1 and key not in _NAMED_KEYS else key.title()


def _keys(action: Action) -> list[str]:
    return [key.strip() for key in action.keys.split(",")] if action.keys else []
