"""Telling a key that a person pressed on purpose from one that was held down or pasted.

Terminals bracket a paste, and that never reaches here. This is for those that do not.
"""

import re

BURST_SECONDS = 0.015
"""Keys closer together than this arrived in one piece. No hand is so quick."""
_REPEAT_SECONDS = 0.7
"""Longer than any usual delay before a held key begins to repeat."""
_TAP_SECONDS = 0.2
PASTED = "That looked like pasted text, so nothing was sent."
# A slow link can deliver the keys of one answer together.
_ONE_ANSWER = re.compile(r"a?\d?|.?")


class Keystrokes:
    def __init__(self) -> None:
        self.time = 0.0
        """When the latest key was read from the terminal, which may be well before now."""
        self.key = ""
        self.burst: list[str] = []
        """The keys that came in one piece with the latest, itself included."""
        self._repeats = self._was_paused = False

    def note(self, key: str, time: float) -> None:
        gap = time - self.time
        is_again = key == self.key and gap < _REPEAT_SECONDS
        # A held key pauses once and then races, so two pauses running are taps.
        is_paused = is_again and gap > _TAP_SECONDS
        self._repeats, self._was_paused = (
            is_again and not (is_paused and self._was_paused),
            is_paused,
        )
        if gap >= BURST_SECONDS:
            self.burst = []
        self.burst.append(key)
        self.key, self.time = key, time

    def doubt(self) -> str | None:
        """Why the latest key should not be taken as a decision to send."""
        if self._repeats:
            return "Press it once more to send: it may have been held down."
        before = "".join(key if len(key) == 1 else " " for key in self.burst[-4:-1])
        return None if _ONE_ANSWER.fullmatch(before) else PASTED
