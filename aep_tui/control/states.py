"""The states of answering. Keys reach a draft only in READY, and only CONFIRMING leads to a send.

   AWAY ──open──▶ READY ──enter──▶ CONFIRMING ──quiet──▶ READY, and the answer is sent
     │ ▲            │ ▲                │
change pause   doubt, pause          doubt,
     ▼ │      change▼ │              change
  STARTLED ─open─▶ WARY ◀──────────────┘

A second table says what the keys are aimed at. A list passes through the same modes as a card.

   CARD ──mark──▶ MARKS ──list──▶ LIST ──sent──▶ CARD
        ◀─unmark─       ◀──back──
"""

from enum import Enum, auto


class Mode(Enum):
    AWAY = auto()
    """The focus is elsewhere, and keys are commands."""
    STARTLED = auto()
    """Likewise, but the card has just changed by itself: an `a` may be meant for the old one."""
    READY = auto()
    """A card is open, and keys count."""
    WARY = auto()
    """A card is open, but the keys now coming were not meant for it, and go nowhere."""
    MISSED = auto()
    """The card that they were meant for has gone, and left no other. They go nowhere either."""
    CONFIRMING = auto()
    """Enter was pressed, and may yet prove to be part of a paste, or held down."""


class Input(Enum):
    OPEN = auto()
    """The person selects a card."""
    MISS = auto()
    """The person asks for a card, and there is none."""
    LEAVE = auto()
    CHANGE = auto()
    """The card changed, or went, and not by the person's doing."""
    DOUBT = auto()
    """A key came too early, or with others that make it look like text."""
    PAUSE = auto()
    """The keys have stopped for long enough to have read the screen."""
    ENTER = auto()
    QUIET = auto()
    """Nothing suspect followed the Enter."""


TRANSITIONS: dict[Mode, dict[Input, Mode]] = {
    Mode.AWAY: {Input.OPEN: Mode.READY, Input.CHANGE: Mode.STARTLED},
    Mode.STARTLED: {Input.OPEN: Mode.WARY, Input.MISS: Mode.MISSED, Input.PAUSE: Mode.AWAY},
    Mode.READY: {
        Input.LEAVE: Mode.AWAY,
        Input.CHANGE: Mode.WARY,
        Input.DOUBT: Mode.WARY,
        Input.ENTER: Mode.CONFIRMING,
    },
    Mode.WARY: {Input.LEAVE: Mode.STARTLED, Input.PAUSE: Mode.READY},
    Mode.MISSED: {Input.OPEN: Mode.WARY, Input.PAUSE: Mode.AWAY},
    Mode.CONFIRMING: {
        Input.OPEN: Mode.READY,
        Input.LEAVE: Mode.AWAY,
        Input.CHANGE: Mode.WARY,
        Input.DOUBT: Mode.WARY,
        Input.QUIET: Mode.READY,
    },
}
"""An input that is not listed leaves the mode as it is."""


class Aim(Enum):
    CARD = auto()
    """The selected request."""
    MARKS = auto()
    """Nothing: with some marked, a digit might be meant for them or for the card."""
    LIST = auto()
    """The marked requests, as they were listed."""


class Turn(Enum):
    MARK = auto()
    UNMARK = auto()
    """The last mark is taken off, or goes with its request."""
    LIST = auto()
    BACK = auto()
    SENT = auto()


AIMS: dict[Aim, dict[Turn, Aim]] = {
    Aim.CARD: {Turn.MARK: Aim.MARKS},
    Aim.MARKS: {Turn.UNMARK: Aim.CARD, Turn.LIST: Aim.LIST},
    Aim.LIST: {Turn.BACK: Aim.MARKS, Turn.SENT: Aim.CARD},
}
