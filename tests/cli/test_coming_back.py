"""Leaving a real viewer, however abruptly, and coming back to it."""

import os
import time
from pathlib import Path

from support.events import Agent, jsonl
from support.running import cli, wait_until
from support.shared import AEP_TUI
from support.terminal import Terminal

from aep_tui.cli.common.remembering import _sources_key
from aep_tui.cli.inputs import Inputs
from aep_tui.query.memory import Memory, Visit


def failed(name, when):
    agent = Agent(name, clock=when)
    agent.emit("session.ended", {"reason": "error"})
    return jsonl(agent.events)


def test_a_hang_up_and_a_kill_lose_nothing_and_the_commands_agree(home):
    (log := Path("log.jsonl")).write_bytes(failed("old", time.time() - 9000))
    with Terminal(AEP_TUI, log) as first:
        first.wait_for("(?s)LIVE.*old")
        first.hang_up()
        first.process.wait(15)
    log.write_bytes(log.read_bytes() + failed("new", time.time() - 8000))
    assert cli("status", log).out == "1 failed\n"
    assert "◆ new" in cli("sessions", log, "--filter", "news:*").out
    (added := Path("added.jsonl")).write_bytes(failed("other", time.time() - 7000))
    assert cli("status", log, added).out == "2 failed\n"
    assert cli("status", added).out == ""
    with Terminal(AEP_TUI, log) as second:
        second.wait_for(r"(?s)Since you left \d+s ago: 1 failed.*Needs you.*◆ new")
        second.type("U")
        second.wait_gone("Since you left")
        wait_until(lambda: any("true" in p.read_text() for p in home.rglob("looks/*.json")))
        second.process.kill()
    assert cli("status", log).out == ""


def test_the_usual_places_are_read_as_far_back_as_the_person_has_been_away(home):
    left = time.time() - 3 * 86400
    (logs := home / ".aep/logs").mkdir(parents=True)
    (logs / "friday.jsonl").write_bytes(failed("friday", left + 60))
    os.utime(logs / "friday.jsonl", (left + 60, left + 60))
    assert cli("status").out == ""
    (visits := Memory().visits).put(_sources_key(Inputs()), Visit(left, {}, left, left))
    visits.save()
    assert (cli("status").out, cli("status", "--since", "1d").out) == ("1 failed\n", "")
