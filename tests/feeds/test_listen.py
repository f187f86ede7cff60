"""Agents that connect straight to the viewer."""

import asyncio
import json
import os
import socket
import subprocess
import sys

import aiohttp
import pytest
from aep_sdk.control import ControlTarget, open_duplex
from aep_sdk.emit import Emitter as SdkEmitter
from support.events import OPTIONS, Agent, jsonl
from support.running import cli, holding, until, wait_until, watching
from support.servers import TOKEN, TOOLS, Emitter, bearer, free_port
from support.shared import AEP_TUI, CONFORMANCE
from support.terminal import Terminal

from aep_tui.control.rules import Blocked
from aep_tui.feeds.intake import FeedState
from aep_tui.feeds.listen import collector
from aep_tui.feeds.sources import listener_for
from aep_tui.protocol import commands

GOOD = bearer(TOKEN) | {"AEP-Version": "0.1", "Content-Type": "application/x-ndjson"}


def reaching(host):
    return {"Host": host, "Origin": f"http://{host}"}


async def posted(listener, *events):
    async with listener.client.post("/events", data=jsonl(events), headers=GOOD) as reply:
        return reply.status


@pytest.fixture
async def listener():
    async with watching(feed := listener_for(str(free_port()), TOKEN)) as intake:
        await until(lambda: feed.state is FeedState.LIVE)
        async with aiohttp.ClientSession(feed.name) as intake.client:
            yield intake


