"""Keys that are about the selection wait until the view knows what that is."""

from collections import deque
from collections.abc import Awaitable, Callable, Iterable

from textual import events

from aep_tui.keys import Action
from aep_tui.ui.keymap import spelled

_ABOUT_THE_SELECTION = {
    *("inspect", "raw", "cause", "effect", "copy", "save", "export", "export_filtered", "fold"),
    *("next_match", "previous_match", "narrow", "next_failure", "previous_failure"),
    *("cancel", "pause", "resume"),
}
_IMPATIENT = ("escape", "ctrl+c")


class Typeahead:
    def __init__(self, actions: Iterable[Action], is_unsettled: Callable[[], bool]) -> None:
        chosen = (action for action in actions if action.id in _ABOUT_THE_SELECTION)
        self._keys = {spelled(key.strip()) for action in chosen for key in action.keys.split(",")}
        self._is_unsettled = is_unsettled
        self._held: deque[events.Key] = deque()

    def holds(self, event: events.Key) -> bool:
        """Once one key waits, so do those after it, to keep their order."""
        if event.key in _IMPATIENT:
            self._held.clear()
        elif self._held or self._must_wait(event):
            self._held.append(event)
            return True
        return False

    async def release(self, press: Callable[[events.Key], Awaitable[None]]) -> None:
        while self._held and not self._must_wait(self._held[0]):
            await press(self._held.popleft())

    def _must_wait(self, event: events.Key) -> bool:
        return self._is_unsettled() and spelled(event.key) in self._keys
