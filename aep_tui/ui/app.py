"""The application. It only wires: sources to the store, and the store to the screen."""

import asyncio
import contextlib
import signal
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, ClassVar

from textual import events
from textual.app import App, SystemCommand
from textual.binding import BindingType
from textual.filter import LineFilter, NoColor
from textual.screen import Screen
from textual.worker import WorkerFailed

from aep_tui import keys
from aep_tui.control.keystrokes import Keystrokes
from aep_tui.control.outbox import Outbox
from aep_tui.control.sight import Receipt
from aep_tui.errors import UserError
from aep_tui.feeds.feed import FeedState
from aep_tui.model.merge import merge_by_time
from aep_tui.pacing import drive, spare_the_collector
from aep_tui.text import one_line
from aep_tui.theme import Themes
from aep_tui.ui import escapes, keymap
from aep_tui.ui.commands import Commands
from aep_tui.ui.driver import Driver, Traffic
from aep_tui.ui.help import HelpScreen
from aep_tui.ui.loading import LoadingScreen
from aep_tui.ui.main import MainScreen
from aep_tui.ui.palette import AsciiFilter, Palette
from aep_tui.ui.setup import Replay, Setup
from aep_tui.view.viewer import Viewer

_SIGNS_OF_LIFE = (
    events.Key,
    events.MouseDown,
    events.MouseScrollDown,
    events.MouseScrollUp,
    events.AppFocus,
)
_WAYS_TO_A_REQUEST = (
    "attention",
    "down",
    "up",
    "top",
    "bottom",
    "next_request",
    "previous_request",
)


