"""How each screen looks. Look at a changed picture before accepting it."""

import json
import time
from pathlib import Path

import pytest
from support.running import Person, Wire, make_app
from support.shared import ROOT

from aep_tui.config import Config
from aep_tui.protocol.event import parse_time
from aep_tui.ui.setup import Replay

NOW = parse_time("2026-03-09T10:18:04Z")
SCREENS = {
    "tree": [],
    "inspector": ["E", "enter"],
    "diff": ["slash", *"freeze", "enter", "enter"],
    "raw": ["E", "r"],
    "answering": ["a", "2", "r", *"keep", "space", *"it"],
    "form": ["a", "down", "down", "1", "3", "enter", "4"],
    "log": ["v"],
    "statistics": ["v", "v"],
    "problems": ["v", "v", "v"],
    "filter": ["f", *"state", "colon", *"failed", "enter"],
    "help": ["question_mark"],
}


def sample(name, until=float("inf")):
    events = map(json.loads, (ROOT / f"samples/{name}.jsonl").read_bytes().splitlines())
    return [event for event in events if parse_time(event["time"]) <= until]


@pytest.fixture
def looks(snap_compare, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOW)
    for module in ("intake", "backoff"):
        monkeypatch.setattr(f"aep_tui.feeds.{module}.time", lambda: NOW)

    def compare(events, keys=(), size=(120, 40), theme="dark", **options):
        async def prepare(pilot):
            await (person := Person(pilot)).arrive()
            for key in keys:
                await person.press(key)

        app = make_app(Wire(*events, name="relay"), config=Config(Path(), theme), **options)
        return snap_compare(app, terminal_size=size, run_before=prepare)

    return compare


@pytest.fixture(params=[(120, 40), (80, 24)], ids=["120x40", "80x24"])
def size(request):
    return request.param


@pytest.mark.parametrize("screen", SCREENS)
def test_screen(looks, screen, size):
    events = sample("incident", NOW)
    if screen == "problems":
        events = [
            *events[:9],
            {"level": "warn"},
            *events[12:],
            events[-1] | {"id": "again", "time": "noon"},
        ]
    assert looks(events, SCREENS[screen], size)


def test_replay(looks, size):
    assert looks(
        sample("incident"),
        size=size,
        replay=Replay("10:17:50", 5),
        outbox="This is a replay, so nothing can be sent.",
    )


def test_empty(looks):
    assert looks([], size=(80, 24))


def test_decisions(looks):
    assert looks(sample("incident"), ["d"], (120, 12))


def test_sources(looks):
    assert looks(sample("incident"), ["i"], (80, 12))


def test_optional_types(looks):
    assert looks(sample("optional-types"), size=(120, 24))


def test_fifty_columns(looks):
    assert looks(sample("incident", NOW), ["a"], (50, 24))


@pytest.mark.parametrize("theme", ["light", "high-contrast", "colorblind", "terminal"])
def test_theme(looks, theme):
    assert looks(sample("incident", NOW), ["E", "a", "1"], (80, 24), theme)
