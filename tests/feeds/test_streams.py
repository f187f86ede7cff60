"""Sockets of lines, children, and NATS."""

import asyncio
import json
import os
import sys
from pathlib import Path

import pytest
from support.events import Agent, jsonl, tidy_fleet, totals
from support.running import cli, holding, summary, until, watching
from support.servers import TOKEN, free_port
from support.shared import ROOT

from aep_tui.control.outbox import Phase
from aep_tui.control.rules import Blocked
from aep_tui.errors import UserError
from aep_tui.feeds.child import Child
from aep_tui.feeds.intake import FeedState
from aep_tui.feeds.nats.feed import Nats
from aep_tui.feeds.sockets import Socket

EVENTS = tidy_fleet(1, 10)


@pytest.fixture(params=["tcp", "unix"])
async def line_server(request, sockets):
    """Its address, and a queue of the connections made to it."""
    connections, port = asyncio.Queue(), free_port()

    def accept(reader, writer):
        connections.put_nowait((reader, writer))

    if request.param == "tcp":
        server, url = (
            await asyncio.start_server(accept, "127.0.0.1", port),
            f"tcp://127.0.0.1:{port}",
        )
    else:
        server, url = await asyncio.start_unix_server(accept, sockets / "s"), f"unix://{sockets}/s"
    yield url, connections
    server.close()


async def test_a_socket_reconnects_and_a_torn_line_spoils_nothing(line_server):
    url, connections = line_server
    async with watching(Socket(url)) as intake:
        for part in (jsonl(EVENTS[:5]) + b'{"aep":', jsonl(EVENTS[3:])):
            _, writer = await connections.get()
            writer.write(part)
            writer.close()
        await holding(intake, len(EVENTS))
        assert (intake.store.duplicates, intake.store.skipped.count) == (2, 1)


async def test_an_answer_goes_back_only_on_the_connection_that_asked(line_server):
    (url, connections), agent = line_server, Agent()
    async with watching(Socket(url, replies=True)) as intake:
        reader, writer = await connections.get()
        writer.write(jsonl([first := agent.ask(), second := agent.ask()]))
        await holding(intake, 2)
        session = intake.store.sessions[0]
        attempt = intake.outbox.prepare(session, first["id"], {"option": "deny"})
        sending = asyncio.create_task(intake.outbox.deliver_answer(attempt, first["id"]))
        writer.write(jsonl([agent.accept(json.loads(await reader.readline()))]))
        await sending
        assert attempt.phase is Phase.ACCEPTED
        writer.close()
        _, writer = await connections.get()
        with pytest.raises(Blocked, match="has closed"):
            intake.outbox.check(session, second["id"])
        writer.close()


async def test_summary_reads_what_a_socket_has_now(line_server):
    url, connections = line_server
    reading = asyncio.create_task(asyncio.to_thread(summary, url))
    _, writer = await connections.get()
    writer.write(jsonl(EVENTS))
    assert (await reading)["events"] == len(EVENTS)
    writer.close()


def test_answers_never_cross_the_network_on_a_plain_socket():
    with pytest.raises(UserError, match="SSH tunnel"):
        Socket("tcp://agents.invalid:9000", replies=True)


async def test_the_sample_agent_is_answered_on_its_stdin():
    async with watching(
        feed := Child(f"{sys.executable} {ROOT}/samples/agent.py", replies=True)
    ) as intake:
        await holding(intake, 4)
        (request,) = (session := intake.store.sessions[0]).requests
        await intake.outbox.deliver_answer(
            intake.outbox.prepare(session, request, {"option": "deny"}), request
        )
        await until(lambda: feed.state is FeedState.ENDED)
        assert (totals(intake.store)["tools"]["denied"], feed.detail) == (1, "exited with status 0")


async def test_a_childs_stderr_and_exit_status_are_shown():
    async with watching(feed := Child("echo no route to host >&2; exit 255")):
        await until(lambda: feed.state is FeedState.FAILED)
        assert "exited with status 255: no route to host" in feed.detail


async def test_a_child_that_closes_its_output_is_no_longer_loading():
    async with watching(feed := Child("echo hello; exec >&-; sleep 600")) as intake:
        await until(lambda: intake.store.skipped.count and feed.state is FeedState.LIVE)


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().rpartition(") ")[2][0] != "Z"


