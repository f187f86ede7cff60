"""`sessions` and `status` print what the screen shows."""

import asyncio
import json
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.events import Agent, jsonl
from support.running import Wire, cli, on_screen, sessions
from support.servers import TOKEN
from support.shared import AEP_TUI, ROOT, TOOLS
from support.terminal import Terminal
from support.transcripts import ClaudeTranscript, conversation, write

SECRET = "ghp_" + "a1B2" * 9


def begun(name, ago=70, host="db-2", **started):
    agent = Agent(name, host, clock=time.time() - ago)
    agent.emit("session.started", {"label": f"task of {name}", "cwd": f"/src/{name}"} | started)
    agent.emit("run.started", run="r1")
    return agent


@pytest.fixture
def fleet():
    asks, works, hangs = begun("asks"), begun("works", host="app-1"), begun("hangs", 610)
    helps, rests, ends = begun("helps", parent={"session": "asks"}), begun("rests"), begun("ends")
    asks.ask(cause=asks.call(args={"command": "rm -rf build/"})["id"])
    works.call("Read", args={"command": f"curl {SECRET} \x1b[2J"})
    for agent, amount in ((helps, 0.25), (rests, 1), (ends, 2)):
        spent = {"gen_ai.usage.input_tokens": 9, "cost": {"total": amount, "currency": "USD"}}
        agent.emit("run.finished", spent, run="r1")
    ends.emit("session.ended")
    events = [e for agent in (asks, works, hangs, helps, rests, ends) for e in agent.events]
    Path("fleet.jsonl").write_bytes(jsonl(events))
    return events


def states(*arguments, **options):
    return {name: record["state"] for name, record in sessions(*arguments, **options).items()}


@pytest.mark.parametrize("width", [120, 50])
async def test_the_table_is_the_screens(fleet, width):
    async with on_screen(Wire(*fleet), size=(width + 2, 40)) as person:
        shown = [line[1:].replace("▸", " ").rstrip() for line in person.text.split("\n")[2:12]]
    printed = cli("sessions", "fleet.jsonl", env={"COLUMNS": str(width)}).out
    assert printed.splitlines() == shown
    assert (shown[1], shown[-2]) == ("Needs you", "Earlier (1)")


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_its_width_and_colour(fleet, no_color):
    command = AEP_TUI, "sessions", "fleet.jsonl"
    with Terminal(*command, size=(70, 24), env={"NO_COLOR": no_color}) as terminal:
        terminal.wait_for("task of ends")
        assert len(terminal.text().rstrip().split("\n")) == 10
        assert (b"\x1b[" in terminal.output) == (not no_color)


def test_json_has_subagents_and_null_for_what_is_not_known(fleet):
    records = sessions("fleet.jsonl")
    assert list(records) == ["asks", "helps", "hangs", "works", "rests", "ends"]
    asked = next(e["time"] for e in reversed(fleet) if e["session"] == "asks")
    assert records["asks"] == {
        "session": "asks",
        "source": fleet[0]["source"],
        "agent": "bot",
        "host": "db-2",
        "state": "waiting",
        "title": "task of asks",
        "project": "asks",
        "now": "Bash rm -rf build/",
        "cost_with_subagents": {"USD": 0.25},
        "started": f"{fleet[0]['time'][:19]}Z",
        "last": f"{asked[:19]}Z",
        **dict.fromkeys(["parent", "branch", "model", "tokens", "cost", "cost_estimated"]),
        "context": None,
    }
    helps = records["helps"]
    assert (helps["parent"], helps["state"], helps["cost_estimated"]) == ("asks", "done", False)
    assert helps["tokens"] == {"input": 9, "cached": None, "output": None}
    assert re.fullmatch(r"Read curl \S+ \\x1b\[2J", records["works"]["now"])
    assert SECRET not in json.dumps(records)


@pytest.mark.parametrize(
    ("chosen", "names"),
    [
        ("state:waiting", "asks"),
        ("state:running", "works"),
        ("state:pending,stuck", "asks hangs"),
        ("-state:done host:db-*", "asks hangs rests"),
        ("project:asks", "asks helps"),
        ("tool:Read", "works"),
        ("tool:Read state:idle", ""),
    ],
)
def test_a_filter_picks_sessions(fleet, chosen, names):
    assert list(sessions("fleet.jsonl", "--filter", chosen)) == names.split()


def test_status_is_one_line_or_nothing(fleet):
    assert cli("status", input=jsonl(fleet)).out == "1 waiting · 1 stuck · 1 running · 1 idle\n"
    nothing = cli("status")
    assert (nothing.out, nothing.err, nothing.returncode, sessions()) == ("", "", 0, {})
    assert cli("status", "missing.jsonl").returncode == 1


def test_status_is_not_misled_by_the_stdin_that_tmux_or_a_prompt_leaves_it(project):
    write(project, "s1", conversation("s1"))
    assert cli("status", input=b"").out == "1 running\n"
    ours, theirs = socket.socketpair()
    with ours, theirs:
        assert (
            subprocess.check_output([AEP_TUI, "status"], stdin=theirs, timeout=15) == b"1 running\n"
        )


