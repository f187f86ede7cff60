"""The top line, and the rule under it that names the views."""

from collections import deque
from time import monotonic

from aep_tui.feeds.intake import Delivery, FeedState
from aep_tui.model.spending import Spending
from aep_tui.model.standing import Section
from aep_tui.query.viewer import Viewer
from aep_tui.text import compact, count, one_line
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.canvas import Canvas
from aep_tui.ui.drawing.cells import Line, Piece
from aep_tui.ui.drawing.table import cost
from aep_tui.ui.setup import Setup
from aep_tui.ui.views.view import View

_SPARK_SECONDS = 12
_COUNTED = Section.NEEDS_YOU, Section.RUNNING, Section.YOUR_TURN
_NOTHING = Spending()
_FLOOD = 100
_BEHIND_BYTES = 4 * 2**20


class TopLine(Canvas):
    def __init__(self, viewer: Viewer, setup: Setup) -> None:
        super().__init__(id="top", ground="panel")
        self._viewer = viewer
        self._setup = setup
        self._arrivals: deque[tuple[int, int]] = deque(maxlen=_SPARK_SECONDS + 1)
        """A second, and how many events came in it."""
        self._spent_at = -1, ""
        self._setup.intake.on_delivery.append(self._count)

    @property
    def is_moving(self) -> bool:
        return bool(self._arrivals) and monotonic() - self._arrivals[-1][0] < _SPARK_SECONDS + 2

    @property
    def is_flooded(self) -> bool:
        now = int(monotonic())
        return any(events > _FLOOD for second, events in self._arrivals if second >= now - 1)

    def redraw(self) -> None:
        viewer, width = self._viewer, self.app.size.width
        moment, skipped = viewer.moment, viewer.store.skipped.count
        unknown = viewer.states.unknown
        needy, running, idle = (len(viewer.states.sections[s] - unknown) for s in _COUNTED)
        need = f"{needy:,} need{'s' * (needy == 1)} you"
        counts = [
            [(need, "waiting bold")] if needy else [("nobody needs you", "dim")],
            [(f"{running:,} running", "running")] if running else [],
            [(f"{idle:,} your turn", "text")] if idle else [],
            [(f"{len(unknown):,} unknown", "dim")] if unknown else [],
            [(f"{skipped:,} skipped", "stopped")] if skipped else [],
        ]
        name = [(" aep-tui  ", "accent bold")] if width >= 72 else []
        start, end = [*name, (" ", ""), *counts[0]], [("  ", ""), self._mode(), (" ", "")]
        for more in ([(" · ", "dim"), *words] for words in counts[1:] if words):
            start += more if cells.width_of(start + more + end) <= width else []
        spent, failures = self._spent(), moment.failed
        extras = [
            [(f"  {count(moment.all_events, 'event')}", "text")],
            [(f"  {spent}", "text")] if spent else [],
            [(f"  {count(failures, 'failure')}", "dim")] if failures else [],
        ]
        for extra in extras:
            end = extra + end if cells.width_of(start + extra + end) <= width else end
        room = width - cells.width_of(start) - cells.width_of(end) - 2
        self.show([cells.spread(start, [*self._activity(room), *end], width)])

    def _spent(self) -> str:
        """By the sessions that are counted."""
        states = self._viewer.states
        if self._spent_at[0] == self._viewer.version:
            return self._spent_at[1]
        sessions = (session for section in _COUNTED for session in states.sections[section])
        spent = sum(filter(_NOTHING.__ne__, map(states.spending, sessions)), _NOTHING)
        self._spent_at = self._viewer.version, cost(spent, in_part=True)
        return self._spent_at[1]

    def _mode(self) -> Piece:
        intake, playhead = self._setup.intake, self._viewer.playhead
        states = {feed.state for feed in intake.feeds}
        if playhead.is_playing:
            return "PLAYING", "running bold"
        if not self._viewer.is_present:
            return "PAUSED" if self._setup.replay else "FROZEN", "stopped bold"
        if intake.behind > _BEHIND_BYTES:
            return f"{compact(intake.behind)}B BEHIND", "failed bold"
        if FeedState.LOADING in states:
            return "LOADING", "running bold"
        if FeedState.LIVE in states:
            return "LIVE", "done bold"
        if states <= {FeedState.ENDED, FeedState.FAILED}:
            return "ENDED", "dim bold"
        return "OFFLINE" if FeedState.RETRYING in states else "CONNECTING", "waiting bold"

    def _activity(self, room: int) -> Line:
        """A progress bar during a long load; otherwise, events a second."""
        if (done := self._setup.intake.progress) is not None and room >= 4:
            return [*cells.bar(done, max(min(room - 5, 20), 0)), (f" {done:.0%}", "dim")]
        if not (self.is_moving and self._viewer.is_present) or room < 12:
            return []
        now, by_second = int(monotonic()), dict(self._arrivals)
        rates = [by_second.get(now - ago, 0) for ago in range(min(_SPARK_SECONDS, room - 7), 0, -1)]
        sparks = "".join(cells.spark(rate, max(rates)) for rate in rates).replace(" ", "▁")
        return [(sparks, "accent"), (f" {compact(rates[-1]):>3}/s", "dim")]

    def _count(self, delivery: Delivery) -> None:
        if not (self._setup.intake.starting or delivery.is_past):
            second, events = int(monotonic()), len(delivery.fresh.events)
            if self._arrivals and self._arrivals[-1][0] == second:
                events += self._arrivals.pop()[1]
            self._arrivals.append((second, events))


class ViewRule(Canvas):
    def __init__(self, viewer: Viewer) -> None:
        super().__init__(id="rule")
        self.progress: float | None = None
        self._viewer = viewer

    def redraw(self, view: View, cycled: list[str], history: str) -> None:
        viewer, width = self._viewer, self.app.size.width
        only, evicted = viewer.outline.only, viewer.store.evicted
        dropped = evicted.events - evicted.put_back
        notes = cells.joined(
            [
                [] if self.progress is None else cells.bar(self.progress, 12),
                [(f"filter {one_line(viewer.filter.text, 40)}", "accent")] if viewer.filter else [],
                [(f"search {one_line(viewer.sought, 20)}", "accent")] if viewer.sought else [],
                [(f"only {one_line(only.name, 24)}", "accent")] if only else [],
                [(view.status, "dim")] if view.progress is None and view.status else [],
                [(history, "running")] if history else [],
                [(f"{dropped:,} oldest dropped", "stopped")] if dropped else [],
            ]
        )
        names = dict.fromkeys(
            [*cycled, view.id] if width - cells.width_of(notes) > 52 else [view.id]
        )
        tabs = [[(str(n), f"{'text bold' if n == view.id else 'dim'} @view:{n}")] for n in names]
        start = [("─ ", "faint"), *cells.joined(tabs, ("  ", "")), (" ", "")]
        end = [(" ", ""), *notes, (" ─", "faint")] if notes else []
        end = cells.fit(end, min(cells.width_of(end), max(width - cells.width_of(start), 0)))
        self.show([cells.spread(start, end, width, ("─", "faint"))])
