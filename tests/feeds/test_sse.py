"""Endpoints with only SSE: the reference relay behind a proxy, and plainer servers."""

import asyncio
import contextlib
import json
import signal
from itertools import pairwise
from pathlib import Path

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st
from support.events import Agent, jsonl, tidy_fleet, totals
from support.proxy import serving, sse_only
from support.running import cli, holding, summary, until, watching
from support.servers import TOKEN, Cable
from support.shared import AEP_TUI

from aep_tui.control.reply_file import ReplyFile
from aep_tui.control.rules import Blocked
from aep_tui.feeds.intake import FeedState
from aep_tui.feeds.relay import sse
from aep_tui.feeds.relay.feed import Relay
from aep_tui.model.signs import Sign

HOST = "http://127.0.0.1"


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(sse, "IDLE_SECONDS", 0.2)


def framed(event, id=None):
    return (("" if id is None else f"id: {id}\n") + f"data: {json.dumps(event)}\n\n").encode()


async def begin(request):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    return response


@given(st.sampled_from([b"\n", b"\r\n", b"\r"]), st.lists(st.integers(0, 110)))
def test_framing_is_the_same_however_the_bytes_are_split(ending, cuts):
    text = (
        b'\xef\xbb\xbfretry: 250\n: ping\n\ndata: {"a":\ndata:1}\nid: 7\n\nid: 8\ndata: {"torn"\n'
    )
    text, parser, cuts = text.replace(b"\n", ending), sse.Parser(), sorted({0, *cuts, 999})
    chunks = [text[start:end] for start, end in pairwise(cuts)]
    lines = [line for chunk in chunks for line, _, _ in parser.feed(chunk)]
    assert (lines, parser.last_id, parser.retry_seconds) == ([b'{"a": 1}\n'], b"7", 0.25)


async def test_a_backlog_that_the_relay_cuts_arrives_whole_by_every_kind_of_address(relay):
    events = tidy_fleet(45, 30, words="x" * 1000)
    relay.post(events)
    for path, shown in [
        ("", {}),
        ("", {"names_socket": True}),
        ("", {"paths": {"/stream": "/stream"}}),
        ("/our/feed", {"paths": {"/our/feed": "/stream"}}),
    ]:
        async with (
            sse_only(relay, **shown) as port,
            watching(Relay(f"{HOST}:{port}{path}", TOKEN)) as intake,
        ):
            await holding(intake, len(events))
            assert (totals(intake.store), list(intake.notices)) == (totals(events), [])


async def test_names_and_lists_of_ids_that_do_not_fit_in_a_url(relay):
    long, coarse = Agent("n" * 9000), Agent("coarse")
    events = [long.call(id="call"), long.end(id="end")]
    events += [coarse.emit("progress.status", {"text": "x" * 2000}) for _ in range(900)]
    events[2:] = [e | {"epoch": 10**9, "id": f"{n:030}"} for n, e in enumerate(events[2:])]
    relay.post(events)
    async with sse_only(relay) as port:
        report = await asyncio.to_thread(summary, f"{HOST}:{port}", env={"AEP_TOKEN": TOKEN})
    assert report == totals(events)


@pytest.mark.parametrize("ignores", [(), ("live", "filter")])
async def test_after_a_cut_old_sessions_resume_and_new_ones_appear(relay, ignores):
    events = tidy_fleet(3, 5)
    relay.post(events[:8])
    async with (
        sse_only(relay, ignores=ignores) as port,
        Cable(port) as cable,
        watching(feed := Relay(cable.url, TOKEN)) as intake,
    ):
        await holding(intake, 8)
        cable.cut()
        await until(lambda: feed.link.known.sign is Sign.UNREACHABLE)
        relay.post(events[8:-1])
        await cable.plug()
        await holding(intake, len(events) - 1)
        relay.post(events[-1:])
        await holding(intake, len(events))
        assert (totals(intake.store), list(intake.notices)) == (totals(events), [])
        assert feed.link.known.sign is None


@pytest.mark.parametrize(
    ("ignores", "words"),
    [((), "history of s0; that part is gone"), (("live", "filter"), "events of s0 may be missing")],
)
async def test_history_that_went_during_a_cut_is_said_to_have(start_relay, ignores, words):
    relay, events = start_relay(AEP_BUFFER=5), tidy_fleet(1, 10)
    relay.post(events[:4])
    async with (
        sse_only(relay, ignores=ignores) as port,
        Cable(port) as cable,
        watching(Relay(cable.url, TOKEN)) as intake,
    ):
        await holding(intake, 4)
        cable.cut()
        relay.post(events[4:])
        await cable.plug()
        await until(lambda: any(words in notice for notice in intake.notices))


