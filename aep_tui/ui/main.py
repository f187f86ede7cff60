"""The main screen: it lays the parts out, hands each key to one of them, and paints."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from itertools import takewhile
from time import monotonic, thread_time

from textual import events, on
from textual.app import ComposeResult, SystemCommand
from textual.screen import Screen

from aep_tui.control.answering import Answering
from aep_tui.control.cards import Cards
from aep_tui.control.keystrokes import Keystrokes
from aep_tui.control.outbox import Outbox
from aep_tui.control.sight import Sight
from aep_tui.errors import UserError
from aep_tui.feeds.intake import Delivery
from aep_tui.feeds.run.feed import program_among
from aep_tui.keys import ANSWERING
from aep_tui.pacing import Job, drive, spare_the_collector
from aep_tui.query.viewer import Viewer
from aep_tui.ui import hints
from aep_tui.ui.actions.bookmarker import Bookmarker
from aep_tui.ui.actions.comparer import Comparer
from aep_tui.ui.actions.finder import Finder
from aep_tui.ui.actions.saver import Saver
from aep_tui.ui.attention.instructor import Instructor
from aep_tui.ui.attention.panel import AttentionPanel
from aep_tui.ui.attention.steering import Steering
from aep_tui.ui.away import AwayLine
from aep_tui.ui.bars import TopLine, ViewRule
from aep_tui.ui.drawing.canvas import Canvas, Drawn
from aep_tui.ui.footer import Footer
from aep_tui.ui.keymap import Keymap, spelled
from aep_tui.ui.listed import Listed
from aep_tui.ui.panes import SIDE_BY_SIDE, Panes
from aep_tui.ui.scrubber import Scrubber
from aep_tui.ui.setup import Setup
from aep_tui.ui.terminal import escapes, internals
from aep_tui.ui.terminal.frames import SLOW_TICK, Frames, Tempo
from aep_tui.ui.typeahead import Typeahead
from aep_tui.ui.views.view import Context, View

_WAYS_TO_A_REQUEST = (
    "attention",
    "down",
    "up",
    "top",
    "bottom",
    "next_request",
    "previous_request",
)
_PATIENCE_SECONDS = 0.1
"""How often a long job shows its progress."""


class MainScreen(Drawn, Screen[None], inherit_bindings=False):
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (SIDE_BY_SIDE, "-wide")]  # noqa: RUF012

    def __init__(self, viewer: Viewer, setup: Setup, keymap: Keymap) -> None:
        super().__init__()
        internals.bind(self, keymap.bindings())
        intake, outbox = setup.intake, setup.outbox
        self.viewer = viewer
        self.frames = Frames(self.app.traffic)
        self.keystrokes = Keystrokes(keymap.keys_of(_WAYS_TO_A_REQUEST))
        self.panes = panes = Panes(Context(viewer, keymap.key_for, intake.feeds, intake.notices))
        self.footer = footer = Footer(setup, keymap)
        self.cards = Cards(viewer, outbox, self.app.run_worker)
        self.answering = Answering(
            self.cards, self.keystrokes, Sight(self.app.receipt), self._later
        )
        self._intake = intake
        self._keymap = keymap
        self._is_replay = setup.replay is not None
        self._answering_keys = keymap.keys_of([ANSWERING, "attention", "help", "quit"])
        self._typeahead = Typeahead(keymap, self._is_unsettled)
        self._instructor: Instructor | None = None
        self._steering: Steering | None = None
        if isinstance(outbox, Outbox):
            self._instructor = Instructor(panes, footer, outbox, self.keystrokes, self._later)
            self._steering = Steering(panes, footer, outbox, self._instructor)
        self.instructing = self._instructor.instructing if self._instructor else None
        self._panel = AttentionPanel(panes, footer, self.answering, intake)
        self._scrubber = Scrubber(panes, footer, is_replay=self._is_replay)
        self._listed = Listed(panes, setup.recall)
        self._finder = Finder(panes, footer, setup.config, self._listed)
        self._saver = Saver(panes, footer, self._listed, self.keystrokes)
        self._bookmarker = Bookmarker(panes, footer, self._listed, self.keystrokes)
        self._comparer = Comparer(panes, footer)
        self._top = TopLine(viewer, setup)
        self._away = AwayLine(panes)
        self._rule = ViewRule(viewer)
        self._program = program_among(intake.feeds)
        self._has_shown_crash = False
        self._computed_for: object = None
        self._milestones = False, False, False
        self._waiting: int | None = None
        self._urgency = 0

    def compose(self) -> ComposeResult:
        yield from (self._top, self._away, self._rule, self.panes, self._scrubber, self._panel)
        yield from [self._instructor, self.footer] if self._instructor else [self.footer]

    @property
    def _is_instructing(self) -> bool:
        return bool(self.instructing and self.instructing.letter)

    @property
    def _is_typing(self) -> bool:
        return bool(self.footer.is_asking or self.cards.selected or self._is_instructing)

    def on_mount(self) -> None:
        self._intake.on_change.append(self._intake_changed)
        self._intake.on_delivery.append(self._delivered)
        self.run_worker(self.frames.run(self._frame, self._tempo, self._has_news))
        self.run_worker(self._bookmarker.keep(self._intake.notice))
        self.run_worker(self._away.keep(self._intake.notice))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_answering = bool(self.cards.selected)
        return action == "do" and self._keymap.applies(str(parameters[0]), answering=is_answering)

    async def action_do(self, action: str) -> None:
        self._catch_up()
        with self.app.guard(action):
            try:
                if inspect.isawaitable(result := self._handler(action)()):
                    await result
            except UserError as error:
                self.footer.message = str(error)
        self._after_input()

    def _handler(self, action: str) -> Callable[[], object]:
        """A declared action is run by the first part that has a method for it."""
        method, panes = f"action_{action}", self.panes
        if self._keymap.actions[action].group == ANSWERING:
            return getattr(self._panel, method, partial(self.answering.do, action))
        if action in panes.registered:
            return partial(panes.toggle_view, action)
        looking = panes.scroller, self._bookmarker, panes, self._finder, self._scrubber, self._saver
        sending = self._panel, self._steering, self._instructor
        parts = *looking, self._comparer, self._away, *sending, self, self.app
        return next((getattr(part, method) for part in parts if hasattr(part, method)), tuple)

    def commands(self) -> Iterator[SystemCommand]:
        """For the palette. Nothing that answers is here, since it covers the card."""
        offered, has_run = self._steering.offers() if self._steering else [], False

        async def run(action: str) -> None:
            nonlocal has_run
            if not has_run:  # however many Enters chose it
                has_run = True
                await self.action_do(action)

        for name, action in self._keymap.actions.items():
            if self.check_action("do", (name,)) and (not action.sends or name in offered):
                yield SystemCommand(
                    action.description, self._keymap.key_for(name), partial(run, name)
                )

    # These two are imported when they are wanted, since Textual's widgets are slow to import.

    def action_help(self) -> None:
        from aep_tui.ui.help import HelpScreen

        self.app.push_screen(HelpScreen(self._keymap.actions.values()))

    def action_palette(self) -> None:
        from aep_tui.ui.commands import Commands

        self.app.push_screen(Commands())

    def action_suspend(self) -> None:
        self.app.action_suspend_process()

    def action_theme(self) -> None:
        self.footer.message = f"Theme: {self.app.next_theme()}"

    def action_back(self) -> None:
        self.app.clear_notifications()
        self._finder.jump = None
        if not (self._comparer.back() or self.panes.close()):
            self._finder.clear()

    async def take_key(
        self, event: events.Key, as_command: Callable[[events.Key], Awaitable[None]]
    ) -> None:
        """Offer a key to whatever is being typed in, before it can be a command."""

        async def press() -> None:
            with self.app.guard("the keys"):
                if self.is_active and self._type(event):
                    self._after_input()
                else:
                    await as_command(event)

        await self._typeahead.press(event, press)

    def _type(self, event: events.Key) -> bool:
        key = event.character if event.is_printable and event.character else event.key
        self.keystrokes.note(key, event.time, is_printable=event.is_printable)
        self.footer.message, is_own = "", spelled(event.key) in self._answering_keys
        is_taken = self.footer.type_key(event, is_alone=self.keystrokes.burst == 1)
        is_taken = is_taken or bool(self.instructing and self.instructing.takes(event.character))
        return is_taken or self.answering.takes(event.character, is_own=is_own)

    def take_text(self, event: events.Paste) -> None:
        with self.app.guard("attention"):
            is_taken = self.footer.type_text(event)
            if not (is_taken or (self.instructing and self.instructing.paste(event.text))):
                self.answering.paste(event.text, event.time)
        self._after_input()

    async def on_canvas_clicked(self, message: Canvas.Clicked) -> None:
        kind, _, name = message.tag.partition(":")
        if kind == "view":
            self.panes.show_view(name)
            self._after_input()
        elif name not in ("send", "pick") and self.check_action("do", (name,)):
            await self.action_do(name)

    async def on_view_opened(self) -> None:
        await self.action_do("inspect")

    @on(Drawn.Changed)
    @on(events.Resize)
    @on(events.ScreenResume)
    def _after_input(self) -> None:
        """Paint at once what is known already, and hurry a frame for what is not."""
        viewer, panes = self.viewer, self.panes
        self._catch_up()
        self.redraw()
        needs_work = viewer.filter or viewer.search or panes.view is not panes.tree_view
        if needs_work or viewer.playhead.is_playing or self._is_unsettled():
            self.frames.hurry()
        elif self._tempo() is not self.frames.tempo:
            self.frames.request()

    def redraw(self) -> None:
        """A part that fails costs only itself."""
        cards, panes, guard = self.cards, self.panes, self.app.guard
        if not panes.is_attached:  # on quitting, the parts go before the frames stop
            return
        with guard(str(panes.view.id)):
            self._show_crash()
            panes.view.is_awaiting_history = self._listed.is_busy
            panes.redraw()
            self._listed.update()
        with guard("attention"):
            if cards.selected and self._is_instructing:
                self.answering.select(None)  # or after a stray click, a new line would answer
            self._panel.redraw()
            if self._instructor:
                self._instructor.redraw(self.app.size.height - self._panel.size.height - 4)
        if cards.selected and self.focused is not self._panel:
            self.set_focus(self._panel)
        elif not cards.selected and self.focused in (self._panel, None):
            panes.focus_view()
        with guard("scrubber"):
            self._scrubber.redraw()
        with guard("top"):
            self._urgency = self.viewer.states.urgency
            self._top.redraw()
            is_asking = bool(cards.shown) or self._is_instructing
            self._away.redraw(self._keymap.key_for("see_all"), is_asking=is_asking)
            self._rule.redraw(panes.view, panes.cycled, self._listed.status)
        with guard("footer"):
            keys = hints.suggest(panes, cards, self._steering, is_replay=self._is_replay)
            has_output = self._program and self._program.output.end and not cards.selected
            if has_output and panes.view is panes.tree_view and self._keymap.key_for("output"):
                keys.insert(1, ("output", "output"))
            self.footer.redraw([] if self._is_instructing else keys)
        if self.viewer.is_present and cards.waiting != self._waiting:
            self._waiting = cards.waiting
            self.app.write(escapes.title(cards.waiting))

    def _show_crash(self) -> None:
        """Once, and not until the keys are free."""
        is_due = self._program and self._program.has_crashed and not self._has_shown_crash
        if is_due and self.is_active and not self._is_typing:
            self._has_shown_crash = True
            self.panes.show_view("output")
            self.panes.view.action_bottom()
            self.frames.hurry()

    def painted(self) -> None:
        self._panel.painted()
        self.footer.painted()
        if self._instructor:
            self._instructor.painted()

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
            self.panes.tree_view.keep_place()

    def _intake_changed(self) -> None:
        """The first rows, the end of a load, and a session that has been opened, are not kept
        waiting for the next frame."""
        intake, store = self._intake, self._intake.store
        milestones = bool(store.journal.end or store.listed), intake.starting, self._listed.is_busy
        (self.frames.request if milestones == self._milestones else self.frames.hurry)()
        self._milestones = milestones

    def _delivered(self, delivery: Delivery) -> None:
        is_news = not (delivery.is_past or delivery.stream.is_backlog or self._intake.loading)
        if is_news and any(event.type == "attention.requested" for event in delivery.fresh.events):
            self.frames.hurry_for_request()

    def _has_news(self) -> bool:
        """Whether who needs the person has changed since the last paint."""
        self._catch_up()
        return self.viewer.states.urgency != self._urgency

    def _is_unsettled(self) -> bool:
        is_busy = self.panes.view.progress is not None or self.viewer.is_refiltering
        return bool(is_busy or self._finder.jump) and not self._is_typing

    def _tempo(self) -> Tempo:
        if self.viewer.playhead.is_playing:
            return Tempo.PLAYING
        if self._intake.starting or self._listed.is_busy:
            return Tempo.LOADING
        if self._top.is_flooded:
            return Tempo.FLOODED
        states = self.viewer.states
        is_due = states.until < states.now + SLOW_TICK or self.panes.tree_view.counts_seconds
        has_clocks = states.live or is_due or self.cards.pending or self._top.is_moving
        return Tempo.TICKING if has_clocks and self.viewer.is_present else Tempo.STILL

    async def _frame(self) -> float:
        """Catch up, do the slow work in slices, and paint. Returns the time not spent in slices."""
        viewer, panes, finder, began = self.viewer, self.panes, self._finder, thread_time()
        self._scrubber.tick()
        self._catch_up()
        cost = thread_time() - began
        await self._work(viewer.filter_and_search(), panes.tree_view)
        view = panes.view
        state = view, viewer.version, viewer.store.skipped.count, len(viewer.store.skipped.mishaps)
        if state != self._computed_for or view.progress is not None:
            await self._work(takewhile(lambda _: panes.view is view, view.compute()), view)
            self._computed_for = state if panes.view is view else None
        finder.try_again()
        if jump := finder.jump:
            await self._work(takewhile(lambda _: finder.jump is jump, jump), panes.view)
            finder.jump = None if finder.jump is jump else finder.jump
        began = thread_time()
        self.redraw()
        cost += thread_time() - began
        await self._typeahead.release()
        return cost

    async def _work(self, job: Job, view: View) -> None:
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
        if view in (self.panes.view, self.panes.tree_view):
            view.progress = None