async def test_a_child_and_its_own_children_end_even_if_we_are_killed(tmp_path):
    command = "sleep 600 & echo $! > pid.tmp; mv pid.tmp pid; wait"
    viewer = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "aep_tui", "tail", "--exec", command
    )
    await until((tmp_path / "pid").exists)
    pid = int((tmp_path / "pid").read_text())
    await until(
        lambda: len(Path(f"/proc/{viewer.pid}/task/{viewer.pid}/children").read_text().split()) == 2
    )
    assert is_running(pid)
    viewer.kill()
    await viewer.wait()
    await until(lambda: not is_running(pid))


def test_children_inherit_no_token(home):
    (folder := home / ".config/aep-tui").mkdir(parents=True)
    (folder / "config.toml").write_text(
        '[sources.a]\naddress = "http://127.0.0.1:1"\ntoken_env = "MINE"'
    )
    cli("tail", "--exec", "env > env.txt", env={"AEP_TOKEN": "secret-1", "MINE": "secret-2"})
    assert os.environ["HOME"] in Path("env.txt").read_text()
    assert "secret-" not in Path("env.txt").read_text()


async def test_a_nats_server_restarted_in_mid_stream_loses_and_doubles_nothing(nats_server):
    events = tidy_fleet(60, 22)
    await nats_server.publish(events[:2000])
    async with watching(feed := Nats(f"{nats_server.url}/aep.>", None)) as intake:
        await until(lambda: intake.store.journal.end)
        nats_server.stop()
        await until(lambda: feed.state is FeedState.RETRYING)
        nats_server.start()
        await nats_server.publish(events[2000:])
        await holding(intake, len(events))
        assert totals(intake.store) == totals(events)
    assert await asyncio.to_thread(summary, f"{nats_server.url}/aep.>") == totals(events)


def test_a_nats_subject_with_no_stream_is_one_sentence(nats_server):
    done = cli("summary", f"{nats_server.url}/nothing")
    assert (done.returncode, "No JetStream stream" in done.err) == (1, True)


@pytest.mark.parametrize("wildcard", ["aep.>", "aep.*.events"])
async def test_a_nats_wildcard_reads_every_stream_that_it_spans(nats_server, wildcard):
    await nats_server.publish(EVENTS[::2], "A", "aep.a.>", "aep.a.events")
    await nats_server.publish(EVENTS[1::2], "B", "aep.b.*", "aep.b.events")
    await nats_server.publish([], "C", "aep.c.>")
    await nats_server.publish([aside := Agent().ask()], "A", "aep.a.>", "aep.a.events.aside")
    await nats_server.publish([Agent("other").ask()], "D", "other.>", "other.events")
    expected = totals([*EVENTS, aside] if wildcard == "aep.>" else EVENTS)
    assert await asyncio.to_thread(summary, f"{nats_server.url}/{wildcard}") == expected


async def test_nats_streams_that_are_made_later_or_made_anew_are_read(nats_server, monkeypatch):
    monkeypatch.setattr("aep_tui.feeds.nats.feed._POLL_SECONDS", 0.05)
    async with watching(feed := Nats(f"{nats_server.url}/aep.>", None)) as intake:
        await until(lambda: "no JetStream stream" in feed.detail)
        await nats_server.publish(EVENTS[:5], "A", "aep.a", "aep.a")
        await holding(intake, 5)
        await nats_server.publish(EVENTS[5:10], "B", "aep.b", "aep.b")
        await holding(intake, 10)
        async with nats_server.jetstream() as jetstream:
            await jetstream.delete_stream("A")
        await nats_server.publish(EVENTS[10:], "A", "aep.a", "aep.a")
        await holding(intake, len(EVENTS))
        assert totals(intake.store) == totals(EVENTS)


@pytest.mark.parametrize("nats_server", [TOKEN], indirect=True)
def test_aep_token_serves_a_lone_nats_server(nats_server):
    asyncio.run(nats_server.publish(EVENTS))
    address = f"{nats_server.url}/aep.>"
    assert summary(address, env={"AEP_TOKEN": TOKEN}) == totals(EVENTS)
    done = cli("summary", address, env={"AEP_TOKEN": "wrong-one"})
    assert ("refused the token" in done.err, "wrong-one" in done.err) == (True, False)
