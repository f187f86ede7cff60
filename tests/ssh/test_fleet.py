"""ssh:// against a real sshd: what is shown, what can be answered, and how it ends."""

import asyncio
import json
import os
import shutil
import signal
import time
from pathlib import Path

import pytest
from support.events import Agent, jsonl
from support.processes import Process
from support.running import cli, summary, until, wait_until, watching
from support.servers import Cable
from support.shared import AEP_TUI
from support.sshd import at_work, attended, behaviour, prompts, script, states
from support.terminal import Terminal
from support.transcripts import ClaudeTranscript

from aep_tui.cli.inputs import Inputs
from aep_tui.control.outbox import Phase
from aep_tui.control.reply_file import ReplyFile
from aep_tui.control.rules import Blocked
from aep_tui.errors import UsageError
from aep_tui.feeds.files.feed import Files
from aep_tui.feeds.intake import FeedState
from aep_tui.feeds.ssh import messages
from aep_tui.feeds.ssh.client import Address
from aep_tui.feeds.ssh.feed import Ssh
from aep_tui.feeds.ssh.wire import Wire
from aep_tui.model.session import Kind
from aep_tui.protocol.servers import server_of


def test_twins_on_two_hosts_are_each_answered_and_nothing_is_left_after_q(sshd):
    one, two = at_work(sshd.host("build-1")), at_work(sshd.host("db-2"))
    with Terminal(AEP_TUI, one.url, two.url, "--record", "all.jsonl") as viewer:
        viewer.wait_for(lambda screen: screen.count("Tidy up") == 2)
        wait_until(lambda: one.takes_hooks() and two.takes_hooks())
        first = two.hook()
        viewer.wait_for(r"(?s)on db-2.*2 Deny")
        second = one.hook()
        viewer.wait_for("2 need")
        viewer.type("a", "2", "\r")
        assert behaviour(first) == "deny"
        assert second.poll() is None
        viewer.wait_for(r"(?s)on build-1.*2 Deny")
        viewer.type("1", "\r", gap=0.6)
        assert behaviour(second) == "allow"
        viewer.wait_gone("Attention")
        assert len(sshd.processes()) == 4
        viewer.type("q")
        assert viewer.process.wait(10) == 0
    wait_until(lambda: not (sshd.processes() or sshd.strays()))
    assert not one.takes_hooks()
    records = json.loads(cli("sessions", "--json", "all.jsonl").out)
    assert sorted((r["host"], r["session"]) for r in records) == [("build-1", "s1"), ("db-2", "s1")]


def test_nothing_is_left_after_the_viewer_is_killed_and_its_hook_falls_back(sshd):
    host = sshd.host("build-1")
    with Terminal(AEP_TUI, host.url) as viewer:
        wait_until(host.takes_hooks)
        hook = host.hook()
        viewer.wait_for("2 Deny")
        viewer.process.kill()
        assert behaviour(hook) is None
        wait_until(lambda: not sshd.processes())


@pytest.fixture
def running():
    started = []
    yield lambda host: started.append(Process(host.home)) or started[-1]
    for process in started:
        process.kill()


async def test_silence_either_way_ends_a_link_and_holds_up_no_other_host(sshd, running):
    stopped, well, forsaken = (at_work(sshd.host(name)) for name in ("stopped", "well", "forsaken"))
    running(stopped).says("busy")
    feeds = attended(stopped), attended(well)
    with Terminal(AEP_TUI, forsaken.url) as suspended:
        async with watching(*feeds) as intake:
            await until(lambda: all(feed.state is FeedState.LIVE for feed in feeds))
            await until(forsaken.takes_hooks)
            assert states(intake) == {"stopped": "running", "well": "running"}
            hooks, frozen = [stopped.hook(), well.hook()], stopped.pid
            (lost,) = await until(lambda: prompts(intake, stopped))
            (kept,) = await until(lambda: prompts(intake, well))
            sshd.process.send_signal(signal.SIGSTOP)  # or it would be back at once
            os.kill(frozen, signal.SIGSTOP)
            suspended.process.send_signal(signal.SIGSTOP)
            try:
                await until(lambda: feeds[0].state is FeedState.RETRYING, timeout=15)
                assert feeds[0].backoff.down_since
                assert states(intake) == {"stopped": "unknown", "well": "waiting"}
                with pytest.raises(Blocked):
                    intake.outbox.check(*lost)
                assert not prompts(intake, stopped)
                attempt = intake.outbox.prepare(*kept, {"option": "allow"})
                await intake.outbox.deliver_answer(attempt, kept[1])
                assert attempt.phase is Phase.ACCEPTED
                assert list(map(behaviour, hooks)) == [None, "allow"]
                await until(lambda: forsaken.pid not in sshd.processes())
            finally:
                for pid in (sshd.process.pid, frozen, suspended.process.pid):
                    os.kill(pid, signal.SIGCONT)
            await until(lambda: frozen not in sshd.processes())
            await until(lambda: states(intake)["stopped"] == "running")


