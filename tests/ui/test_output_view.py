"""The screen under `aep-tui run`."""

import json
import os
from pathlib import Path
from subprocess import PIPE

from support.events import Agent, jsonl
from support.running import Person, make_app, on_screen, until

from aep_tui.feeds.run.feed import Program


async def test_a_crash_waits_for_an_open_card_and_leaves_its_work_gone():
    agent = Agent()
    Path("events").write_bytes(jsonl([agent.call(), agent.ask()]))
    os.mkfifo("go")
    script = "cat events; seq 100; cat go; echo Boom; exit 2"
    async with on_screen(program := Program(["sh", "-c", script], PIPE), size=(80, 24)) as person:
        await person.sees("May I?")
        await person.press("a")
        Path("go").write_text("")
        await until(lambda: program.status)
        await person.look()
        assert person.screen.cards.selected
        assert "Boom" not in person.text
        await person.press("escape")
        await person.sees("Boom")
        assert "✗ sh exited with status 2" in person.cursor_line
        await person.press("slash", "4", "2", "enter")
        await until(lambda: person.cursor_line.split()[1] == "42")
        await person.press("O")
        await person.sees("† gone")
    assert program.finish() == 2


async def test_a_printed_request_is_answered_on_its_stdin():
    Path("events").write_bytes(jsonl([Agent().ask()]))
    script = "cat events; head -1 >answer"
    async with on_screen(program := Program(["sh", "-c", script], PIPE)) as person:
        await person.sees("May I?")
        await person.press("a")
        await person.waits_until_calm()
        await person.press("1", "enter")
        await until(lambda: program.status == 0)
    assert json.loads(Path("answer").read_text())["type"] == "control.attention.respond"
    assert program.finish() == 0


def test_a_crash_at_80_columns(snap_compare):
    script = f"exec >&2; echo Traceback:; echo KeyError: {'no such ticket ' * 8}; exit 1"

    async def prepare(pilot):
        await (person := Person(pilot)).sees("✗ sh exited")
        await person.look()

    app = make_app(program := Program(["sh", "-c", script]))
    assert snap_compare(app, terminal_size=(80, 24), run_before=prepare)
    assert program.finish() == 1
