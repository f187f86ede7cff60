"""The product running inside a test: its intake alone, its whole screen, or its command line."""

import asyncio
import contextlib
import json
import os
import re
import subprocess
import time
from pathlib import Path

from textual import events
from textual.keys import key_to_character

from aep_tui.config import Config
from aep_tui.control.alerts import Alerts
from aep_tui.control.keystrokes import PAUSE_SECONDS
from aep_tui.control.outbox import Outbox
from aep_tui.control.states import Mode
from aep_tui.feeds.channel import Channel
from aep_tui.feeds.intake import Feed, FeedState, Intake
from aep_tui.model.store import Store
from aep_tui.ui.app import AepApp
from aep_tui.ui.main import MainScreen
from aep_tui.ui.setup import Setup
from support.events import jsonl
from support.shared import AEP_TUI

KEY_GAP = 0.02


async def until(holds, timeout=15):
    deadline = time.monotonic() + timeout
    while not (result := holds()):
        assert time.monotonic() < deadline, "the condition never held"
        await asyncio.sleep(0.005)
    return result


def wait_until(holds, timeout=15):
    return asyncio.run(until(holds, timeout))


@contextlib.asynccontextmanager
async def watching(*feeds, keep=None, reply_to=None):
    intake = Intake(Store(), feeds, keep)
    intake.outbox = Outbox(intake, reply_to)
    task = asyncio.create_task(intake.run(stay=True))
    try:
        yield intake
    finally:
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task


async def holding(intake, events, timeout=15):
    """Wait until exactly that many events are in, and nothing is still loading."""
    await until(lambda: intake.store.journal.end >= events and not intake.loading, timeout)
    await intake.drained(settled=True)
    assert intake.store.journal.end == events


class Wire(Feed, Channel):
    """A feed that the test writes to, and that keeps the commands sent back on it."""

    lossy = False

    def __init__(self, *backlog, name="wire"):
        Feed.__init__(self, name)
        self.sent = []
        self._backlog = backlog

    async def run(self, intake, *, follow):
        self._intake, self._stream = intake, intake.open(self.name, self)
        intake.report(self, FeedState.LOADING)
        self._stream.push(jsonl(self._backlog))
        await intake.caught_up(self)
        if follow:
            await asyncio.Future()

    async def emit(self, *news):
        self._stream.push(jsonl(news))
        await self._intake.drained(settled=True)

    async def send(self, command, refused):
        self.sent.append(json.loads(command.line))

    @property
    def answers(self):
        return [(command["subject"], command["data"]["answer"]) for command in self.sent]


def make_app(*feeds, outbox=None, config=None, keep=None, **options):
    intake = Intake(Store(), feeds, keep)
    config = config or Config(Path("config.toml"))
    return AepApp(Setup(intake, config, outbox or Outbox(intake), Alerts(intake), **options))


class Person:
    """Reads the screen and presses keys, at a pace that a hand could keep."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app
        self.intake = self.app.setup.intake

    @property
    def screen(self):
        return self.app.screen

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def cursor_line(self):
        return next(line for line in self.text.split("\n") if line.startswith("▌"))

    async def arrive(self):
        unready = (FeedState.CONNECTING, FeedState.LOADING)
        await until(lambda: isinstance(self.app.screen, MainScreen))
        await until(lambda: not any(feed.state in unready for feed in self.intake.feeds))
        await self.look()

    async def look(self):
        """Wait for a frame that has everything taken in so far."""
        if isinstance(screen := self.app.screen, MainScreen):
            painted = screen.frames.count
            screen.frames.hurry()
            await until(lambda: screen.frames.count > painted)
        await self._painted()

    async def _painted(self):
        drawn = asyncio.Event()
        await self.pilot.pause(0)
        self.app.screen.call_after_refresh(drawn.set)
        await asyncio.wait_for(drawn.wait(), 15)

    async def sees(self, words, timeout=10):
        with contextlib.suppress(AssertionError):
            await until(lambda: words in self.text, timeout)
        assert words in self.text, re.sub(r" *\n\s*\n", "\n", self.text)

    def post(self, key, at=None):
        event = events.Key(
            key, {"slash": "/", "minus": "-", "plus": "+"}.get(key) or key_to_character(key)
        )
        event.time = at or event.time
        self.app.post_message(event)

    async def press(self, *keys):
        await self._handled()
        for key in keys:
            await asyncio.sleep(KEY_GAP)
            self.post(key)
            await self._handled()
            await self._painted()
        await self.look()

    async def burst(self, *keys, at=None):
        """Keys that arrive in one piece."""
        await asyncio.sleep(KEY_GAP)
        at = at or time.monotonic()
        for key in keys:
            self.post(key, at)
        await self._handled()
        await self.look()

    async def write(self, words):
        await self.burst(*({" ": "space"}.get(letter, letter) for letter in words))

    async def paste(self, words):
        self.app.post_message(events.Paste(words))
        await self._handled()
        await self.look()

    async def waits_until_calm(self):
        """Long enough that the next key is no longer taken for part of the last ones."""
        await until(lambda: time.monotonic() > self.screen.keystrokes.time + PAUSE_SECONDS)

    async def rest(self):
        """Wait until whatever a key set going has been sent or dropped."""
        await until(lambda: self.screen.answering.mode is not Mode.CONFIRMING)
        for _ in range(2):
            await self.intake.drained(settled=True)
        await self.look()

    async def _handled(self):
        handled = asyncio.Event()
        self.app.call_later(handled.set)
        await asyncio.wait_for(handled.wait(), 15)


@contextlib.asynccontextmanager
async def on_screen(*feeds, size=(120, 40), wait=True, faults=0, **options):
    app = make_app(*feeds, **options)
    async with app.run_test(size=size, notifications=True) as pilot:
        person = Person(pilot)
        await (person.arrive() if wait else person.look())
        yield person
    # The screen survives its own faults, which must not pass for health.
    assert len(found := app.setup.intake.store.skipped.faults) == faults, found


def cli(*arguments, input=None, env=None, **options):
    stdin = {"stdin": subprocess.DEVNULL} if input is None else {"input": input}
    command = [AEP_TUI, *map(str, arguments)]
    environment = os.environ | (env or {})
    done = subprocess.run(
        command, capture_output=True, env=environment, timeout=60, **stdin, **options
    )
    done.out, done.err = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.err
    assert "crashed" not in done.err, done.err
    return done


def summary(*arguments, **options):
    done = cli("summary", "--json", *arguments, **options)
    assert done.returncode == 0, done.err
    return json.loads(done.out)


def sessions(*arguments, **options):
    """By name."""
    done = cli("sessions", "--json", *arguments, **options)
    assert done.returncode == 0, done.err
    return {record["session"]: record for record in json.loads(done.out)}


def picked(report, expected):
    """The part of a report that `expected` speaks of."""
    return {key: report[key] for key in expected}
