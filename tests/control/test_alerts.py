"""Alerts as they reach the person: the bell, the notification and their own command."""

import asyncio
import json
import re
import subprocess
import time
from pathlib import Path

import pytest
from support.events import Agent, jsonl
from support.running import cli, holding, until, wait_until, watching
from support.servers import Cable
from support.shared import AEP_TUI
from support.terminal import Terminal
from support.transcripts import ClaudeTranscript, write

from aep_tui.config import Config
from aep_tui.control.session_alerts import SessionAlerts
from aep_tui.feeds.intake import FeedState
from aep_tui.feeds.relay.feed import Relay

TOKEN = "ghp_" + "aB3dE5gH7j" * 4
HEAR = "--on-alert", "cat >> heard"


@pytest.fixture
def configure(monkeypatch):
    monkeypatch.setenv("AEP_TUI_CONFIG", "config.toml")
    return Path("config.toml").write_text


def working(name, ago=0):
    agent = Agent(name, clock=time.time() - ago)
    agent.emit("session.started", {"label": "the plans", "cwd": "/srv/shop"})
    agent.emit("run.started", run="r1")
    agent.call(args={"command": f"deploy {TOKEN}"})
    return agent


def failed(name, ago=0):
    (agent := working(name, ago)).emit("session.ended", {"reason": "error"})
    return agent.events


def append(events):
    with Path("log.jsonl").open("ab") as log:
        log.write(jsonl(events))


def heard(count):
    wait_until(lambda: Path("heard").exists() and Path("heard").read_text().count("\n") >= count)
    return [json.loads(line) for line in Path("heard").read_text().splitlines()]


def notifications(terminal):
    return [said.decode() for said in re.findall(rb"\x1b\]9;aep-tui: ([^\x07]*)", terminal.output)]


def test_a_frozen_view_still_alerts_and_a_burst_rings_once():
    append(failed("old", ago=5))
    with Terminal(AEP_TUI, "log.jsonl", *HEAR) as terminal:
        terminal.wait_for("LIVE")
        terminal.type("z")
        terminal.wait_for("FROZEN")
        append([event for name in "abc" for event in failed(name)])
        assert sorted(alert["session"] for alert in heard(3)) == ["a", "b", "c"]
        append(failed("d"))
        terminal.wait_for("bot in shop has failed")
        assert notifications(terminal) == ["3 failed", "bot in shop has failed"]


def test_with_no_screen_the_command_gets_the_sessions_facts_masked(configure):
    configure("[states]\nstuck_seconds = 1")
    append(failed("old", ago=5))
    command = [AEP_TUI, "log.jsonl", *HEAR]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as viewer:
        try:
            viewer.stdout.readline()
            append(working("new").events)
            (alert,) = heard(1)
        finally:
            viewer.terminate()
    expected = {"alert": "stuck", "state": "stuck", "session": "new", "project": "shop"}
    assert expected.items() <= alert.items()
    assert alert["now"].startswith("Bash deploy ")
    assert TOKEN not in json.dumps(alert)


def test_with_no_screen_a_failure_at_the_very_end_of_the_input_is_told():
    command = [AEP_TUI, "-", *HEAR]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as viewer:
        viewer.stdin.write(jsonl(failed("old", ago=5)))
        viewer.stdin.flush()
        viewer.stdout.readline()
        viewer.communicate(jsonl(failed("new")), timeout=20)
    assert json.loads(Path("heard").read_text())["session"] == "new"


def test_a_listed_transcript_is_news_only_for_what_it_does_once_resumed(project, configure):
    configure("[alerts]\nlong_work_seconds = 0")
    for name in ("other", "resumed"):
        transcript = ClaudeTranscript(name, ago=900)
        transcript.prompt(f"task of {name}")
        transcript.reply("Done")
        records = [record | {"uuid": name + record["uuid"]} for record in transcript.records]
        path = write(project, name, records, age=900)
    with Terminal(AEP_TUI, *HEAR) as terminal:
        terminal.wait_for("task of other")
        terminal.type("v")  # which reads them all
        terminal.wait_for("run.finished")
        transcript = ClaudeTranscript("resumed", ago=0)
        transcript.prompt("more")
        transcript.reply("Done again")
        with path.open("ab") as file:
            file.write(jsonl(transcript.records))
        assert [(a["alert"], a["now"]) for a in heard(1)] == [("idle", '"Done again"')]


async def test_what_a_relay_replays_after_a_reconnect_is_no_news(relay):
    async with (
        Cable(relay.port) as cable,
        watching(feed := Relay(cable.url, relay.token)) as intake,
    ):
        told, alerts = [], SessionAlerts(intake, Config(Path("config.toml")))
        telling = asyncio.create_task(alerts.run(told.append))
        await until(lambda: feed.state is FeedState.LIVE)
        relay.post((agent := working("known")).events)
        await holding(intake, 3)
        cable.cut()
        await until(lambda: feed.state is FeedState.RETRYING)
        agent.emit("session.ended", {"reason": "error"})
        relay.post(agent.events[-1:] + failed("missed", ago=0.05))
        await cable.plug()
        await holding(intake, 8)
        relay.post(failed("news"))
        assert await until(lambda: told) == ["bot in shop has failed"]
        telling.cancel()


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("[alerts]\nstuk = false", "alerts.stuk is not a setting; try stuck"),
        ('[alerts]\nstuck = "no"', "alerts.stuck must be true or false"),
        ("[alerts]\nlong_work_seconds = -1", "must be a number from 0"),
        ("[budget]\ncost = 0", "budget.cost must be a number above 0"),
        ("[budget]\ncontext = 90", "must be a fraction"),
    ],
)
def test_a_mistake_in_the_config_is_named(configure, setting, complaint):
    configure(setting)
    assert complaint in cli("summary").err
