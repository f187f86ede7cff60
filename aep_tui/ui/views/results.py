"""Every match of the search, with the words around it."""

from collections.abc import Generator, Sequence
from functools import lru_cache

from rich.cells import cell_len

from aep_tui.model.reading.rows import Row
from aep_tui.model.session import Session
from aep_tui.pacing import Job
from aep_tui.query.finding.excerpt import Excerpt
from aep_tui.query.results import Group, Results
from aep_tui.text import count, one_line
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.canvas import Painted
from aep_tui.ui.drawing.cells import TWISTIES, Line, Piece
from aep_tui.ui.drawing.table import quiet
from aep_tui.ui.views.view import Context, Hints, RecordView, register


@register("results", key="A", help="List all the matches", order=60)
class ResultsView(RecordView):
    inspects = False
    reads_everything = False

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._results = Results(context.viewer)
        line = context.viewer.store.journal.line
        self._excerpt = lru_cache(1024)(lambda index, sought: Excerpt.of(line(index), sought))

    @property
    def line_count(self) -> int:
        return len(self._results)

    @property
    def event(self) -> int | None:
        return place[1] if (place := self._place) else None

    @property
    def row(self) -> Row | None:
        return self._row_at(self.cursor) if self.cursor < self.line_count else None

    @property
    def status(self) -> str:
        total, sessions = self._results.total, len(self._results.groups)
        return f"{total:,} in {count(sessions, 'session')}" if total else ""

    @property
    def hints(self) -> Hints:
        there = [("inspect", "go to it"), ("conversation", "conversation"), ("fold", "fold")]
        there = there if self.line_count else []
        return [*there, ("search", "search"), ("filter", "filter"), ("back", "back")]

    @property
    def _place(self) -> tuple[Session, int | None] | None:
        if self.cursor >= self.line_count:
            return None
        group, index = self._results.at(self.cursor)
        return group.session, index

    def enter(self, row: Row | None) -> None:
        if self._results.sought != self.viewer.sought:
            self.progress = 0.0

    def compute(self) -> Job:
        results = self._results
        place, sought = self._place, results.sought
        for done in results.update():
            yield done
            place = self._place  # keys are handled meanwhile
        if place is None or results.sought != sought:
            self.top, self.cursor = 0, 1
        elif (number := results.find(*place)) is not None and number != self.cursor:
            self.top, self.cursor = self.top and max(self.top + number - self.cursor, 0), number
            self.keep_in_view()

    def matches(self, text: str) -> Generator[float, None, Sequence[int]]:
        yield from self.compute()
        return self._results.stops()

    def sign(self, number: int) -> Piece | None:
        return self.sign_of(self._row_at(number))

    def paint_lines(self, numbers: range, width: int) -> list[Painted]:
        """The top line says whose the matches under it are, however far they are scrolled."""
        painted = super().paint_lines(numbers, width)
        if self.progress is None and numbers[1:] and self.cursor != numbers[0]:
            group, _ = self._results.at(numbers[0])
            painted[0] = [(" ", ""), *self._heading(group, width - 1)], self.ground
        return painted

    def paint_line(self, number: int, width: int) -> Line:
        group, index = self._results.at(number)
        if index is None:
            return self._heading(group, width)
        kind, before, match, after = self._excerpt(index, self._results.sought)
        span = 20 if width >= 100 else 14
        role = "failed" if kind.endswith("error") else "dim"
        name, space, what = kind.rpartition(" ")  # a long name gives way, not what it is
        label = cells.left(cells.cut(name, span - len(what) - 1) + space + what, span)
        room = width - span - 6 - cell_len(match)
        before = _end_of(before, max(room // 3, room - cell_len(after)))
        return [(f"   {label}  ", role), (before + match + after, "text")]

    def when_empty(self) -> list[Line]:
        viewer = self.viewer
        if not viewer.sought:
            search = self.context.key_for("search")
            return [[(search, "key"), (" searches every session. Matches are listed here.", "dim")]]
        is_narrowed = viewer.filter or viewer.outline.only
        words = " in what the filter or the narrowing leaves" if is_narrowed else ""
        return [[(f"No match{words}{' so far' * self.is_awaiting_history}.", "dim")]]

    def action_fold(self) -> None:
        if place := self._place:
            self._fold(self._results.folded ^ {place[0]})

    def action_fold_all(self) -> None:
        self._fold({group.session for group in self._results.groups})

    def action_fold_auto(self) -> None:
        self._fold(set())

    def _row_at(self, number: int) -> Row | None:
        group, index = self._results.at(number)
        return Row(group.session) if index is None else self.viewer.moment.row_of(index)

    def _fold(self, sessions: set[Session]) -> None:
        place = self._place
        self._results.fold(sessions)
        self.move((place and self._results.find(*place)) or 0)

    def _heading(self, group: Group, width: int) -> Line:
        viewer, session = self.viewer, group.session
        about = viewer.states.about(session)
        ago = f"{quiet(viewer.now - group.time)} ago" if group.time else ""
        where = cells.cut(about.project or one_line(session.agent, 60), width // 4)
        matches = f"{len(group.indices):,} match{'es' * (len(group.indices) > 1)}"
        title = about.title or one_line(session.name, 60)
        facts = f"  {where}  {cells.right(matches, 11)}  {cells.right(ago, 8)} "
        twisty = TWISTIES[session not in self._results.folded]
        return cells.spread([(twisty, "dim"), (title, "bold")], [(facts, "dim")], width)


def _end_of(text: str, width: int) -> str:
    return cells.cut(text[::-1], width)[::-1]
