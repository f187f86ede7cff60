"""Answering many requests at once: the marks, and the list that is drawn of them."""

from collections import Counter
from collections.abc import Hashable, Iterable

from aep_tui.control.draft import Draft
from aep_tui.control.states import AIMS, Aim, Turn
from aep_tui.protocol.question import Choice, Question
from aep_tui.query.attention.queue import Ask, Pending
from aep_tui.text import one_line

_ALLOW, _DENY = Choice("allow_all", "Allow all"), Choice("deny_all", "Deny all")
_LEAVE = Choice("leave_each_to_its_terminal", "Leave each to its terminal")
_MEANINGS = {
    _ALLOW: ("allow", "allow once", "approve", "once"),
    _DENY: ("deny", "reject", "reject once"),
    _LEAVE: ("leave to its terminal",),
}
"""All that can be said to many. Any other word might outlast its request, as "always" does."""


def option_for(question: Question, meaning: Choice) -> str | None:
    """The id of the one option whose id and label both say just that."""
    ids = [
        option.id
        for option in question.options
        if all(_plain(words) in _MEANINGS[meaning] for words in option)
    ]
    return ids[0] if len(ids) == 1 else None


def is_plain_permission(question: Question) -> bool:
    """Both options are demanded, so that each has the same number on every list."""
    offers_both = all(option_for(question, meaning) for meaning in (_ALLOW, _DENY))
    return question.kind == "permission" and not question.fields and offers_both


def _plain(words: str) -> str:
    return words.casefold().replace("_", " ").replace("-", " ")


class Listing:
    """The marked requests as they were when the list was drawn. It can only lose them."""

    def __init__(self, cards: list[Pending]) -> None:
        self.cards = cards
        self.left_out: dict[Ask, str] = {}
        """With the reason."""
        self.is_whole = False
        """Whether every line of it has been painted."""
        self.reached = 0
        """How many have been, from the first on and with no gap."""
        self._layout: Hashable = None
        shared = tuple(m for m in _MEANINGS if all(option_for(c.question, m) for c in cards))
        self.draft = Draft(Question("permission", None, shared, (), None, None, True, None))

    @property
    def standing(self) -> list[Pending]:
        return [card for card in self.cards if card.ask not in self.left_out]

    def report(self) -> str:
        """Once it has been answered."""
        said = f"Sending to {len(self.standing):,} of {len(self.cards):,}."
        for why, number in Counter(self.left_out.values()).items():
            first = next(ask.session for ask in self.left_out if self.left_out[ask] == why)
            others = f" and {number - 1:,} more" * (number > 1)
            said += f" Not to {one_line(f'{first.agent} {first.name}', 40)}{others}: {why}"
        return said

    def painted(self, layout: Hashable, lines: range, *, is_last: bool) -> None:
        """In another layout the lines have other numbers, so the count starts again."""
        if layout != self._layout:
            self._layout, self.reached = layout, 0
        if lines.start <= self.reached:
            self.reached = max(self.reached, lines.stop)
            self.is_whole |= is_last


class Marks:
    def __init__(self) -> None:
        self.aim = Aim.CARD
        self.asks: set[Ask] = set()
        self.listing: Listing | None = None

    def put(self, asks: Iterable[Ask]) -> None:
        """In place of those that there were."""
        self.asks = set(asks)
        self.turn(Turn.MARK if self.asks else Turn.UNMARK)

    def list_among(self, pending: list[Pending]) -> None:
        self.listing = Listing([card for card in pending if card.ask in self.asks])
        self.turn(Turn.LIST)

    def turn(self, happened: Turn) -> None:
        self.aim = AIMS[self.aim].get(happened, self.aim)
        if self.aim is not Aim.LIST:
            self.listing = None
        if self.aim is Aim.CARD:
            self.asks = set()
