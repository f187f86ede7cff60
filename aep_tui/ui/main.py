"""The main screen: it lays the parts out, hands each key to one of them, and paints."""

import asyncio
import inspect
from collections.abc import Callable
from itertools import takewhile
from time import monotonic, thread_time
from typing import ClassVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.screen import Screen

from aep_tui.control.answering import Answering
from aep_tui.control.cards import Cards
from aep_tui.control.outbox import Outbox
from aep_tui.control.sight import Sight
from aep_tui.errors import UserError
from aep_tui.keys import ANSWERING
from aep_tui.pacing import Job, drive, spare_the_collector
from aep_tui.ui import hints, keymap
from aep_tui.ui.attention import AttentionPanel
from aep_tui.ui.bars import TopLine, ViewRule
from aep_tui.ui.canvas import Canvas, OfApp
from aep_tui.ui.finder import Finder
from aep_tui.ui.footer import Footer
from aep_tui.ui.frames import Frames, Tempo
from aep_tui.ui.listing import Listing
from aep_tui.ui.saver import Saver
from aep_tui.ui.scrubber import Scrubber
from aep_tui.ui.stage import SIDE_BY_SIDE, Stage
from aep_tui.ui.steering import Steering
from aep_tui.ui.typeahead import Typeahead
from aep_tui.view.viewer import Viewer

_PATIENCE_SECONDS = 0.1
"""How often a long job shows its progress."""


