"""A list with a cursor: what the tree, the log and the other views have in common."""

from textual import events
from textual.message import Message

from aep_tui.pacing import Job
from aep_tui.ui import ink
from aep_tui.ui.canvas import Painted, Scroller
from aep_tui.ui.ink import Line
from aep_tui.view.moment import Row
from aep_tui.view.viewer import Viewer

_MARGIN = 2


class Listing(Scroller, can_focus=True):
    class Opened(Message):
        """The person has double-clicked a line."""

    def __init__(self, viewer: Viewer, *, id: str) -> None:
        super().__init__(id=id)
        self.viewer = viewer
        self.cursor = 0
        self.is_following = False
        self._placed_on: Row | None = None
        self.progress: float | None = 0.0
        """How far `compute` has got, until there is something true to show."""

    @property
    def row(self) -> Row | None:
        """The row of the tree that the cursor's line is about."""
        return None

    @property
    def has_been_placed(self) -> bool:
        """Whether the person put the cursor where it is."""
        return self._placed_on is not None and self._placed_on == self.row

    @property
    def status(self) -> str:
        """A few words for the rule above the view."""
        return ""

    def compute(self) -> Job:
        """Work out what to show. It runs only while the view is on the screen."""
        return iter(())

    def paint_line(self, number: int, width: int) -> Line:
        raise NotImplementedError

    def when_empty(self) -> list[Line]:
        return []

    def paint_lines(self, numbers: range, width: int) -> list[Painted]:
        if self.progress is not None or not numbers:
            return self._centred(width)
        return [
            (
                [
                    ("▌", "accent") if number == self.cursor else (" ", ""),
                    *self._paint_safely(number, width - 1),
                ],
                "cursor" if number == self.cursor else self.ground,
            )
            for number in numbers
        ]

    def redraw(self) -> None:
        self.cursor = max(min(self.cursor, self.line_count - 1), 0)
        super().redraw()

    def move(self, number: int, *, centre: bool = False) -> None:
        """Put the cursor there on the person's behalf, which ends following."""
        self.is_following = False
        self.cursor = max(min(number, self.line_count - 1), 0)
        if centre and not self.top <= self.cursor < self.top + self.page:
            self.top = self.cursor - self.page // 2
        self._placed_on = self.row
        self.keep_in_view()
        self.cursor_moved()

    def cursor_moved(self) -> None:
        """For a view whose lines shift, to remember what the cursor is on."""

    def keep_in_view(self) -> None:
        margin = min(_MARGIN, (self.page - 1) // 2)
        self.top = max(min(self.top, self.cursor - margin), self.cursor + margin + 1 - self.page)

    def scrolled(self, top: int) -> None:
        self.top = max(min(top, self.line_count - self.page), 0)
        margin = min(_MARGIN, (self.page - 1) // 2)
        self.move(max(min(self.cursor, self.top + self.page - 1 - margin), self.top + margin))
        self.post_message(self.Changed())

    def on_click(self, event: events.Click) -> None:
        if self.top + event.y < self.line_count:
            self.move(self.top + event.y)
            self.post_message(self.Changed())
            if event.chain == 2:
                self.post_message(self.Opened())

    def action_down(self) -> None:
        self.move(self.cursor + 1)

    def action_up(self) -> None:
        self.move(self.cursor - 1)

    def action_page_down(self) -> None:
        self.top += self.page
        self.move(self.cursor + self.page)

    def action_page_up(self) -> None:
        self.top -= self.page
        self.move(self.cursor - self.page)

    def action_top(self) -> None:
        self.move(0)

    def action_bottom(self) -> None:
        self.move(self.line_count)
        self.is_following = True

    def _paint_safely(self, number: int, width: int) -> Line:
        with self.app.guard(str(self.id)):
            return ink.highlight(self.paint_line(number, width), self.viewer.sought)
        return [("  This line could not be drawn: see problems.", "failed")]

    def _centred(self, width: int) -> list[Painted]:
        lines = self.when_empty()
        if self.progress is not None:
            lines = [[("Reading events…", "dim")], ink.bar(self.progress, min(width - 4, 32))]
        lines = [part for line in lines for part in ink.wrap(line, width - 4)]
        margin = " " * max((width - max(map(ink.width_of, lines), default=0)) // 2, 0)
        above: list[Line] = [[]] * max((self.page - len(lines)) * 2 // 5, 0)
        return [([(margin, ""), *line], self.ground) for line in above + lines]
