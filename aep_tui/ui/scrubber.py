"""The scrub bar, and the keys that move through time."""

from bisect import bisect_left
from collections.abc import Collection
from itertools import pairwise
from time import monotonic

from textual import events

from aep_tui.errors import UserError
from aep_tui.model.journal import NEVER
from aep_tui.query.tree.visibility import shown_on_arrival
from aep_tui.text import clock
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.canvas import Canvas
from aep_tui.ui.drawing.cells import Line
from aep_tui.ui.footer import Footer
from aep_tui.ui.panes import Panes


class Scrubber(Canvas):
    """Each column is an equal share of the events, so a long silence takes no room.

    A bar's height is how fast the events in it came.
    """

    def __init__(self, panes: Panes, footer: Footer, *, is_replay: bool) -> None:
        super().__init__(id="scrubber")
        self.display = False
        self._panes = panes
        self._footer = footer
        self._viewer = panes.viewer
        self._playhead = panes.viewer.playhead
        self._is_replay = is_replay
        self._ticked = monotonic()
        self._survey: tuple[tuple[int, int], str, Line] = (0, 0), "", []

    def tick(self) -> None:
        elapsed, self._ticked = monotonic() - self._ticked, monotonic()
        if self._playhead.is_playing:
            self._playhead.advance(min(elapsed, 1))

    def redraw(self) -> None:
        self.display = not self._viewer.is_present
        if not self.display:
            return
        playhead, held = self._playhead, len(self._viewer.store.journal)
        width = max(self.app.size.width - 2, 1)
        if self._survey[0] != (key := (self._viewer.store.journal.end, width)):
            self._survey = key, *self._look_over(held, width)
        _, bars, marks = self._survey
        marks = marks.copy()
        for rank in map(self._viewer.store.journal.rank, self._viewer.places.by_event):
            marks[((rank + 1) * width - 1) // held] = cells.BOOKMARK  # as `_look_over` divides
        head = min(playhead.position * width // max(held, 1), width - 1)
        track = [(bars[:head], "accent"), ("█", "text"), (bars[head + 1 :], "faint")]
        speed = f"{'▶' if playhead.is_playing else '■'} {playhead.speed:g}×"
        when = clock(playhead.now or None, utc=self._viewer.utc, date=width >= 60)
        place = f"{playhead.position:,} of {held:,}  {playhead.position / max(held, 1):.0%} "
        status = cells.spread(
            [(f" {speed}  ", "bold"), (when, "text")], [(place, "dim")], width + 2
        )
        self.show([[(" ", ""), *marks], [(" ", ""), *track], status])

    def on_click(self, event: events.Click) -> None:
        if event.y < 2:
            share = (event.x - 1) / max(self.size.width - 3, 1)
            self._playhead.go(round(share * len(self._viewer.store.journal)))
            self.post_message(self.Changed())

    def action_freeze(self) -> None:
        if self._viewer.is_present:
            self._step(0)
        elif not self._is_replay:
            self._playhead.upto, self._playhead.is_playing = NEVER, False

    def action_play(self) -> None:
        playhead = self._playhead
        if self._viewer.is_present:
            self._step(0)
            return
        if self._is_replay and playhead.position == len(self._viewer.store.journal):
            playhead.go(0)
        playhead.is_playing, self._ticked = not playhead.is_playing, monotonic()

    def action_step(self) -> None:
        self._step(1)

    def action_step_back(self) -> None:
        self._step(-1)

    def action_start(self) -> None:
        self._step(-NEVER)

    def action_end(self) -> None:
        self._step(NEVER)

    def action_next_run(self) -> None:
        self._jump("run", forwards=True)

    def action_previous_run(self) -> None:
        self._jump("run", forwards=False)

    def action_next_mark(self) -> None:
        self._jump("failure", "request", forwards=True, also=self._viewer.places.by_event)

    def action_previous_mark(self) -> None:
        self._jump("failure", "request", forwards=False, also=self._viewer.places.by_event)

    def action_faster(self) -> None:
        self._playhead.change_speed(1)

    def action_slower(self) -> None:
        self._playhead.change_speed(-1)

    def action_go_to(self) -> None:
        self._footer.ask(
            "go to: ",
            lambda place: self._playhead.go_to(place, utc=self._viewer.utc),
            hint="40%, 10:15:03, +5m, -30s, or an event's number",
        )

    def action_utc(self) -> None:
        self._viewer.utc = not self._viewer.utc
        self._viewer.version += 1
        self._footer.message = "Times are UTC." if self._viewer.utc else "Times are local."

    def _step(self, events: int) -> None:
        self._playhead.is_playing = False
        self._playhead.go(self._playhead.position + events)

    def _jump(self, *kinds: str, forwards: bool, also: Collection[int] = ()) -> None:
        self._playhead.is_playing = False
        wanted = shown_on_arrival(self._viewer.outline)
        index = self._playhead.jump(*kinds, forwards=forwards, wanted=wanted, also=also)
        if index is None:
            kinds += ("bookmark",) if also else ()
            raise UserError(
                f"There is no {'later' if forwards else 'earlier'} {' or '.join(kinds)}"
                f"{' in view' if self._viewer.filter or self._viewer.outline.only else ''}."
            )
        self._viewer.catch_up()
        if row := self._viewer.moment.row_of(index):
            self._panes.tree_view.go_to(row)

    def _look_over(self, held: int, width: int) -> tuple[str, Line]:
        playhead, journal = self._playhead, self._viewer.store.journal
        edges = [column * held // width for column in range(width + 1)]
        times = {edge: playhead.time_at(min(edge, held - 1)) for edge in set(edges)}
        rates = []
        for low, high in pairwise(edges):
            high = max(high, low + 1)
            rates.append((high - low) / max(abs(times.get(high, times[low]) - times[low]), 0.05))
        # The square root, so that one burst does not flatten all the rest.
        bars = "".join(cells.spark(rate**0.5, max(rates) ** 0.5 * 1.15) for rate in rates)
        marks: Line = []
        for low, high in pairwise(map(journal.nth, edges)):
            found = [
                mark
                for kind, mark in (("failure", ("✗", "failed")), ("request", ("?", "waiting")))
                if bisect_left(at := playhead.landmarks(kind), low) < bisect_left(at, high)
            ]
            marks.append(found[len(marks) % len(found)] if found else (" ", ""))
        return bars, marks
