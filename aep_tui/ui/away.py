"""The line that says what happened since the person left, and keeping their memory on the disk."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from time import monotonic

from aep_tui.errors import UserError
from aep_tui.query.absence import FAILED, GONE, TIMED_OUT
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.canvas import Canvas
from aep_tui.ui.drawing.table import NEWS_SIGN, quiet
from aep_tui.ui.panes import Panes

_POLL_SECONDS = 3
_VISIT_SECONDS = 15
"""After a `kill -9`, so much of what was on the screen may be told again."""
_SHORT = 20
"""On a screen with fewer lines, a request needs them all."""
_ROLES = {FAILED: "failed", GONE: "stopped", TIMED_OUT: "stopped"}


class AwayLine(Canvas):
    def __init__(self, panes: Panes) -> None:
        super().__init__(id="away")
        self.display = False
        self._panes = panes
        self._viewer = panes.viewer

    def redraw(self, clear_key: str, *, is_asking: bool) -> None:
        absence, (width, height) = self._viewer.absence, self.app.size
        has_room = height >= _SHORT or not is_asking
        self.display = bool(counts := absence.counts) and self._viewer.is_present and has_room
        if not self.display:
            return
        told = [
            [(f"{n:,} {news.replace('-', ' ')}", _ROLES.get(news, "text"))] for n, news in counts
        ]
        start = [(" ", ""), NEWS_SIGN, (f"Since you left {quiet(absence.seconds)} ago: ", "text")]
        start += cells.joined(told, (", ", "text"))
        clear = [(f"  {clear_key}", "accent @key:see_all"), (" clear ", "dim @key:see_all")]
        clear = clear if clear_key else []
        reach = [] if self._viewer.filter else [("  filter ", "dim"), ("news:*", "accent")]
        ends = reach + clear, clear
        end = next((end for end in ends if cells.width_of(start + end) <= width), [])
        self.show([cells.spread(start, end, width)])

    def action_see_all(self) -> None:
        if not self._viewer.is_present:
            raise UserError("This is the past: return to the present first.")
        self._panes.tree_view.stay()
        self._viewer.see_all()

    async def keep(self, tell: Callable[[str], None]) -> None:
        """The disk is left to a thread, since a home on a network can be slow."""
        memory, changed, has_told, due = self._viewer.memory, asyncio.Event(), False, 0.0
        memory.on_change = changed.set
        while memory.kept:
            changed.clear()
            if monotonic() >= due and self._viewer.absence.note_visit():
                due = monotonic() + _VISIT_SECONDS
            for notes in memory.kept:
                notes.stage()
            if (fault := await asyncio.to_thread(memory.exchange)) and not has_told:
                has_told = True
                tell(fault)
            if self._viewer.take_in_notes():
                self._panes.post_message(self._panes.Changed())
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await changed.wait()

    def on_unmount(self) -> None:
        self._viewer.absence.note_visit()
