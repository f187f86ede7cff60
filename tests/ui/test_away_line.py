"""The line that greets a person who comes back."""

import time

from support.events import Agent
from support.running import Person, Wire, make_app

from aep_tui.query.memory import Memory, Visit

NOW = 1_800_000_000


def test_the_line_and_the_marks(snap_compare, monkeypatch):
    async def prepare(pilot):
        await (person := Person(pilot)).arrive()
        await person.sees("Since you left 3h ago: 1 finished, 1 failed")

    monkeypatch.setattr(time, "time", lambda: NOW)
    memory, left, events = Memory.opened("fleet"), NOW - 3 * 3600, []
    memory.visits.put("fleet", Visit(left, {}, left, left))
    for name, when, how in [("keys", -9, "failed"), ("docs", 9, "finished"), ("db", 99, "failed")]:
        agent = Agent(name, clock=left + when)
        events += [agent.emit(f"run.{how}", run="r1"), agent.emit("session.ended")]
    app = make_app(Wire(*events), memory=memory)
    assert snap_compare(app, terminal_size=(80, 24), run_before=prepare)