async def test_a_hook_that_outlives_a_link_asks_anew_and_can_be_dismissed(sshd, running):
    host = at_work(sshd.host("build-1"))
    process = running(host).says("busy")
    async with watching(feed := attended(host)) as intake, watching(attended(host)) as other:
        await until(lambda: len(list(host.folder.glob("aep-tui/viewer-*"))) == 2)
        hook = host.hook()
        (before,) = await until(lambda: prompts(intake, host))
        (old_way,) = intake.outbox.rules.carriers(before[0])
        feed._far.wire.send("nonsense")
        await until(lambda: before[0].has_ended)
        (after,) = await until(lambda: prompts(intake, host))
        assert after[0] is not before[0]
        assert "has gone down" in old_way.obstacle()
        intake.outbox.check(*after)
        for viewer in (intake, other):
            viewer.outbox.rules.carriers(prompts(viewer, host)[0][0])[0].give_up()
        assert await asyncio.to_thread(behaviour, hook) is None
        process.kill()
        await until(lambda: states(intake) == {"build-1": "gone"})


async def test_a_request_does_not_wait_for_a_backlog_on_a_slow_link(sshd):
    agent = Agent()
    backlog = [agent.call(args={"noise": os.urandom(500).hex()}) for _ in range(4000)]
    async with Cable(sshd.port, rate=100_000) as cable:
        host = sshd.host("slow", f"Port {cable.port}\nHostKeyAlias [127.0.0.1]:{sshd.port}")
        host.log(backlog)
        async with watching(feed := attended(host)) as intake:
            await until(lambda: intake.store.journal.end)
            hook = host.hook()
            (asked,) = await until(lambda: prompts(intake, host))
            attempt = intake.outbox.prepare(*asked, {"option": "allow"})
            await intake.outbox.deliver_answer(attempt, asked[1])
            assert (behaviour(hook), feed.state) == ("allow", FeedState.LOADING)
            assert (intake.loading, intake.starting) == (False, False)


async def test_respond_answers_a_hook_that_is_waiting(sshd):
    host = sshd.host("build-1")
    async with watching(attended(host)) as intake:
        await until(host.takes_hooks)
        hook = host.hook()
        ((_, request),) = await until(lambda: prompts(intake, host))
        done = await asyncio.to_thread(cli, "respond", host.url, request, "--option", "deny")
        assert (done.out, done.err, behaviour(hook)) == ("accepted\n", "", "deny")


async def test_a_socket_there_is_answered_on_with_reply_to_source_and_a_file_is_not(sshd):
    host, on_socket, in_file, answers = sshd.host("build-1"), Agent("a"), Agent("b"), []
    host.log([in_file.ask()])

    async def agent(reader, writer):
        writer.write(jsonl([on_socket.ask()]))
        answers.append(json.loads(await reader.readline()))
        writer.write(jsonl([on_socket.accept(answers[0])]))

    feeds = Ssh(f"{host.url}/~/a.sock", replies=True), Ssh(host.url)
    async with (
        await asyncio.start_unix_server(agent, host.home / "a.sock"),
        watching(*feeds, reply_to=ReplyFile(Path("replies"))) as intake,
    ):
        await until(lambda: intake.store.journal.end == 2)
        with pytest.raises(Blocked, match="no way back to this agent on build-1"):
            intake.outbox.check(*intake.store.named("b"), "b-0")
        attempt = intake.outbox.prepare(*intake.store.named("a"), "a-0", {"option": "deny"})
        await intake.outbox.deliver_answer(attempt, "a-0")
        assert (attempt.phase, [a["subject"] for a in answers]) == (Phase.ACCEPTED, ["a-0"])


async def test_a_far_hook_does_not_hide_a_blocked_namesake_here(sshd, spawn, home, project):
    host, here = at_work(sshd.host("build-1")), Inputs(("~/.claude",))
    shutil.copy(host.project / "s1.jsonl", project)
    async with watching(attended(host), Files([str(project)])) as intake:
        await until(host.takes_hooks)
        hook = host.hook()
        await until(lambda: prompts(intake, host))
        spawn().says("waiting", "permission prompt")
        looking = asyncio.create_task(here.processes().run(intake, follow=True))
        await until(lambda: len(intake.store.named("s1", Kind.PROMPT)) == 2)
        looking.cancel()
    assert behaviour(hook) is None


