"""Trying again, and what is measured of a feed."""

import asyncio
from pathlib import Path

import pytest
from support.events import Agent, jsonl, load
from support.running import Wire, holding, until, watching

from aep_tui.feeds.backoff import Backoff
from aep_tui.feeds.child import Restarting
from aep_tui.feeds.intake import FeedState
from aep_tui.feeds.meter import Meter
from aep_tui.model.signs import Sign

STAYS = "while [ ! -e stop ]; do sleep 0.02; done; rm stop; echo link lost >&2; exit 255"


async def test_a_command_is_restarted_and_what_it_repeats_counts_once():
    (agent := Agent()).call()
    (log := Path("log")).write_bytes(jsonl(agent.events))
    feed = Restarting(f"cat log; {STAYS}", "web")
    feed.backoff = Backoff(600, 600)
    async with watching(feed) as intake:
        await holding(intake, 1)
        Path("stop").touch()
        await until(lambda: feed.state is FeedState.RETRYING)
        link = intake.signs.link_of(intake.store.sessions[0])
        assert link.known.sign is Sign.UNREACHABLE
        agent.end()
        log.write_bytes(jsonl(agent.events))
        await intake.retry(feed)
        await holding(intake, 2)
        assert (intake.store.duplicates, feed.meter.events, link.known.sign) == (0, 2, None)
        assert (feed.detail, feed.backoff.down_since) == ("", None)
        assert feed.backoff.error == "link lost (exited with status 255)"


async def test_tries_that_fail_are_one_outage():
    feed = Restarting("echo >> tries; exit 1", "web")
    feed.backoff = Backoff(0.001)
    async with watching(feed):
        since = await until(lambda: feed.backoff.down_since)
        await until(lambda: len(Path("tries").read_text()) > 3)
        assert feed.backoff.down_since == since < feed.backoff.error_at


async def test_the_wait_doubles_up_to_a_limit(monkeypatch):
    waits = []

    async def wait_for(waiting, seconds):
        waiting.close()
        waits.append(seconds)

    monkeypatch.setattr(asyncio, "wait_for", wait_for)
    backoff = Backoff(1, 4)
    for _ in range(4):
        await backoff.wait()
    assert all(0.7 <= wait / most <= 1 for wait, most in zip(waits, (1, 2, 4, 4), strict=True))


async def test_each_feed_counts_its_own_and_a_backlog_has_no_rate_or_lag():
    one, other = Wire(Agent("a").call()), Wire()
    async with watching(one, other) as intake:
        await holding(intake, 1)
        await until(lambda: other.state is FeedState.LIVE)
        await other.emit((agent := Agent("b", "host-b")).call(), agent.end())
        assert (one.meter.events, one.meter.heard, one.meter.age) == (1, None, None)
        assert (other.meter.events, other.meter.rate(other.meter.heard + 1)) == (2, 0.4)


@pytest.mark.parametrize("skew", [-3600, 0, 3600])
def test_lag_is_neither_a_wrong_clock_nor_silence(skew):
    journal = load(jsonl([Agent().call(), Agent("b", "host-b").call()])).journal
    event, elsewhere, meter = journal.event(0), journal.event(1), Meter()
    now = event.timestamp + skew
    meter.count([event], now)
    assert meter.lag(now) == 0
    meter.count([event], now + 3)
    assert (meter.lag(now + 3), meter.age) == (3, skew + 3)
    assert (meter.lag(now + 60), meter.rate(now + 60)) == (None, 0)
    meter.count([elsewhere], now + 500)
    assert meter.lag(now + 500) == 0
