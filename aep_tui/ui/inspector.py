"""Everything about the selected row."""

from functools import partial
from itertools import chain, islice
from typing import cast

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.worker import WorkType

from aep_tui.model.reading.rows import Row
from aep_tui.pacing import Job, drive
from aep_tui.query.inspecting import report
from aep_tui.query.inspecting.details import Passage
from aep_tui.query.inspecting.state import catch_up
from aep_tui.query.viewer import Viewer
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.canvas import Canvas
from aep_tui.ui.drawing.cells import MARKS, Line
from aep_tui.ui.drawing.document import Document
from aep_tui.ui.drawing.rows import elapsed
from aep_tui.ui.views.view import Account

_STEPS_AT_ONCE = 5


class Inspector(Vertical):
    def __init__(self, viewer: Viewer) -> None:
        super().__init__(id="inspector")
        self.is_raw = False
        self.display = False
        self.document = Document(id="report")
        self.document.can_focus = True
        self._viewer = viewer
        self._heading = Canvas(id="inspector-heading")
        self._shown: tuple[Row | None, int | None, Account | None] = None, None, None

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self.document

    def on_resize(self) -> None:
        self.show(*self._shown)

    def show(self, row: Row | None, event: int | None, account: Account | None) -> None:
        """With `event`, the raw form is of that one alone. An `account` replaces the report."""
        self._shown, viewer, width = (row, event, account), self._viewer, self.size.width
        moment = viewer.moment
        item = moment.item(row) if row else None
        if not (self.display and width):
            return
        self.document.sought = viewer.sought
        if account and not self.is_raw:
            self._heading.show([account[0], []])
            self.document.load(("account", row), tuple(account[1]), lambda: account[1], width)
            return
        if row is None or item is None:
            self._heading.show([[(" Nothing is selected.", "dim")]])
            self.document.load(None, None, tuple, width)
            return
        caption = viewer.captions.of(item)
        events = moment.events_of(row) if event is None else [event]
        mark, role = MARKS[caption.state]
        state: Line = [(f"  {mark} {caption.state}", role)] if caption.state != "note" else []
        title = [(f" {caption.label}", "bold"), *state, (f"  {elapsed(caption)}", "dim")]
        hint = "raw" if self.is_raw else ""
        self._heading.show([cells.spread(title, [(hint + " ", "accent")], width), []])
        notes = [
            Passage(f"{cells.BOOKMARK[0]} {place.note or 'bookmarked'}\n", "accent")
            for place in viewer.places.by_row.get(row, ())
        ]
        is_ready = self.is_raw or self._has_finished(catch_up(moment, item))
        passages = partial(report.report, moment, row, caption.usage, utc=viewer.utc)
        self.document.load(
            (row, event, self.is_raw),
            (*events, caption.usage, viewer.utc, report.version(moment, item), is_ready, *notes),
            lambda: (
                report.raw(moment, events)
                if self.is_raw
                else chain(notes, passages(is_ready=is_ready))
            ),
            width,
        )

    def _has_finished(self, job: Job) -> bool:
        """A long one goes on in the background, and then the row is shown again."""
        self.workers.cancel_group(self, "catching up")
        if next(islice(job, _STEPS_AT_ONCE, None), None) is None:
            return True
        self.run_worker(cast(WorkType[None], partial(self._finish, job)), group="catching up")
        return False

    async def _finish(self, job: Job) -> None:
        await drive(job)
        self.call_later(lambda: self.show(*self._shown))
