"""Claude Code's status files: who is alive, idle, blocked or gone, and the card for the blocked."""

import asyncio
import contextlib
import json
import os
import re
import signal
import subprocess
import time

import pytest
from support.agents import OWN_PROMPT, shell, start_agent
from support.events import jsonl, load
from support.running import cli, sessions, summary, until, watching
from support.shared import AEP_TUI
from support.signs import Onlooker
from support.terminal import Terminal
from support.transcripts import ClaudeTranscript, conversation, write

from aep_tui.cli.inputs import Inputs
from aep_tui.control.alerts import Alerts
from aep_tui.feeds.processes import feed, probe, stand_in
from aep_tui.model.reading.liveness import known_of
from aep_tui.model.reading.moment import Moment
from aep_tui.model.session import Kind, Session
from aep_tui.model.signs import Sign, Signs
from aep_tui.model.store import Store
from aep_tui.protocol.emit import SessionWriter
from aep_tui.protocol.event import PROMPT_MARK, format_time
from aep_tui.query.attention.queue import Queue

pytestmark = pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="needs Linux")
ELSEWHERE = "linux:another-machine:pid:[4026531836]"


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(feed, "_POLL_SECONDS", 0.01)
    monkeypatch.setattr(stand_in, "_PATIENCE_SECONDS", 0.2)


def looking(home, records=None):
    """A function that takes one more look, and gives the sign of a session."""
    store = load(records or conversation("s1"))
    signs, processes = Signs(store), Inputs((str(home / ".claude"),)).processes()
    onlooker = Onlooker(store, signs)
    return lambda name="s1": processes.look(signs) or onlooker.sign(name)


@contextlib.asynccontextmanager
async def following(project):
    inputs = Inputs((str(project),))
    async with watching(*inputs.feeds(), inputs.processes()) as intake:
        intake.onlooker, intake.rings = Onlooker(intake.store, intake.signs), []
        ringing = asyncio.create_task(Alerts(intake).run(intake.rings.append))
        yield intake
        ringing.cancel()
        assert not intake.store.skipped.mishaps


def cards(intake):
    intake.onlooker.known("")
    return Queue(intake.onlooker.moment).pending(time.time())


def in_a_call(name="Bash", arguments=None):
    transcript = ClaudeTranscript()
    transcript.prompt("Tidy up")
    transcript.use("t", name, arguments or {"command": "rm -rf build"})
    return transcript


def hook(session, *later):
    writer, now = SessionWriter("here", "claude-code", session), format_time(time.time())
    writer.source += f"{PROMPT_MARK}1"
    asked = writer.event("attention.requested", now, {"kind": "permission", "prompt": "Hook?"})
    return jsonl([asked, *(writer.event(kind, now, {}, subject=asked["id"]) for kind in later)])


@pytest.mark.parametrize(
    ("said", "sign"),
    [
        (["busy"], Sign.ALIVE),
        (["idle"], Sign.IDLE),
        (["waiting", "permission prompt"], Sign.BLOCKED),
        (["waiting", "input needed"], Sign.BLOCKED),
        (["waiting", "dialog open"], Sign.ALIVE),
        (["something new"], Sign.ALIVE),
        ([None], Sign.ALIVE),
    ],
)
def test_a_process_is_believed_until_it_dies(home, spawn, said, sign):
    process, look = spawn().says(*said), looking(home)
    assert look() is sign
    process.child.kill()
    os.waitid(os.P_PID, process.child.pid, os.WEXITED | os.WNOWAIT)  # a zombie
    assert look() is looking(home)() is Sign.DEAD


def test_a_clean_exit_and_a_change_of_session_each_leave_one_dead(home, spawn):
    process, look = spawn().says("busy"), looking(home, conversation("s1") + conversation("s2"))
    assert (look("s1"), look("s2")) == (Sign.ALIVE, None)
    process.says("busy", sessionId="s2")
    assert (look("s1"), look("s2")) == (Sign.DEAD, Sign.ALIVE)
    process.says("busy", sessionId="s1")
    assert (look("s1"), look("s2")) == (Sign.ALIVE, Sign.DEAD)
    process.path.unlink()
    assert look("s1") is Sign.DEAD


def test_of_two_processes_with_one_session_the_living_one_counts(home, spawn):
    first, second, look = spawn().says("waiting"), spawn().says("idle"), looking(home)
    assert look() is Sign.BLOCKED
    first.kill()
    assert look() is Sign.IDLE
    second.says("busy", pid=2**22, procStart="1", pidDomain=ELSEWHERE)
    assert look() is None


def test_a_pid_that_another_process_has_now_is_dead(home, spawn):
    spawn().says("busy", procStart="1")
    assert looking(home)() is Sign.DEAD


def test_of_a_process_on_another_machine_nothing_is_known(home, spawn):
    spawn().says("waiting", procStart="1", startedAt=1000, pidDomain=ELSEWHERE)
    assert looking(home)() is None


