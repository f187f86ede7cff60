"""What the person could have seen when they pressed a key. Painting is not delivery."""

import math
from collections.abc import Callable, Hashable

REACTION_SECONDS = 1.0
"""How long keys may still be meant for a card that has just gone or changed by itself."""

Receipt = Callable[[], float | None]
"""When all that had been painted reached the terminal; None while it has not."""


def _never() -> None:
    return None


class Sight:
    def __init__(self, ask_for_receipt: Callable[[], Receipt]) -> None:
        self.painted: Hashable = None
        self._ask_for_receipt = ask_for_receipt
        self._receipt: Receipt = _never
        self._surprise: Receipt | None = None

    def paint(self, content: Hashable) -> None:
        """This is what has just been written to the terminal."""
        if content != self.painted or self._surprise is _never:
            self.painted, self._receipt = content, self._ask_for_receipt()
            if self._surprise is _never:
                self._surprise = self._receipt

    def surprise(self) -> None:
        """The next paint shows a change that the person does not expect."""
        self._surprise = _never

    def had_seen(self, content: Hashable, time: float) -> bool:
        if content != self.painted:
            return False
        if self._receipt() is None:
            self._ask_for_receipt()  # replies are counted, so this makes up for one that was lost
        return _time_of(self._receipt) <= time

    def had_reacted(self, time: float) -> bool:
        """Whether the last surprise had been on the screen for long enough to be noticed."""
        return self._surprise is None or _time_of(self._surprise) + REACTION_SECONDS <= time


def _time_of(receipt: Receipt) -> float:
    time = receipt()
    return math.inf if time is None else time
