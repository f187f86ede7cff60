"""The two widgets that everything is drawn on. Both repaint only the lines that changed."""

from contextlib import nullcontext
from typing import TYPE_CHECKING

from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.app import DrawingApp
from aep_tui.ui.drawing.cells import Line

if TYPE_CHECKING:
    _Mixin = Widget
else:
    _Mixin = object  # as a first base, a widget would hide the styles of the real one

Painted = tuple[Line, str]
"""A line, and the colour behind it."""


class Drawn(_Mixin):
    """What all our widgets share."""

    ALLOW_SELECT = False
    app: DrawingApp

    class Changed(Message):
        """Something has changed outside an action, so the whole screen should be drawn again."""

    async def on_event(self, event: events.Event) -> None:
        # There is no going on without a widget that could not be set up.
        is_vital = isinstance(event, events.Compose | events.Mount)
        with nullcontext() if is_vital else self.app.guard(self.id or "the screen"):
            await super().on_event(event)


class Canvas(Drawn, Widget):
    """A few lines that do not scroll."""

    class Clicked(Message):
        """A piece of text with an `@tag` was clicked."""

        def __init__(self, tag: str, time: float) -> None:
            super().__init__()
            self.tag = tag
            self.clicked_at = time

    def __init__(self, *, id: str | None = None, ground: str = "background") -> None:
        super().__init__(id=id)
        self.ground = ground
        self._lines_high: int | None = None
        self._painted: list[Painted] = []
        self._is_dirty = False

    @property
    def is_rendered(self) -> bool:
        """Whether the screen has been painted with all that it was last given to show."""
        return not self._is_dirty and self._lines_high in (None, self.size.height)

    def show(self, lines: list[Line]) -> None:
        self._show([(line, self.ground) for line in lines])

    def set_height(self, lines: int) -> None:
        """Only when it changes, since setting a style lays the whole screen out again."""
        if self._lines_high != lines:
            self.styles.height = self._lines_high = lines

    def render_line(self, y: int) -> Strip:
        line, ground = self._painted[y] if y < len(self._painted) else ([], self.ground)
        width, self._is_dirty = self.scrollable_content_region.width, False
        with self.app.guard(self.id or "the screen"):
            return self.app.palette.strip(cells.fit(line, width), width, ground)
        return Strip.blank(width)

    def on_click(self, event: events.Click) -> None:
        x = event.x
        for piece in self._painted[event.y][0] if 0 <= event.y < len(self._painted) else ():
            if (x := x - cells.width_of([piece])) < 0:
                if tag := piece[1].partition("@")[2]:
                    self.post_message(self.Clicked(tag, event.time))
                return

    def _show(self, painted: list[Painted]) -> None:
        before, self._painted, width = self._painted, painted, self.size.width
        rows = range(max(len(before), len(painted)))
        if changed := [y for y in rows if before[y : y + 1] != painted[y : y + 1]]:
            self._is_dirty |= changed[0] < min(self.size.height, len(painted))
            self.refresh(*(Region(0, y, width, 1) for y in changed))


class Scroller(Canvas, ScrollView, inherit_bindings=False):
    """Any number of lines, of which only those in view are ever made."""

    def __init__(self, *, id: str | None = None, ground: str = "background") -> None:
        super().__init__(id=id, ground=ground)
        self.top = 0
        self._thumb = 0, 0, 0

    @property
    def line_count(self) -> int:
        return 0

    @property
    def page(self) -> int:
        return max(self.size.height, 1)

    def paint_lines(self, numbers: range, width: int) -> list[Painted]:
        return []

    def redraw(self) -> None:
        count, height = self.line_count, self.size.height
        self.top = max(min(self.top, count - height), 0)
        # Assigning these in the usual way would repaint every line.
        self.set_reactive(Scroller.virtual_size, Size(0, count))
        self.set_reactive(Scroller.scroll_y, self.top)
        self.set_reactive(Scroller.scroll_target_y, self.top)
        scale = height / max(count, height, 1)
        if self._thumb != (thumb := (round(self.top * scale), round(height * scale), height)):
            self._thumb, bar = thumb, self.vertical_scrollbar
            bar.window_virtual_size, bar.window_size, bar.position = count, height, self.top
        numbers = range(self.top, min(self.top + height, count))
        self._show(self.paint_lines(numbers, self.scrollable_content_region.width))

    def on_resize(self) -> None:
        self.redraw()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        """The wheel or the scrollbar has moved it, unless a resize has merely clamped it."""
        if round(new_value) != min(self.top, self.max_scroll_y):
            self.scrolled(round(new_value))

    def scrolled(self, top: int) -> None:
        self.top = top
        self.redraw()

    def action_down(self) -> None:
        self.scrolled(self.top + 1)

    def action_up(self) -> None:
        self.scrolled(self.top - 1)

    def action_page_down(self) -> None:
        self.scrolled(self.top + max(self.page - 1, 1))

    def action_page_up(self) -> None:
        self.scrolled(self.top - max(self.page - 1, 1))

    def action_top(self) -> None:
        self.scrolled(0)

    def action_bottom(self) -> None:
        self.scrolled(self.line_count)
