"""What a connection, a link or a roster says of the agents behind it."""

import asyncio
import os
import time
from pathlib import Path

import pytest
from support.events import Agent, jsonl
from support.running import holding, until, watching
from support.servers import TOKEN, Emitter, free_port, post
from support.signs import Onlooker

from aep_tui.feeds import connection
from aep_tui.feeds.child import Child
from aep_tui.feeds.intake import FeedState
from aep_tui.feeds.listen.port import PortListener
from aep_tui.feeds.listen.unix import UnixListener
from aep_tui.feeds.nats.feed import Nats
from aep_tui.feeds.pipes import Fifo
from aep_tui.feeds.relay import channel, feed
from aep_tui.feeds.sockets import Socket
from aep_tui.model.eviction import Keep
from aep_tui.model.reading import liveness
from aep_tui.model.signs import Link, Sign

HELD = 0.1


async def stay():
    """In steps, as a stay is counted, so that a busy machine cannot cut it short."""
    for _ in range(10):
        await asyncio.sleep(HELD / 4)


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    for module in (connection, channel):
        monkeypatch.setattr(module, "HELD_SECONDS", HELD)
    monkeypatch.setattr(liveness, "_RETURN_SECONDS", 0.1)
    monkeypatch.setattr(feed, "_ROSTER_SECONDS", 0.05)


def working(name="main", ago=0, **more):
    agent = Agent(name, clock=time.time() - ago, **more)
    agent.emit("run.started", run="r1")
    return agent


async def onlooker_of(intake, state=FeedState.LIVE):
    await until(lambda: intake.feeds[0].state is state)
    return Onlooker(intake.store, intake.signs)


async def test_an_agent_is_alive_while_it_holds_its_socket_and_again_on_its_return(sockets):
    agent, path = working(), str(sockets / "s")
    async with watching(UnixListener(path)) as intake:
        onlooker = await onlooker_of(intake)
        for _ in range(2):
            _, writer = await asyncio.open_unix_connection(path)
            writer.write(jsonl([agent.call()]))
            await onlooker.sees("main", Sign.ALIVE)
            writer.close()
            await onlooker.sees("main", Sign.DEAD)
        intake.open("a file").push(jsonl([agent.call()]))
        await onlooker.sees("main", None)


async def test_a_connection_or_a_post_for_each_event_says_nothing(sockets):
    one, other, path, port = working(), working("other"), str(sockets / "s"), free_port()
    async with watching(PortListener(str(port), TOKEN), UnixListener(path)) as intake:
        onlooker = await onlooker_of(intake)
        _, writer = await asyncio.open_unix_connection(path)
        writer.write(jsonl(one.events))
        writer.close()
        await asyncio.to_thread(post, f"http://127.0.0.1:{port}", TOKEN, jsonl(other.events))
        await holding(intake, 2)
        await stay()
        assert (onlooker.sign("main"), onlooker.sign("other")) == (None, None)


async def test_a_websocket_speaks_only_for_the_agent_that_said_hello():
    own, passed_on, port = working(), working("other", agent="another"), free_port()
    async with watching(PortListener(str(port), TOKEN)) as intake:
        onlooker = await onlooker_of(intake)
        async with Emitter(f"http://127.0.0.1:{port}", own) as emitter:
            await emitter.send(*own.events, *passed_on.events)
            await onlooker.sees("main", Sign.ALIVE)
            assert onlooker.known("other").sign is None
        await onlooker.sees("main", Sign.DEAD)
        assert onlooker.sign("other") is Sign.UNREACHABLE


