"""The flat log."""

from collections.abc import Iterable
from itertools import chain

from aep_tui.model.reading.rows import Row
from aep_tui.model.state import announced
from aep_tui.pacing import Job
from aep_tui.query.log import Log
from aep_tui.text import clock, count, one_line
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.cells import MARKS, Line, Piece
from aep_tui.ui.views.view import Context, EventView, register

_SEVERITY_ROLES = {"debug": "dim", "warning": "waiting", "error": "failed", "critical": "failed"}


@register("log", order=20)
class LogView(EventView):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.is_following = True
        self._log = Log(context.viewer.states, None, None)
        self._choices: object = None

    @property
    def line_count(self) -> int:
        return len(self._log.indices)

    @property
    def event(self) -> int | None:
        return self._log.indices[self.cursor] if self.cursor < self.line_count else None

    @property
    def row(self) -> Row | None:
        return None if self.event is None else self.viewer.moment.row_of(self.event)

    @property
    def status(self) -> str:
        is_filtered = self.viewer.filter or self.viewer.outline.only
        hidden = self.viewer.playhead.position - self.line_count
        time = None if self.event is None else self.viewer.moment.headline(self.event).time
        day = clock(time, utc=self.viewer.utc, date=True)[:10] if time else ""
        left_out = f"{count(hidden, 'event')} hidden" if hidden > 0 and is_filtered else ""
        return " · ".join(filter(None, (left_out, day)))

    def compute(self) -> Job:
        viewer = self.viewer
        event, log = self.event, self._log
        choices = viewer.filter, viewer.outline.only, viewer.store.evicted.events
        if self._choices != choices:
            log = Log(viewer.states, viewer.filter, viewer.outline.only)
        yield from log.compute()
        self._choices, self._log = choices, log
        if event is not None and event != self.event and (number := self._log.find(event)):
            self.top, self.cursor = self.top + number - self.cursor, number

    def redraw(self) -> None:
        if self.is_following:
            self.cursor = self.line_count - 1
            self.keep_in_view()
        super().redraw()

    def from_cursor(self, *, forwards: bool) -> Iterable[int]:
        indices, cursor = self._log.indices, self.cursor
        if forwards:
            return chain(indices[cursor + 1 :], indices[: cursor + 1])
        return chain(reversed(indices[:cursor]), reversed(indices[cursor:]))

    def find(self, index: int) -> int | None:
        return self._log.find(index)

    def paint_line(self, number: int, width: int) -> Line:
        headline = self.viewer.moment.headline(self._log.indices[number])
        event, is_wide = headline.event, width >= 100
        mark, mark_role = MARKS[announced(event)]
        session = cells.left(one_line(event.session or ""), 12) + "  " if is_wide else ""
        tool = one_line(event.tool_name, 40) + "  " if event.type.startswith("tool.") else ""
        return [
            (clock(headline.time, utc=self.viewer.utc) + "  ", "dim"),
            (cells.left(one_line(event.agent), 12) + " " if width >= 64 else "", "text"),
            (session, "dim"),
            (mark + " ", mark_role),
            (
                cells.left(one_line(event.type), 26 if is_wide else 19),
                _SEVERITY_ROLES.get(headline.severity, "text"),
            ),
            (" " + tool, "text"),
            (headline.summary, "dim"),
        ]

    def sign(self, number: int) -> Piece | None:
        return cells.BOOKMARK if self._log.indices[number] in self.viewer.places.by_event else None

    def when_empty(self) -> list[Line]:
        return [[("No events to show.", "dim")]]
