"""The plainer views: problems, decisions and sources."""

from aep_tui.feeds.feed import FeedState
from aep_tui.model.session import Kind
from aep_tui.pacing import Job
from aep_tui.text import clock, count, one_line
from aep_tui.ui import ink
from aep_tui.ui.ink import MARKS, Line, Piece
from aep_tui.ui.listing import Listing
from aep_tui.ui.rows import elapsed
from aep_tui.view import trail
from aep_tui.view.decision import decided, decision
from aep_tui.view.moment import Row
from aep_tui.view.problems import Problems
from aep_tui.view.viewer import Viewer

FEED_MARKS: dict[FeedState, Piece] = {
    FeedState.CONNECTING: ("○", "waiting"),
    FeedState.LOADING: ("◐", "running"),
    FeedState.LIVE: ("●", "done"),
    FeedState.RETRYING: ("◌", "failed"),
    FeedState.ENDED: ("■", "dim"),
    FeedState.FAILED: ("✗", "failed"),
}


class ProblemsView(Listing):
    def __init__(self, viewer: Viewer) -> None:
        super().__init__(viewer, id="problems")
        self._problems = Problems(viewer.moment)

    @property
    def line_count(self) -> int:
        return len(self._problems.found)

    @property
    def row(self) -> Row | None:
        event = self._problems.found[self.cursor].event if self._problems.found else None
        return None if event is None else trail.row_of(self.viewer.moment, event)

    @property
    def status(self) -> str:
        duplicates = count(self.viewer.store.duplicates, "duplicate")
        return f"{count(self.line_count, 'problem')} · {duplicates} dropped"

    def compute(self) -> Job:
        return self._problems.compute()

    def paint_line(self, number: int, width: int) -> Line:
        problem, span = self._problems.found[number], min(width // 3, 36)
        mark = (" ✗ ", "failed") if problem.is_fault else (" · ", "dim")
        # The end of a path, with its line number, says more than its beginning.
        where = problem.where if len(problem.where) <= span else "…" + problem.where[1 - span :]
        return [mark, (ink.left(where, span) + "  ", "dim"), (problem.what, "text")]

    def when_empty(self) -> list[Line]:
        return [[("✓ ", "done"), ("No line was skipped, and no event breaks the protocol.", "dim")]]


class DecisionsView(Listing):
    def __init__(self, viewer: Viewer) -> None:
        super().__init__(viewer, id="decisions")
        self._rows: list[Row] = []

    @property
    def line_count(self) -> int:
        return len(self._rows)

    @property
    def row(self) -> Row | None:
        return self._rows[self.cursor] if self._rows else None

    @property
    def status(self) -> str:
        return f"{count(self.line_count, 'decision')}, newest first"

    def compute(self) -> Job:
        rows = yield from decided(self.viewer.moment)
        row, self._rows = self.row, rows[::-1]
        if self.cursor and row in self._rows:
            self.cursor = self._rows.index(row)

    def paint_line(self, number: int, width: int) -> Line:
        row, moment = self._rows[number], self.viewer.moment
        request, found = moment.fold(row.session).asks.get(row.head or 0), moment.resolve(row)
        if request is None or found is None:
            return []
        caption = self.viewer.captions.of(row.session, *found)
        when = clock(caption.interval and caption.interval[1], utc=self.viewer.utc)
        mark, role = MARKS[caption.state]
        by = decision(moment, row.session, request).by
        about = self.viewer.captions.about(row.session, request)
        is_hooks = row.session.kind is Kind.PROMPT  # whose prompt says no more than the call
        asked = [
            (f"{when[:8]}{when[12:]} ", "dim"),
            (f" {mark} ", role),
            (ink.left(one_line(row.session.agent), 12) + " ", "text"),
            (about + "  " if about else "", "text"),
            ("" if is_hooks else caption.summary or caption.aside, "dim"),
        ]
        span, by = width // 4 + 22, by and ink.cut(f" by {by}", 14)
        answer = ink.fit(
            [("  " + ink.cut(caption.outcome, span - len(by) - 2), "text"), (by, "dim")], span
        )
        return ink.spread(asked, [*answer, (ink.right(elapsed(caption), 8) + " ", "dim")], width)

    def when_empty(self) -> list[Line]:
        return [[("Nothing has been decided yet.", "dim")]]


class SourcesView(Listing):
    def __init__(self, viewer: Viewer) -> None:
        super().__init__(viewer, id="sources")
        self._intake = self.app.setup.intake
        self._lines: list[Line] = []

    @property
    def line_count(self) -> int:
        return len(self._lines)

    def redraw(self) -> None:
        lines: list[Line] = []
        for feed in self._intake.feeds:
            mark, role = FEED_MARKS[feed.state]
            lines.append(
                [(f" {mark} ", role), (one_line(feed.name), "bold"), (f"  {feed.state}", role)]
            )
            lines += [[("   " + one_line(feed.detail), "dim")]] if feed.detail else []
        if self._intake.notices:
            lines += [[], [(" Notices", "heading")]]
            lines += [[(" " + one_line(notice), "text")] for notice in self._intake.notices]
        self._lines = [part for line in lines for part in ink.wrap(line, self.size.width - 3)]
        super().redraw()

    def paint_line(self, number: int, width: int) -> Line:
        return self._lines[number]
