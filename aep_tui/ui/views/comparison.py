"""Two marked runs or sessions, side by side. It is opened by marking them, so is not registered."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable

from aep_tui.errors import UserError
from aep_tui.keys import Action
from aep_tui.model.reading.rows import Row
from aep_tui.model.session import Session
from aep_tui.pacing import Job
from aep_tui.query.comparing.comparison import compare
from aep_tui.query.comparing.side import family
from aep_tui.text import count
from aep_tui.ui.drawing.cells import BOOKMARK, Line, Piece
from aep_tui.ui.drawing.comparison import Fold, Item, Paired, Sheet
from aep_tui.ui.views.view import Context, Hints, View

_AT_ONCE = 200


class ComparisonView(View):
    action = Action("comparison", "V", "", "Looking")
    reads_everything = False

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.open(())

    def open(self, rows: tuple[Row, ...]) -> None:
        self._rows = rows
        self._sheet: Sheet | None = None
        self._made_from: object = None
        self._items: list[Item] = []
        self._stops: list[int] = []
        """The lines of the differences."""
        self._unfolded: set[int] = set()
        self._laid_out: object = None
        self._is_unplaced = True
        self._side = self.cursor = self.top = 0
        self.progress = 0.0

    @property
    def line_count(self) -> int:
        return len(self._items) + len(self._conclusion(self.size.width - 1))

    @property
    def row(self) -> Row | None:
        if not (self._sheet and isinstance(item := self._item, Paired)):
            return None
        step = self._sheet.comparison.pairs[item.place].step(self._chosen(item))
        return step.row if step else None

    @property
    def needs(self) -> Iterable[Session]:
        return [row.session for row in self._rows]

    @property
    def hints(self) -> Hints:
        item, hints = self._item, [("next_match", "next difference")] if self._stops else []
        if isinstance(item, Fold):
            hints.append(("fold", "unfold"))
        elif self._sheet and isinstance(item, Paired):
            hints.append(("inspect", f"go to {'AB'[self._chosen(item)]}"))
            if all(self._sheet.comparison.pairs[item.place]):
                hints.append(("left", "side A") if self._side else ("right", "side B"))
        return [
            *hints,
            *([("previous_match", "previous")] if self._stops else []),
            ("back", "back"),
        ]

    @property
    def status(self) -> str:
        if self._sheet is None:
            return ""
        item, found = self._item, self._sheet.comparison.differences
        if isinstance(item, Paired) and self._sheet.comparison.pairs[item.place].differs:
            return f"difference {bisect_right(found, item.place):,} of {len(found):,}"
        return count(len(found), "difference") if found else "no difference found"

    def compute(self) -> Job:
        moment, rows = self.viewer.moment, self._rows
        sessions = [s for row in rows for s in family(moment, row) if moment.exists(s)]
        made_from = (
            rows,
            [(moment.summary(s).version, s.events[0], len(s.events)) for s in sessions],
        )
        if made_from != self._made_from:
            comparison = yield from compare((moment, rows[0]), (moment, rows[1]))
            if rows is not self._rows:  # another two were marked meanwhile
                return
            sheet = Sheet(comparison) if comparison else None
        else:
            sheet = self._sheet
        if (sheet, self._unfolded) != self._laid_out:
            yield from self._lay_out(sheet)
        self._made_from = made_from

    def redraw(self) -> None:
        """It opens at the first difference, or else the verdict, once its height is known."""
        if self._is_unplaced and self._items and self.size.height:
            self._is_unplaced, self.top = False, 0
            self.move(self._stops[0] if self._stops else self.line_count, centre=True)
        super().redraw()

    def paint_line(self, number: int, width: int) -> Line:
        if self._sheet is None or number >= len(self._items):
            return self._conclusion(width)[number - len(self._items)]
        item = self._items[number]
        chosen = self._chosen(item) if number == self.cursor and isinstance(item, Paired) else None
        return self._sheet.paint(item, width, chosen)

    def sign(self, number: int) -> Piece | None:
        """For either side's step."""
        item = self._items[number] if number < len(self._items) else None
        if not (self._sheet and isinstance(item, Paired) and item.detail is None):
            return None
        steps = self._sheet.comparison.pairs[item.place][1:]
        return BOOKMARK if any(s and s.row in self.viewer.places.by_row for s in steps) else None

    def when_empty(self) -> list[Line]:
        viewer = self.viewer
        if not any(row.session in viewer.moment.unread for row in self._rows):
            words = "One of the two " + (
                "has been dropped." if viewer.is_present else "comes later."
            )
        elif viewer.is_present:
            words = "Reading events…"
        else:
            key = self.context.key_for("freeze")
            words = f"One had not been read by this moment: {key} returns to the present."
        return [[(words, "dim")]]

    def action_next_match(self, *, forwards: bool = True) -> None:
        if not (stops := self._stops):
            raise UserError("No difference was found.")
        place = (
            bisect_right(stops, self.cursor) if forwards else bisect_left(stops, self.cursor) - 1
        )
        self.move(stops[place % len(stops)], centre=True)

    def action_previous_match(self) -> None:
        self.action_next_match(forwards=False)

    def action_left(self) -> None:
        self._side = 0

    def action_right(self) -> None:
        self._side = 1

    def action_fold(self) -> None:
        """Open the stretch under the cursor, or else close them all."""
        item = self._item
        self._unfolded = self._unfolded | {item.place} if isinstance(item, Fold) else set()
        self.viewer.version += 1  # for `compute`

    @property
    def _item(self) -> Item | None:
        return self._items[self.cursor] if self.cursor < len(self._items) else None

    def _chosen(self, item: Paired) -> int:
        """The person's side, unless only the other has a call there."""
        assert self._sheet
        has_step = self._sheet.comparison.pairs[item.place].step(self._side)
        return self._side if has_step else 1 - self._side

    def _conclusion(self, width: int) -> list[Line]:
        return list(self._sheet.conclusion(max(width, 20))) if self._sheet else []

    def _lay_out(self, sheet: Sheet | None) -> Job:
        """The cursor keeps to its pair."""
        rows, unfolded, items, lines = self._rows, self._unfolded, list[Item](), dict[int, int]()
        for item in sheet.items(unfolded) if sheet else ():
            if isinstance(item, Paired | Fold):
                lines.setdefault(item.place, len(items))
            items.append(item)
            if len(items) % _AT_ONCE == 0:
                yield 1.0
        if rows is not self._rows:
            return
        was = self._item
        self._is_unplaced |= not self._items
        self._sheet, self._items, self._laid_out = sheet, items, (sheet, unfolded)
        self._stops = [lines[place] for place in sheet.comparison.differences] if sheet else []
        if isinstance(was, Paired | Fold) and lines:
            nearest = lines[max(place for place in lines if place <= was.place)]
            number = items.index(was) if was in items else nearest
            self.top, self.cursor = self.top + number - self.cursor, number
