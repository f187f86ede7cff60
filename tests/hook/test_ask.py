"""`aep-tui ask`, started as cron would start it, against real viewers."""

import asyncio
import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import time

import pytest
from support.events import jsonl
from support.running import cli, until, wait_until, watching
from support.shared import AEP_TUI
from support.sshd import attended
from support.terminal import Terminal

from aep_tui import private
from aep_tui.control.sight import REACTION_SECONDS
from aep_tui.errors import UserError
from aep_tui.feeds.intake import Intake
from aep_tui.feeds.listen.hooks import HookListener, identity
from aep_tui.feeds.listen.presence import Presence
from aep_tui.hook.finder import Finder
from aep_tui.model.store import Store

ASK = AEP_TUI, "ask", "Deploy?"


@pytest.fixture
def start(home):
    """With HOME and no other variable."""
    started, pipes = [], dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)

    def start(*command, home=home):
        started.append(subprocess.Popen(command, env={"HOME": str(home)}, text=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def outcome(process):
    out, err = process.communicate(timeout=15)
    assert "crashed" not in err
    return process.returncode, out


@contextlib.contextmanager
def open_viewer():
    with Terminal(AEP_TUI) as terminal:
        wait_until((private.runtime_folders()[-1] / f"viewer-{terminal.process.pid}.sock").exists)
        yield terminal


@contextlib.contextmanager
def asked(start, *options):
    """A viewer's end of the socket, which sends what no real one would."""
    path = private.runtime_folders()[-1] / "viewer-1.sock"
    with socket.create_server(str(path), family=socket.AF_UNIX) as server:
        ask = start(*ASK, *options)
        with (connection := server.accept()[0]), connection.makefile("rb") as lines:
            request = [json.loads(lines.readline()) for _ in range(2)][1]

            def reply(answer, **changes):
                to = {"session": request["session"], "subject": request["id"]}
                command = {"id": "c", "type": "control.attention.respond"} | to | changes
                connection.sendall(jsonl([command | {"data": {"answer": answer}}]))
                return None if changes else json.loads(lines.readline())["type"]

            yield ask, reply
    path.unlink()


def test_a_cron_job_is_named_answered_once_and_remembered(start, tmp_path):
    (tmp_path / "nightly.sh").write_text(f"{AEP_TUI} ask 'Deploy?' --timeout 600 && echo deployed")
    with open_viewer() as first, open_viewer() as second:
        script = start("/bin/sh", "-e", "nightly.sh", "hunter2")
        for viewer in (first, second):
            viewer.wait_for(r"(?s)expires in \d+m.*Deploy\?.*nightly.sh in /.* on .*2 no")
        assert "hunter2" not in first.text()
        first.type("a", "1", "\r")
        assert outcome(script) == (0, "yes\ndeployed\n")
        second.wait_gone("Attention")
        second.type("d")
        second.wait_for(r"(?s)1 decision.*Deploy\?.*yes")
        interrupted = start(*ASK)
        first.wait_for("1 needs you")
        interrupted.send_signal(signal.SIGINT)
        assert outcome(interrupted) == (-signal.SIGINT, "")
        first.wait_for("nobody needs you")
        second.type("q")
        dismissed = start(*ASK, "--wait")
        first.wait_for("1 needs you")
        time.sleep(REACTION_SECONDS)
        first.type("a", "x")
        assert outcome(dismissed) == (4, "")


def test_it_waits_for_a_viewer_only_when_told_to(start):
    waiting = start(*ASK, "--wait", "--option", "now", "--option", "later")
    assert outcome(start(*ASK)) == (4, "")
    with open_viewer() as viewer:
        viewer.wait_for("2 later")
        hasty = start(*ASK)
        viewer.wait_for("2 need you")
        viewer.process.kill()
        assert outcome(hasty) == (4, "")
    with open_viewer() as viewer:
        viewer.wait_for("2 later")
        viewer.type("a", "2", "r", *"no", "\r")
        assert (*waiting.communicate(timeout=15), waiting.returncode) == ("later\n", "no\n", 1)


def test_nothing_but_the_first_option_alone_is_a_yes(start):
    wrong = [{"text": "yes"}, {"option": "YES"}, {"option": ["yes"]}, {"values": {}}, {}, "yes"]
    with asked(start) as (ask, reply):
        reply({"option": "yes"}, subject="another")
        for answer in (*wrong, None, {"option": "yes", "text": "but only to staging"}):
            assert reply(answer) == "control.rejected", answer
        assert reply({"option": "no", "text": "yes"}) == "control.accepted"
        assert outcome(ask) == (1, "no\n")


def test_a_timeout_or_a_dismissal_ends_even_a_wait(start):
    with asked(start, "--wait", "--timeout", "0.1") as (ask, _):
        assert outcome(ask) == (4, "")
    with asked(start, "--wait") as (ask, reply):
        reply(None, type="dismissed")
    assert outcome(ask) == (4, "")


def test_a_prompt_that_is_an_option_of_ours_and_other_wrong_usage_exit_2(start):
    cases = [["--help"], ["-h"], ["--version"], [""], ["--option", "--option", "a"]]
    cases += [["Go?", "--timeout", "nan"], ["Go?", "--option", "a", "--option", "a"]]
    for arguments, ask in [(case, start(AEP_TUI, "ask", *case)) for case in cases]:
        assert outcome(ask)[0] == 2, arguments


@pytest.mark.parametrize("viewers", ["{}/a", "", "relative", "/dev/null/a", "{}/" + "long" * 30])
async def test_a_viewer_is_found_once_from_any_login_of_its_home(viewers, monkeypatch, sockets):
    def found(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value.format(sockets))
        return len([connection.close() for connection in Finder().connect()])

    assert not found(XDG_RUNTIME_DIR=viewers)
    ours, common = identity(), private.runtime_folders()[-1]
    listening = asyncio.create_task(HookListener(Presence()).run(Intake(Store()), follow=True))
    await until(lambda: any(common.glob("*.sock")))
    for askers in (viewers, "", "/dev/null/b", "{}/b"):
        assert (found(XDG_RUNTIME_DIR=askers), identity()) == (1, ours)
    assert not found(HOME="{}/another")
    listening.cancel()
    await asyncio.wait([listening])
    assert not any(common.glob("*.sock"))
    shutil.rmtree(common)


def test_a_folder_in_tmp_that_is_not_ours_alone_is_never_used(sockets, tmp_path):
    own, common = private.runtime_folders()
    os.chmod(common, 0o770)
    with pytest.raises(UserError, match="only you"):
        Finder().connect()
    common.rmdir()
    common.symlink_to(tmp_path)
    assert private.runtime_folders() == [own]
    common.unlink()


async def test_a_job_on_a_server_is_answered_by_respond_and_not_by_a_dead_link(sshd, start):
    def requests():
        return [name for session in intake.store.sessions for name in session.requests]

    host = sshd.host("build-1")
    async with watching(attended(host)) as intake:
        await until(host.takes_hooks)
        far, ask = host.pid, start(*ASK, home=host.home)
        (request,) = await until(requests)
        done = await asyncio.to_thread(cli, "respond", host.url, request, "--option", "yes")
        assert (done.out, outcome(ask)) == ("accepted\n", (0, "yes\n"))
        hasty, patient = start(*ASK, home=host.home), start(*ASK, "--wait", home=host.home)
        await until(lambda: len(requests()) == 3)
        os.kill(far, signal.SIGKILL)
        assert await asyncio.to_thread(outcome, hasty) == (4, "")
        await until(lambda: len(requests()) == 4)
        (again,) = [session for session in intake.store.sessions if not session.has_ended]
        (request,) = again.requests
        attempt = intake.outbox.prepare(again, request, {"option": "no"})
        await intake.outbox.deliver_answer(attempt, request)
        assert outcome(patient) == (1, "no\n")