def test_a_relay_is_read_to_the_end_of_its_history(fleet, relay):
    relay.post(fleet)
    assert sessions(relay.url, env={"AEP_TOKEN": TOKEN}) == sessions("fleet.jsonl")


async def test_a_socket_that_stays_open_is_read_until_it_is_quiet(fleet, sockets):
    writers = []

    def accept(reader, writer):
        writers.append(writer)
        writer.write(jsonl(fleet))

    async with await asyncio.start_unix_server(accept, sockets / "s"):
        assert await asyncio.to_thread(states, f"unix://{sockets}/s") == states("fleet.jsonl")
        writers[0].close()


def test_neither_imports_textual(fleet):
    for command in ("sessions", "status"):
        imports = cli(command, "fleet.jsonl", env={"PYTHONPROFILEIMPORTTIME": "1"}).err
        assert "aep_tui.query.states" in imports
        assert "textual" not in imports


def test_nothing_old_is_live(home):
    originals = ROOT.glob("tests/cases/claude-[lo]*/*.jsonl")  # all end with work left open
    make = sys.executable, TOOLS / "make_history.py", home, "--megabytes=0.3", *originals
    subprocess.run(make, check=True, capture_output=True)
    recent = time.strftime("%FT%TZ", time.gmtime(time.time() - 26 * 3600))
    for _ in ("cold", "warm"):
        records = sessions("--since", "all").values()
        old = {record["state"] for record in records if record["last"] < recent}
        assert "gone" in old
        assert old <= {"gone", "idle", "done", "failed", "cancelled"}
    for path in home.glob(".claude/projects/*/*.jsonl"):
        if path.stat().st_mtime > time.time() - 26 * 3600:
            path.unlink()
    assert cli("status", "--since", "all").out == ""


def test_an_old_session_counts_while_its_process_lives(project, spawn):
    transcript = ClaudeTranscript(ago=9 * 86400)
    transcript.prompt("Go")
    transcript.use("t", "Bash", {"command": "ls"})
    write(project, "s1", transcript.records, age=9 * 86400)
    assert cli("status", "--since", "all").out == ""
    spawn().says("waiting", "permission prompt")
    assert cli("status", "--since", "all").out == "1 waiting\n"
    assert states("--since", "all") == {"s1": "waiting"}


def test_a_process_speaks_for_its_subagent_in_a_long_call(project, spawn):
    parent, helper = ClaudeTranscript(ago=700), ClaudeTranscript(ago=690)
    parent.prompt("Go")
    parent.reply("It goes on in the background.")
    helper.prompt("Test")
    helper.use("t", "Bash", {"command": "make check"})
    side = [
        r | {"isSidechain": True, "agentId": "a", "uuid": f"a{r['uuid']}"} for r in helper.records
    ]
    write(project, "s1", parent.records)
    (folder := project / "s1/subagents").mkdir(parents=True)
    write(folder, "agent-a", side)
    spawn().says("idle")
    assert states() == states(project) == {"s1": "running", "agent-a": "running"}
    assert cli("status").out == "1 running\n"


def test_a_recording_among_the_logs_is_the_same_session(home, project):
    write(project, "s1", conversation("s1"))
    recorded = cli("tail", "--json", "--no-follow").stdout
    (logs := home / ".aep/logs").mkdir(parents=True)
    (logs / "copy.jsonl").write_bytes(recorded + jsonl(begun("other").events))
    assert cli("status").out == "2 running\n"
    assert len(json.loads(cli("sessions", "--json").out)) == 2


def test_tail_keeps_the_events_of_the_sessions_that_match(fleet):
    def tailed(chosen):
        out = cli("tail", "--json", "--no-follow", "--filter", chosen, "fleet.jsonl").out
        return list(map(json.loads, out.splitlines()))

    def of(*names):
        return [event for event in fleet if event["session"] in names]

    assert tailed("project:asks") == of("asks", "helps")
    assert tailed("state:stuck,idle") == of("hangs", "rests")
    assert tailed("-host:db-2 type:tool.*") == of("works")[-1:]


def test_tail_judges_a_backlog_whole_and_then_follows(fleet):
    late = begun("late", 900)
    for _ in range(600):  # by its first pieces alone, it would be stuck
        late.emit("progress.status", {"message": "x" * 2000}, run="r1")
    late.clock = time.time()
    late.emit("session.ended")
    (rested := begun("rested")).emit("run.finished", run="r1")
    Path("fleet.jsonl").write_bytes(jsonl(late.events + fleet))
    with Terminal(AEP_TUI, "tail", "--filter", "state:stuck,idle", "fleet.jsonl") as terminal:
        terminal.wait_for("hangs r1 run.started")
        with open("fleet.jsonl", "ab") as log:
            log.write(jsonl(begun("fresh").events + rested.events))
        terminal.wait_for("rested r1 run.finished")
        assert not re.search(b"late|fresh", terminal.output)
