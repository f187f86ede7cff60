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
from support.servers import TOKEN, Emitter, bearer, free_port
from support.shared import AEP_TUI
from support.terminal import Terminal

from aep_tui.control.rules import Blocked
from aep_tui.feeds.feed import FeedState
from aep_tui.feeds.listen import collector
from aep_tui.feeds.sources import listener_for

GOOD = bearer(TOKEN) | {"AEP-Version": "0.1", "Content-Type": "application/x-ndjson"}


@pytest.fixture
async def listener():
    async with watching(feed := listener_for(str(free_port()), TOKEN)) as intake:
        await until(lambda: feed.state is FeedState.LIVE)
        async with aiohttp.ClientSession(feed.name) as intake.client:
            yield intake


def test_an_sdk_agent_is_answered_from_the_screen_with_a_generated_token(shared, sockets):
    port = free_port()
    with Terminal(AEP_TUI, "--listen", port) as terminal:
        terminal.wait_for(f"token-{port}")
        path = sockets / "aep-tui" / f"token-{port}"
        token = path.read_text().strip()
        assert path.stat().st_mode & 0o777 == 0o600
        command = [
            sys.executable,
            "-B",
            shared / "tools/sdk_agent.py",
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
        (GOOD | bearer("wrong"), None, 401),
        (GOOD | {"Authorization": ""}, None, 401),
        (GOOD | {"Origin": "https://page.invalid"}, None, 403),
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
        await holding(intake, 2)
        writer.close()
    assert not path.exists()
