"""What the inspector shows, as plain text, and sessions that give it something to show."""

import random

from aep_tui.model.reading.rows import Row
from aep_tui.model.usage import NOTHING
from aep_tui.protocol.event import CACHE_READ_TOKENS, INPUT_TOKENS, MODEL, OUTPUT_TOKENS, REQUEST
from aep_tui.query.inspecting.report import report
from aep_tui.ui.drawing.passages import to_lines
from support.events import Agent


def inspected(viewer, row=None, width=80):
    """Of the first session, unless given a row."""
    blocks = report(viewer.moment, row or Row(viewer.store.sessions[0]), NOTHING, utc=True)
    return "\n".join("".join(t for t, _ in line).rstrip() for line in to_lines(blocks, width))


def rewind(viewer, upto):
    viewer.moment.update(viewer.moment.move(upto, thorough=True))
    return viewer


def busy_agent(runs, clock=1_790_000_000):
    """Its context fills, and is emptied when it is nearly full."""
    agent, chance, size = Agent(clock=clock), random.Random(1), 20_000
    agent.emit("session.started", {"label": "move billing to the new schema", "cwd": "/w/shop"})
    for number in range(1, runs + 1):
        size = size + chance.randrange(16_000) if size < 170_000 else 30_000
        usage = {
            INPUT_TOKENS: size,
            CACHE_READ_TOKENS: int(size * chance.uniform(0.5, 1)),
            OUTPUT_TOKENS: chance.randrange(4000),
            MODEL: "claude-sonnet-4-5",
            REQUEST: {"window": 200_000},
        }
        agent.emit("run.started", {"prompt": f"migrate table {number}"}, run=f"{number}")
        agent.emit("x.aep-tui.usage.reported", usage, run=f"{number}")
        agent.emit("run.finished", run=f"{number}")
    return agent


def counting_agent(patches):
    agent = Agent(clock=1_790_000_000)
    agent.emit("state.snapshot", {"state": {"count": 0, "seen": []}})
    for number in range(1, patches + 1):
        count = {"op": "replace", "path": "/count", "value": number}
        agent.emit(
            "state.delta", {"delta": [count, {"op": "add", "path": "/seen/-", "value": number}]}
        )
    return agent
