"""What a view is, what it is handed, and the registry of them."""

import pkgutil
from bisect import bisect_left
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import ClassVar, TypeVar

from textual import events
from textual.message import Message

from aep_tui.errors import UserError
from aep_tui.feeds.intake import Feed
from aep_tui.keys import Action
from aep_tui.model.reading.rows import Row
from aep_tui.model.session import Session
from aep_tui.pacing import Job
from aep_tui.query.finding.search import Matches
from aep_tui.query.inspecting.details import Passage
from aep_tui.query.viewer import Viewer
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.canvas import Painted, Scroller
from aep_tui.ui.drawing.cells import Line, Piece

_MARGIN = 2

Hints = list[tuple[str, str]]
"""Actions for the bottom line, each with a word for it, the most useful first."""
Account = tuple[Line, list[Passage]]
"""A title, and what the inspector shows under it."""
Seeking = Generator[float, None, tuple[int, int] | None]
"""A job that goes to a match. It returns which that is, from 0, and how many there are."""


@dataclass(frozen=True)
class Context:
    viewer: Viewer
    key_for: Callable[[str], str]
    """The key of an action, as a person reads it."""
    feeds: Sequence[Feed]
    notices: Sequence[str]


class View(Scroller, can_focus=True):
    """A list with a cursor. A view gives at least `line_count` and `paint_line`."""

    action: ClassVar[Action]
    order: ClassVar[int]
    """These two are set by `register`."""
    inspects: ClassVar[bool] = False
    """Whether Enter opens the inspector here, rather than going to the row in the tree."""
    reads_everything: ClassVar[bool] = True
    """Whether sessions that are only listed are to be read while it shows."""
    widens: ClassVar[bool] = False
    """Whether `enter` is given the whole session, where the person did not choose the row."""
    counts_as_seen: ClassVar[bool] = False
    """Whether entering it takes a failed session out of Needs you, as inspecting that does."""

    class Opened(Message):
        """The person has double-clicked a line."""

    def __init__(self, context: Context) -> None:
        super().__init__(id=self.action.id)
        self.context = context
        self.viewer = context.viewer
        self.cursor = 0
        self.is_following = False
        self._placed_on: Row | None = None
        self.is_awaiting_history = False
        """Whether listed sessions are still being read or searched."""
        self.progress: float | None = 0.0
        """How far `compute` has got, until there is something true to show."""

    @property
    def row(self) -> Row | None:
        """The row of the tree that the cursor's line is about."""
        return None

    @property
    def event(self) -> int | None:
        """The cursor's event, in a view whose lines are events."""
        return None

    @property
    def sources(self) -> list[int]:
        """The events behind the cursor's line. Raises UserError."""
        if self.event is not None:
            return [self.event]
        return self.viewer.moment.events_of(self.selected_row())

    @property
    def chosen_row(self) -> Row | None:
        """What the person has turned to, whose request is to be offered first. A row that the
        cursor came to by following is not that."""
        return self.row if self.has_been_placed else None

    @property
    def hints(self) -> Hints:
        if not self.inspects:
            return [("inspect", "show in tree"), ("view", "next view"), ("back", "back")]
        finding = [("search", "search"), ("filter", "filter"), ("next_failure", "next failure")]
        follow = [] if self.is_following else [("bottom", "follow")]
        return [*follow, *finding, ("inspect", "inspect"), ("view", "view")]

    @property
    def has_been_placed(self) -> bool:
        """Whether the person put the cursor where it is."""
        return self._placed_on is not None and self._placed_on == self.row

    @property
    def status(self) -> str:
        """A few words for the rule above the view."""
        return ""

    @property
    def needs(self) -> Iterable[Session]:
        """Sessions that are to be read while it shows, if they are only listed."""
        return ()

    def enter(self, row: Row | None) -> None:
        """It is about to show, in place of a view whose cursor was on this row."""

    def leave(self) -> Row | None:
        """It is about to be closed. Where the tree's cursor should go, if anywhere."""
        return None

    def step_in(self) -> bool:
        """Enter, if the view has its own use for that on this line."""
        return False

    def step_out(self) -> bool:
        """Esc, if `step_in` has gone somewhere to come back from."""
        return False

    def account(self) -> Account | None:
        """For the inspector, if the cursor's line says more than its row does."""
        return None

    def selected_row(self) -> Row:
        if row := self.row:
            return row
        raise UserError("Nothing is selected.")

    def compute(self) -> Job:
        """Work out what to show. It runs only while the view is on the screen."""
        return iter(())

    def paint_line(self, number: int, width: int) -> Line:
        raise NotImplementedError

    def sign(self, number: int) -> Piece | None:
        """For the margin of a line: `cells.BOOKMARK`, where `viewer.places` has one there."""
        return None

    def sign_of(self, row: Row | None) -> Piece | None:
        return cells.BOOKMARK if row in self.viewer.places.by_row else None

    def when_empty(self) -> list[Line]:
        return []

    def paint_lines(self, numbers: range, width: int) -> list[Painted]:
        if self.progress is not None or not numbers:
            return self._centred(width)
        return [self._painted_line(number, width) for number in numbers]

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

    def _painted_line(self, number: int, width: int) -> Painted:
        line = self._paint_safely(number, width - 1)
        sign = self.sign(number) if self.viewer.bookmarks.all else None
        if number == self.cursor:
            return [(sign[0], "accent reverse") if sign else ("▌", "accent"), *line], "cursor"
        return [sign or (" ", ""), *line], self.ground

    def _paint_safely(self, number: int, width: int) -> Line:
        with self.app.guard(str(self.id)):
            return cells.highlight(self.paint_line(number, width), self.viewer.sought)
        return [("  This line could not be drawn: see problems.", "failed")]

    def _centred(self, width: int) -> list[Painted]:
        lines = self.when_empty()
        if self.progress is not None:
            lines = [[("Reading events…", "dim")], cells.bar(self.progress, min(width - 4, 32))]
        lines = [part for line in lines for part in cells.wrap(line, width - 4)]
        margin = " " * max((width - max(map(cells.width_of, lines), default=0)) // 2, 0)
        above: list[Line] = [[]] * max((self.page - len(lines)) * 2 // 5, 0)
        return [([(margin, ""), *line], self.ground) for line in above + lines]


class EventView(View):
    """A view whose lines are events. Searches and jumps stay in it, and go in its order."""

    inspects = True

    def find(self, index: int) -> int | None:
        """The line of an event, unless it is hidden."""
        raise NotImplementedError

    def from_cursor(self, *, forwards: bool) -> Iterable[int]:
        """The other events, and round again from the other end."""
        raise NotImplementedError


class SearchedView(View):
    """A view that is searched by itself, for what its lines say."""

    no_match: ClassVar[str] = "no match"

    def seek(self, search: Matches, *, forwards: bool, is_new: bool) -> Seeking:
        """A search that `is_new` begins with the cursor's own line."""
        raise NotImplementedError

    def to_failure(self, *, forwards: bool) -> Generator[float, None, bool] | None:
        """A job that returns whether there was one. None leaves it to the tree."""
        return None


class RecordView(SearchedView):
    """One of those that can number all its lines."""

    inspects = True

    def matches(self, text: str) -> Generator[float, None, Sequence[int]]:
        """The numbers of the lines that hold the text, in order."""
        raise NotImplementedError

    def seek(self, search: Matches, *, forwards: bool, is_new: bool) -> Seeking:
        if not (lines := (yield from self.matches(self.viewer.sought))):
            return None
        start = self.cursor + (forwards and not is_new)
        place = (bisect_left(lines, start) - (not forwards)) % len(lines)
        self.move(lines[place], centre=True)
        return place, len(lines)


V = TypeVar("V", bound=type[View])
_VIEWS: dict[str, type[View]] = {}


def register(name: str, *, key: str = "", help: str = "", order: int = 100) -> Callable[[V], V]:
    """Add a view. One with a `key` is opened by it; the others are gone through with `v`."""

    def add(view: V) -> V:
        view.action, view.order, _VIEWS[name] = Action(name, key, help, "Looking"), order, view
        return view

    return add


def registered_views() -> list[type[View]]:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        import_module(f"{__package__}.{module.name}")
    return sorted(_VIEWS.values(), key=lambda view: view.order)
