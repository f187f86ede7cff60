"""The session → run → tool tree."""

from contextlib import suppress
from time import monotonic

from aep_tui.errors import UserError
from aep_tui.feeds.intake import FeedState
from aep_tui.model.journal import NEVER
from aep_tui.model.reading.rows import Leaf, Row, Run
from aep_tui.model.session import Session
from aep_tui.query.tree.caption import Interval
from aep_tui.query.viewer import ORDERS
from aep_tui.text import count, one_line
from aep_tui.ui.drawing.canvas import Canvas, Painted
from aep_tui.ui.drawing.cells import Line
from aep_tui.ui.drawing.rows import paint_row
from aep_tui.ui.views.view import Context, View, register

_LOYALTY_SECONDS = 3.0
"""How long following stays with a session that has gone quiet while another is busy."""


@register("tree", order=10)
class TreeView(View):
    inspects, reads_everything = True, False

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.is_following, self.progress = True, None
        self._outline = context.viewer.outline
        self._anchor: Row | None = None
        self._followed: tuple[Session, int, float] | None = None
        self._captions = context.viewer.captions
        self._windows: dict[Run, Interval | None] = {}

    @property
    def line_count(self) -> int:
        return len(self._outline)

    @property
    def row(self) -> Row | None:
        return (
            self._outline.line(min(self.cursor, len(self._outline) - 1)).row
            if self._outline
            else None
        )

    @property
    def status(self) -> str:
        viewer, parts = self.viewer, []
        if viewer.filter or self._outline.only:
            parts.append(f"{count(self._outline.hidden, 'session')} hidden")
            if viewer.filter and not viewer.filter.picks_sessions:
                parts.insert(0, f"{count(self.line_count, 'row')} shown")
        if viewer.order != next(iter(ORDERS)):
            parts.append(f"sorted by {viewer.order}")
        return " · ".join(parts)

    def redraw(self) -> None:
        """Lines shift as sessions grow and fold. The cursor's row stays put on the screen."""
        if self.is_following:
            self.cursor = self._newest_line()
            self.keep_in_view()
        elif self._anchor and self._anchor != self.row:
            number = self._outline.find(self._anchor)
            if number is not None:
                self.top, self.cursor = self.top + number - self.cursor, number
        super().redraw()

    def cursor_moved(self) -> None:
        self._anchor = self.row
        self._outline.layout.held_open = set(
            self._outline.ancestors(self._anchor) if self._anchor else ()
        )

    def go_to(self, row: Row) -> bool:
        """Unfold down to a row and go there. False if the filter or the narrowing hides it."""
        number = self._outline.reveal(row)
        if number is not None:
            self.move(number, centre=True)
        return number is not None

    def paint_lines(self, numbers: range, width: int) -> list[Painted]:
        self._captions, self._windows = self.viewer.captions, {}
        return super().paint_lines(numbers, width)

    def paint_line(self, number: int, width: int) -> Line:
        line = self._outline.line(number)
        run = line.item.run if isinstance(line.item, Leaf) else None
        if run and run not in self._windows:
            self._windows[run] = self._captions.waterfall(run)
        window = self._windows[run] if run else None
        return paint_row(line, self._captions.of(line.item), window, width)

    def when_empty(self) -> list[Line]:
        viewer, key = self.viewer, self.context.key_for
        if viewer.moment.all_events:
            return [
                [("Nothing matches.", "bold")],
                [(f"{key('back')} shows everything again.", "dim")],
            ]
        if not viewer.is_present and viewer.store.journal.end:
            return [
                [(f"{count(viewer.store.journal.end, 'event')}, paused at the start.", "bold")],
                [
                    (
                        f"{key('play')} plays, {key('step')} steps, {key('end')} goes to the end.",
                        "dim",
                    )
                ],
            ]
        lines: list[Line] = [[("No events yet.", "bold")], []]
        for feed in self.context.feeds:
            state = f"{feed.state}: {one_line(feed.detail)}" if feed.detail else feed.state
            lines.append(
                [("Watching ", "dim"), (one_line(feed.name), "text"), (f"  {state}", "dim")]
            )
        if viewer.store.skipped.count:
            return [*lines, [], [(viewer.store.skipped.likely_cause(), "waiting")]]
        return [
            *lines,
            [],
            [("aep-tui demo                   ", "accent"), ("a simulated fleet", "dim")],
            [("aep-tui events.jsonl           ", "accent"), ("a file or a folder", "dim")],
            [("aep-tui http://127.0.0.1:8787  ", "accent"), ("a relay", "dim")],
        ]

    def on_canvas_clicked(self, message: Canvas.Clicked) -> None:
        message.stop()
        with suppress(UserError):
            self.action_fold()
        self.post_message(self.Changed())

    def action_fold(self) -> None:
        if not self._outline:
            return
        line = self._outline.line(self.cursor)
        if line.is_open is not None:
            self._set_open(line.row, not line.is_open)
        elif parent := next(self._outline.ancestors(line.row), None):
            self._set_open(parent, False)

    def action_left(self) -> None:
        if row := self.row:
            if self._outline.line(self.cursor).is_open:
                self._set_open(row, False)
            elif parent := next(self._outline.ancestors(row), None):
                self.go_to(parent)

    def action_right(self) -> None:
        if row := self.row:
            if (is_open := self._outline.line(self.cursor).is_open) is False:
                self._set_open(row, True)
            elif is_open:
                self.action_down()

    def action_fold_all(self) -> None:
        self._fold_as({Row(session): False for session in self._outline.order.sessions})

    def action_fold_auto(self) -> None:
        self._fold_as({})

    def action_sort(self) -> None:
        orders = list(ORDERS)
        self.viewer.sort(orders[(orders.index(self.viewer.order) + 1) % len(orders)])
        self.move(0)

    def action_bottom(self) -> None:
        self._followed = None
        super().action_bottom()
        self._outline.layout.held_open.clear()

    def _set_open(self, row: Row, is_open: bool) -> None:
        if is_open and row.session in self.viewer.moment.unread and not self.viewer.is_present:
            key = self.context.key_for("freeze")
            raise UserError(f"It had not been read by this moment: {key} returns to the present.")
        self._outline.set_open(row, is_open)
        self.move(self._outline.find(row) or 0)

    def _fold_as(self, chosen: dict[Row, bool]) -> None:
        row, layout = self.row, self._outline.layout
        layout.chosen, layout.held_open = chosen, set()
        self._outline.update(self._outline.order.sessions)
        self.move((row and self._outline.find(row)) or 0, centre=True)

    def _newest_line(self) -> int:
        """The end of the tree; or, once that has gone quiet, of whichever session has not."""
        moment, outline = self.viewer.moment, self._outline
        if not outline:
            return 0
        last = moment.hierarchy.root(outline.line(len(outline) - 1).row.session)
        session, seen, since = self._followed or (last, moment.events, monotonic())
        is_loading = any(feed.state is FeedState.LOADING for feed in self.context.feeds)
        if is_loading or seen <= last.born < NEVER or not outline.extent(session):
            session, since = last, monotonic()
        elif any(
            s.events and moment.summary(s).latest >= seen
            for s in (session, *moment.hierarchy.descendants(session))
        ):
            since = monotonic()
        elif moment.events > seen and monotonic() - since > _LOYALTY_SECONDS:
            busy = moment.store.session_of(moment.headline(moment.events - 1).event)
            if busy and busy in moment.live and outline.extent(busy):
                session, since = moment.hierarchy.root(busy), monotonic()
        self._followed = session, moment.events, since
        return outline.extent(session).stop - 1