def test_with_no_proc_a_process_is_asked_after_as_on_macos(home, spawn, monkeypatch, require):
    process = spawn()
    command = [require("ps") or "ps", "-o", "lstart=", "-p", str(process.child.pid)]
    start = subprocess.check_output(command, text=True, env=os.environ | {"LC_ALL": "C"}).strip()
    monkeypatch.setattr(probe, "PROC", "/nowhere")
    process.says("busy")
    assert looking(home)() is None  # it is in a container
    process.says("busy", pidDomain="darwin", procStart="Mon Jan  1 00:00:00 2001")
    assert looking(home)() is Sign.DEAD
    process.says("busy", procStart=start)
    assert (look := looking(home))() is Sign.ALIVE
    process.kill()
    assert look() is looking(home)() is Sign.DEAD


@pytest.mark.parametrize("content", [b"", b'{"pid":', b"[]", b'{"pid":-1,"sessionId":"s1"}'])
def test_a_file_that_is_half_written_changes_nothing(home, spawn, content):
    process, look = spawn().says("idle"), looking(home)
    assert look() is Sign.IDLE
    process.path.write_bytes(content)
    os.mkfifo(process.path.with_name("1.json"))
    assert (look(), looking(home)()) == (Sign.IDLE, None)


def test_a_transcript_that_is_ahead_of_the_file_overrules_it(home, spawn):
    process, transcript = spawn().says("idle"), ClaudeTranscript(ago=-5)
    transcript.prompt("Go on")
    assert (look := looking(home, transcript.records))() is Sign.ALIVE
    process.kill()
    assert look() is None


def test_a_subagent_lives_and_dies_with_its_parent(home, spawn):
    parent, child = in_a_call("Agent"), ClaudeTranscript(ago=50)
    child.prompt("Look around")
    side = [r | {"isSidechain": True, "agentId": "a", "uuid": "side"} for r in child.records]
    process, look = spawn().says("idle"), looking(home, parent.records + side)
    assert look("agent-a") is Sign.ALIVE
    process.kill()
    assert look("agent-a") is Sign.DEAD


def test_a_session_that_is_only_listed_is_known_too(home, spawn):
    read, store = load(conversation("s1")), Store()
    brief = Moment(read).summary(read.sessions[0]).brief()
    session = store.listed[brief.source, "s1"] = Session.listed(brief)
    spawn().says("waiting", "permission prompt")
    (changes := store.changes()).take()
    Inputs((str(home),)).processes().look(signs := Signs(store))
    known = known_of(Moment(store), signs, session, time.time())
    assert (known.sign, known.detail) == (Sign.BLOCKED, "permission prompt")
    assert changes.take() == {session}


def test_only_a_source_in_the_agents_home_brings_its_processes(project, spawn, tmp_path):
    spawn().says("busy")
    for source, count in ((project / "*.jsonl", 1), (tmp_path / "logs", 0), ("tcp://h:1", 0)):
        Inputs((str(source),)).processes().look(signs := Signs(Store()))
        assert len(signs.processes) == count


def test_summary_says_what_it_did(project, spawn):
    write(project, "s1", in_a_call().records)
    before = summary()
    spawn().says("waiting", "permission prompt")
    assert summary() == before


@pytest.mark.parametrize("ending", ["answered", "dismissed"])
async def test_a_blocked_agent_has_a_card_until_it_moves_on_or_dies(project, spawn, quick, ending):
    write(project, "s1", in_a_call().records)
    process = spawn().says("busy")
    async with following(project) as intake:
        await intake.onlooker.sees("s1", Sign.ALIVE)
        process.says("waiting", "permission prompt")
        spawn().says("waiting", "permission prompt", sessionId="one that is not shown")
        await until(lambda: intake.rings)
        (card,) = cards(intake)
        assert card.question.context == {"command": "rm -rf build"}
        assert "aep-tui hook --print-config claude-code" in card.question.prompt
        assert not card.question.takes_commands
        assert card.request.call.head.event.tool_name == "Bash"
        process.says("busy") if ending == "answered" else process.kill()
        await until(lambda: not cards(intake))
        closing = intake.store.journal.record(card.request.replies[1])
        assert closing["data"]["resolution"] == ending
        assert intake.rings == ["claude-code needs you"]


async def test_one_that_was_blocked_before_the_viewer_began_is_no_news(project, spawn, quick):
    write(project, "s1", in_a_call().records)
    spawn().says("waiting", "permission prompt")
    async with following(project) as intake:
        await until(lambda: cards(intake))
        await asyncio.sleep(0.2)
        assert not intake.rings


@pytest.mark.parametrize(
    ("names", "asker", "context"),
    [
        ("a", "agent-a", {"command": "make a"}),
        ("ab", "s1", {"one of these": "Bash make a\nBash make b"}),
    ],
)
async def test_a_subagents_call_is_named_only_if_it_is_sure(
    project, spawn, quick, names, asker, context
):
    write(project, "s1", in_a_call("Agent", {"prompt": "Look around"}).records)
    for name in names:
        child, side = (
            ClaudeTranscript(ago=50 - names.index(name)),
            {"isSidechain": True, "agentId": name},
        )
        child.prompt("Look around")
        child.use("u", "Bash", {"command": f"make {name}"})
        records = [record | side | {"uuid": name + record["uuid"]} for record in child.records]
        write(project, f"agent-{name}", records)
    spawn().says("waiting", "permission prompt")
    async with following(project) as intake:
        (card,) = await until(lambda: cards(intake))
        assert (card.ask.session.name, card.question.context) == (asker, context)