def test_an_sdk_agent_is_answered_from_the_screen_with_a_generated_token(sockets):
    port = free_port()
    with Terminal(AEP_TUI, "--listen", port) as terminal:
        terminal.wait_for(f"token-{port}")
        path = sockets / "aep-tui" / f"token-{port}"
        token = path.read_text().strip()
        assert path.stat().st_mode & 0o777 == 0o600
        command = [
            sys.executable,
            "-B",
            TOOLS / "sdk_agent.py",
            "--",
            f"http://127.0.0.1:{port}",
            token,
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as agent:
            terminal.wait_for("2 Deny")
            terminal.type("a", "1", "\r")
            report = json.loads(agent.communicate(timeout=20)[0])
    assert [a["answer"] for a in report["answers"]] == [{"option": "allow"}]
    assert token.encode() not in terminal.output
    assert not path.exists()


def test_the_official_sdk_is_answered_with_no_relay_and_no_shared_tools():
    port, respond, executed = free_port(), "control.attention.respond", []
    with Terminal(AEP_TUI, "--listen", port, env={"AEP_TOKEN": TOKEN}) as terminal:
        terminal.wait_for("listening")
        duplex = open_duplex(f"http://127.0.0.1:{port}", token=TOKEN)
        duplex.send_json(
            {"type": "hello", "versions": ["0.1"], "role": "emitter", "identity": {"agent": "sdk"}}
        )
        assert duplex.recv_json()["versions"] == ["0.1"]
        session = SdkEmitter("sdk", "here", duplex.send_json).session("s1")
        session.emit(
            "attention.requested", {"kind": "permission", "prompt": "Go?", "options": OPTIONS}
        )
        terminal.wait_for("2 Deny")
        terminal.type("a", "2", "\r")
        terminal.wait_for("sending")
        ControlTarget(session, [respond]).handle(duplex.recv_json(), executed.append)
        terminal.wait_for("accepted")
        duplex.close()
    assert wait_until(lambda: executed)[0]["data"] == {"answer": {"option": "deny"}}


@pytest.mark.parametrize(
    ("headers", "body", "status"),
    [
        (GOOD, None, 202),
        (GOOD | {"Authorization": f"bearer {TOKEN}"}, None, 202),
        (GOOD | {"Authorization": f"BEARER  {TOKEN}"}, None, 202),
        (GOOD | {"Authorization": f"Basic {TOKEN}"}, None, 401),
        (GOOD | bearer(TOKEN.upper()), None, 401),
        (GOOD | bearer("wrong"), None, 401),
        (GOOD | {"Authorization": ""}, None, 401),
        (GOOD | {"Origin": "https://page.invalid"}, None, 403),
        (GOOD | reaching("localhost:9000"), None, 202),  # as through a tunnel
        (GOOD | reaching("[::1]:9000"), None, 202),
        (GOOD | reaching("localhost:9000") | bearer("wrong"), None, 401),
        (GOOD | reaching("rebound.invalid:9000"), None, 403),
        (GOOD | reaching("localhost.rebound.invalid"), None, 403),
        (GOOD | reaching("localhost:9000") | {"Origin": "http://localhost:3000"}, None, 403),
        (GOOD | {"AEP-Version": "1.0"}, None, 426),
        (GOOD | {"Content-Type": "text/plain"}, None, 415),
        (GOOD, b"not json\n", 400),
        (GOOD, b'{"aep":"0.1","type":"run.started"}\n', 400),
        (GOOD, b" " * 5000, 413),
    ],
)
async def test_post_uses_the_standards_status_codes(listener, monkeypatch, headers, body, status):
    monkeypatch.setattr(collector, "BODY_LIMIT", 4000)
    data = jsonl([Agent().ask()]) + (body or b"")
    async with listener.client.post("/events", data=data, headers=headers) as reply:
        assert reply.status == status
    await holding(listener, 1 if status == 202 else 0)


async def test_websocket_client_is_let_in_as_it_comes(listener):
    import websocket

    def emit(event):
        url = listener.feeds[0].name.replace("http", "ws")
        client = websocket.create_connection(
            f"{url}/socket", header=bearer(TOKEN), http_no_proxy=["127.0.0.1"]
        )
        client.send(json.dumps({"type": "hello", "versions": ["0.1"], "role": "emitter"}))
        client.recv()
        client.send(json.dumps(event))
        client.close()

    await asyncio.to_thread(emit, Agent().ask())
    await holding(listener, 1)


async def test_of_the_standards_invalid_events_just_the_bad_envelopes_are_refused(listener, shared):
    cases = json.loads((CONFORMANCE / "invalid.json").read_text())["cases"]
    cases = [case for case in cases if "event" in case]
    bad = [c["name"] for c in cases if c["rule"].startswith(("AEP-0001", "AEP-0004 §2.2"))]
    statuses = {case["name"]: await posted(listener, case["event"]) for case in cases}
    assert statuses == {name: 400 if name in bad else 202 for name in statuses}
    assert len(bad) == len(listener.store.skipped.mishaps) == 16
    await holding(listener, len(cases) - 16)


@pytest.mark.parametrize("name", ["golden.jsonl", "golden-as-cloudevents.jsonl"])
async def test_the_standards_valid_events_are_taken_on_both_bindings(listener, shared, name):
    events = [json.loads(line) for line in (CONFORMANCE / name).read_text().splitlines()]
    async with Emitter(listener.feeds[0].name, Agent()) as emitter:
        await emitter.send(*events)
    await holding(listener, len({(event["source"], event["id"]) for event in events}))
    assert (await posted(listener, *events), list(listener.store.skipped.mishaps)) == (202, [])


async def test_a_drafts_type_and_the_sdks_unescaped_source_are_taken(listener):
    events = [Agent().emit("stream.delta", time="2016-12-31T23:59:60Z")]
    SdkEmitter("my agent", "here", events.append).session("a b").emit("session.started")
    assert await posted(listener, *events) == 202
    await holding(listener, 2)


async def test_a_bad_envelope_is_refused_and_listed_without_its_words(listener):
    agent = Agent()
    bad = agent.emit("attention.answered", {"answer": {"text": "hunter2"}}, severity="hunter2")
    assert await posted(listener, agent.ask(), bad) == 400
    async with listener.client.ws_connect("/socket", headers=GOOD) as socket:
        for message in ({"type": "hello", "versions": ["0.1"]}, bad, agent.ask()):
            await socket.send_json(message)
        _, error = [await socket.receive_json() for _ in range(2)]
        await holding(listener, 1)
    assert (error["code"], error["cause"]) == ("invalid-event", bad["id"])
    listed = [what for _, what in listener.store.skipped.mishaps]
    assert [("severity should be" in w, "hunter2" in w) for w in listed] == [(True, False)] * 2


async def test_discovery_offers_no_stream_and_a_subscriber_is_refused(listener):
    async with listener.client.get("/.well-known/aep", headers=GOOD) as reply:
        assert (await reply.json())["endpoints"] == {"events": "/events", "socket": "/socket"}
    async with listener.client.ws_connect("/socket", headers=GOOD) as socket:
        await socket.send_json({"type": "hello", "versions": ["0.1"], "role": "consumer"})
        await socket.send_json({"type": "subscribe", "id": "1"})
        assert [(await socket.receive_json()).get("code") for _ in range(2)] == [
            None,
            "unauthorized",
        ]


@pytest.mark.parametrize(
    ("headers", "status"), [(bearer("wrong"), 401), (GOOD | {"Origin": "null"}, 403)]
)
async def test_a_socket_with_a_wrong_token_or_from_a_browser_is_refused(listener, headers, status):
    with pytest.raises(aiohttp.WSServerHandshakeError) as refusal:
        await listener.client.ws_connect("/socket", headers=headers)
    assert refusal.value.status == status


@pytest.mark.parametrize(
    ("first", "code"),
    [
        ({"type": "ping"}, "hello-required"),
        ({"type": "hello", "versions": ["9"]}, "version-unsupported"),
    ],
)
async def test_a_socket_must_begin_with_a_hello_that_we_share(listener, first, code):
    async with listener.client.ws_connect("/socket", headers=GOOD) as socket:
        await socket.send_json(first)
        assert (await socket.receive_json())["code"] == code


async def test_connections_past_the_limit_are_refused(listener, monkeypatch):
    monkeypatch.setattr(collector, "CONNECTION_LIMIT", 1)
    async with (
        Emitter(listener.feeds[0].name, Agent()),
        listener.client.get("/events", headers=GOOD) as reply,
    ):
        assert reply.status == 503


async def test_two_connections_that_claim_one_name_get_no_answer(listener):
    agent, url = Agent(), listener.feeds[0].name
    async with Emitter(url, agent) as first, Emitter(url, agent) as second:
        await first.send(request := agent.ask())
        await holding(listener, 1)
        listener.outbox.check(session := listener.store.sessions[0], request["id"])
        await second.send(agent.emit("progress.status"))
        with pytest.raises(Blocked, match="Another connection"):
            listener.outbox.check(session, request["id"])
        # Nor does the channel itself choose between them.
        [channel], refusals = listener.outbox.rules.carriers(session), []
        command = commands.respond(agent.session, request["id"], {"option": "allow"}, typed=False)
        await channel.send(command, lambda code, _: refusals.append(code))
        assert refusals == ["ambiguous"]


def test_a_malformed_request_does_not_get_the_token_printed():
    port = free_port()
    command = [AEP_TUI, "--listen", str(port)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, env=os.environ | {"AEP_TOKEN": TOKEN}, **pipes) as viewer:
        with socket.socket() as client:
            wait_until(lambda: client.connect_ex(("127.0.0.1", port)) == 0)
            client.sendall(f"GET /events?access_token={TOKEN}&x=a b HTTP/1.1\r\n\r\n".encode())
            assert b" 400 " in client.recv(100)
        viewer.terminate()
        assert viewer.stdout.read() == b""


def test_it_listens_on_loopback_only():
    done = cli("--listen", "0.0.0.0:8787")
    assert (done.returncode, "loopback only" in done.err) == (1, True)


async def test_a_unix_socket_is_private_and_takes_lines_and_http(sockets):
    path, agent = sockets / "in.sock", Agent()
    async with watching(feed := listener_for(f"unix://{path}", None)) as intake:
        await until(lambda: feed.state is FeedState.LIVE)
        assert path.stat().st_mode & 0o777 == 0o600
        _, writer = await asyncio.open_unix_connection(path)
        writer.write(jsonl([agent.ask()]))
        async with (
            aiohttp.ClientSession(connector=aiohttp.UnixConnector(str(path))) as client,
            client.post(
                "http://localhost/events", data=jsonl([agent.ask()]), headers=GOOD
            ) as reply,
        ):
            assert reply.status == 202
            page = GOOD | reaching("localhost")
            async with client.get("http://localhost/events", headers=page) as refusal:
                assert refusal.status == 403
        await holding(intake, 2)
        writer.close()
    assert not path.exists()