class MainScreen(OfApp, Screen[None], inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = keymap.BINDINGS
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (SIDE_BY_SIDE, "-wide")]  # noqa: RUF012

    def __init__(self, viewer: Viewer) -> None:
        super().__init__()
        outbox = self.app.setup.outbox
        self.viewer = viewer
        self.frames = Frames(self.app.traffic)
        self.typeahead = Typeahead(self.app.actions.values(), self._is_unsettled)
        self.stage = stage = Stage(viewer)
        self.footer = footer = Footer()
        self.cards = Cards(viewer, outbox, self.app.run_worker)
        sight = Sight(self.app.receipt)
        self.answering = Answering(self.cards, self.app.keystrokes, sight, self._later)
        self.steering = Steering(stage, footer, outbox) if isinstance(outbox, Outbox) else None
        self._panel = AttentionPanel(stage, footer, self.answering)
        self._scrubber = Scrubber(stage, footer)
        self._finder = Finder(stage, footer)
        self._saver = Saver(stage, footer)
        self._top = TopLine(viewer)
        self._rule = ViewRule(viewer)
        self._computed_for: object = None
        self._milestones = False, False

    def compose(self) -> ComposeResult:
        yield from (self._top, self._rule, self.stage, self._scrubber, self._panel, self.footer)

    def on_mount(self) -> None:
        self.app.setup.intake.on_change.append(self._intake_changed)
        self.run_worker(self.frames.run(self._frame, self._tempo))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        declared = self.app.actions.get(str(parameters[0])) if action == "do" else None
        return declared is not None and keymap.applies(
            declared, answering=bool(self.cards.selected)
        )

    async def action_do(self, action: str) -> None:
        """Run a declared action on the first part that has it."""
        looking = self.stage.scroller, self.stage, self._finder, self._scrubber, self._saver
        parts: tuple[object, ...] = *looking, self._panel, self.steering, self, self.app
        if self.app.actions[action].group == ANSWERING:
            parts = (self._panel,)
        handler = next(filter(None, (getattr(p, f"action_{action}", None) for p in parts)), None)
        with self.app.guard(action):
            try:
                if inspect.isawaitable(result := handler() if handler else None):
                    await result
                elif not handler and parts == (self._panel,):
                    self.answering.do(action)
            except UserError as error:
                self.footer.message = str(error)
        self._after_input()

    def action_back(self) -> None:
        self.app.clear_notifications()
        self._finder.errand = None
        if not self.stage.close():
            self._finder.clear()

    def type_key(self, event: events.Key) -> bool:
        """Offer a key to whatever is being typed in, before it can be a command."""
        self.footer.message = ""
        is_taken = self.footer.type_key(event) or self.answering.takes(
            event.character, is_own=self.app.is_bound(event.key, ANSWERING)
        )
        if is_taken:
            self._after_input()
        return is_taken

    def type_text(self, event: events.Paste) -> None:
        if not self.footer.type_text(event):
            self.answering.paste(event.text, event.time)
        self._after_input()

    async def on_canvas_clicked(self, message: Canvas.Clicked) -> None:
        kind, _, name = message.tag.partition(":")
        if kind == "view":
            self.stage.show_view(name)
            self._after_input()
        elif name not in ("send", "pick") and self.check_action("do", (name,)):
            await self.action_do(name)

    async def on_listing_opened(self) -> None:
        await self.action_do("inspect")

    @on(OfApp.Changed)
    @on(events.Resize)
    @on(events.ScreenResume)
    def _after_input(self) -> None:
        """Paint at once what is known already, and hurry a frame for what is not."""
        viewer, stage = self.viewer, self.stage
        self._catch_up()
        self.redraw()
        needs_work = viewer.filter or viewer.search or stage.view is not stage.tree_view
        if needs_work or viewer.playhead.is_playing or self._is_unsettled():
            self.frames.hurry()
        elif self._tempo() is not self.frames.tempo:
            self.frames.request()

    def redraw(self) -> None:
        """A part that fails costs only itself."""
        cards, stage, guard = self.cards, self.stage, self.app.guard
        with guard(str(stage.view.id)):
            stage.redraw()
        with guard("attention"):
            self._panel.redraw()
        if cards.selected and self.focused is not self._panel:
            self.set_focus(self._panel)
        elif not cards.selected and self.focused in (self._panel, None):
            stage.focus_view()
        with guard("scrubber"):
            self._scrubber.redraw()
        with guard("top"):
            self._top.redraw(cards.waiting)
            self._rule.redraw(stage.view)
        with guard("footer"):
            self.footer.redraw(hints.suggest(stage, cards, self.steering))
        if self.viewer.is_present:
            self.app.show_waiting(cards.waiting)

    def painted(self) -> None:
        self._panel.painted()
        self.footer.painted()

    def _later(self, seconds: float, callback: Callable[[], None]) -> None:
        def call() -> None:
            with self.app.guard("attention"):
                callback()
            self._after_input()

        # Through the app's queue, behind any key that has been read by then.
        asyncio.get_running_loop().call_later(seconds, self.app.call_later, call)

    def _catch_up(self) -> None:
        with self.app.guard("tree"):
            self.viewer.catch_up()

    def _intake_changed(self) -> None:
        """The first rows, and the end of a load, are not kept waiting for the next frame."""
        intake = self.app.setup.intake
        milestones = bool(intake.store.journal.end), intake.starting
        (self.frames.request if milestones == self._milestones else self.frames.hurry)()
        self._milestones = milestones

    def _is_unsettled(self) -> bool:
        is_busy = self.stage.view.progress is not None or self.viewer.is_reshaping
        is_typing = self.footer.is_asking or self.cards.selected
        return bool(is_busy or self._finder.errand) and not is_typing

    def _tempo(self) -> Tempo:
        if self.viewer.playhead.is_playing:
            return Tempo.PLAYING
        if self.app.setup.intake.starting:
            return Tempo.LOADING
        if self._top.is_flooded:
            return Tempo.FLOODED
        has_clocks = self.viewer.moment.live or self.cards.pending or self._top.is_moving
        return Tempo.TICKING if has_clocks and self.viewer.is_present else Tempo.STILL

    async def _frame(self) -> float:
        """Catch up, do the slow work in slices, and paint. Returns the time not spent in slices."""
        viewer, stage, finder, began = self.viewer, self.stage, self._finder, thread_time()
        self._scrubber.tick()
        self._catch_up()
        cost = thread_time() - began
        await self._work(viewer.sift(), stage.tree_view)
        view = stage.view
        state = view, viewer.version, viewer.store.skipped.count, len(viewer.store.skipped.mishaps)
        if state != self._computed_for or view.progress is not None:
            await self._work(takewhile(lambda _: stage.view is view, view.compute()), view)
            self._computed_for = state if stage.view is view else None
        if errand := finder.errand:
            await self._work(takewhile(lambda _: finder.errand is errand, errand), stage.view)
            finder.errand = None if finder.errand is errand else finder.errand
        began = thread_time()
        self.redraw()
        cost += thread_time() - began
        await self.typeahead.release(self.app.press_key)
        return cost

    async def _work(self, job: Job, view: Listing) -> None:
        """Run a long job. Meanwhile the screen stays alive, and says how far it has got."""
        due = monotonic() + _PATIENCE_SECONDS

        def report(done: float) -> None:
            nonlocal due
            if monotonic() >= due:
                due = monotonic() + _PATIENCE_SECONDS
                self._rule.progress = done
                if view.progress is not None:
                    view.progress = done
                    spare_the_collector()
                self._catch_up()
                self.redraw()

        with self.app.guard(str(view.id)):
            await drive(job, report)
        self._rule.progress = None
        if view in (self.stage.view, self.stage.tree_view):
            view.progress = None
