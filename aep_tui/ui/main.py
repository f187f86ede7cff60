"""The main screen: it lays the parts out, hands each key to one of them, and paints."""

import inspect
from itertools import takewhile
from time import monotonic, thread_time
from typing import ClassVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.screen import Screen

from aep_tui.control.desk import Desk
from aep_tui.control.outbox import Outbox
from aep_tui.errors import UserError
from aep_tui.pacing import Job, drive
from aep_tui.ui import hints, keymap
from aep_tui.ui.attention import AttentionPanel
from aep_tui.ui.bars import CYCLED_VIEWS, TopLine, ViewRule
from aep_tui.ui.canvas import Canvas, OfApp
from aep_tui.ui.finder import Finder
from aep_tui.ui.footer import Footer
from aep_tui.ui.frames import Frames, Tempo
from aep_tui.ui.inspector import Inspector
from aep_tui.ui.ledgers import DecisionsView, ProblemsView, SourcesView
from aep_tui.ui.listing import Listing
from aep_tui.ui.log import LogView
from aep_tui.ui.saver import Saver
from aep_tui.ui.scrubber import Scrubber
from aep_tui.ui.statistics import StatisticsView
from aep_tui.ui.steering import Steering
from aep_tui.ui.tree import TreeView
from aep_tui.ui.typeahead import Typeahead
from aep_tui.view import trail
from aep_tui.view.moment import Row
from aep_tui.view.viewer import Viewer

_SIDE_BY_SIDE = 110
_PATIENCE_SECONDS = 0.1
"""How long a view may take before it shows its progress."""


