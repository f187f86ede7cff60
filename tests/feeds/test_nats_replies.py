"""`--reply-to nats://`, against a real server and an agent that subscribes."""

import asyncio
import contextlib
import json
from pathlib import Path

import nats
import pytest
from support import servers
from support.events import Agent, jsonl
from support.running import cli, holding, until, watching
from support.servers import TOKEN, Cable

from aep_tui.cli.inputs import Inputs
from aep_tui.control.outbox import Phase
from aep_tui.control.rules import AnsweredElsewhere, Blocked
from aep_tui.errors import UserError
from aep_tui.feeds.intake import FeedState, Intake
from aep_tui.feeds.nats.feed import Nats
from aep_tui.feeds.nats.reply import NatsReply
from aep_tui.formats.cloudevents import unwrapped, wrapped
from aep_tui.model.store import Store
from aep_tui.protocol import commands


@contextlib.asynccontextmanager
async def subscribed(server, agent=None, subject="commands", token=None):
    """Yields what it has received. With an agent, it acknowledges each."""
    received = []

    async def take(message):
        received.append(command := json.loads(message.data))
        if agent:
            await client.publish("aep.events", jsonl([agent.accept(unwrapped(command))]))

    async with await nats.connect(server.url, token=token) as client:
        await client.subscribe(subject, cb=take)
        for _ in range(2):
            await client.flush()
        yield received
        await client.flush()


@contextlib.asynccontextmanager
async def viewer(server, reply_to=None, events=1):
    reply = NatsReply(reply_to or f"{server.url}/commands", None)
    async with watching(Nats(f"{server.url}/aep.>", None), reply_to=reply) as intake:
        intake.background.append(reply)
        intake.reply = reply
        await holding(intake, events)
        await until(lambda: reply.state is not FeedState.CONNECTING)
        yield intake


async def answer(intake, request, given=None):
    given = given or {"option": "allow"}
    attempt = intake.outbox.prepare(intake.store.sessions[0], request["id"], given)
    await intake.outbox.deliver_answer(attempt, request["id"])
    return attempt


@pytest.mark.parametrize("nats_server", [TOKEN], indirect=True)
async def test_respond_reaches_an_agent_with_the_token_of_its_source(nats_server):
    agent, url = Agent(), nats_server.url
    await nats_server.publish([request := agent.ask()])
    words = "respond", f"{url}/aep.>", request["id"], "--option", "deny", "--reply-to"
    async with subscribed(nats_server, agent, token=TOKEN) as received:
        done = await asyncio.to_thread(cli, *words, f"{url}/commands", env={"AEP_TOKEN": TOKEN})
    assert (done.out, done.err) == ("accepted\n", "")
    assert [(c["type"], c["subject"], c["data"]) for c in received] == [
        ("control.attention.respond", request["id"], {"answer": {"option": "deny"}})
    ]


async def test_cloudevents_are_answered_in_kind_and_our_own_answer_read_back_is_one(nats_server):
    agent = Agent()
    await nats_server.publish([wrapped(request := agent.ask())])
    async with (
        subscribed(nats_server, agent, "aep.commands") as received,
        viewer(nats_server, f"{nats_server.url}/aep.commands") as intake,
    ):
        assert (await answer(intake, request)).phase is Phase.ACCEPTED
        await holding(intake, 3)
    assert [(c["type"], c["aepsessionid"], c["specversion"]) for c in received] == [
        ("dev.aep.control.attention.respond", "main", "1.0")
    ]
    assert not intake.store.collisions


def test_wrapping_gives_the_standards_own_cloudevents(shared):
    plain, theirs = (
        map(json.loads, next(shared.rglob(name)).read_bytes().splitlines())
        for name in ("golden.jsonl", "golden-as-cloudevents.jsonl")
    )
    pairs = [(event, other) for event, other in zip(plain, theirs, strict=True) if "data" in event]
    assert pairs
    assert all(wrapped(event) == other for event, other in pairs)


async def test_nobody_subscribed_is_a_refusal_and_a_namesake_blocks(nats_server):
    await nats_server.publish([request := Agent().ask()])
    async with viewer(nats_server) as intake:
        attempt = await answer(intake, request)
        assert (attempt.phase, "nobody is subscribed" in attempt.detail) == (Phase.REFUSED, True)
        await nats_server.publish([Agent(host="b").call()])
        await holding(intake, 3)
        with pytest.raises(Blocked, match="Another agent has used the session name"):
            await answer(intake, request)


