"""Where things are in a conversation."""

from collections.abc import Container, Iterator
from itertools import chain

from aep_tui.model.reading.rows import Leaf, Row, Run
from aep_tui.query.conversation.entry import SPOKEN, Kind
from aep_tui.query.conversation.reading import Conversation

_NEARBY = 3
"""How many entries one event can bring."""


def number_of(conversation: Conversation, key: tuple[int, bool, bool]) -> int:
    """That of the entry with this key, or of the one before where it was."""
    entries, near = conversation.entries, conversation.place_of(key[0])
    # A subagent that names its parent is placed by its time, so bisection may miss by it.
    numbers = chain(range(near, max(near - _NEARBY, -1), -1), range(len(entries)))
    return next((n for n in numbers if n < len(entries) and entries[n].key == key), near)


def number_at(conversation: Conversation, row: Row) -> int | None:
    """Where a row of the tree is told. None for the session's own."""
    if row.session is not conversation.session:
        return next((n for n, e in enumerate(conversation.entries) if e.row == row), None)
    match conversation.moment.item(row):
        case Leaf() if row.head is not None:
            return number_of(conversation, (row.head, False, False))
        case Run(first=first):
            start = conversation.place_of(first)
            rest = enumerate(conversation.entries[start:], start)
            return next((number for number, entry in rest if entry.row.run == row.run), start)
    return None


def last_said(conversation: Conversation) -> int | None:
    entries = conversation.entries
    numbers = reversed(range(len(entries)))
    return next((n for n in numbers if entries[n].kind in (Kind.REPLY, Kind.ANSWER)), None)


def round_from(conversation: Conversation, number: int, *, forwards: bool) -> Iterator[int]:
    """The other entries, round again from the other end, and last this one."""
    size, step = len(conversation.entries), 1 if forwards else -1
    return ((number + step * n) % size for n in range(1, size + 1))


def may_hold(conversation: Conversation, number: int, matches: Container[int]) -> bool:
    """`matches` are events. No one delta need hold the whole of what was sought."""
    entry = conversation.entries[number]
    return bool(entry.stream) or any(index in matches for index in conversation.events(entry))


def has_failed(conversation: Conversation, number: int, failures: Container[int]) -> bool:
    entry = conversation.entries[number]
    if (child := conversation.subagent(entry)) and conversation.moment.summary(child).failures:
        return True
    return entry.kind not in SPOKEN and may_hold(conversation, number, failures)