class AepApp(App[None], inherit_bindings=False):
    CSS_PATH = "app.tcss"
    TITLE = "aep-tui"
    BINDINGS: ClassVar[list[BindingType]] = []
    ENABLE_COMMAND_PALETTE = False  # its key is declared with the others

    def __init__(self, setup: Setup) -> None:
        """Raises UserError for a theme or a key that is wrong."""
        self.setup = setup
        self.traffic = Traffic()
        self.failure: BaseException | None = None
        """What ended the app, for the command line to report."""
        self.actions = keys.available(setup.config.keys, can_send=isinstance(setup.outbox, Outbox))
        keymap.check(setup.config, self.actions.values())
        moving = [a for a in self.actions.values() if a.id in _WAYS_TO_A_REQUEST]
        self.keystrokes = Keystrokes({key.strip() for a in moving for key in a.keys.split(",")})
        self._themes = Themes(setup.config.themes_folder)
        self._ascii = [AsciiFilter()] if setup.ascii else []
        self._waiting: int | None = None
        super().__init__(driver_class=Driver)
        has_few_colors = self.no_color or self.console.color_system == "standard"
        theme = setup.config.theme or ("terminal" if has_few_colors else "dark")
        self.palette = Palette(self._themes.load(theme))
        self.animation_level = "none"
        self._apply_palette()

    def get_default_screen(self) -> Screen[None]:
        if self.setup.replay:
            return LoadingScreen()
        return MainScreen(self._viewer())

    def on_mount(self) -> None:
        self.set_keymap(self.setup.config.keys)
        self.app_resume_signal.subscribe(self, lambda _: self.screen.refresh(layout=True))
        if not self.is_headless:
            for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
                ending = partial(self.exit, return_code=128 + number)
                asyncio.get_running_loop().add_signal_handler(number, ending)
        self.setup.intake.on_notice.append(self.tell)
        self.setup.intake.on_change.append(self._check_sources)
        if self.setup.alerts:
            self.run_worker(self.setup.alerts.run(self._announce))
        replay = self.setup.replay
        self.run_worker(self._load(replay) if replay else self.setup.intake.run(stay=True))

    async def on_event(self, event: events.Event) -> None:
        """Typing is dealt with here, in the order of arrival, and never through a queue."""
        main = self.screen if self.screen_stack and isinstance(self.screen, MainScreen) else None
        if isinstance(event, _SIGNS_OF_LIFE):
            self.setup.presence.notice()
        elif isinstance(event, events.AppBlur):
            self.setup.presence.leave()
        if isinstance(event, events.Key) and not event.is_forwarded:
            if not (main and main.typeahead.holds(event)):
                await self.press_key(event)
        elif isinstance(event, events.Paste) and main:
            with self.guard("attention"):
                main.type_text(event)
        else:
            await super().on_event(event)

    async def press_key(self, event: events.Key) -> None:
        self.keystrokes.note(event.key, event.time, is_printable=event.is_printable)
        with self.guard("the keys"):
            if not (isinstance(self.screen, MainScreen) and self.screen.type_key(event)):
                await super().on_event(event)

    @contextlib.contextmanager
    def guard(self, where: str) -> Iterator[None]:
        """What fails in here becomes a listed problem, and the rest of the program goes on."""
        try:
            yield
        except Exception as error:
            self.setup.intake.mishap(where, error)

    def receipt(self) -> Receipt:
        if isinstance(self._driver, Driver):
            return self._driver.receipt()
        now = time.monotonic()
        return lambda: now

    def post_display_hook(self) -> None:
        for screen in self.screen_stack:
            if isinstance(screen, MainScreen) and screen.is_mounted:
                screen.painted()

    def is_bound(self, key: str, group: str) -> bool:
        actions = (action for action in self.actions.values() if action.group == group)
        return any(key in map(str.strip, action.keys.split(",")) for action in actions)

    def key_for(self, action: str) -> str:
        return (
            "1-9" if action == "pick" else keymap.spelled(self.actions[action].keys.split(",")[0])
        )

    def tell(self, sentence: str) -> None:
        self.notify(one_line(sentence), markup=False, timeout=8)

    def show_waiting(self, waiting: int) -> None:
        if waiting != self._waiting:
            self._waiting = waiting
            self._write(escapes.title(waiting))

    def get_line_filters(self) -> Sequence[LineFilter]:
        # Textual's own answer to NO_COLOR is shades of grey, which are still colours.
        return [*([NoColor()] if self.no_color else super().get_line_filters()), *self._ascii]

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if isinstance(screen, MainScreen):
            offered, has_run = screen.steering.offers() if screen.steering else [], False

            async def run(action: str) -> None:
                nonlocal has_run
                if not has_run:  # however many Enters chose it
                    has_run = True
                    await screen.action_do(action)

            for action in self.actions.values():
                # Nothing that answers is here: the palette covers the card that must be read.
                if screen.check_action("do", (action.id,)) and (
                    not action.sends or action.id in offered
                ):
                    key = self.key_for(action.id)
                    yield SystemCommand(action.description, key, partial(run, action.id))

    def action_help(self) -> None:
        self.push_screen(HelpScreen())

    def action_palette(self) -> None:
        self.push_screen(Commands())

    def action_suspend(self) -> None:
        self.action_suspend_process()

    def action_theme(self) -> None:
        names = self._themes.names
        name = names[(names.index(self.palette.theme.name) + 1) % len(names)]
        self.palette = Palette(self._themes.load(name))
        self._apply_palette()
        if isinstance(self.screen, MainScreen):
            self.screen.footer.message = f"Theme: {name}"

    def _apply_palette(self) -> None:
        self.register_theme(theme := self.palette.for_textual())
        self.theme = theme.name

    def _viewer(self) -> Viewer:
        viewer = Viewer(self.setup.intake.store)
        if self.setup.filter:
            viewer.set_filter(self.setup.filter)
        viewer.utc = self.setup.utc
        return viewer

    async def _load(self, replay: Replay) -> None:
        intake, loading = self.setup.intake, self.screen
        await intake.run(follow=False)
        intake.require_sources()
        intake.require_events()
        intake.store = await drive(merge_by_time(intake.store), partial(setattr, loading, "merged"))
        viewer = self._viewer()
        viewer.playhead.speed, viewer.playhead.is_merged = replay.speed, True
        viewer.playhead.go(0)
        spare_the_collector()
        if replay.at:
            viewer.playhead.go_to(replay.at, utc=viewer.utc)
        self.push_screen(MainScreen(viewer))

    def _check_sources(self) -> None:
        """With nothing to show and nothing left to try, one sentence is better than a screen."""
        intake = self.setup.intake
        if not intake.store.journal.end and all(f.state is FeedState.FAILED for f in intake.feeds):
            self.failure = UserError(intake.feeds[0].detail)
            self.exit()

    def _announce(self, sentence: str) -> None:
        self._write("\a" + escapes.notification(sentence))
        for screen in self.screen_stack:
            if isinstance(screen, MainScreen):
                screen.frames.hurry()
                if not screen.viewer.is_present:
                    self.tell(f"{sentence}: {self.key_for('freeze')} returns to the present.")

    def _write(self, sequence: str) -> None:
        if self._driver and not self.is_headless:
            self._driver.write(sequence)

    def _handle_exception(self, error: Exception) -> None:
        self.failure = self.failure or (error.error if isinstance(error, WorkerFailed) else error)
        super()._handle_exception(error)

    def _fatal_error(self) -> None:
        """Textual's crash report shows local variables, which hold tokens and payloads."""
        self._close_messages_no_wait()

    def _print_error_renderables(self) -> None:
        """Nor may the report of a failed worker be printed."""
