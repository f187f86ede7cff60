"""One JSON Patch (RFC 6902) applied to one state, with a record of what it changed."""

from typing import Any, NamedTuple

from aep_tui.protocol import codec, nesting

MOST_COPIED = 2**20
"""In bytes, by one patch. Each copy can double a state, so forty would fill any memory."""


class Change(NamedTuple):
    op: str
    path: str
    old: tuple[Any, ...]
    """The value that was there, if there was one: `null` is a value too."""
    new: Any
    """For a move or a copy, the path that it came from."""


class Patched(NamedTuple):
    state: Any
    changes: list[Change]
    copied: int


class Misfit(Exception):
    """The patch does not apply."""


class FailedTest(Misfit):
    """It expects another value."""


class TooMuch(Exception):
    """The patch may be sound, but following it would take too much memory."""


def patched(state: Any, operations: list[Any]) -> Patched:
    """It works in place, so after an error `state` is half changed, and of no use."""
    from jsonpatch import JsonPatch, JsonPatchException, JsonPatchTestFailed
    from jsonpointer import JsonPointer, JsonPointerException

    changes, copied = [], 0
    for number, operation in enumerate(operations, 1):
        try:
            patch = JsonPatch([operation])
            op, path = operation["op"], operation["path"]
            pointer, new = JsonPointer(path), operation.get("value")
            if len(pointer.parts) > nesting.LIMIT:
                raise TooMuch
            if op in ("copy", "move"):
                new = operation.get("from")
                copied += _weigh(op, JsonPointer(new).resolve(state)) if isinstance(new, str) else 0
                if copied > MOST_COPIED:
                    raise TooMuch
            # Where a move lands is known only once its value has been taken out.
            old = () if op == "move" else _displaced(op, *pointer.to_last(state))
            state = patch.apply(state, in_place=True)
        except JsonPatchTestFailed:
            raise FailedTest(f"{_name(number, operation)} finds another value") from None
        except JsonPointerException:  # its own words would quote the whole state
            raise Misfit(f"{_name(number, operation)} names no such place") from None
        except JsonPatchException as error:
            raise Misfit(f"{_name(number, operation)}: {str(error)[:100]}") from None
        if op != "test":
            changes.append(Change(op, path, old, new))
    return Patched(state, changes, copied)


def _weigh(op: str, value: object) -> int:
    """What it adds to the state. Either op can also deepen that without end."""
    if not isinstance(value, dict | list | str):
        return 0
    if nesting.is_too_deep(value, text := codec.encode(value)):
        raise TooMuch
    return len(text) if op == "copy" else 0


def _displaced(op: str, parent: Any, place: Any) -> tuple[Any, ...]:
    if place is None:
        return (parent,)
    if isinstance(parent, dict):
        return (parent[place],) if place in parent else ()
    # In an array, whatever is added pushes the rest along.
    is_there = op in ("replace", "remove") and isinstance(place, int) and place < len(parent)
    return (parent[place],) if is_there else ()


def _name(number: int, operation: object) -> str:
    given = operation if isinstance(operation, dict) else {}
    words = [word[:80] for key in ("op", "path") if isinstance(word := given.get(key), str)]
    return f"operation {number}" + f" ({' '.join(words).strip()})" * bool(words)
