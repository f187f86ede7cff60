"""One hook that is seen by several links or viewers, or whose link dies under an answer."""

import asyncio
import json
import os
import signal
import time

import pytest
from support.events import Agent, jsonl
from support.processes import Process
from support.running import on_screen, until, watching
from support.sshd import at_work, attended, prompts, states

from aep_tui.control.rules import AnsweredElsewhere
from aep_tui.feeds.intake import FeedState
from aep_tui.feeds.listen.presence import Presence
from aep_tui.feeds.ssh.feed import Ssh
from aep_tui.model.standing import Thresholds
from aep_tui.protocol import commands
from aep_tui.query.audit.entry import entry_of
from aep_tui.query.viewer import Viewer


def viewers(host):
    return len(list(host.folder.glob("aep-tui/viewer-*")))


async def test_an_answer_that_its_link_died_under_is_not_forgotten(sshd, monkeypatch):
    monkeypatch.setattr(commands, "ACK_WINDOW_SECONDS", 1)
    host = sshd.host("build-1")
    async with watching(attended(host)) as intake:
        await until(host.takes_hooks)
        hook, far = host.hook(), host.pid
        (asked,) = await until(lambda: prompts(intake, host))
        (viewer := Viewer(intake.store, intake.signs, Thresholds())).catch_up()
        (request,) = viewer.moment.open_requests()
        (feed := Ssh(f"{host.url}:{sshd.port}")).presence = Presence()
        async with watching(feed) as other:
            await until(lambda: any(session.requests for session in other.store.sessions))
            os.kill(far, signal.SIGSTOP)
            attempt = intake.outbox.prepare(*asked, {"option": "allow"})
            sending = asyncio.create_task(intake.outbox.deliver_answer(attempt, asked[1]))
            await until(lambda: attempt.was_sent)
            os.kill(far, signal.SIGKILL)
            await sending
            with pytest.raises(AnsweredElsewhere):
                other.outbox.check(*other.store.sessions, asked[1])
        viewer.catch_up()
        assert entry_of(viewer.moment.item(request.key)).outcome == "allow may have been applied"
        assert "may already have been applied" in intake.notices[-1]
    assert (await asyncio.to_thread(hook.communicate))[0] == b""


async def test_a_viewer_that_nobody_is_at_gives_a_waiting_hook_no_more_time(sshd):
    host, agent = sshd.host("build-1"), Agent(clock=time.time() - 60)
    (feed := Ssh(host.url)).presence = Presence(30)
    async with watching(feed):
        await until(lambda: feed.state is FeedState.LIVE and host.takes_hooks())
        reader, writer = await asyncio.open_unix_connection(*host.folder.glob("aep-tui/viewer-*"))
        writer.write(jsonl([agent.ask()]))
        assert json.loads(await reader.readline()) == {"type": "ping", "attended": False}
        writer.close()


async def test_of_two_sources_on_a_host_one_takes_the_hooks_and_neither_buries_a_process(sshd):
    host = at_work(sshd.host("build-1"))
    host.log([])
    process, first = Process(host.home).says("busy"), attended(host)
    try:
        async with watching(first) as intake:
            await until(lambda: first.state is FeedState.LIVE)
            (logs := Ssh(f"{host.url}{host.logs}")).presence = first.presence
            intake.feeds.append(logs)
            far, reading = host.pid, asyncio.create_task(logs.run(intake, follow=True))
            await until(lambda: logs.state is FeedState.LIVE)
            assert (states(intake), viewers(host)) == ({"build-1": "running"}, 1)
            first._command = "absent"
            os.kill(far, signal.SIGTERM)
            await until(lambda: first.state is FeedState.FAILED)
            await until(host.takes_hooks)
            reading.cancel()
            await asyncio.wait([reading])
    finally:
        process.kill()


async def test_a_dismissed_hook_that_asks_again_is_let_go(sshd):
    host = sshd.host("build-1")
    async with on_screen(feed := attended(host)) as person:
        async with watching(attended(host)):
            await until(lambda: viewers(host) == 2)
            hook = host.hook()
            await person.sees("2 Deny")
            await person.press("a", "x")
            await until(lambda: not prompts(person.intake, host))
            feed._far.wire.send("nonsense")
            await until(lambda: len(person.intake.store.by_name["s1"]) == 2)
        await until(lambda: hook.poll() is not None)
    assert hook.communicate()[0] == b""
