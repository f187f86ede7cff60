"""The list of matches, and the tables by project, model and day, on the screen."""

import time
from pathlib import Path

from support.events import Agent
from support.running import Person, Wire, make_app, on_screen

from aep_tui.config import Config
from aep_tui.protocol.event import INPUT_TOKENS, MODEL, OUTPUT_TOKENS, USAGE_REPORTED
from aep_tui.ui.drawing.cells import BOOKMARK

NOW = 1_780_000_000


def shopper(name, days_ago):
    agent = Agent(name, clock=NOW - days_ago * 86400 - 600)
    agent.emit("session.started", {"cwd": "/src/shop"})
    agent.emit("run.started", {"prompt": f"Count the mugs in {name}"}, run="r1")
    spent = {MODEL: "claude-opus-4-5", INPUT_TOKENS: 9000 * (days_ago + 1), OUTPUT_TOKENS: 400}
    agent.emit(USAGE_REPORTED, spent, run="r1")
    agent.call(args={"command": f"grep -c mug {name}.csv"})
    agent.end("failed", data={"result": "row\n" * 50 + "no such mug\n" + "row\n" * 50})
    agent.emit("run.finished", run="r1")
    return agent


async def test_the_list_is_searched_from_inside_and_keeps_its_place():
    north, south = shopper("north", 0), shopper("south", 1)
    async with on_screen(wire := Wire(*south.events, *north.events)) as person:
        await person.press("A")
        await person.sees("/ searches every session")
        await person.burst("slash", *"mug", "enter")
        await person.sees("6 in 2 sessions")
        await person.press("n")
        assert "grep -c mug north.csv" in person.cursor_line
        south.clock = NOW
        await wire.emit(south.call(args={"command": "wash the mug"}))
        await person.sees("wash the mug")
        assert "grep -c mug north.csv" in person.cursor_line
        await person.press("enter")
        assert person.screen.panes.view.id == "tree"
        assert "north.csv" in person.cursor_line
        await person.sees("A all matches")
        await person.press("A")
        assert "Bash call" in person.cursor_line
        assert "north.csv" in person.cursor_line
        await person.burst("slash", *"wash", "enter")
        await person.sees("1 in 1 session")
        assert "wash the mug" in person.cursor_line
        await person.burst("escape", "slash", *"mug", "enter")
        await person.press("A", "n")
        await person.sees("2 of 7")
        await person.press("c")
        assert person.screen.panes.view.id == "conversation"
        assert "grep -c mug south.csv" in person.cursor_line


async def test_long_tables_unfold_and_u_changes_the_days():
    events = [event for days in range(10) for event in shopper(f"s{days}", days).events]
    async with on_screen(Wire(*events), size=(80, 50)) as person:
        await person.press("v", "v", "u")
        await person.sees("By day (UTC)")
        lines = person.text.split("\n")
        place = next(number for number, line in enumerate(lines) if "and 3 more" in line)
        person.screen.panes.view.move(place - 2)
        await person.press("space")
        await person.sees("2026-05-19")


def test_the_list_of_matches(snap_compare, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOW)

    async def prepare(pilot):
        await (person := Person(pilot)).arrive()
        await person.burst("slash", *"mug", "enter")
        await person.sees("A lists them")
        await person.press("A")

    wire = Wire(*shopper("south", 1).events, *shopper("north", 0).events, name="relay")
    app = make_app(wire, config=Config(Path(), "dark"))
    assert snap_compare(app, terminal_size=(80, 24), run_before=prepare)


async def test_a_bookmark_has_its_star_among_the_matches_and_the_decisions():
    agent = shopper("north", 0)
    agent.follow("answered", agent.ask("Wash the mug?"), {"answer": {"option": "allow"}})
    async with on_screen(Wire(*agent.events)) as person:
        await person.press("A", "slash", *"Wash", "enter", "b", "enter")
        await person.sees(BOOKMARK[0])
        assert "Wash the mug?" in person.text.partition(f"\n{BOOKMARK[0]}")[2].split("\n")[0]
        await person.press("d")
        await person.sees("1 decision")
        assert "Wash the mug?" in person.text.partition(f"\n{BOOKMARK[0]}")[2].split("\n")[0]
