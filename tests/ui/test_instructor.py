"""How an instruction looks while it is written, and in the conversation."""

import time
from pathlib import Path

from support.events import Agent
from support.running import Person, Wire, make_app

from aep_tui.config import Config
from aep_tui.protocol.frames import Claim

NOW = 1_780_000_000
INSTRUCT = "x.bot.control.instruct"


def test_a_draft_under_two_earlier_instructions(snap_compare, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOW)
    agent, sender = Agent(clock=NOW - 30), Agent(host="ops", agent="aep-tui", clock=NOW - 20)
    events = [agent.emit("session.started", {"label": "fix the login", "cwd": "/srv/shop"})]
    events.append(agent.emit("run.started", {"prompt": "Find out why it fails"}, run="r1"))
    for words, reply in [
        ("Use the staging database", "x.bot.instruction.delivered"),
        ("Leave the fixtures alone", "control.accepted"),
    ]:
        command = sender.emit(INSTRUCT, {"text": words}, seq=None)
        events += [command, agent.emit(reply, cause=command["id"]), agent.call(), agent.end()]
    wire = Wire(*events, name="relay")
    wire.claims = lambda _: [Claim("bot", frozenset({INSTRUCT}))]

    async def prepare(pilot):
        await (person := Person(pilot)).arrive()
        await person.press("c", "I")
        await person.paste("Then run the whole suite.\nTell me what is still red.")

    app = make_app(wire, config=Config(Path(), "dark"), utc=True)
    assert snap_compare(app, terminal_size=(80, 24), run_before=prepare)
