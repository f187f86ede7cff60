"""Which of the listed sessions the screen needs read, and waiting for them."""

import asyncio
from collections.abc import Iterable

from aep_tui.index.recall import Recall, Wanted
from aep_tui.model.session import Session
from aep_tui.pacing import Job
from aep_tui.ui.panes import Panes

_QUICK_TO_READ = 5000
"""A session with fewer events is read as soon as the cursor is on it."""


class Listed:
    def __init__(self, panes: Panes, recall: Recall | None) -> None:
        self._panes = panes
        self._viewer = panes.viewer
        self._recall = recall

    @property
    def is_busy(self) -> bool:
        return bool(self._recall and self._recall.is_busy)

    @property
    def status(self) -> str:
        return self._recall.status if self._recall else ""

    def update(self) -> None:
        if self._recall is None:
            return
        panes, outline = self._panes, self._viewer.outline
        opened = {row.session for row, is_open in outline.layout.chosen.items() if is_open}
        row = panes.view.row if panes.inspector.display else panes.chosen_row
        if row and (brief := row.session.brief):
            is_quick = sum(one.events for one in brief.family()) < _QUICK_TO_READ
            opened.update([row.session] if is_quick or panes.inspector.display else [])
        is_wide = self._viewer.is_present and not outline.only
        everything = is_wide and (panes.view.reads_everything or bool(outline.layout.by_rows))
        text = self._viewer.sought if is_wide else ""
        self._recall.want(Wanted(frozenset(s for s in opened if s.brief), text, everything))

    async def read(self, sessions: Iterable[Session]) -> None:
        """Raises UserError."""
        if self._recall:
            await self._recall.read(sessions)
            self._viewer.catch_up()

    def reading(self, session: Session) -> Job:
        """The same for a job, which goes on without the session if it cannot be read."""
        task = asyncio.create_task(self.read([session]))
        while not task.done():
            yield 0.0
        task.exception()  # a notice has told of it
