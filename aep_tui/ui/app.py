"""The application. It only wires: sources to the store, and the store to the screen."""

import asyncio
import signal
from collections.abc import Iterable
from functools import partial
from typing import Any

from textual import events
from textual.app import SystemCommand
from textual.screen import Screen

from aep_tui.control.outbox import Outbox
from aep_tui.errors import UserError
from aep_tui.feeds.intake import FeedState
from aep_tui.feeds.run.feed import program_among
from aep_tui.model.merge import merge_by_time
from aep_tui.pacing import drive, spare_the_collector
from aep_tui.query.viewer import Viewer
from aep_tui.text import count, one_line
from aep_tui.theme import Themes
from aep_tui.ui.drawing.app import DrawingApp
from aep_tui.ui.keymap import Keymap
from aep_tui.ui.main import MainScreen
from aep_tui.ui.setup import Replay, Setup
from aep_tui.ui.terminal import escapes, internals
from aep_tui.ui.terminal.driver import Driver
from aep_tui.ui.views.sources import SourcesView
from aep_tui.ui.views.view import registered_views

_SIGNS_OF_LIFE = events.Key | events.MouseDown | events.MouseScrollDown | events.MouseScrollUp


class AepApp(DrawingApp, inherit_bindings=False):
    CSS_PATH = "app.tcss"
    TITLE = "aep-tui"
    ENABLE_COMMAND_PALETTE = False  # its key is declared with the others

    def __init__(self, setup: Setup) -> None:
        """Raises UserError for a theme or a key that is wrong."""
        config, can_send = setup.config, isinstance(setup.outbox, Outbox)
        self.setup = setup
        self.keymap = Keymap(
            config, [view.action for view in registered_views()], can_send=can_send
        )
        self._main: MainScreen | None = None
        themes = Themes(config.themes_folder)
        super().__init__(themes, config.theme, setup.intake.mishap, ascii=setup.ascii)

    def get_default_screen(self) -> Screen[None]:
        if not self.setup.replay:
            setup, intake = self.setup, self.setup.intake
            viewer = Viewer(intake.store, intake.signs, setup.config.thresholds, setup.memory)
            viewer.absence.is_loading = setup.is_loading
            return self._main_screen(viewer)
        from aep_tui.ui.loading import LoadingScreen

        return LoadingScreen(self.setup.intake)

    def on_mount(self) -> None:
        setup = self.setup
        self.app_resume_signal.subscribe(self, lambda _: self.screen.refresh(layout=True))
        if not self.is_headless:
            for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
                asyncio.get_running_loop().add_signal_handler(number, self._quit, 128 + number)
        setup.intake.on_notice.append(self.tell)
        setup.intake.on_change.append(self._check_sources)
        if setup.alerts:
            self.run_worker(setup.alerts.run(self._announce))
        self.run_worker(self._load(setup.replay) if setup.replay else setup.intake.run(stay=True))

    async def on_event(self, event: events.Event) -> None:
        """Typing is dealt with here, in the order of arrival, and never through a queue."""
        if isinstance(event, _SIGNS_OF_LIFE | events.AppFocus):
            self.setup.presence.notice()
        elif isinstance(event, events.AppBlur):
            self.setup.presence.leave()
        main = self._main if self._main and self._main.is_active else None
        if main and isinstance(event, events.Key) and not event.is_forwarded:
            await main.take_key(event, super().on_event)
        elif main and isinstance(event, events.Paste):
            main.take_text(event)
        else:
            await super().on_event(event)

    def post_display_hook(self) -> None:
        if self._main and self._main.is_mounted:
            self._main.painted()

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        return screen.commands() if isinstance(screen, MainScreen) else ()

    async def action_quit(self) -> None:
        self._quit(0)

    def _quit(self, status: int) -> None:
        """A command is ended first, while what it sends as it goes can still be taken in."""
        intake, program = self.setup.intake, program_among(self.setup.intake.feeds)
        if not program or program.state is not FeedState.LIVE:
            self.exit(return_code=status)
        elif not program.was_stopped:
            program.stop()
            self._say(f"Ending {program.label}…")
            intake.on_change.append(lambda: self._quit(status))

    def action_mouse(self) -> None:
        if isinstance(self.terminal, Driver):
            key = self.keymap.key_for("mouse")
            off = f"Mouse off: drag to select text{f'; {key} turns it on' if key else ''}."
            self._say("Mouse on." if internals.toggle_mouse(self.terminal) else off)

    def action_retry(self) -> None:
        """Away from the sources view, only those that would try again anyway."""
        feeds = [feed for feed in self.setup.intake.feeds if feed.state is FeedState.RETRYING]
        if not feeds:
            key = self.keymap.key_for("sources")
            raise UserError(f"No source is waiting to try again: {key} shows them all.")
        for feed in feeds:
            feed.backoff.wake()
        self._say(f"Trying {count(len(feeds), 'source')} again.")

    def on_sources_view_retry(self, message: SourcesView.Retry) -> None:
        self.run_worker(self.setup.intake.retry(message.feed))
        self._say(f"Trying {one_line(message.feed.label, 40)} again.")

    def _say(self, sentence: str) -> None:
        if self._main:
            self._main.footer.say(sentence)

    def _main_screen(self, viewer: Viewer) -> MainScreen:
        if self.setup.filter:
            viewer.set_filter(self.setup.filter)
        viewer.utc, viewer.bookmarks = self.setup.utc, self.setup.bookmarks
        viewer.states.budget = self.setup.config.alerts.budget
        self._main = MainScreen(viewer, self.setup, self.keymap)
        return self._main

    async def _load(self, replay: Replay) -> None:
        intake, loading = self.setup.intake, self.screen
        await intake.run(follow=False)
        intake.require_sources()
        intake.require_events()
        intake.store = await drive(merge_by_time(intake.store), partial(setattr, loading, "merged"))
        viewer = Viewer(intake.store, None, self.setup.config.thresholds)
        viewer.playhead.speed, viewer.playhead.is_merged = replay.speed, True
        viewer.catch_up()  # with the end, so that no seek has to meet every session
        viewer.playhead.go(0)
        spare_the_collector()
        if replay.at:
            viewer.playhead.go_to(replay.at, utc=self.setup.utc)
        self.push_screen(self._main_screen(viewer))

    def _check_sources(self) -> None:
        """With nothing to show and nothing left to try, one sentence is better than a screen."""
        intake = self.setup.intake
        if not intake.store.journal.end and all(f.state is FeedState.FAILED for f in intake.feeds):
            self.failure = UserError(intake.feeds[0].detail)
            self.exit()

    def _announce(self, sentence: str) -> None:
        self.write("\a" + escapes.notification(sentence))
        if self._main:
            self._main.frames.hurry()
            if not self._main.viewer.is_present:
                self.tell(f"{sentence}: {self.keymap.key_for('freeze')} returns to the present.")
