"""What is shown of an instruction, from the events alone."""

import time
from itertools import permutations

import pytest
from support.events import Agent, jsonl, load, view
from support.running import cli

from aep_tui.pacing import finish
from aep_tui.protocol import codec, commands
from aep_tui.query.conversation.reading import Conversation

ACCEPTED = "control.accepted", {}
DELIVERED = "x.bot.instruction.delivered", {"queued_ms": 5}
DROPPED = "x.bot.instruction.dropped", {"reason": "session-ended"}
REJECTED = "control.rejected", {"reason": "busy"}
ENDED = "session.ended", {}


def story(*replies, agent=None):
    agent = agent or Agent()
    start = agent.emit("run.started", {"prompt": "stop the server"}, run="r1")
    command = codec.parse(commands.instruct("x.bot.control.instruct", "main", "stop").line)
    said = [agent.emit(*r, cause=None if r is ENDED else command["id"]) for r in replies]
    return [start, command, *said]


def read(events, host="host-a"):
    viewer = view(store := load(events))
    session = next(s for s in store.named("main") if host in s.source)
    finish((conversation := Conversation(viewer.moment, session)).update())
    return [tuple(words) for e in conversation.entries if (words := conversation.words(e)).text]


@pytest.mark.parametrize(
    ("replies", "fate"),
    [
        ([], "sending"),
        ([ACCEPTED], "queued"),
        ([ACCEPTED, DELIVERED], "delivered"),
        ([DELIVERED, ENDED], "delivered"),
        ([REJECTED], "rejected: the agent is busy"),
        ([ACCEPTED, ENDED], "never delivered: the session ended"),
        ([ACCEPTED, DROPPED], "never delivered: the session ended"),
        ([ENDED], "no acknowledgement"),
    ],
)
def test_its_fate_does_not_depend_on_the_order_of_arrival(replies, fate):
    for events in permutations(story(*replies)):
        assert sorted(read(events)) == [("stop", f"instruction · {fate}"), ("stop the server", "")]


def test_silence_is_told_once_the_window_has_passed(monkeypatch):
    events, later = story(), time.time() + 11
    monkeypatch.setattr(time, "time", lambda: later)
    assert read(events)[1] == ("stop", "instruction · no acknowledgement")


def test_among_namesakes_it_belongs_to_the_one_that_replied():
    events = [*story(ACCEPTED), Agent(host="host-b").emit("run.started", run="r1")]
    assert read(events)[1] == ("stop", "instruction · queued")
    assert read(events, "host-b") == []


def test_an_export_tells_it(tmp_path):
    (path := tmp_path / "events.jsonl").write_bytes(jsonl(story(ACCEPTED, DELIVERED)))
    for name in ("page.md", "again.jsonl"):
        cli("export", path, "-o", tmp_path / name)
    assert "instruction · delivered" in (tmp_path / "page.md").read_text()
    again = map(codec.parse, (tmp_path / "again.jsonl").read_bytes().splitlines())
    assert read(list(again))[1] == ("stop", "instruction · delivered")
