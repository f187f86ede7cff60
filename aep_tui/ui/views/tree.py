"""The table of sessions, each of which unfolds into its runs and their calls."""

from contextlib import suppress
from functools import partial

from textual import events

from aep_tui.errors import UserError
from aep_tui.model.reading.rows import Leaf, Row, Run
from aep_tui.model.session import Session
from aep_tui.query.bookmarks import Places
from aep_tui.query.tree import outline
from aep_tui.query.tree.caption import Interval
from aep_tui.query.tree.table import ORDERS, Entry
from aep_tui.text import count
from aep_tui.ui.drawing.canvas import Canvas, Painted
from aep_tui.ui.drawing.cells import BOOKMARK, HOLDS_BOOKMARK, Line, Piece
from aep_tui.ui.drawing.rows import paint_row
from aep_tui.ui.drawing.table import Columns, section_heading
from aep_tui.ui.views.empty import nothing_found
from aep_tui.ui.views.view import Context, Hints, View, register

_AFTER_PAINTING = 0.02
_PINNED = 2
"""Lines that stay at the top: the columns' names, and the row of the session under them."""


@register("tree", order=10)
class TreeView(View):
    inspects, reads_everything = True, False

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.is_following, self.progress = True, None
        self.marked: Row | None = None
        """The first of two to compare."""
        self._outline = context.viewer.outline
        self._anchor: Row | None = None
        """The row that the cursor was put on. A filter may hide it for a while."""
        self._cursors_row: Row | None = None
        self._rows: list[Row | None] = []
        """These two are as they were last painted, which is what a key or a click means."""
        self._captions = context.viewer.captions
        self._columns = Columns()
        self._entries: dict[Session, Entry] = {}
        self._windows: dict[Run, Interval | None] = {}
        self._holders: tuple[Places | None, set[Row]] = None, set()
        """The rows that have a bookmark under them."""

    @property
    def line_count(self) -> int:
        return len(self._outline)

    @property
    def row(self) -> Row | None:
        return self._outline.row(min(self.cursor, len(self._outline) - 1))

    @property
    def counts_seconds(self) -> bool:
        """Whether a session in sight has been quiet for so short a time."""
        return any(0 < (entry.quiet or 0) < 60 for entry in self._entries.values())

    @property
    def hints(self) -> Hints:
        if not self.viewer.moment.all_events:
            return [("sources", "sources")]
        if self._outline.followed:
            return super().hints
        table = [("fold", "unfold"), ("inspect", "inspect"), ("search", "search")]
        finding = [("filter", "filter"), ("next_failure", "next failure")]
        return [*table, *finding, ("view", "view"), ("narrow", "only this")]

    @property
    def status(self) -> str:
        viewer, parts = self.viewer, []
        if viewer.filter or self._outline.only:
            parts.append(f"{count(self._outline.hidden, 'session')} hidden")
            if viewer.filter and not viewer.filter.picks_sessions:
                parts.insert(0, f"{count(self._outline.rows, 'row')} shown")
        if viewer.order != next(iter(ORDERS)):
            parts.append(f"sorted by {viewer.order}")
        if self.marked:
            parts.append(f"{self.context.key_for('compare')} compares with A")
        return " · ".join(parts)

    def redraw(self) -> None:
        if self.is_following:  # a session's newest line, or else whoever most needs the person
            followed = self._outline.followed
            lines = self._outline.extent(followed) if followed else ()
            self.cursor = lines[-1] if lines else self._nearest_row(0, 1)
            self._anchor = self.row
        else:
            self.keep_place()
        is_in_sight = self.top + _PINNED <= self.cursor < self.top + self.page
        if self.is_following or (self.size.height and not is_in_sight):
            self.keep_in_view()
        super().redraw()
        self._cursors_row = self.row

    def keep_place(self) -> None:
        """Lines shift as sessions grow and fold. The cursor's row stays put on the screen."""
        for row in filter(None, (self._anchor, self._cursors_row)):
            if (number := self.cursor if row == self.row else self._outline.find(row)) is not None:
                self.top, self.cursor = self.top + number - self.cursor, number
                return
        self.cursor = self._nearest_row(self.cursor, 1)

    def stay(self) -> None:
        """In the table, following would take the cursor to another session."""
        self.is_following &= self._outline.followed is not None

    def move(self, number: int, *, centre: bool = False) -> None:
        super().move(self._nearest_row(number, -1 if number < self.cursor else 1), centre=centre)

    def cursor_moved(self) -> None:
        self._anchor = self._cursors_row = self.row
        self._outline.layout.held_open = set(
            self._outline.ancestors(self._anchor) if self._anchor else ()
        )

    def go_to(self, row: Row) -> bool:
        """Unfold down to a row and go there. False if the filter or the narrowing hides it."""
        if self._outline.reveal(row) is None:
            return False
        self.viewer.see(row.session)
        self.move(self._outline.find(row) or 0, centre=True)
        return True

    def paint_lines(self, numbers: range, width: int) -> list[Painted]:
        if self.progress is not None or not numbers:
            self._rows = []
            return super().paint_lines(numbers, width)
        self._captions, self._windows, self._entries = self.viewer.captions, {}, {}
        shown = [*(pinned := self._pinned()), *numbers[len(pinned) :]]
        self._rows = list(map(self._outline.row, shown))
        for row in filter(None, self._rows):
            if row == Row(row.session) and self._outline.is_in_table(row.session):
                with self.app.guard("tree"):
                    self._entries[row.session] = self._captions.entry(row.session)
        self._columns.fit(self._entries.values(), width - 1)
        return [self._painted_line(number, width) for number in shown]

    def paint_line(self, number: int, width: int) -> Line:
        line = self._outline.line(number)
        if isinstance(line, outline.Heading):
            section, sessions = line
            return (
                section_heading(section, sessions)
                if section
                else self._columns.headings(self.viewer.order)
            )
        if line.depth == 0:
            return self._columns.row(self._entries[line.row.session], line.is_open)
        run = line.item.run if isinstance(line.item, Leaf) else None
        if run and run not in self._windows:
            self._windows[run] = self._captions.waterfall(run)
        window = self._windows[run] if run else None
        return paint_row(line, self._captions.of(line.item), window, width)

    def sign(self, number: int) -> Piece | None:
        line, places = self._outline.line(number), self.viewer.places
        if not isinstance(line, outline.Line):
            return None
        if line.row in places.by_row:
            return BOOKMARK
        if self._holders[0] is not places:
            holders = {above for row in places.by_row for above in self._outline.ancestors(row)}
            listed = self.viewer.moment.unread.keys() & (place.session for place in places.all)
            self._holders = places, holders.union(map(Row, map(self.viewer.states.top, listed)))
        return HOLDS_BOOKMARK if not line.is_open and line.row in self._holders[1] else None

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
        return nothing_found(self.context.feeds, viewer.store.skipped)

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()
        row = self._rows[event.y] if 0 <= event.y < len(self._rows) else None
        if row and (number := self._outline.find(row)) is not None:
            self.move(number)
            self.post_message(self.Opened() if event.chain == 2 else self.Changed())
        elif row:
            return
        Canvas.on_click(self, event)

    def on_canvas_clicked(self, message: Canvas.Clicked) -> None:
        message.stop()
        kind, _, order = message.tag.partition(":")
        if kind == "fold":
            with suppress(UserError):
                self.action_fold()
        elif order:
            self._sort(order)
        self.post_message(self.Changed())

    def action_page_down(self) -> None:
        self._turn_page(max(self.page - _PINNED, 1))

    def action_page_up(self) -> None:
        self._turn_page(-max(self.page - _PINNED, 1))

    def action_fold(self) -> None:
        if line := self._line():
            if line.is_open is not None:
                self._set_open(line.row, not line.is_open)
            elif parent := next(self._outline.ancestors(line.row), None):
                self._set_open(parent, False)

    def action_left(self) -> None:
        if line := self._line():
            if line.is_open:
                self._set_open(line.row, False)
            elif parent := next(self._outline.ancestors(line.row), None):
                self.go_to(parent)

    def action_right(self) -> None:
        if line := self._line():
            if line.is_open is False:
                self._set_open(line.row, True)
            elif line.is_open:
                self.action_down()

    def action_fold_all(self) -> None:
        self._fold_as({Row(session): False for session in self._outline.sessions})

    def action_fold_auto(self) -> None:
        self._fold_as({})

    def action_sort(self) -> None:
        orders = list(ORDERS)
        self._sort(orders[(orders.index(self.viewer.order) + 1) % len(orders)])

    def action_top(self) -> None:
        self.top = 0
        super().action_top()

    def action_bottom(self) -> None:
        super().action_bottom()
        if self._outline.followed:
            self._outline.layout.held_open.clear()
        else:
            self.is_following = False

    def _painted_line(self, number: int, width: int) -> Painted:
        line, ground = super()._painted_line(number, width)
        is_marked = self.marked and self.marked == self._outline.row(number)
        return [("A", "accent bold reverse"), *line[1:]] if is_marked else line, ground

    def _line(self) -> outline.Line | None:
        line = self._outline.line(self.cursor) if self.cursor < self.line_count else None
        return line if isinstance(line, outline.Line) else None

    def _nearest_row(self, number: int, step: int) -> int:
        """The cursor never rests on a heading."""
        number = max(min(number, self.line_count - 1), 0)
        near = (number, number + step, number + 1, number + 2)
        return next((one for one in near if self._outline.row(one)), number)

    def _pinned(self) -> list[int]:
        """The numbers of the lines that are at the top of the screen."""
        if self.page <= 2 * _PINNED:
            return []
        under = self._outline.row(self.top + 1)
        return [0, self._outline.extent(under.session).start] if under else [0]

    def _turn_page(self, lines: int) -> None:
        self.top += lines
        self.move(self.cursor + lines)
        self.set_timer(_AFTER_PAINTING, partial(self._read_ahead, self.top + lines))

    def _read_ahead(self, top: int) -> None:
        """One page is usually followed by the next, whose sessions can be summed up meanwhile."""
        with self.app.guard("tree"):
            for row in filter(None, map(self._outline.row, range(top, top + self.page))):
                self.viewer.states.brief(row.session)

    def _sort(self, order: str) -> None:
        self.viewer.sort(order)
        self.action_top()

    def _set_open(self, row: Row, is_open: bool) -> None:
        if is_open and row.session in self.viewer.moment.unread and not self.viewer.is_present:
            key = self.context.key_for("freeze")
            raise UserError(f"It had not been read by this moment: {key} returns to the present.")
        self._outline.set_open(row, is_open)
        self.move(self._outline.find(row) or 0)
        if is_open:
            self.viewer.see(row.session)

    def _fold_as(self, chosen: dict[Row, bool]) -> None:
        row, layout = self.row, self._outline.layout
        layout.chosen, layout.held_open = chosen, set()
        self._outline.update(self._outline.sessions)
        self.move((row and self._outline.find(row)) or 0, centre=True)