async def test_a_permissions_violation_is_a_refusal(require, tmp_path):
    Path("conf").write_text(
        "no_auth_user: u\nauthorization { users = [{user: u, password: p, "
        'permissions: {publish: {deny: "commands"}}}] }'
    )
    server = servers.Nats(require("nats-server"), tmp_path / "jetstream")
    server._command += ["-c", "conf"]
    with servers.Group() as group:
        await group.add(server).publish([request := Agent().ask()])
        async with subscribed(server) as received, viewer(server) as intake:
            attempt = await answer(intake, request)
    assert (attempt.phase, received) == (Phase.REFUSED, [])
    assert "does not permit us to publish to commands" in attempt.detail


@pytest.mark.parametrize("is_frozen", [False, True])
async def test_an_answer_that_was_not_sent_never_follows_later(nats_server, monkeypatch, is_frozen):
    agent = Agent()
    await nats_server.publish([request := agent.ask()])
    async with (
        subscribed(nats_server, agent) as received,
        Cable(nats_server.port) as cable,
        viewer(nats_server, f"nats://127.0.0.1:{cable.port}/commands") as intake,
    ):
        attempt = intake.outbox.prepare(
            intake.store.sessions[0], request["id"], {"option": "allow"}
        )
        (cable.flowing.clear if is_frozen else cable.cut)()
        with monkeypatch.context() as patch:
            patch.setattr(commands, "ACK_WINDOW_SECONDS", 0.3)
            await intake.outbox.deliver_answer(attempt, request["id"])
        assert (attempt.phase, attempt.detail[:9]) == (Phase.REFUSED, "Not sent.")
        if is_frozen:
            cable.flowing.set()
        else:
            await until(lambda: "Cannot reach" in (intake.reply.obstacle() or ""))
            await cable.plug()
        await until(lambda: intake.reply.state is FeedState.LIVE)
        assert (await answer(intake, request, {"option": "deny"})).phase is Phase.ACCEPTED
    assert [command["data"]["answer"] for command in received] == [{"option": "deny"}]


async def test_a_secret_goes_only_where_no_stream_would_store_it(nats_server):
    agent = Agent()
    first, second = (agent.ask(kind="auth", options=None) for _ in range(2))
    await nats_server.publish([first, second])
    async with subscribed(nats_server, agent) as received, viewer(nats_server, events=2) as intake:
        assert (await answer(intake, first, {"text": "hunter2"})).phase is Phase.ACCEPTED
        await nats_server.publish([], "LATER", "commands")
        attempt = await answer(intake, second, {"text": "hunter3"})
    assert attempt.detail.startswith("Not sent. JetStream stores")
    assert [command["data"]["answer"] for command in received] == [{"text": "hunter2"}]


async def test_13_an_answer_from_another_machine_is_heard_and_its_secret_is_masked(nats_server):
    await nats_server.publish([request := Agent().ask(kind="auth", options=None)])
    theirs = commands.respond("main", request["id"], {"text": "hunter2"}, typed=True)
    async with viewer(nats_server) as intake, await nats.connect(nats_server.url) as other:
        await other.publish("commands", theirs.line)
        await holding(intake, 2)
        with pytest.raises(AnsweredElsewhere):
            await answer(intake, request)
        assert intake.store.journal.record(1)["data"] == {"answer": {"text": commands.MASK}}


def way_back(*sources, reply_to):
    inputs = Inputs(sources, reply_to=reply_to)
    feeds = inputs.feeds()
    return feeds, inputs.way_back(Intake(Store(), feeds))


@pytest.mark.parametrize(
    ("address", "words"),
    [
        *((f"nats://127.0.0.1/{s}", "no wildcard") for s in ("a.>", "a.*.b", "%3E", "a%20b", "a.")),
        ("nats://127.0.0.1", "needs a host and a subject"),
        ("nats://secret@127.0.0.1/a", "Others can see a token"),
        ("nats://broker.invalid/a", "need a token off this machine"),
        ("http://127.0.0.1/a", "takes a path, source, or nats://"),
    ],
)
def test_what_cannot_be_replied_to(address, words):
    with pytest.raises(UserError, match=words):
        way_back("-", reply_to=address)


def test_a_token_goes_only_to_the_server_that_it_is_for(monkeypatch):
    def tokens(source):
        monkeypatch.setenv("AEP_TOKEN", TOKEN)
        (feed,), reply = way_back(source, reply_to="nats://127.0.0.1:1/commands")
        return getattr(feed, "_token", None), reply._token

    assert tokens("-") == (None, TOKEN)
    assert tokens("nats://127.0.0.1:1/aep.>") == (TOKEN, TOKEN)
    assert tokens("nats://127.0.0.1:2/aep.>") == (None, None)
    Path("c.toml").write_text(
        '[sources.c]\naddress = "nats://127.0.0.1:1/commands"\ntoken_env = "C"'
    )
    monkeypatch.setenv("AEP_TUI_CONFIG", "c.toml")
    monkeypatch.setenv("C", "its own")
    assert tokens("nats://127.0.0.1:2/aep.>") == (None, "its own")
