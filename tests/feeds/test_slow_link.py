"""The reference relay, through a link that is slow or cut."""

import asyncio
import json

import pytest
from support.events import Agent, tidy_fleet, totals
from support.running import cli, holding, watching
from support.servers import TOKEN, Cable

from aep_tui.feeds.relay.feed import Relay

WITH_TOKEN = {"AEP_TOKEN": TOKEN}


def only_calls(sessions, calls, words="", **envelope):
    agents = [Agent(f"s{number}") for number in range(sessions)]
    for agent in agents:
        for call in range(calls):
            agent.call(call_id=f"c{call}", **envelope)
            agent.end(call_id=f"c{call}", data={"result": words}, **envelope)
    return [event for agent in agents for event in agent.events]


# Each is more than the relay and the kernel together will hold for a client.
BULK = "x" * 20_000
SHAPES = {
    "an epoch in seconds": lambda: only_calls(1, 400, BULK, epoch=1_790_000_000),
    "an epoch in nanoseconds": lambda: [
        e | {"epoch": 179 * 10**16} for e in tidy_fleet(3, 150, words=BULK)
    ],
    "only tool events": lambda: only_calls(100, 4, BULK),
    "gaps, from 1": lambda: [e | {"seq": e["seq"] * 3 + 1} for e in only_calls(2, 200, BULK)],
    "one name for all": lambda: [e | {"session": "main"} for e in only_calls(100, 4, BULK)],
}


@pytest.mark.parametrize(
    ("shape", "when"),
    [
        *((shape, "before") for shape in SHAPES),
        ("an epoch in seconds", "live"),
        ("one name for all", "in an outage"),
    ],
)
async def test_a_slow_link_loses_nothing(relay, shape, when):
    events = SHAPES[shape]()
    early = len(events) if when == "before" else 20
    relay.post(events[:early])
    async with Cable(relay.port, 40e6) as cable, watching(Relay(cable.url, TOKEN)) as intake:
        await holding(intake, early, 60)
        if when == "in an outage":
            cable.cut()
        relay.post(events[early:])  # which blocks the cable too
        if when == "in an outage":
            await cable.plug()
        await holding(intake, len(events), 60)
        assert (totals(intake.store), list(intake.notices)) == (totals(events), [])


@pytest.mark.parametrize(
    ("sessions", "calls", "words"),
    [(100, 5, "only {sessions} of its 100 sessions were found"), (1, 500, "events of s0 may be")],
)
async def test_what_the_relay_cannot_give_is_said_to_be_missing(relay, sessions, calls, words):
    events = only_calls(sessions, calls, epoch=1_790_000_000, padding="x" * 15_000)
    relay.post(events)
    # Slow enough that the relay outruns it even on a busy machine.
    async with Cable(relay.port, 6e6) as cable:
        done = await asyncio.to_thread(
            cli, "summary", "--json", "--strict", cable.url, env=WITH_TOKEN
        )
    report = json.loads(done.out)
    assert report["events"] < len(events)
    assert words.format(**report) in done.err
    assert any(words.format(**report) in fault for fault in report["faults"])


async def test_an_event_that_came_late_in_an_outage_is_fetched(relay):
    events = tidy_fleet(1, 5)
    relay.post(events[:4] + events[5:])
    async with Cable(relay.port) as cable, watching(Relay(cable.url, TOKEN)) as intake:
        await holding(intake, len(events) - 1)
        cable.cut()
        relay.post(events[4:5])
        await cable.plug()
        await holding(intake, len(events))
        assert list(intake.notices) == []
