"""Telling a key that a person pressed on purpose from one that was held, pasted or part of a word.

Most terminals bracket a paste, and that never reaches here. This is for those that do not.
"""

from collections.abc import Collection

BURST_SECONDS = 0.015
"""Keys closer together than this arrived in one piece. No hand is so quick."""
PAUSE_SECONDS = 0.5
"""Keys closer together than this belong to one stretch of typing."""
RACING_SECONDS = 0.1
"""A held key waits once, and then repeats faster than this."""
_REPEAT_SECONDS = 0.7
"""Longer than any usual wait."""


class Keystrokes:
    def __init__(self, moving: Collection[str] = ()) -> None:
        """`moving` are the letters that lead to a request, and so are no sign of prose."""
        self.time = 0.0
        """When the latest key was read from the terminal, which may be well before now."""
        self.key = ""
        self.is_printable = False
        self.burst = 0
        """How many keys came in one piece with the latest, itself included."""
        self.repeats = 0
        """How many times running the latest key has come again."""
        self.is_racing = False
        self.typed = ""
        """The characters in this stretch of typing, the latest included."""
        self._moving = moving

    @property
    def letters(self) -> int:
        """How many different ones came just before the latest key, other than those that move."""
        return len({key for key in self.typed[:-1] if key.isalpha() and key not in self._moving})

    @property
    def quiet_needed(self) -> float:
        """How long it takes to know that the latest key was neither pasted nor held down."""
        return BURST_SECONDS + (RACING_SECONDS if self.repeats else BURST_SECONDS)

    def note(self, key: str, time: float, *, is_printable: bool) -> None:
        gap = time - self.time
        self.burst = self.burst + 1 if gap < BURST_SECONDS else 1
        self.repeats = self.repeats + 1 if key == self.key and gap < _REPEAT_SECONDS else 0
        self.is_racing = gap < RACING_SECONDS
        self.typed = (self.typed[-20:] if gap < PAUSE_SECONDS else "") + key if is_printable else ""
        self.key, self.time, self.is_printable = key, time, is_printable
