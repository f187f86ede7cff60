"""OpenCode itself: its stream, and its server, answered from here."""

import asyncio
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from opencode_server import PASSWORD, Server, sealed
from support.running import cli, on_screen, picked, summary, until, watching

from aep_tui.control.outbox import Phase
from aep_tui.control.sight import REACTION_SECONDS
from aep_tui.errors import UserError
from aep_tui.feeds.intake import FeedState
from aep_tui.feeds.opencode.feed import OpenCodeServer
from aep_tui.protocol.event import CANCEL


def question(header, *labels, **more):
    options = [{"label": label, "description": f"the {label} one"} for label in labels]
    return {"question": f"Which {header}?", "header": header, "options": options, **more}


QUESTIONS = [question("colour", "red", "blue"), question("sizes", "S", "L", multiple=True)]
STEPS = [
    {"shell": "echo x >> made && ls", "think": "Hmm."},
    {"shell": "rm made"},
    {"tool": "question", "input": {"questions": QUESTIONS}},
    {"say": "All tidy."},
]


@pytest.fixture(scope="module")
def real_home():
    """Sockets must lie under it, so its path has to be short."""
    if not (shutil.which("bwrap") and shutil.which("npm")):
        pytest.skip("bubblewrap or npm is not installed")
    with tempfile.TemporaryDirectory(prefix="aep-", dir="/tmp") as folder:
        yield Path(folder, "home")


@pytest.fixture(scope="module")
def started(real_home, real_environment):
    server = Server(real_home, STEPS, real_environment)
    server.start()
    yield server
    server.kill()


@pytest.fixture
async def server(started):
    (started.project / "made").unlink(missing_ok=True)
    async with started.reached():
        yield started


def told(intake, session, kind):
    records = map(intake.store.journal.record, range(intake.store.journal.end))
    return [one for one in records if one["session"] == session and one["type"] == kind]


async def answer(intake, server, name, given, kind="permission"):
    request = await server.waiting(name, kind)
    await until(lambda: any(request in one.requests for one in intake.store.named(name)))
    await until(lambda: intake.feeds[0].state is FeedState.LIVE)
    await intake.drained(settled=True)
    attempt = intake.outbox.prepare(*intake.store.named(name), request, given)
    await intake.outbox.deliver_answer(attempt, request)
    return attempt


async def test_one_permission_is_allowed_and_one_rejected_from_the_viewer(server):
    name = await server.prompt()
    await server.waiting(name)  # since before we connect
    async with on_screen(server.feed()) as person:
        await person.sees("$ echo x >> made && ls")
        await person.sees('3 Always allow bash "echo *", "ls *", in this project until')
        await person.sees("Deny also denies any other permission")
        await person.press("a", "1", "enter")
        await person.sees("$ rm made")
        await asyncio.sleep(REACTION_SECONDS)
        await person.press("a", "2", "enter")
        (ended,) = await until(lambda: told(person.intake, name, "run.cancelled"))
        answers = [one["data"] for one in told(person.intake, name, "attention.answered")]
    ours = {"via": "control", "by": "aep-tui"}
    assert answers == [{"answer": {"option": option}} | ours for option in ("allow", "deny")]
    assert ended["data"]["reason"] == "a request was rejected"
    assert (server.project / "made").read_text() == "x\n"


async def test_words_and_questions_reach_the_model_or_nothing_is_sent(server):
    async with watching(server.feed()) as intake:
        name = await server.prompt()
        hedged = await answer(intake, server, name, {"option": "allow", "text": "if it is safe"})
        assert hedged.phase is Phase.REFUSED
        assert not (server.project / "made").exists()
        await answer(intake, server, name, {"option": "allow"})
        await answer(intake, server, name, {"option": "deny", "text": "keep it"})
        await server.waiting(name, "question")
        assert server.last_shown.endswith("feedback: keep it")
        values = {"0": "dark green", "1": ["S", "L"]}
        await answer(intake, server, name, {"option": "answer", "values": values}, "question")
        await until(lambda: told(intake, name, "run.finished"))
    assert '"Which colour?"="dark green", "Which sizes?"="S, L"' in server.last_shown


