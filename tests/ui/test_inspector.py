"""The inspector of a session, on the screen."""

import time
from pathlib import Path

import pytest
from support.inspecting import busy_agent, counting_agent
from support.running import Person, Wire, make_app, on_screen

from aep_tui.config import Config

NOW = 1_790_000_000


@pytest.mark.parametrize(("runs", "size"), [(60, (120, 40)), (3, (80, 24))], ids=["many", "few"])
def test_a_session(snap_compare, monkeypatch, runs, size):
    monkeypatch.setattr(time, "time", lambda: NOW)
    agent = busy_agent(runs, NOW - 60)
    for what, title in [("planned", "Read"), ("planned", "Write"), ("completed", "Read")]:
        agent.emit(f"progress.task.{what}", {"task": {"title": f"{title} it"}}, run=f"{runs}")
    agent.emit("state.snapshot", {"state": {"phase": "reading"}})
    agent.emit("state.delta", {"delta": [{"op": "replace", "path": "/phase", "value": "writing"}]})

    async def prepare(pilot):
        await (person := Person(pilot)).arrive()
        await person.press("g", "enter")

    app = make_app(Wire(*agent.events), config=Config(Path(), "dark"))
    assert snap_compare(app, terminal_size=size, run_before=prepare)


async def test_many_patches_are_applied_in_the_background_and_then_shown():
    async with on_screen(Wire(*counting_agent(1500).events)) as person:
        await person.press("g", "enter")
        await person.sees("/count: 1499 → 1500")
