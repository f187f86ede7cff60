"""The files that a session or a run changed, each of which opens to its diff."""

from bisect import bisect_right
from collections.abc import Generator, Iterable
from itertools import accumulate
from typing import NamedTuple

from rich.cells import cell_len

from aep_tui.model.reading.rows import Row
from aep_tui.model.session import Session
from aep_tui.pacing import Job
from aep_tui.query.changes.files import CAVEAT, Changes, File
from aep_tui.query.changes.hunks import figures
from aep_tui.query.changes.listing import Entry, listing
from aep_tui.query.finding.search import pattern_of
from aep_tui.text import count, one_line, safe
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.canvas import Painted
from aep_tui.ui.drawing.cells import TWISTIES, Line, Piece
from aep_tui.ui.views.view import Context, Hints, RecordView, register

_ROLES = {"+": "done", "-": "failed", " ": "text"}
_BARS = 4
_SIDEWAYS = 24
_STEP = 2000


class _Section(NamedTuple):
    file: File
    entries: list[Entry]
    digits: int
    """Of its highest line number."""


@register("changes", key="D", help="Files that it changed")
class ChangesView(RecordView):
    """Line 0 is for the title, which stays over whichever line is at the top."""

    inspects, reads_everything, widens = False, False, True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._changes: Changes | None = None
        self._sections: list[_Section] = []
        self._starts = [1]
        """The line of each section, and the one after the last."""
        self._chosen: dict[str, bool] = {}
        """Whether each file is open, by path. One that is not here is folded."""
        self._shift = 0
        """How many characters of each line are off to the left."""
        self._path_width = 0

    @property
    def line_count(self) -> int:
        return self._starts[-1] if self._sections else 0

    @property
    def row(self) -> Row | None:
        if not self._sections:
            return self._changes.scope if self._changes else None
        section, entry = self._at(self.cursor)
        return entry.row if entry else section.file.steps[-1].row

    @property
    def needs(self) -> Iterable[Session]:
        return [self._changes.scope.session] if self._changes else []

    @property
    def status(self) -> str:
        files = [section.file for section in self._sections]
        lines = figures(sum(file.added for file in files), sum(file.removed for file in files))
        return " ".join(filter(None, (count(len(files), "file"), *lines)))

    @property
    def hints(self) -> Hints:
        own = [("inspect", "go to call"), ("fold", "fold"), ("search", "search")]
        return [*(own if self._sections else ()), ("back", "back")]

    def enter(self, row: Row | None) -> None:
        """A run's changes are shown from its own row, and a subagent's likewise."""
        viewer = self.viewer
        if row and row.head is not None:
            if row == self.row:  # back from the call that it went to
                return
            row = Row(viewer.states.top(viewer.moment.prompts.host(row.session)))
        row = row or next(map(Row, viewer.outline.tops()), None)
        if row != (self._changes and self._changes.scope):
            self._changes = Changes(viewer.moment, row) if row else None
            self._sections, self._chosen, self.progress = [], {}, 0.0
            self.cursor = self.top = self._shift = 0

    def compute(self) -> Job:
        if self._changes is None:
            self.enter(None)
        if (changes := self._changes) is None:
            return
        yield from changes.update()
        known, sections = {id(section.file): section for section in self._sections}, []
        for file in changes.files:
            sections.append(known.get(id(file)) or (yield from _section(file)))
        if changes is self._changes:
            if sections and not self._chosen:
                # Its own height is not known until it has been shown.
                fits = sum(len(s.entries) + 1 for s in sections) <= self.app.size.height - _BARS
                self._chosen = {s.file.path: fits or len(sections) == 1 for s in sections}
            self._lay_out(sections)

    def redraw(self) -> None:
        self.cursor = max(self.cursor, 1)
        super().redraw()

    def move(self, number: int, *, centre: bool = False) -> None:
        super().move(max(number, 1), centre=centre)

    def matches(self, text: str) -> Generator[float, None, list[int]]:
        """It opens the files that have one."""
        pattern, sections, found = pattern_of(text), self._sections, []
        for place, (file, entries, _) in enumerate(sections):
            for line, words in enumerate([file.path, *(e.text if e.sign else "" for e in entries)]):
                if pattern.search(words):
                    found.append((place, line))
                if not line % _STEP:
                    yield place / len(sections)
        if sections is not self._sections:  # the person has gone on to another session
            return []
        self._chosen |= {sections[place].file.path: True for place, line in found if line}
        self._lay_out(sections)
        return [self._starts[place] + line for place, line in found]

    def action_fold(self) -> None:
        if self._sections:
            self._fold([section := self._at(self.cursor)[0]], is_open=not self._is_open(section))

    def action_left(self) -> None:
        if self._shift:
            self._shift -= _SIDEWAYS
        elif self._sections:
            self._fold([self._at(self.cursor)[0]], is_open=False)

    def action_right(self) -> None:
        if self._sections:
            section, entry = self._at(self.cursor)
            if entry is None and self._is_open(section):
                self.action_down()
            elif entry is None:
                self._fold([section], is_open=True)
            elif cell_len(safe(entry.text[self._shift :][:1000])) > self.size.width // 2:
                self._shift += _SIDEWAYS

    def action_fold_all(self) -> None:
        self._fold(self._sections, is_open=False)

    def action_fold_auto(self) -> None:
        self._fold(self._sections, is_open=True)

    def paint_lines(self, numbers: range, width: int) -> list[Painted]:
        if self.progress is not None or not numbers:
            return super().paint_lines(numbers, width)
        below = super().paint_lines(numbers[1:], width) if numbers[1:] else []
        section, entry = self._at(numbers[0] + 1)
        if entry:  # deep in a file, its name stays in sight
            return [([(" ", ""), *self._heading(section, width - 1)], self.ground), *below]
        title = cells.spread([(f" {self._title}", "bold")], [(f"  {CAVEAT} ", "dim")], width)
        return [(title, self.ground), *below]

    def paint_line(self, number: int, width: int) -> Line:
        section, entry = self._at(number)
        if entry is None:
            return self._heading(section, width)
        digits, numbers = section.digits, (entry.old, entry.new)
        margin = "  " + "".join(f"{n or '':>{digits}} " for n in numbers if digits)
        if not entry.sign:
            return [(margin, ""), (one_line(entry.text), "dim italic")]
        role, text = _ROLES[entry.sign], safe(entry.text[self._shift :][:width])
        return [(margin, "dim"), (entry.sign + ("…" if self._shift else " "), role), (text, role)]

    def sign(self, number: int) -> Piece | None:
        """At the first of a call's lines, or on the name of a file that hides them."""
        (section, entry), marked = self._at(number), self.viewer.places.by_row
        if entry:
            above = self._at(number - 1)[1]
            is_first = entry.sign and not (above and above.sign and above.row == entry.row)
            return cells.BOOKMARK if is_first and entry.row in marked else None
        is_shown = self._is_open(section) and any(entry.sign for entry in section.entries)
        holds = not is_shown and any(step.row in marked for step in section.file.steps)
        return cells.HOLDS_BOOKMARK if holds else None

    def when_empty(self) -> list[Line]:
        if self._changes and self._changes.scope.session in self.viewer.moment.unread:
            return [[("It has not been read yet.", "dim")]]
        title: list[Line] = [[(self._title, "bold")], []] if self._changes else []
        return [*title, [("No edit of a file has been seen.", "dim")], [(CAVEAT, "dim")]]

    @property
    def _title(self) -> str:
        assert self._changes
        (session, name, _), viewer = self._changes.scope, self.viewer
        title = viewer.states.about(session).title or one_line(session.name, 60)
        run = viewer.moment.item(self._changes.scope) if name else None
        return f"{viewer.captions.of(run).label} · {title}" if run else title

    def _heading(self, section: _Section, width: int) -> Line:
        file, room = section.file, max(min(self._path_width, width * 3 // 5), 2)
        path, (added, removed) = one_line(file.path, 4096), figures(file.added, file.removed)
        path = path if len(path) <= room else f"…{path[1 - room :]}"  # its name says most
        edits = count(len(file.steps), "edit") + " in order" * (file.net is None)
        notes = filter(None, (one_line(file.fate), edits if len(file.steps) > 1 else ""))
        return [
            (TWISTIES[self._is_open(section) if section.entries else None], "dim"),
            (cells.left(path, room), "bold" if section.entries else "dim"),
            (f" {added:>6}", "done"),
            (f" {removed:<6} ", "failed"),
            (" · ".join(notes), "dim"),
        ]

    def _at(self, number: int) -> tuple[_Section, Entry | None]:
        number = max(min(number, self.line_count - 1), 1)
        place = bisect_right(self._starts, number) - 1
        section, line = self._sections[place], number - self._starts[place]
        return section, section.entries[line - 1] if line else None

    def _is_open(self, section: _Section) -> bool:
        return self._chosen.get(section.file.path, False)

    def _fold(self, sections: list[_Section], *, is_open: bool) -> None:
        self._chosen |= {section.file.path: is_open for section in sections}
        self._shift = 0
        self._lay_out(self._sections)
        self.move(self.cursor)

    def _lay_out(self, sections: list[_Section]) -> None:
        """The cursor keeps its file, its line in that, and its place on the screen."""
        place = max(bisect_right(self._starts, self.cursor) - 1, 0)
        held, line = self._sections[place : place + 1], self.cursor - self._starts[place]
        sizes = [1 + len(section.entries) * self._is_open(section) for section in sections]
        self._sections, self._starts = sections, list(accumulate(sizes, initial=1))
        self._path_width = max((cell_len(one_line(s.file.path)) for s in sections), default=0)
        for start, size, section in zip(self._starts, sizes, sections, strict=False):
            if held and section.file.origin == held[0].file.origin:
                cursor = start + min(line, size - 1)
                self.top, self.cursor = self.top and max(self.top + cursor - self.cursor, 0), cursor
                self.keep_in_view()
                break


def _section(file: File) -> Generator[float, None, _Section]:
    entries, highest = [], 0
    for entry in listing(file):
        entries.append(entry)
        highest = max(highest, entry.old or 0, entry.new or 0)
        if not len(entries) % _STEP:
            yield 1.0
    return _Section(file, entries, max(len(str(highest)), 3) if highest else 0)
