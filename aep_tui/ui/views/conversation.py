"""A session as it reads."""

import sys
from collections.abc import Generator, Iterable

from textual import events

from aep_tui.model.reading.rows import Row
from aep_tui.model.session import Session
from aep_tui.model.standing import LIVE
from aep_tui.pacing import Job
from aep_tui.query.conversation import finding
from aep_tui.query.conversation.entry import Entry, Kind
from aep_tui.query.conversation.reading import Conversation
from aep_tui.query.finding.search import Matches
from aep_tui.text import one_line
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.canvas import Painted
from aep_tui.ui.drawing.cells import Line, Piece
from aep_tui.ui.drawing.dialogue import HEAD, PROSE
from aep_tui.ui.drawing.pages import Pages
from aep_tui.ui.drawing.reel import Place, Reel
from aep_tui.ui.drawing.stops import Stops
from aep_tui.ui.views.view import Context, Hints, SearchedView, Seeking, register

_LAST = sys.maxsize
_TWISTY = 3
_CONTEXT = 2
"""The lines left above something that is to be read from its beginning."""


@register("conversation", key="c", help="Read the conversation")
class ConversationView(SearchedView):
    reads_everything, widens, counts_as_seen = False, True, True
    no_match = "no match in this session"
    _pages: Pages
    """There are none until it has an `_origin`."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._reel = Reel(lambda number: self._pages.parts(number))
        self._origin: Row | None = None
        """The row of the tree that it was opened from, or was left for."""
        self._parents: list[tuple[Pages, Row]] = []
        """Those that were left for a subagent, each with the row that led there."""
        self._wanted: Row | None = None
        """Where to go once the conversation has been read."""
        self._entry: Entry | None = None
        self._place = Place(0)
        """The cursor's entry, and its place. The entry's number may change."""
        self._stops: Stops | None = None

    @property
    def page(self) -> int:
        """Its own size is not known until it has been shown."""
        return max(self.size.height or self.screen.query_one("Panes").size.height, 1)

    @property
    def line_count(self) -> int:
        return len(self._reel)

    @property
    def row(self) -> Row | None:
        return self._entry.row if self._entry else self._wanted or self._origin

    @property
    def sources(self) -> list[int]:
        return self._conversation.events(self._entry) if self._entry else []

    @property
    def chosen_row(self) -> Row | None:
        """Whoever reads a session has chosen that, though the cursor follows."""
        return super().chosen_row or (Row(self._conversation.session) if self._origin else None)

    @property
    def needs(self) -> Iterable[Session]:
        return [self._conversation.session] if self._origin else []

    @property
    def hints(self) -> Hints:
        if not self._entry:
            return [("back", "back")]
        follow = [] if self.is_following else [("bottom", "follow")]
        opens = "show in tree" if self._entry.kind in PROSE else "open"
        finding = [("search", "search"), ("next_failure", "next failure")]
        return [
            ("inspect", "close" if self._is_open else opens),
            *follow,
            ("back", "back"),
            *finding,
        ]

    @property
    def status(self) -> str:
        """Whose it is; or what it last said, once its calls have pushed that out of sight."""
        if not self._origin:
            return ""
        conversation = self._conversation
        about = self.viewer.states.about(session := conversation.session)
        name = "subagent" if self._parents else about.project
        words = about.title or one_line(session.name)
        said = finding.last_said(conversation) if self.is_following and self._entry else None
        if said is not None and said < self._reel.place(max(self.top, 0)).thing:
            text = conversation.words(conversation.entries[said]).text
            words = f'said "{one_line(text.strip(), 200)}"' if text else words
        return cells.cut(" · ".join(filter(None, (name, words))), self._pages.width * 2 // 3)

    def enter(self, row: Row | None) -> None:
        if row and row != self._origin:
            self._origin, self._parents = row, []
            self._read(self.viewer.moment.row_for(row))

    def leave(self) -> Row | None:
        """One who came from the table finds it as it was."""
        if self._origin and self._origin != Row(self._origin.session) and self.has_been_placed:
            self._origin = self.row
            return self._origin
        return None

    def compute(self) -> Job:
        if not self._origin:  # as at the start of a replay
            self.enter(next(map(Row, self.viewer.outline.tops()), None))
        wanted, conversation = self._wanted, None
        if wanted and wanted == Row(wanted.session) and self._conversation.preview():
            self._arrive(wanted)
            self.redraw()
            yield from (conversation := self._conversation).update()
            self._wanted = self._wanted or wanted
        # It may turn to another meanwhile.
        while self._origin and conversation is not self._conversation:
            yield from (conversation := self._conversation).update()
        if self._wanted and self._conversation.entries:
            self._arrive(self._wanted)
        self._wind()

    def redraw(self) -> None:
        self._wind()
        super().redraw()

    def move(self, number: int, *, centre: bool = False) -> None:
        """The cursor does not rest on the gap between two entries."""
        if not self._entry:
            return
        number = max(min(number, self.line_count - 1), 0)
        step = -1 if number == self.cursor - 1 else 1
        place = Place(_LAST, _LAST, _LAST) if number == self.line_count - 1 else None
        self.cursor, self.is_following = number, False
        self.keep_in_view()
        self._put(place or self._reel.place(number))
        if not self._pages.line(self._place):
            self.cursor += step
            self._put(self._reel.place(self.cursor))
        super().move(self.cursor)

    def paint_line(self, number: int, width: int) -> Line:
        return self._pages.paint(self._reel.place(number), width)

    def paint_lines(self, numbers: range, width: int) -> list[Painted]:
        """A prompt stands out by its ground. A preview is shown while the rest is read."""
        if not self._entry:
            return super().paint_lines(numbers, width)
        painted = [self._painted_line(number, width) for number in numbers]
        for y, number in enumerate(numbers):
            kind = self._conversation.entries[(place := self._reel.place(number)).thing].kind
            if kind is Kind.PROMPT and self._pages.line(place) and number != self.cursor:
                painted[y] = painted[y][0], "panel"
        return painted

    def sign(self, number: int) -> Piece | None:
        entry = self._conversation.entries[(place := self._reel.place(number)).thing]
        is_first = entry.kind is not Kind.THINKING and place == self._pages.start(place.thing)
        return self.sign_of(entry.row) if is_first else None

    def when_empty(self) -> list[Line]:
        if self.viewer.is_present and not self.viewer.moment.unread.keys().isdisjoint(self.needs):
            return [[("Reading the session…", "dim")]]
        return [[("Nothing has been said or done here yet.", "dim")]]

    def on_click(self, event: events.Click) -> None:
        if event.x < _TWISTY and self.top + event.y < self.line_count:
            event.prevent_default()
            self.move(self.top + event.y)
            if self._pages.line(self._place) is HEAD:
                self.step_in()
            self.post_message(self.Changed())

    def step_in(self) -> bool:
        if not (entry := self._entry) or entry.kind in PROSE:
            return False
        if child := self._conversation.subagent(entry):
            self._parents.append((self._pages, entry.row))
            self._read(Row(child))
            return True
        self._go(self._pages.start(number := self._place.thing))
        self._pages.opened ^= {entry.key}
        self._wind()
        lines = range(self.cursor, min(self.cursor + self.page - _CONTEXT, self.line_count))
        last = max([self.cursor, *(n for n in lines if self._reel.place(n).thing == number)])
        self.top = max(self.top, last + 1 - self.page)
        return True

    def step_out(self) -> bool:
        if is_inside := bool(self._parents):
            pages, row = self._parents.pop()
            self._read(row, pages)
        return is_inside

    def seek(self, search: Matches, *, forwards: bool, is_new: bool) -> Seeking:
        if not self._entry:
            return None
        if not self._stops or (self._stops.pages, self._stops.search) != (self._pages, search):
            self._stops = Stops(self._pages, search, self.viewer.sought)
        yield from (stops := self._stops).update()
        if not (stops and self._entry and stops.pages is self._pages):
            return None
        number = stops.beside(self._place, forwards=forwards, or_at=is_new)
        place = stops.place(number)
        if place.part and (entry := self._conversation.entries[place.thing]).kind not in PROSE:
            self._pages.opened.add(entry.key)
        self._go(place)
        return number, len(stops)

    def to_failure(self, *, forwards: bool) -> Generator[float, None, bool]:
        if not self._entry:
            return False
        conversation = self._conversation
        failures = set(self.viewer.moment.rows(conversation.session).failures)
        numbers = finding.round_from(conversation, self._place.thing, forwards=forwards)
        for turn, number in enumerate(numbers):
            if finding.has_failed(conversation, number, failures):
                self._go(self._pages.start(number))
                return True
            yield turn / len(conversation.entries)
            if conversation is not self._conversation:
                break
        return False

    def action_fold(self) -> None:
        self.step_in()

    def action_right(self) -> None:
        if not self._is_open:
            self.step_in()

    def action_left(self) -> None:
        (self.step_in if self._is_open else self.step_out)()

    def action_fold_all(self) -> None:
        if self._entry:
            self._pages.opened.clear()

    @property
    def _conversation(self) -> Conversation:
        return self._pages.conversation

    @property
    def _is_open(self) -> bool:
        return bool(self._entry and self._entry.key in self._pages.opened)

    def _read(self, row: Row, pages: Pages | None = None) -> None:
        if pages or not (self._entry and self._conversation.session is row.session):
            self._pages = pages or Pages(self.viewer, Conversation(self.viewer.moment, row.session))
        self._wanted, self.progress = row, 0.0
        self._put(Place(0))

    def _arrive(self, row: Row) -> None:
        """From a session's own row, at the end. Unless it is still at work, its last words are
        to be read from their beginning."""
        conversation, self._wanted, self._placed_on = self._conversation, None, None
        number = finding.number_at(conversation, row)
        self.is_following, self.top = number is None, self.cursor - self.page // 3
        self._put(Place(0) if number is None else self._pages.start(number))
        if number is not None:
            self._placed_on = self.row
        is_live = self.viewer.states.of(conversation.session).state in LIVE
        said = finding.last_said(conversation) if self.is_following and not is_live else None
        if said is not None and self._pages.start(said) < self._reel.place(max(self.top, 0)):
            self.is_following, self.top = False, self.cursor - _CONTEXT
            self._put(self._pages.start(said))

    def _go(self, place: Place) -> None:
        """What is in sight already stays where it is."""
        sight = range(max(self.top, 0), min(self.top + self.page, self.line_count))
        seen = next((number for number in sight if self._reel.place(number) == place), None)
        self.cursor = self.top + self.page // 3 if seen is None else seen
        self.is_following = False
        self._put(place)
        self._placed_on = self.row

    def _put(self, place: Place) -> None:
        self._entry, self._place = None, place
        self._wind()

    def _wind(self) -> None:
        """Lay out what is around the cursor, which stays on its line of the screen."""
        if not self._origin:
            return
        entries = [] if self._wanted else self._conversation.entries
        place, entry, page = self._place, self._entry, self.page
        width = self.scrollable_content_region.width or self.app.size.width - 1
        self._pages.width = width - 1
        if self.is_following:
            place = Place(_LAST, _LAST, _LAST)
        elif entry and entries[place.thing : place.thing + 1] != [entry]:
            place = place._replace(thing=finding.number_of(self._conversation, entry.key))
        cursor = self._reel.wind(place, len(entries), 2 * page)
        self.top, self.cursor = self.top + cursor - self.cursor, cursor
        self._place = self._reel.place(cursor) if entries else place
        self._entry = entries[self._place.thing] if entries else None
        if self.is_following or cursor >= self.top + page:
            self.top = cursor + 1 - page
