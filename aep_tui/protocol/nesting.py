"""A limit on how deep a parsed value goes, so that nothing that walks one can run out of stack."""

import re

LIMIT = 100
CUT = "(nested too deeply to show)"

_HOPELESS = 100_000
_QUICK_TO_COUNT = 8192
_NEXT_BRACKET = re.compile(rb'(?:[^\[\]{}"]++|"(?:[^"\\]++|\\.)*+")*+([\[\]{}])', re.DOTALL)


def is_too_deep(value: object, text: bytes) -> bool:
    """`value` was parsed from `text`, whose brackets usually tell without a walk."""
    if len(text) <= 2 * LIMIT:
        return False
    if len(text) < _QUICK_TO_COUNT:
        rest = text.replace(b"{", b"").replace(b"[", b"")  # `count` is slower: it goes byte by byte
        if len(text) - len(rest) <= LIMIT:
            return False
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(LIMIT):
        if not level:
            return False
        level = [
            item
            for parent in level
            for item in (parent.values() if isinstance(parent, dict) else parent)
            if type(item) is dict or type(item) is list
        ]
    return bool(level)


def cut(text: bytes) -> bytes:
    """The same JSON, with a note in place of each part that lies past the limit."""
    kept, start, position, depth = [], 0, 0, 0
    while bracket := _NEXT_BRACKET.match(text, position):
        position = bracket.end()
        if bracket[1] in b"[{":
            depth += 1
            if depth == LIMIT + 1:
                kept += [text[start : position - 1], f'"{CUT}"'.encode()]
            elif depth > _HOPELESS:
                raise RecursionError
        else:
            depth -= 1
            if depth == LIMIT:
                start = position
    if depth > LIMIT:
        raise ValueError("cut short")
    return b"".join([*kept, text[start:]])