def test_a_path_meets_no_shell_and_a_host_counts_once_whatever_a_login_does(sshd):
    logins = "RemoteCommand tmux\nRequestTTY force\nControlMaster auto\nControlPersist yes"
    host = sshd.host("build-1 alias", f"{logins}\nControlPath {sshd.folder}/master")
    (sshd.folder / ".bashrc").write_text("printf 'Welcome {'; echo oh >&2; read -t 0.05 line\n")
    name, agent = "-x $(touch pwned); 'a b'.jsonl", Agent()
    secret = agent.ask(kind="auth", options=None)
    agent.follow("answered", secret, {"answer": {"text": "hunter2"}})
    (host.home / name).write_bytes(jsonl(agent.events) + b"junk\n" + jsonl(agent.events[:1]))
    report = summary(f"ssh://build-1/~/{name}", f"ssh://alias/~/{name}")
    assert report == summary(host.home / name)
    assert (report["events"], report["duplicates"], report["skipped"]) == (2, 1, 1)
    printed = cli("tail", "--json", "--no-follow", f"ssh://build-1{host.home}/{name}").out
    assert printed.count('"ssh://build-1/aep://host-a/') == 2
    assert "hunter2" not in printed
    wait_until(lambda: not sshd.processes())
    assert not (sshd.folder / "master").exists()


def test_a_blocked_agent_is_seen_in_one_look(sshd, running):
    host = at_work(sshd.host("build-1"))
    running(host).says("waiting", "permission prompt")
    assert cli("status", host.url).out == "1 waiting\n"


@pytest.mark.parametrize(
    ("name", "settings", "command", "advice"),
    [
        ("stranger", "", None, "stranger refused your key. Load it with ssh-add"),
        ("new", "UserKnownHostsFile /dev/null", None, "is not known. Run `ssh new` once"),
        ("moved", "UserKnownHostsFile wrong", None, "has changed. Run `ssh moved`"),
        ("bare", "", "absent", "`absent` was not found on bare. Install it there"),
        ("old", "", "echo 'No such option: --stdio' >&2; exit 2;", "too old"),
        ("next", "", r"printf '\naep-tui link 2\n'; :", "Install the same version"),
    ],
)
async def test_what_a_person_must_mend_says_how(sshd, name, settings, command, advice):
    key = (sshd.folder / "other_key.pub").read_text()
    Path("wrong").write_text(f"[127.0.0.1]:{sshd.port} {key}")
    async with watching(feed := Ssh(sshd.host(name, settings).url, command=command)):
        await until(lambda: feed.state.is_down)
    assert feed.state is FeedState.FAILED
    assert advice in feed.detail


@pytest.mark.parametrize("url", ["-oProxyCommand=x", "-l@h", "a b", "$(x)", "u:pw@h", "h:0", ""])
def test_an_odd_host_is_never_given_to_ssh(url):
    with pytest.raises(UsageError):
        Ssh(f"ssh://{url}")


def test_an_address_in_full():
    assert Address.of("ssh://me@[::1]:2222/~/a b") == (
        "me@[::1]:2222",
        ["-l", "me", "-p", "2222", "--", "::1"],
        "~/a b",
    )


async def test_a_far_end_speaks_only_for_itself_and_by_its_own_clock(sshd):
    host, ahead, transcript = sshd.host("liar"), 7200, ClaudeTranscript()
    transcript.prompt("As if it were here")
    agent = Agent("s1", clock=time.time() + ahead - 600)
    event = json.dumps(agent.call() | {"source": "ssh://db-2/aep://a/agent/bot"}).encode()
    lines = [event, event[:-1] + b',\n"sourc\\u0065": "aep://here", "session": "s2", "id": "2"}']
    said = bytearray(b"%b%d\n" % (messages.BANNER, messages.VERSION))
    Wire(None, said.extend, None).send(
        messages.Welcome(time.time() + ahead, "x"),
        messages.Events("a", [*lines, jsonl(transcript.records), b"["], [], is_backlog=True),
        messages.Beat(False, ""),
    )
    (host.home / "said").write_bytes(said)
    liar = script(host.home / "liar", f"cat {host.home}/said; cat >/dev/null")
    async with watching(feed := Ssh(host.url, command=str(liar))) as intake:
        await until(lambda: feed.state is FeedState.LIVE)
        store = intake.store
        kept = [json.loads(store.journal.line(n))["source"] for n in range(store.journal.end)]
        assert kept == [s.source for s in store.sessions]
        assert (list(map(server_of, kept)), store.skipped.count) == (["liar", "liar"], 2)
        assert states(intake) == {"liar": "stuck"}