async def test_an_answer_that_loses_a_race_is_too_late_and_a_run_is_cancelled(server):
    async with watching(feed := server.feed()) as intake:
        request = await server.waiting(name := await server.prompt())
        await until(lambda: told(intake, name, "attention.requested"))
        await until(lambda: feed.state is FeedState.LIVE)
        (session,), outbox = intake.store.named(name), intake.outbox
        async with feed._channel.mirror.turn:  # so the news is still on its way
            attempt = outbox.prepare(session, request, {"option": "deny"})
            sending = asyncio.create_task(outbox.deliver_answer(attempt, request))
            await until(lambda: attempt.was_sent)
            await server.call(f"/permission/{request}/reply", {"reply": "once"})
        await sending
        assert attempt.phase is Phase.REFUSED
        await until(lambda: len(told(intake, name, "attention.requested")) == 2)
        (answered,) = told(intake, name, "attention.answered")
        assert answered["data"] == {"answer": {"option": "allow"}, "via": "oob"}

        assert (await outbox.steer(session, CANCEL, "an earlier run")).phase is Phase.REFUSED
        assert (await outbox.steer(session, CANCEL, answered["run"])).phase is Phase.ACCEPTED
        await until(lambda: told(intake, name, "run.cancelled"))
        closed = [one["data"]["resolution"] for one in told(intake, name, "attention.resolved")]
    assert closed == ["answered", "dismissed"]
    assert (server.project / "made").exists()


async def test_a_restart_loses_and_doubles_nothing(server):
    async with watching(feed := server.feed()) as intake:
        name = await server.prompt()
        await until(lambda: told(intake, name, "attention.requested"), 60)
        await until(lambda: feed.state is FeedState.LIVE)
        known = intake.store.journal.end
        server.kill()
        await until(lambda: feed.state is FeedState.RETRYING)
        server.start()  # not in a thread, with which the seal would die
        feed.backoff.wake()
        await until(lambda: told(intake, name, "run.cancelled"), 60)
        news = intake.store.journal.events(range(known, intake.store.journal.end))
        assert [event.type for event in news] == ["attention.resolved", "run.cancelled"]
        assert not intake.store.collisions


async def test_its_stream_is_counted_as_the_model_did_and_once_beside_its_server(
    server, real_environment
):
    def total(*sources):
        return asyncio.to_thread(summary, "--strict", *sources, env={"AEP_TOKEN": PASSWORD})

    (log := server.home / "model.jsonl").unlink(missing_ok=True)
    steps = [{"shell": "echo hi"}, {"shell": "ls no-such-folder"}, {"say": "Done."}]
    command = [*sealed(server.home, steps), "run", "--auto", "--format", "json", "go"]
    with Path("run.jsonl").open("w") as stream:
        quiet = {"stdin": subprocess.DEVNULL, "stdout": stream, "env": real_environment}
        await asyncio.to_thread(subprocess.check_call, command, **quiet)
    replies = sum(not json.loads(line)["side_job"] for line in log.read_text().splitlines())
    alone, served = await total("run.jsonl"), await total(server.address)
    assert picked(alone["tools"], ["completed", "failed"]) == {"completed": 1, "failed": 1}
    assert (alone["tokens"]["input"], alone["tokens"]["output"]) == (replies * 1000, replies * 50)
    both, counts = await total("run.jsonl", server.address), ["sessions", "runs", "tools", "tokens"]
    assert picked(both, counts) == picked(served, counts)


async def test_its_password_is_needed_and_never_leaves_the_machine_in_the_clear(server):
    done = await asyncio.to_thread(cli, "summary", server.address, env={"AEP_TOKEN": "wrong"})
    assert (done.returncode, "refused the password" in done.err) == (1, True)
    with pytest.raises(UserError, match="not on this machine"):
        OpenCodeServer("opencode://build-1.invalid:4096")


async def test_a_second_copy_is_not_called_too_late_when_the_first_got_through(server, monkeypatch):
    async def lose_the_reply(*path, **given):
        await post(*path, **given)
        raise TimeoutError

    async with watching(feed := server.feed()) as intake:
        name, post, doubts = await server.prompt(), feed._api.post, []
        monkeypatch.setattr(feed._api, "post", lose_the_reply)
        attempt = await answer(intake, server, name, {"option": "allow"})
        await feed._channel.send(attempt.command, lambda *why: doubts.append(why))
        await until((server.project / "made").exists)
        await intake.drained(settled=True)
        assert not told(intake, name, "control.rejected")
        assert (attempt.phase, len(doubts)) == (Phase.SILENT, 1)
