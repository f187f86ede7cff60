"""What the person could have seen when they pressed a key. Painting is not delivery."""

import math
from collections.abc import Callable, Hashable
from enum import Enum, auto

REACTION_SECONDS = 1.0
"""How long keys may still be meant for a card that has just gone or changed by itself."""

Receipt = Callable[[], float | None]
"""When all that had been painted reached the terminal; None while it has not."""


class Surprise(Enum):
    """What can change by itself, while keys are on their way that were meant for how it stood."""

    CARD = auto()
    """What the keys are aimed at has gone, or is not what it was."""
    ORDER = auto()
    """A request has left the queue or cut into it, so a move may lead to another."""
    ARRIVAL = auto()
    """There are more to mark."""


def _never() -> None:
    return None


class Sight:
    def __init__(self, ask_for_receipt: Callable[[], Receipt]) -> None:
        self.painted: Hashable = None
        self._ask_for_receipt = ask_for_receipt
        self._receipt: Receipt = _never
        self._surprises: dict[Surprise, Receipt] = {}

    def paint(self, content: Hashable) -> None:
        """This is what has just been written to the terminal."""
        if content != self.painted:
            self.painted, self._receipt = content, self._ask_for_receipt()
        if unshown := [kind for kind, receipt in self._surprises.items() if receipt is _never]:
            self._surprises |= dict.fromkeys(unshown, self._ask_for_receipt())

    def surprise(self, kind: Surprise) -> None:
        """The next paint shows a change that the person does not expect."""
        self._surprises[kind] = _never

    def had_seen(self, content: Hashable, time: float) -> bool:
        if content != self.painted:
            return False
        if self._receipt() is None:
            self._ask_for_receipt()  # replies are counted, so this makes up for one that was lost
        return _time_of(self._receipt) <= time

    def had_reacted(self, kind: Surprise, time: float) -> bool:
        """Whether the last of its kind had been on the screen for long enough to be noticed."""
        receipt = self._surprises.get(kind)
        return receipt is None or _time_of(receipt) + REACTION_SECONDS <= time


def _time_of(receipt: Receipt) -> float:
    time = receipt()
    return math.inf if time is None else time
