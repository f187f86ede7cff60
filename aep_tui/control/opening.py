"""Telling a key that was meant to open a prompt from a letter of a word typed at the tree."""

from aep_tui.control.keystrokes import BURST_SECONDS, PAUSE_SECONDS, Keystrokes


class Opening:
    def __init__(self, keys: Keystrokes) -> None:
        """Of the latest key."""
        self._time = keys.time
        self.follows_letters = bool(keys.letters) or keys.burst > 1

    def may_be_in_a_word(self, next_time: float, *, is_printable: bool) -> bool:
        """By what came before it, and by the key that came next."""
        gap = PAUSE_SECONDS if is_printable else BURST_SECONDS
        return self.follows_letters or next_time - self._time < gap
