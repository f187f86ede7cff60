"""Which of the listed sessions the screen needs read, and waiting for them."""

import asyncio
from collections.abc import Iterable
from typing import TYPE_CHECKING

from aep_tui.index.wanted import Wanted
from aep_tui.model.session import Session
from aep_tui.pacing import Job
from aep_tui.text import count
from aep_tui.ui.panes import Panes

if TYPE_CHECKING:
    from aep_tui.index.recall import Recall

_QUICK_TO_READ = 5000
"""A session with fewer events is read as soon as the cursor is on it."""


class Listed:
    def __init__(self, panes: Panes, recall: "Recall | None") -> None:
        self._panes = panes
        self._viewer = panes.viewer
        self._recall = recall

    @property
    def is_busy(self) -> bool:
        return bool(self._recall and self._recall.is_busy)

    @property
    def status(self) -> str:
        if self._recall is None:
            return ""
        viewer, row = self._viewer, self._panes.view.row
        unread = viewer.moment.unread
        # Time is an index, so what is read now can be no part of an earlier moment.
        is_missed = viewer.sought or self._wants_everything or (row and row.session in unread)
        if viewer.is_present or viewer.outline.only or not (unread and is_missed):
            return self._recall.status
        sessions = count(sum(brief.parent is None for brief in unread.values()), "session")
        return f"{self._panes.context.key_for('freeze')} to read {sessions} more"

    @property
    def _wants_everything(self) -> bool:
        return self._panes.view.reads_everything or bool(self._viewer.outline.layout.by_rows)

    def update(self) -> None:
        if self._recall is None:
            return
        panes, viewer, outline = self._panes, self._viewer, self._viewer.outline
        opened = frozenset(row.session for row, is_open in outline.layout.chosen.items() if is_open)
        in_hand = {*panes.view.needs, *([outline.only] if outline.only else [])}
        row = panes.view.row if panes.inspector.display else panes.chosen_row
        if row and (brief := row.session.brief):
            is_quick = sum(one.events for one in brief.family()) < _QUICK_TO_READ
            if is_quick or panes.inspector.display or row.session in opened or row.session.events:
                in_hand.add(row.session)
        wanted = Wanted(frozenset(in_hand), opened)
        if viewer.is_present and not outline.only and (viewer.sought or self._wants_everything):
            shown = frozenset(
                outline.tops() if viewer.filter and not outline.layout.by_rows else ()
            )
            wanted = Wanted(wanted.in_hand, opened, viewer.sought, self._wants_everything, shown)
        self._recall.want(wanted)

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
