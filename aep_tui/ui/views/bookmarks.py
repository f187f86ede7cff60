"""The bookmarks: those that can be gone to, and apart from them those that cannot."""

from aep_tui.model.reading.rows import Row
from aep_tui.query.bookmarks import Place, Places, describe
from aep_tui.text import clock, count, one_line
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.cells import Line
from aep_tui.ui.views.view import Context, Hints, View, register

_LATER: Line = [("Later", "bold"), ("  Going to one moves the playhead on.", "dim")]
_ABSENT: Line = [
    ("Not loaded", "bold"),
    ("  Their events are in other sources, or too old.", "dim"),
]


@register("bookmarks", key="B", help="Bookmarks")
class BookmarksView(View):
    reads_everything = False

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.progress = None
        self._places: Places | None = None
        self._lines: list[Place | Line] = []

    @property
    def line_count(self) -> int:
        return len(self._lines)

    @property
    def place(self) -> Place | None:
        line = self._lines[self.cursor] if self._lines else None
        return line if isinstance(line, Place) else None

    @property
    def row(self) -> Row | None:
        return self.place.row if self.place else None

    @property
    def hints(self) -> Hints:
        changing = [("bookmark", "edit note"), ("remove_bookmark", "remove")]
        return [*([("inspect", "go there"), *changing] if self.place else []), ("back", "back")]

    @property
    def status(self) -> str:
        faults = len(self.viewer.bookmarks.saved.faults)
        unread = f" · {faults} unreadable" if faults else ""
        return count(len(self.viewer.places.all), "bookmark") + unread

    def enter(self, row: Row | None) -> None:
        self._catch_up()
        if row and (here := self.viewer.places.by_row.get(row)):
            self.cursor = self._lines.index(here[0])

    def redraw(self) -> None:
        self._catch_up()
        if self.size.height:  # which is not known until it has been shown
            self.keep_in_view()
        super().redraw()

    def move(self, number: int, *, centre: bool = False) -> None:
        step = -1 if number < self.cursor else 1
        super().move(_nearest(self._lines, number, step), centre=centre)

    def paint_line(self, number: int, width: int) -> Line:
        if number == 0:
            return _columns(("NOTE", "WHAT", "SESSION", "WHEN"), ("dim", "dim"), width)
        if not isinstance(place := self._lines[number], Place):
            return place
        bookmark, viewer = place.bookmark, self.viewer
        what, title = one_line(bookmark.what), one_line(bookmark.title)
        if place.row:
            what, title = describe(viewer.captions, place.row)
        elif place.is_later:  # as far as the moment knows, these have not happened
            what = title = ""
        when = clock(bookmark.time, utc=viewer.utc, date=True) if bookmark.time else ""
        when = when[:19] if width >= 100 else when[5:16]
        roles = ("dim", "dim") if self._is_absent(place) else ("accent", "text")
        return _columns((one_line(place.note), what, title, when), roles, width)

    def when_empty(self) -> list[Line]:
        key, faults = self.context.key_for("bookmark"), self.viewer.bookmarks.saved.faults
        return [
            [("No bookmarks yet.", "bold")],
            [(f"{key} bookmarks the row under the cursor, with a note.", "dim")] if key else [],
            *([(one_line(fault), "failed")] for fault in faults[:1]),
        ]

    def _catch_up(self) -> None:
        """The cursor stays on its bookmark as others come and go."""
        if (places := self.viewer.places) is not self._places:
            held = self.place and places.by_target.get(self.place.bookmark.target)
            self._places, self._lines = places, self._arrange(places.all)
            self.cursor = self._lines.index(held) if held else _nearest(self._lines, self.cursor, 1)

    def _arrange(self, places: list[Place]) -> list[Place | Line]:
        later = [place for place in places if place.is_later]
        absent = [place for place in places if self._is_absent(place)]
        lines: list[Place | Line] = [[]] if places else []  # for the columns' names
        lines += [place for place in places if not (place.is_later or self._is_absent(place))]
        for heading, section in ((_LATER, later), (_ABSENT, absent[::-1])):
            if section:
                lines += [[], heading, *section] if lines[1:] else [heading, *section]
        return lines

    def _is_absent(self, place: Place) -> bool:
        is_listed = place.session in self.viewer.moment.unread
        return not (place.row or place.is_later or is_listed)


def _nearest(lines: list[Place | Line], number: int, step: int) -> int:
    """The cursor never rests on a heading."""
    numbers = [n for n, line in enumerate(lines) if isinstance(line, Place)][::step]
    return next((n for n in numbers if (n - number) * step >= 0), numbers[-1] if numbers else 0)


def _columns(words: tuple[str, str, str, str], roles: tuple[str, str], width: int) -> Line:
    note, what, title, when = words
    clock_width = 19 if width >= 100 else 11
    room = width - clock_width - 8
    return [
        (f" {cells.left(note, room * 3 // 8)}  ", roles[0]),
        (f"{cells.left(what, room * 3 // 8)}  ", roles[1]),
        (f"{cells.left(title, room - room * 3 // 8 * 2)}  {when}", "dim"),
    ]