@pytest.mark.parametrize(
    ("then", "ago", "sign"),
    [
        ("true", 0, None),
        ("true", 60, None),
        ("sleep 0.5", 0, Sign.DEAD),
        ("kill -9 $$", 0, Sign.DEAD),
        ("sleep 0.5", 60, Sign.UNREACHABLE),
        ("exit 255", 0, Sign.UNREACHABLE),
    ],
)
async def test_a_childs_end_is_a_death_only_if_it_was_the_agent(then, ago, sign):
    Path("log").write_bytes(jsonl(working(ago=ago).events))
    async with watching(child := Child(f"cat log; {then}")) as intake:
        await until(lambda: child.state in (FeedState.ENDED, FeedState.FAILED))
        await asyncio.sleep(0.1)
        assert Onlooker(intake.store, intake.signs).known("main").sign is sign


@pytest.mark.parametrize(("stays", "sign"), [(False, None), (True, Sign.DEAD)])
async def test_a_pipe_that_only_copied_a_file_says_nothing(stays, sign):
    ours, theirs = os.pipe()
    async with watching(Fifo(f"/dev/fd/{ours}")) as intake:
        await onlooker_of(intake)
        os.write(theirs, jsonl(working().events))
        if stays:
            await stay()
        os.close(theirs)
        onlooker = await onlooker_of(intake, FeedState.ENDED)
        await asyncio.sleep(0.1)
        assert onlooker.known("main").sign is sign
    os.close(ours)


async def test_a_copy_that_we_were_slow_to_take_in_says_nothing():
    Path("log").write_bytes(jsonl(working().events))
    async with watching(Child("cat log")) as intake:
        intake.on_delivery.append(lambda _: time.sleep(HELD * 2))
        onlooker = await onlooker_of(intake, FeedState.ENDED)
        assert onlooker.known("main").sign is None


async def test_a_stream_is_unreachable_until_it_is_back():
    writers, port = [], free_port()
    serve = lambda: asyncio.start_server(lambda _, w: writers.append(w), "127.0.0.1", port)  # noqa: E731
    server = await serve()
    async with watching(Socket(f"tcp://127.0.0.1:{port}")) as intake:
        onlooker = Onlooker(intake.store, intake.signs)
        (await until(lambda: writers))[0].write(jsonl(working().events))
        await onlooker.sees("main", None)
        server.close()
        writers.pop().close()
        await onlooker.sees("main", Sign.UNREACHABLE)
        server = await serve()
        await onlooker.sees("main", None)
    server.close()
    for writer in writers:
        writer.close()


async def test_a_relay_tells_who_is_connected_while_it_is_there_itself(relay):
    connected, posting = working(), working("posts")
    relay.post(posting.events)
    async with watching(feed.Relay(relay.url, relay.token)) as intake:
        onlooker = await onlooker_of(intake)
        async with Emitter(relay.url, connected) as emitter:
            await emitter.send(connected.emit("session.started"))
            await onlooker.sees("main", Sign.ALIVE)
            await asyncio.sleep(feed._REST_SECONDS * 5)
        await onlooker.sees("main", Sign.DEAD)
        assert onlooker.known("posts").sign is None
        relay.post([connected.call()])
        await onlooker.sees("main", None)
        relay.stop()
        await onlooker.sees("posts", Sign.UNREACHABLE)
        await asyncio.to_thread(relay.start)
        await onlooker.sees("posts", None)


async def test_nats_that_is_down_leaves_its_sessions_unreachable(nats_server):
    await nats_server.publish(working().events)
    async with watching(Nats(f"{nats_server.url}/aep.>", None)) as intake:
        onlooker = await onlooker_of(intake)
        await onlooker.sees("main", None)
        nats_server.stop()
        await onlooker.sees("main", Sign.UNREACHABLE)


async def test_eviction_lets_go_of_old_links_and_keeps_the_rest():
    async with watching(keep=Keep(events=50)) as intake:
        links = {f"s{number}": Link() for number in range(300)}
        for name, link in links.items():
            intake.open(name, link=link).push(jsonl([Agent(name).emit("session.ended")]))
        await intake.drained(settled=True)
        assert all(intake.signs.link_of(s) is links[s.name] for s in intake.store.sessions)
        assert 0 < len(intake.store.sessions) < len(intake.signs._links) < 100