class MainScreen(OfApp, Screen[None], inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = keymap.BINDINGS
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (_SIDE_BY_SIDE, "-wide")]  # noqa: RUF012

    def __init__(self, viewer: Viewer) -> None:
        super().__init__()
        setup = self.app.setup
        self.viewer = viewer
        self.frames = Frames(self.app.traffic)
        self.tree_view = TreeView(viewer, setup.intake)
        self.view: Listing = self.tree_view
        self.inspector = Inspector(viewer)
        self.desk = Desk(viewer, setup.outbox, self.app.keystrokes)
        self.panel = AttentionPanel(viewer, self.desk)
        self.scrubber = Scrubber(viewer, is_replay=setup.replay is not None)
        self.footer = Footer(setup)
        self.finder = Finder(self)
        self.steering = Steering(self, setup.outbox) if isinstance(setup.outbox, Outbox) else None
        self.typeahead = Typeahead(self.app.actions.values(), self._is_unsettled)
        self._saver = Saver(self)
        self._top = TopLine(viewer, setup)
        self._rule = ViewRule(viewer)
        self._views: dict[str | None, Listing] = {"tree": self.tree_view}
        self._computed_for: object = None

    def compose(self) -> ComposeResult:
        yield from (self._top, self._rule)
        with Horizontal(id="views"):
            yield from (self.tree_view, self.inspector)
        yield from (self.scrubber, self.panel, self.footer)

    def on_mount(self) -> None:
        self.app.setup.intake.on_change.append(self.frames.request)
        self.run_worker(self.frames.run(self._frame, self._tempo))

    # What the parts ask of the screen.

    @property
    def event(self) -> int | None:
        """The selected event, in the one view whose lines are events."""
        return self.view.event if isinstance(self.view, LogView) else None

    def selected_row(self) -> Row:
        if row := self.view.row:
            return row
        raise UserError("Nothing is selected.")

    def selected_events(self) -> list[int]:
        if self.event is not None:
            return [self.event]
        return trail.events_of(self.viewer.moment, self.selected_row())

    def go_to(self, row: Row, event: int | None = None) -> bool:
        """Show a row in the tree, or its event in the log. False if it is hidden there."""
        if isinstance(self.view, LogView) and event is not None:
            return self.view.go_to(event)
        self.show_view("tree")
        return self.tree_view.go_to(row)

    def say(self, sentence: str) -> None:
        self.footer.message = sentence
        self.redraw()

    # Keys and clicks.

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        declared = self.app.actions.get(str(parameters[0])) if action == "do" else None
        return declared is not None and keymap.applies(declared, answering=bool(self.desk.selected))

    async def action_do(self, action: str) -> None:
        """Run an action on the first part that has it."""
        scrolled = self.inspector.document if self.focused is self.inspector.document else self.view
        parts = [self.panel] if self.desk.selected else [scrolled, self.finder, self.scrubber]
        for part in (*parts, self._saver, self.steering, self, self.app):
            if handler := getattr(part, f"action_{action}", None):
                try:
                    if inspect.isawaitable(result := handler()):
                        await result
                except UserError as error:
                    self.footer.message = str(error)
                break
        self.after_input()

    def type_key(self, event: events.Key) -> bool:
        """Offer a key to whatever is being typed in, before it can be a command."""
        self.footer.message = ""
        if self.footer.type_key(event) or self.panel.type_key(event):
            self.after_input()
            return True
        return False

    def type_text(self, event: events.Paste) -> None:
        if not self.footer.type_text(event):
            self.panel.type_text(event)
        self.after_input()

    def after_input(self) -> None:
        self.viewer.catch_up()
        if self.scrubber.landed_on is not None:
            index, self.scrubber.landed_on = self.scrubber.landed_on, None
            if row := trail.row_of(self.viewer.moment, index):
                self.tree_view.go_to(row)
        self.redraw()
        if (
            self.viewer.is_reshaping
            or self.finder.errand
            or self.viewer.filter
            or self.viewer.search
            or self.view is not self.tree_view
            or not self.viewer.is_present
        ):
            self.frames.hurry()

    async def on_canvas_clicked(self, message: Canvas.Clicked) -> None:
        kind, _, name = message.tag.partition(":")
        if kind == "view":
            self.show_view(name)
            self.after_input()
        elif name != "send" and self.check_action("do", (name,)):
            await self.action_do(name)

    @on(Listing.Moved)
    @on(Scrubber.Sought)
    @on(AttentionPanel.Changed)
    @on(events.Resize)
    @on(events.ScreenResume)
    def _touched(self) -> None:
        self.after_input()

    async def on_listing_opened(self) -> None:
        await self.action_do("inspect")

    def action_attention(self) -> None:
        if self.app.setup.intake.starting and not self.desk.pending:
            raise UserError("Still loading: requests can be answered once the backlog is in.")
        if not self.panel.open():
            raise UserError("Nobody is waiting.")

    def action_locate(self) -> None:
        row = self.panel.row
        self.desk.select(None)
        if row and not self.go_to(row):
            raise UserError("The filter hides it.")

    def action_undismiss(self) -> None:
        self.viewer.queue.dismissed.clear()

    def action_inspect(self) -> None:
        row = self.selected_row()
        if self.view.id not in ("tree", "log"):
            if not self.go_to(row):
                raise UserError("The filter hides it.")
        elif self.inspector.display:
            self.set_focus(self.inspector.document)
        else:
            self._inspect(True)

    def action_raw(self) -> None:
        self.inspector.is_raw = not (self.inspector.is_raw and self.inspector.display)
        self._inspect(True)

    def action_back(self) -> None:
        self.app.clear_notifications()
        self.finder.errand = None
        if self.focused is self.inspector.document and self.size.width >= _SIDE_BY_SIDE:
            self.set_focus(self.view)
        elif self.inspector.display:
            self._inspect(False)
        elif self.view is not self.tree_view:
            self.show_view("tree")
        else:
            self.finder.clear()

    def action_view(self) -> None:
        place = CYCLED_VIEWS.index(self.view.id) if self.view.id in CYCLED_VIEWS else -1
        self.show_view(CYCLED_VIEWS[(place + 1) % len(CYCLED_VIEWS)])

    def action_decisions(self) -> None:
        self.show_view("tree" if self.view.id == "decisions" else "decisions")

    def action_sources(self) -> None:
        self.show_view("tree" if self.view.id == "sources" else "sources")

    def action_utc(self) -> None:
        self.viewer.utc = not self.viewer.utc
        self.footer.message = "Times are UTC." if self.viewer.utc else "Times are local."

    def action_go_to(self) -> None:
        viewer = self.viewer
        self.footer.ask(
            "go to: ",
            lambda place: viewer.playhead.go_to(place, utc=viewer.utc),
            hint="40%, 10:15:03, +5m, -30s, or an event's number",
        )

    # Painting.

    def redraw(self) -> None:
        viewer, desk = self.viewer, self.desk
        pending = viewer.queue.pending(viewer.now)
        if self.app.setup.intake.starting:  # most of a backlog's requests closed long ago
            known = {one.ask for one in desk.pending}
            pending = [one for one in pending if one.ask in known]
        desk.refresh(pending)
        waiting = sum(not one.is_dead for one in pending)
        if desk.selected and self.focused is not self.panel:
            self.set_focus(self.panel)
        elif not desk.selected and self.focused in (self.panel, None):
            self.set_focus(self.view)
        if viewer.is_reshaping and self.view.progress is None:
            self.view.progress = 0.0
        self.view.redraw()
        self.inspector.show(self.view.row if self.inspector.display else None, self.event)
        self.panel.redraw()
        self.scrubber.redraw()
        self._top.redraw(waiting)
        self._rule.redraw(self.view)
        self.footer.redraw(hints.for_screen(self))
        if viewer.is_present:
            self.app.show_waiting(waiting)

    def _tempo(self) -> Tempo:
        if self.viewer.playhead.is_playing or self.app.setup.intake.starting:
            return Tempo.ANIMATED
        if self._top.is_flooded:
            return Tempo.FLOODED
        has_clocks = self.viewer.moment.live or self.desk.pending or self._top.is_moving
        return Tempo.TICKING if has_clocks and self.viewer.is_present else Tempo.STILL

    async def _frame(self) -> float:
        viewer, began = self.viewer, thread_time()
        self.scrubber.tick()
        viewer.catch_up()
        cost = thread_time() - began
        await self._work(viewer.sift(), self.tree_view)
        view, state = self.view, (self.view, viewer.version, viewer.store.skipped.count)
        if state != self._computed_for or view.progress is not None:
            await self._work(view.compute(), view)
            self._computed_for = state if view is self.view else None
        if errand := self.finder.errand:
            await self._work(
                takewhile(lambda _: self.finder.errand is errand, errand), self.tree_view
            )
            self.finder.errand = None if self.finder.errand is errand else self.finder.errand
        began = thread_time()
        self.redraw()
        cost += thread_time() - began
        await self.typeahead.release(self.app.press_key)
        return cost

    def _is_unsettled(self) -> bool:
        is_busy = self.view.progress is not None or self.viewer.is_reshaping or self.finder.errand
        return bool(is_busy) and not (self.footer.is_asking or self.desk.selected)

    async def _work(self, job: Job, view: Listing) -> None:
        """Run a long job. Meanwhile the screen stays alive, and says how far it has got."""
        due = monotonic() + _PATIENCE_SECONDS

        def report(done: float) -> None:
            nonlocal due
            if monotonic() >= due:
                due = monotonic() + _PATIENCE_SECONDS * 2
                view.progress = None if view.progress is None else done
                self._rule.progress = done
                self.viewer.catch_up()
                self.redraw()

        await drive(takewhile(lambda _: view in (self.view, self.tree_view), job), report)
        self._rule.progress = None
        if view in (self.view, self.tree_view):
            view.progress = None

    def _inspect(self, is_open: bool) -> None:
        self.inspector.display = is_open
        self.inspector.is_raw &= is_open
        self.set_class(is_open, "-inspecting")
        is_page = is_open and self.size.width < _SIDE_BY_SIDE
        self.set_focus(self.inspector.document if is_page else self.view)

    def show_view(self, name: str) -> None:
        if name == self.view.id:
            return
        if name not in self._views:  # each is made when it is first wanted, for a quick start
            self._views[name] = self._make(name)
            self.query_one("#views").mount(self._views[name], before=self.inspector)
        self.view.display, self.view = False, self._views[name]
        self.view.display = True
        self._inspect(False)

    def _make(self, name: str) -> Listing:
        if name == "sources":
            return SourcesView(self.viewer, self.app.setup.intake)
        views = {
            "log": LogView,
            "statistics": StatisticsView,
            "problems": ProblemsView,
            "decisions": DecisionsView,
        }
        return views[name](self.viewer)