async def test_the_card_follows_prompts_that_come_one_after_another(project, spawn, quick):
    transcript = in_a_call()
    transcript.use("u", "Bash", {"command": "make"}, same_message=True)
    path = write(project, "s1", transcript.records)
    spawn().says("waiting", "permission prompt")
    async with following(project) as intake:
        commands = lambda: [card.question.context["command"] for card in cards(intake)]  # noqa: E731
        await until(lambda: commands() == ["rm -rf build"])
        transcript.result("t", "")
        with path.open("ab") as file:
            file.write(jsonl(transcript.records[-1:]))
        await until(lambda: commands() == ["make"])


@pytest.mark.parametrize("asker", ["question", "hook", "subagent's hook", "hook that gave up"])
async def test_the_card_never_doubles_another(project, spawn, quick, asker):
    question = "AskUserQuestion", {"questions": [{"question": "Which?"}]}
    write(project, "s1", in_a_call(*question if asker == "question" else ()).records)
    spawn().says("waiting", "permission prompt")
    hooks = {
        "hook": hook("s1"),
        "subagent's hook": hook("agent-new"),
        "hook that gave up": hook("s1", "attention.timeout", "session.ended"),
    }
    async with following(project) as intake:
        intake.open("hook").push(hooks.get(asker, b""))
        await intake.onlooker.sees("s1", Sign.BLOCKED)
        await asyncio.sleep(0.35)
        assert not any("terminal-" in session.source for session in intake.store.sessions)


async def test_the_card_gives_way_to_a_hook_that_was_slow(project, spawn, quick):
    write(project, "s1", in_a_call().records)
    spawn().says("waiting", "permission prompt")
    async with following(project) as intake:
        await until(lambda: cards(intake))
        intake.open("hook").push(hook("s1"))
        await until(lambda: [card.question.prompt for card in cards(intake)] == ["Hook?"])
        assert len(intake.store.named("s1", Kind.PROMPT)) == 2


def test_the_card_of_a_session_in_a_large_history_shows_its_call(project, spawn):
    write(project, "s1", in_a_call().records, age=7200)
    for number in range(20):
        write(project, f"old{number}", conversation(f"old{number}", "Go " * 5000), age=7200)
    spawn().says("waiting", "permission prompt")
    with Terminal(AEP_TUI, "--keep", "100KiB", size=(80, 24)) as viewer:
        viewer.wait_for(r"(?s)Attention \(1\).*--print-config claude-code.*rm -rf build")


async def test_claude_code_itself_with_no_hook(require, home, project, real_environment):
    for program in ("node", "npm", "bwrap"):
        require(program)
    steps = shell("touch ran; until [ -e go ]; do sleep 0.1; done"), {"say": "All tidy."}
    # From inside a container of our own, its absence would prove nothing.
    sees_all = os.readlink("/proc/self/ns/pid") == "pid:[4026531836]"
    with (
        Terminal(AEP_TUI) as screen,
        start_agent("claude-code", home, steps, real_environment, hooked=False) as agent,
    ):
        agent.wait_for(OWN_PROMPT, 60)
        (path,) = home.glob(".claude/sessions/*.json")
        name = json.loads(path.read_text())["sessionId"]

        async def all_say(state):
            await until(lambda: re.search(rf"(?m)^.[▸▾] . {state} ", screen.text()))
            assert (await asyncio.to_thread(sessions))[name]["state"] == state
            assert (await asyncio.to_thread(cli, "status")).out.startswith(f"1 {state}")

        async with following(project.parent) as intake:
            await intake.onlooker.sees(name, Sign.BLOCKED)
            await all_say("waiting")
            (card,) = await until(lambda: cards(intake))
            assert card.question.context["command"].startswith("touch ran")
            agent.type("\r")
            await intake.onlooker.sees(name, Sign.ALIVE)
            await until(lambda: not cards(intake))
            await all_say("running")
            (home / "project/go").touch()
            await intake.onlooker.sees(name, Sign.IDLE)
            await all_say("idle")
            agent.type(*"/clear", "\r")  # the script begins again
            await until(lambda: name not in path.read_text())
            agent.type(*"more", "\r")
            name = json.loads(path.read_text())["sessionId"]
            await intake.onlooker.sees(name, Sign.BLOCKED)
            os.kill(agent.process.pid, signal.SIGKILL)
            await intake.onlooker.sees(name, Sign.DEAD)
            if sees_all:
                await all_say("gone")
    transcript = next(home.glob(f".claude/projects/*/{name}.jsonl")).read_bytes()
    assert looking(home, transcript)(name) is (Sign.DEAD if sees_all else None)
