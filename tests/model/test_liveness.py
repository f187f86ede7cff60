"""What events alone say of an agent: its heartbeats, its presence, and prompts left to it."""

import math
import time

import pytest
from support.events import Agent, jsonl, load
from support.running import Wire, watching
from support.signs import Onlooker

from aep_tui.model.journal import NEVER
from aep_tui.model.reading.liveness import known_of
from aep_tui.model.reading.moment import Moment
from aep_tui.model.signs import Known, Link, Sign, Signs
from aep_tui.protocol.event import CALL_FOUND, PROMPT_MARK, format_time

T = 1_800_000_000
OURS = "aep://host-a/agent/bot"


def says(kind, at, source=OURS, **data):
    envelope = {"aep": "0.1", "id": f"{kind}{at}", "type": f"agent.{kind}", "agent": "bot"}
    return envelope | {"time": format_time(at), "source": source, "data": data}


def beat(at, source=OURS, **data):
    return says("heartbeat", at, source, interval_ms=10_000, **data)


def call(at):
    return Agent(clock=at - 0.01).call()


def known(events, now, upto=NEVER):
    moment = Moment(store := load(events))
    moment.move(upto)
    moment.update(store.sessions)
    return known_of(moment, None, store.named("main")[0], now)


@pytest.mark.parametrize("source", [OURS, f"{OURS}/session/main"])
def test_an_agent_is_alive_until_it_misses_three_heartbeats(source):
    events = call(T), beat(T + 5, source)
    assert known(events, T + 30)[:3] == (Sign.ALIVE, T + 5, T + 37)
    assert known(events, T + 37)[:3] == (Sign.DEAD, T + 37, math.inf)


@pytest.mark.parametrize(
    ("events", "sign"),
    [
        ([call(T), beat(T, "aep://host-b/agent/bot")], None),
        ([call(T), says("heartbeat", T)], None),
        ([call(T), says("heartbeat", T, interval_ms="soon")], None),
        ([call(T), says("presence", T + 990, state="busy")], Sign.ALIVE),
        ([call(T), says("presence", T + 1, state="offline"), beat(T)], Sign.DEAD),
        ([says("presence", T, state="offline"), call(T + 1)], None),
        ([call(T), says("presence", T + 1, state="offline"), beat(T + 999)], Sign.ALIVE),
        ([beat(T), call(T + 500)], None),
        ([call(T), beat(T), says("health", T + 999, status="ok")], Sign.ALIVE),
        ([call(T), beat(T + 999, tick=2)], None),
        ([call(T), beat(T + 999, tick=100)], Sign.ALIVE),
    ],
)
def test_an_emitters_word_counts_only_for_its_own_sessions(events, sign):
    assert known(events, T + 1000).sign is sign


def test_the_past_knows_only_what_had_been_said():
    events = call(T), beat(T + 1), says("presence", T + 9, state="offline")
    assert known(events, T, upto=1)[:3] == (None, None, T + 1)
    assert known(events, T + 2, upto=2)[:3] == (Sign.ALIVE, T + 1, T + 9)
    assert known(events, T + 9).sign is Sign.DEAD


@pytest.mark.parametrize(
    ("link", "sign"),
    [
        (Link(), Sign.DEAD),
        (Link(closed=T + 1), None),
        (Link(closed=T + 50), Sign.DEAD),
        (Link(Known(None, T + 90)), None),
    ],
)
def test_heartbeats_are_missed_only_while_they_could_have_come(link, sign):
    signs = Signs(store := load([call(T), beat(T)]))
    signs.took(link, store.journal.events([0, 1]))
    assert known_of(Moment(store), signs, store.named("main")[0], T + 100).sign is sign


async def test_readers_are_told_when_an_emitter_speaks():
    now = time.time()
    async with watching(wire := Wire(call(now - 1))) as intake:
        onlooker = Onlooker(intake.store, intake.signs)
        await onlooker.sees("main", None)
        await wire.emit(beat(now))
        assert onlooker.sign("main") is Sign.ALIVE
        await wire.emit(says("presence", now + 1, state="offline"))
        assert onlooker.sign("main") is Sign.DEAD


@pytest.mark.parametrize(
    ("ending", "data", "sign"),
    [
        ("timeout", {}, Sign.BLOCKED),
        ("answered", {"answer": {"option": "leave_to_its_terminal"}}, Sign.BLOCKED),
        ("answered", {"answer": {"option": "allow"}}, None),
        ("answered", {"answer": {}, "via": "oob"}, None),
        ("resolved", {"resolution": "dismissed"}, None),
    ],
)
def test_a_prompt_left_to_the_terminal_blocks_until_its_call_ends(ending, data, sign):
    agent, hook = Agent(clock=T), Agent(clock=T + 1)
    hook.source += f"{PROMPT_MARK}1"
    request = hook.ask()
    hook.emit(CALL_FOUND, cause=agent.call()["id"])
    hook.follow(ending, request, data)
    events = jsonl(agent.events + hook.events)
    assert known(events, T + 5).sign is sign
    assert known(events, T + 2 * 86400).sign is None
    assert known(events + jsonl([agent.end()]), T + 5).sign is None