async def test_whole_sessions_that_were_dropped_while_we_were_stopped_are_fetched(relay):
    events = tidy_fleet(30, 30, words="x" * 3000)
    relay.post(events[:1])
    async with sse_only(relay) as port:
        tail = await asyncio.create_subprocess_exec(
            *(AEP_TUI, "tail", "--json", "--token-file", "/dev/stdin", f"{HOST}:{port}"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
        )
        tail.stdin.write(TOKEN.encode())
        tail.stdin.close()
        try:
            async with asyncio.timeout(30):
                lines = [await tail.stdout.readline()]
                tail.send_signal(signal.SIGSTOP)
                relay.post(events[1:])
                tail.send_signal(signal.SIGCONT)
                lines += [await tail.stdout.readline() for _ in events[1:]]
        finally:
            tail.kill()
            await tail.communicate()
    assert sorted(lines) == sorted(
        json.dumps(event, separators=(",", ":")).encode() + b"\n" for event in events
    )


async def test_a_stream_that_has_gone_silent_is_noticed(relay, monkeypatch):
    monkeypatch.setattr(sse, "SILENCE_SECONDS", 0.5)
    async with sse_only(relay) as port, watching(feed := Relay(f"{HOST}:{port}", TOKEN)):
        await until(lambda: feed.detail == "the relay has gone silent")


async def test_a_request_says_that_sse_is_read_only_and_takes_reply_to(relay):
    relay.post([request := Agent().ask()])
    async with sse_only(relay) as port:
        async with watching(Relay(f"{HOST}:{port}", TOKEN)) as intake:
            await holding(intake, 1)
            with pytest.raises(Blocked, match=r"SSE, which carries no answers.*--reply-to"):
                intake.outbox.check(intake.store.sessions[0], request["id"])
        replies = ReplyFile(Path("replies"))
        async with watching(Relay(f"{HOST}:{port}", TOKEN), reply_to=replies) as intake:
            await holding(intake, 1)
            rules = intake.outbox.rules
            assert rules.channel_for_answer(intake.store.sessions[0], request["id"]) is replies


@pytest.mark.parametrize("has_ids", [True, False])
async def test_a_plain_server_is_resumed_by_its_ids_after_its_own_delay(has_ids):
    events, visits = tidy_fleet(1, 1), []

    async def handle(request):
        if request.path != "/feed":
            return web.Response(status=404)
        response, start = await begin(request), int(request.headers.get("Last-Event-ID", -1)) + 1
        if "live" in request.query:
            return response
        visits.append(start)
        if len(visits) == 1:
            whole, torn = (framed(events[n], n if has_ids else None) for n in (0, 1))
            await response.write(b"retry: 300\n\n" + whole + torn[:-1])
            return response
        await response.write(b"".join(map(framed, events[1:])))
        return await asyncio.Future()

    async with (
        serving(handle) as port,
        watching(feed := Relay(f"{HOST}:{port}/feed", None)) as intake,
    ):
        await holding(intake, len(events))
        await until(lambda: feed.state is FeedState.LIVE)
    assert (visits[1], feed._streaming._retry_seconds) == (has_ids, 0.3)
    assert any("while the link was down" in notice for notice in intake.notices) != has_ids


async def test_a_server_that_refuses_all_is_resumed_by_positions():
    events, starts = tidy_fleet(1, 1), []

    async def handle(request):
        if request.path != "/stream" or request.query.get("from") == "all":
            return web.Response(status=400)
        starts.append(request.query.get("from"))
        await (response := await begin(request)).write(framed(events[0]))
        return response

    async with serving(handle) as port, watching(Relay(f"{HOST}:{port}", None)) as intake:
        await until(lambda: any(starts))
    assert starts[-1] == '[{"session":"s0","epoch":0,"seq":0}]'
    assert "sessions that began while we were not connected" in intake.notices[0]


async def test_tail_ends_by_itself_on_a_stream_that_never_pauses():
    agent, backlog = Agent("busy"), tidy_fleet(2, 5)

    async def handle(request):
        if request.path != "/":
            return web.Response(status=404)
        await (response := await begin(request)).write(b"".join(map(framed, backlog)))
        with contextlib.suppress(OSError):
            while True:
                await response.write(framed(agent.call()))
                await asyncio.sleep(0.2)

    async with serving(handle) as port:
        done = await asyncio.to_thread(cli, "tail", "--no-follow", "--json", f"{HOST}:{port}")
    assert (done.returncode, done.stdout.startswith(jsonl(backlog))) == (0, True)


@pytest.mark.parametrize("redirects", [True, False])
async def test_a_stream_never_takes_the_token_to_another_origin(redirects):
    visits = []

    async def elsewhere(request):
        visits.append(request.path)
        return await begin(request)

    async def handle(request):
        target = f"{HOST}:{other}/stream"
        if request.path == "/events":
            return web.json_response({"endpoints": {"stream": "/stream" if redirects else target}})
        return web.Response(status=307, headers={"Location": target})

    async with (
        serving(elsewhere) as other,
        serving(handle) as port,
        watching(feed := Relay(f"{HOST}:{port}", TOKEN)),
    ):
        await until(lambda: feed.state is FeedState.FAILED)
    assert (visits, TOKEN in feed.detail) == ([], False)
