"""Keys that are about the selection wait until the view knows what that is."""

from collections import deque
from collections.abc import Awaitable, Callable

from textual import events

from aep_tui.ui.keymap import Keymap, spelled

_ABOUT_THE_SELECTION = {
    *("inspect", "raw", "cause", "effect", "copy", "save", "export", "export_filtered", "fold"),
    *("next_match", "previous_match", "narrow", "next_failure", "previous_failure"),
    *("cancel", "pause", "resume", "instruct", "bookmark", "remove_bookmark"),
}
_IMPATIENT = ("escape", "ctrl+c")


class Typeahead:
    def __init__(self, keymap: Keymap, is_unsettled: Callable[[], bool]) -> None:
        self._keys = keymap.keys_of(_ABOUT_THE_SELECTION)
        self._is_unsettled = is_unsettled
        self._held: deque[tuple[events.Key, Callable[[], Awaitable[None]]]] = deque()

    async def press(self, event: events.Key, press: Callable[[], Awaitable[None]]) -> None:
        """Once one key waits, so do those after it, to keep their order."""
        if event.key in _IMPATIENT:
            self._held.clear()
        elif self._held or self._must_wait(event):
            self._held.append((event, press))
            return
        await press()

    async def release(self) -> None:
        while self._held and not self._must_wait(self._held[0][0]):
            await self._held.popleft()[1]()

    def _must_wait(self, event: events.Key) -> bool:
        return self._is_unsettled() and spelled(event.key) in self._keys
