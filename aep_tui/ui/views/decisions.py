"""What has been decided, newest first, as a table."""

from collections.abc import Generator

from rich.cells import cell_len

from aep_tui.model.reading.rows import Row
from aep_tui.model.state import State
from aep_tui.pacing import Job
from aep_tui.query.audit import ledger
from aep_tui.query.audit.wording import Glance, account, glance
from aep_tui.text import clock, count, one_line
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.canvas import Painted
from aep_tui.ui.drawing.cells import MARKS, Line, Piece
from aep_tui.ui.views.view import Account, Context, Hints, RecordView, register

_GAP = "  "
_LEAST = 9
_WAITED = len("WAITED")
# The columns that give way: from what width of the view each is sure of a place, and of how much.
_OPTIONAL = {"AGENT": (74, 12), "THEN": (100, 16), "SESSION": (140, 26)}


@register("decisions", key="d", help="History of decisions", order=50)
class DecisionsView(RecordView):
    """Line 0 is for the headings, which stay over whichever line is at the top."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._ledger = ledger.Ledger(context.viewer)
        self._seen: dict[ledger.Line, Glance | None] = {}
        self._page: tuple[object, Account | None] = None, None
        self._widest = dict.fromkeys(["ASKED", "ANSWER", *_OPTIONAL], 0)
        """Of what has been in sight. Columns only ever grow, so that scrolling is calm."""
        self._widths: dict[str, int] = {}
        self._has_late = False
        """An answer that came too late needs more room, as it is the one to be noticed."""

    @property
    def line_count(self) -> int:
        return len(self._ledger.lines) + bool(self._ledger.lines)

    @property
    def row(self) -> Row | None:
        return self._line.row if self._line else None

    @property
    def status(self) -> str:
        day = self._clock(self._line)[:10] if self._line and self._line.time else ""
        return " · ".join(filter(None, (count(len(self._ledger.lines), "decision"), day)))

    @property
    def hints(self) -> Hints:
        exports = [("export", "export CSV"), ("export_filtered", "export JSONL")]
        finding = [("search", "search"), ("filter", "filter"), ("right", "show in tree")]
        return [("inspect", "read"), *exports, *finding, ("back", "back")]

    @property
    def _line(self) -> ledger.Line | None:
        lines = self._ledger.lines
        return lines[min(max(self.cursor, 1), len(lines)) - 1] if lines else None

    def compute(self) -> Job:
        before = self._ledger.lines
        yield from self._ledger.update()
        self._seen, self._page, lines = {}, (None, None), self._ledger.lines
        if lines is not before and 0 < self.cursor <= len(before) and self._is_held():
            row = before[self.cursor - 1].row
            number = next((n for n, line in enumerate(lines, 1) if line.row == row), self.cursor)
            self.top, self.cursor = self.top and max(self.top + number - self.cursor, 0), number
            self.keep_in_view()

    def redraw(self) -> None:
        self.cursor = max(self.cursor, 1)
        super().redraw()

    def move(self, number: int, *, centre: bool = False) -> None:
        super().move(max(number, 1), centre=centre)

    def matches(self, text: str) -> Generator[float, None, list[int]]:
        return [place + 1 for place in (yield from self._ledger.find(text))]

    def account(self) -> Account | None:
        line, utc = self._line, self.viewer.utc
        if self._page[0] != (line, utc):
            self._page = (line, utc), None
            if entry := line and self._ledger.entry(line):
                mark, role = MARKS[entry.state]
                name = one_line(entry.tool or entry.kind or "request", 60)
                title = [(f" {name}", "bold"), (f"  {mark} {entry.state}", role)]
                self._page = (line, utc), (title, list(account(entry, utc=utc)))
        return self._page[1]

    def paint_lines(self, numbers: range, width: int) -> list[Painted]:
        if self.progress is not None or not numbers:
            return super().paint_lines(numbers, width)
        with self.app.guard("decisions"):
            for seen in filter(None, map(self._glance, numbers[1:])):
                self._has_late |= bool(seen.late)
                for name, line in _cells(seen).items():
                    if size := cells.width_of(line):
                        self._widest[name] = max(self._widest[name], size, len(name))
        self._widths = self._share(width - 1)
        headings = {name: [(name, "dim")] for name in self._widths}
        top = [(" ", ""), *self._join(headings, (" ", ""))], self.ground
        return [top, *(super().paint_lines(numbers[1:], width) if numbers[1:] else ())]

    def paint_line(self, number: int, width: int) -> Line:
        if (seen := self._glance(number)) is None:
            return []
        stamp, span = self._clock(self._ledger.lines[number - 1]), self._widths["TIME"]
        zone = "Z" * self.viewer.utc
        time = (stamp[5:19] if span > 9 else stamp[11:19])[: span - len(zone)] + zone
        figures = {"TIME": [(time, "dim")], "WAITED": [(cells.right(seen.waited, _WAITED), "dim")]}
        return self._join(_cells(seen, self._widths["ANSWER"]) | figures, MARKS[seen.state])

    def sign(self, number: int) -> Piece | None:
        return self.sign_of(self._ledger.lines[number - 1].row)

    def when_empty(self) -> list[Line]:
        if self.viewer.filter or self.viewer.outline.only:
            return [[("The filter or the narrowing leaves no decision.", "dim")]]
        return [[("Nothing has been decided yet.", "dim")]]

    def _is_held(self) -> bool:
        """At the top the cursor stays on the newest, unless that one is being read."""
        return self.cursor > 1 or (self.parent is not None and self.parent.has_class("-inspecting"))

    def _glance(self, number: int) -> Glance | None:
        if (line := self._ledger.lines[number - 1]) not in self._seen:
            entry = self._ledger.entry(line)
            self._seen[line] = glance(entry) if entry else None
        return self._seen[line]

    def _clock(self, line: ledger.Line) -> str:
        return clock(line.time, utc=self.viewer.utc, date=True) if line.time else " " * 19

    def _share(self, width: int) -> dict[str, int]:
        """Each column that there is room for, in order, with its width."""
        lines, widest = self._ledger.lines, self._widest
        has_days = self._clock(lines[0])[:10] != self._clock(lines[-1])[:10]
        time = (14 if has_days and width >= 100 else 8 if width >= 74 else 5) + self.viewer.utc
        widths = {"TIME": time, "AGENT": 0, "ASKED": 1, "ANSWER": 1, "WAITED": _WAITED}
        for name, (needs, most) in _OPTIONAL.items():
            widths[name] = min(widest[name], most) * (width >= needs)
        room = width - sum(size + len(_GAP) for size in widths.values() if size) + 1
        share = room * 2 // 3 if self._has_late else room * 9 // 20
        widths["ANSWER"] = max(min(widest["ANSWER"], max(room - widest["ASKED"], share)), 1)
        widths["ASKED"] = max(min(widest["ASKED"], room - widths["ANSWER"]), 1)
        spare = room - widths["ASKED"] - widths["ANSWER"]
        for name in ("THEN", "SESSION"):
            gap = 0 if widths[name] else len(_GAP)
            more = max(min(widest[name] - widths[name], spare - gap), 0)
            if more and widths[name] + more >= min(widest[name], _LEAST):
                widths[name], spare = widths[name] + more, spare - more - gap
        return {name: size for name, size in widths.items() if size}

    def _join(self, columns: dict[str, Line], mark: Piece) -> Line:
        time, *others = (cells.fit(columns[name], size) for name, size in self._widths.items())
        return [*time, (_GAP, ""), mark, (" ", ""), *cells.joined(others, (_GAP, ""))]


def _cells(seen: Glance, room: int = 1000) -> dict[str, Line]:
    """`room` is the answer's. What was answered gives way last, and where it was, first."""
    late, least = cell_len(seen.late), min(cell_len(seen.answer), 16)
    where = seen.where if cell_len(seen.answer + seen.who + seen.where) + late <= room else ""
    who = seen.who if least + cell_len(seen.who) + late <= room else ""
    answer = cells.cut(seen.answer, max(room - cell_len(who) - late, least))
    then: Line = []
    if seen.then_state:
        mark, role = MARKS[seen.then_state]
        is_bad = seen.then_state is State.FAILED
        then = [(f"{mark} ", role if is_bad else "dim"), (seen.then, "failed" if is_bad else "dim")]
    return {
        "AGENT": [(seen.agent, "dim")],
        "ASKED": [(seen.tool and f"{seen.tool} ", "dim"), (seen.asked, "text")],
        "ANSWER": [(answer, "text"), (who + where, "dim"), (seen.late, "stopped")],
        "THEN": then,
        "SESSION": [(seen.session, "dim")],
    }
