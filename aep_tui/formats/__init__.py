"""Foreign formats, each one module here: where its files live, its events, and its way back."""

from aep_tui.formats.registry import Format, Home, formats, register
from aep_tui.formats.thread import Outcome, Thread

__all__ = ["Format", "Home", "Outcome", "Thread", "formats", "register"]
