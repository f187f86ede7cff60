"""The command palette."""

from textual.await_complete import AwaitComplete
from textual.command import CommandPalette


class Commands(CommandPalette):
    def dismiss(self, result: None = None) -> AwaitComplete:
        """Keys that arrive together can each ask for this, and the second would close the tree."""
        return super().dismiss(result) if self.is_active else AwaitComplete()
