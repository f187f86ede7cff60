"""The rules that Claude Code suggests with a prompt, so that it need not ask again."""

import re
from typing import NamedTuple

from aep_tui.formats.claude_code.layout import HOME
from aep_tui.protocol.event import Record

_LONGEST = 240
"""Any more could not be read whole on a small screen."""


class Suggestion(NamedTuple):
    updates: list[Record]
    """For `updatedPermissions`."""
    words: str
    """Every rule, and where it is kept. One with content is as the settings spell it."""


def suggestion(offered: object) -> Suggestion | None:
    """Only rules that allow. A change of mode, or a new folder, grants far more than was asked."""
    found = list(filter(None, map(_read, offered if isinstance(offered, list) else ())))
    words = "; ".join(one.words for one in found)
    if not 0 < len(words) <= _LONGEST:
        return None
    return Suggestion([update for one in found for update in one.updates], words)


def _read(update: object) -> Suggestion | None:
    """What is not understood to the last key cannot be shown exactly, so it is not offered."""
    match update:
        case {
            "type": "addRules",
            "behavior": "allow",
            "rules": [_, *_] as rules,
            "destination": str(destination),
            **rest,
        } if not rest:
            spelled, place = list(filter(None, map(_spell, rules))), _place(destination)
            if place and len(spelled) == len(rules) and isinstance(update, dict):
                return Suggestion([update], f"{' and '.join(spelled)}, {place}")
    return None


def _spell(rule: object) -> str | None:
    match rule:
        case {"toolName": str(tool), "ruleContent": str(content), **rest} if content and not rest:
            return tool + "(" + re.sub(r"[\\()]", r"\\\g<0>", content) + ")"
        case {"toolName": str(tool), **rest} if not rest:
            return f"any use of {tool}"
    return None


def _place(destination: str) -> str | None:
    return {
        "session": "until this session ends",
        "localSettings": "saved in the project's .claude/settings.local.json",
        "projectSettings": "saved in the project's shared .claude/settings.json",
        "userSettings": f"saved for every project in {HOME.root / 'settings.json'}",
    }.get(destination)
