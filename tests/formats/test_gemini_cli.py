"""Gemini CLI's chats and stream: the real program's, and lines that only its screen writes."""

import json
import subprocess
import sys
from itertools import permutations
from pathlib import Path

import pytest
from hypothesis import given
from support.events import jsonl, load, totals, view
from support.shared import TOOLS
from support.strategies import damaged

from aep_tui.formats.shared import Shared
from aep_tui.formats.thread import THOUGHT
from aep_tui.formats.translator import Translator
from aep_tui.model.reading.rows import Row
from aep_tui.model.store import Store
from aep_tui.pacing import finish
from aep_tui.protocol.diagnosis import Reason
from aep_tui.protocol.reader import Reader
from aep_tui.query.changes.files import Changes
from aep_tui.query.changes.hunks import unified

HEADER = {"sessionId": "s", "projectHash": "h", "startTime": "2026-09-01T10:00:00.000Z"}
TOKENS = {"input": 100, "output": 10, "cached": 60, "thoughts": 5, "tool": 2, "total": 117}


def message(number, kind, content, **more):
    time = f"2026-09-01T10:00:{number:02}.000Z"
    return {"id": f"m{number}", "timestamp": time, "type": kind, "content": content, **more}


def prompt(number, words="Go"):
    return message(number, "user", [{"text": words}])


def reply(number, words="", *calls):
    more = {"toolCalls": list(calls)} if calls else {}
    return message(number, "gemini", words, model="gemini-2.5-pro", tokens=TOKENS, **more)


def call(status="success", shown="", **response):
    result = [{"functionResponse": {"id": "c", "response": response}}]
    about = {"id": "c", "name": "run_shell_command", "args": {"command": "ls"}}
    return about | {"status": status, "result": result, "resultDisplay": shown}


def events(data):
    journal = load(data).journal
    return [journal.record(index) for index in range(journal.end)]


def counted(report, what):
    return {state: count for state, count in report[what].items() if count}


TURN = [HEADER, prompt(1), reply(2, "Looking."), reply(2, "Looking.", call()), reply(3, "Done.")]


def test_a_reply_ends_its_turn_only_until_its_calls_appear():
    states = [counted(totals(TURN[:length]), "runs") for length in (2, 3, 4, 5)]
    assert states == [{"open": 1}, {"finished": 1}, {"open": 1}, {"finished": 1}]
    assert counted(totals(TURN), "tools") == {"completed": 1}
    assert totals(TURN)["tokens"] == {"input": 204, "output": 30}


def test_a_chat_reads_the_same_line_by_line_and_as_one_older_object():
    store, reader = Store(), Reader(Translator())
    for line in jsonl(TURN).splitlines(keepends=True):
        for batch in (*reader.feed(line), reader.settle()):
            store.take(batch)
    assert [store.journal.record(index) for index in range(store.journal.end)] == events(TURN)
    older = json.dumps(HEADER | {"messages": [TURN[1], *TURN[3:]]}, indent=2).encode()
    for key in "runs", "tools", "tokens", "skipped":
        assert totals(older)[key] == totals(TURN)[key]


@pytest.mark.parametrize(
    ("made", "state"),
    [
        (call(output="Output: no\nExit Code: 2\nProcess Group PGID: 7"), "failed"),
        (call(output="Output: (empty)\nSignal: 9"), "failed"),
        (call(output="Output: a\nExit Code: 2", shown="a\nExit Code: 2"), "completed"),
        (call(output="Output: a\nExit Code: 0\nSignal: (none)"), "completed"),
        (call("cancelled", error="[Operation Cancelled] Reason: User denied execution."), "denied"),
        (call("cancelled", error="[Operation Cancelled] Reason: Aborted"), "failed"),
        (call("error", error="Tool execution blocked: by a hook"), "denied"),
        (call("executing"), "open"),
    ],
)
def test_how_a_call_ended(made, state):
    assert counted(totals([HEADER, prompt(1), reply(2, "", made)]), "tools") == {state: 1}


def test_a_turn_is_cancelled_or_fails_as_its_screen_says():
    cancelled = [*TURN[:3], message(3, "info", "Request cancelled.")]
    assert counted(totals(cancelled), "runs") == {"cancelled": 1}
    error = message(3, "error", "[API Error: quota]")
    for before in [{"$set": {"messages": []}}], [reply(2, "", call())]:
        end = events([HEADER, prompt(1), *before, error])[-1]
        assert (end["type"], end["data"]["error"]["message"]) == ("run.failed", error["content"])


def test_history_that_is_rewound_copied_or_compressed_counts_once():
    copies = [prompt(4, "<session_context>"), prompt(5), message(6, "gemini", [{"text": "Done."}])]
    compressed = {"$set": {"messages": [prompt(7, "<state_snapshot>")], "summary": "Mugs"}}
    lines = [*TURN, *copies, compressed, compressed, {"$rewindTo": "m1"}, prompt(8), reply(9, "Ok")]
    assert counted(totals(lines), "runs") == {"finished": 2}
    assert totals(lines)["tokens"]["input"] == 306
    kinds = [event["type"] for event in events(lines)]
    assert (kinds.count("session.compacted"), kinds.count("x.aep-tui.session.titled")) == (1, 1)


def test_a_chat_in_which_nothing_was_said_is_no_session():
    report = totals([HEADER, {"$set": {"messages": [prompt(0, "<session_context>")]}}])
    assert (report["sessions"], report["skipped"]) == (0, 0)


def test_only_chats_are_read_in_its_home_wherever_that_is(tmp_path, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(moved := tmp_path / "a[1]"))
    (chats := moved / ".gemini/tmp/shop/chats").mkdir(parents=True)
    (chats / "session-1.jsonl").write_bytes(jsonl(TURN))
    (chats.parent / "other.jsonl").write_bytes(jsonl([HEADER | {"sessionId": "t"}, prompt(9)]))
    assert summary()["sessions"] == 1


def summary(*sources):
    command = [sys.executable, "-m", "aep_tui", "summary", "--json", "--strict", *sources]
    return json.loads(subprocess.check_output(command, stdin=subprocess.DEVNULL))


def together(*files):
    store, shared = Store(), Shared()
    for path in files:
        for batch in Reader(Translator(str(path), shared)).read_all(path.read_bytes()):
            store.take(batch)
    finish(store.settle())
    return totals(store)


def streamed(second, kind, **more):
    return {"type": kind, "timestamp": f"2026-09-01T10:00:{second:02}.000Z", **more}


STREAM = [
    streamed(0, "init", session_id="s", model="gemini-2.5-pro"),
    streamed(1, "message", role="user", content="Go"),
    *(streamed(2, "message", role="assistant", content=piece) for piece in ("Look", "ing.")),
    streamed(2, "tool_use", tool_id="c", tool_name="run_shell_command", parameters={}),
    streamed(2, "tool_result", tool_id="c", status="success"),
    streamed(3, "message", role="assistant", content="Done."),
    streamed(
        3,
        "result",
        status="success",
        stats={"input_tokens": 204, "output_tokens": 20, "total_tokens": 234},
    ),
]


def test_a_stream_has_whole_replies_and_counts_thoughts():
    replies = [event["data"]["text"] for event in events(STREAM) if "text" in event["data"]]
    assert replies == ["Looking.", "Done."]
    assert totals(STREAM)["tokens"] == totals(TURN)["tokens"]
    failed = streamed(2, "result", status="error", error={"message": "[API Error: quota]"})
    assert events([*STREAM[:2], failed])[-1]["data"]["error"]["message"] == "[API Error: quota]"


@pytest.mark.parametrize("order", ["s", "c", "scsc", "sssssccsccss", "cssccccsssss", "ccssscsscc"])
def test_a_run_told_both_ways_counts_once(order):
    """Each letter is a line of the stream or of the chat, as it comes. The rest follow."""
    store, shared = Store(), Shared()
    left = {"s": list(STREAM), "c": list(TURN)}
    readers = {name: Reader(Translator(name, shared)) for name in left}
    for name in order + order[0] * 8 + "sc" * 8:
        line = jsonl([left[name].pop(0)]) if left[name] else b""
        for batch in (*readers[name].feed(line), readers[name].settle()):
            store.take(batch)
    finish(store.settle())
    for key in "sessions", "runs", "tools", "tokens":
        assert totals(store)[key] == totals(TURN)[key]


@pytest.mark.parametrize(("last", "state"), [(3, "completed"), (4, "failed")])
def test_a_chat_that_is_being_read_says_how_a_command_ended(last, state):
    chat = [*TURN[:3], reply(2, "Looking.", call(output="Output: no\nExit Code: 2"))]
    store, shared = Store(), Shared()
    kept, printed = (Reader(Translator(name, shared)) for name in "cs")
    parts = [chat[:3], STREAM[:6], chat[3:last], STREAM[6:]]
    for reader, lines in zip([kept, printed] * 2, parts, strict=True):
        for batch in (*reader.feed(jsonl(lines)), reader.settle()):
            store.take(batch)
    finish(store.settle())
    assert counted(totals(store), "tools") == {state: 1}


def test_a_streams_refusal_is_known_by_its_type():
    error = {"type": "policy_violation", "message": "Not today"}
    refused = streamed(2, "tool_result", tool_id="c", status="error", error=error)
    assert counted(totals([*STREAM[:5], refused]), "tools") == {"denied": 1}


def test_a_streamed_run_is_found_among_the_turns_of_its_chat():
    chat = [*TURN, prompt(8), reply(9, "Done.")]
    for key in "runs", "tools", "tokens":
        assert totals(chat + STREAM)[key] == totals(STREAM + chat)[key] == totals(chat)[key]


@given(damaged(TURN + STREAM))
def test_a_damaged_line_is_no_fault_of_ours(records):
    batches = Reader(Translator()).read_all(jsonl(records))
    assert Reason.OUR_FAULT not in [skip.reason for batch in batches for skip in batch.skips]


def use(tool, **arguments):
    return {"tool": tool, "input": arguments}


def replace(name, old, new):
    return use("replace", file_path=name, old_string=old, new_string=new, instruction="Edit")


BEFORE = {"tabs.go": "a\n\tb\nc", "dos.txt": "a\r\nb\r\n", "over.txt": "1\n2\n"}
STEPS = [
    {"shell": "echo hi", "think": "First look", "say": "Looking."},
    {"shell": "ls no-such-folder"},
    {"shell": "exit 3"},
    {"shell": "rm tabs.go"},
    use("write_file", file_path="new.py", content="x = 1\ny = 2\n"),
    replace("new.py", "y = 2", "y = 3"),
    replace("tabs.go", "c", "d"),
    replace("dos.txt", "b", "B\nc"),
    use("write_file", file_path="over.txt", content="1\nzwei\n"),
    use("write_todos", todos=[{"description": "Mugs", "status": "in_progress"}]),
    use("invoke_agent", agent_name="codebase_investigator", prompt="Look"),
    {"say": "All done."},
]
POLICY = '[[rule]]\ntoolName="run_shell_command"\ncommandPrefix="rm"\ndecision="deny"\npriority=900'


def test_the_real_program(require, tmp_path, real_environment):
    for program in ("node", "npm", "bwrap"):
        require(program)
    home = tmp_path / "sealed"
    files = {f"project/{name}": text for name, text in BEFORE.items()}
    for name, text in (files | {".gemini/policies/rm.toml": POLICY}).items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(text.encode())
    Path("steps.json").write_text(json.dumps(STEPS))
    command = [sys.executable, TOOLS / "real_agent.py", "gemini-cli", home, "steps.json", "--"]
    command += ["-p", "go", "--yolo", "--output-format", "stream-json"]
    quiet = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "timeout": 300}
    Path("out.jsonl").write_bytes(subprocess.check_output(command, env=real_environment, **quiet))
    [chat] = home.glob(".gemini/tmp/*/chats/*.jsonl")
    requests = len((home / "model.jsonl").read_text().splitlines())
    tokens = {"input": 1000 * requests, "output": 50 * requests}

    report = summary(chat)
    assert (report["sessions"], report["tokens"]) == (2, tokens)
    assert counted(report, "tools") == {"completed": 7, "failed": 3, "denied": 1}
    told = events(chat.read_bytes())
    assert told[0]["data"]["cwd"] == str(home / "project")
    assert [e["data"][THOUGHT] for e in told if THOUGHT in e["data"]] == ["First look"]
    assert [e["data"]["task"]["title"] for e in told if "task" in e["data"]] == ["Mugs"]

    alone = summary("out.jsonl")
    assert (alone["tokens"], counted(alone, "runs")) == (tokens, {"finished": 1})
    # The stream has no exit code for a command that printed something.
    assert counted(alone, "tools") == {"completed": 9, "failed": 1, "denied": 1}
    for order in permutations([Path("out.jsonl"), chat, *chat.parent.glob("*/*.jsonl")]):
        both = together(*order)
        assert (both["sessions"], both["tokens"], both["runs"]) == (2, tokens, report["runs"])
        assert sum(both["tools"].values()) == 11

    viewer = view(chat.read_bytes())
    finish((changes := Changes(viewer.moment, Row(viewer.store.sessions[0], None))).update())
    assert {file.path for file in changes.files} == {*BEFORE, "new.py"}
    for file in changes.files:
        Path("old").write_bytes(BEFORE.get(file.path, "").encode())
        # An edit's record has LF even where the file has CRLF.
        diff = ["diff", "-u", "--strip-trailing-cr", "old", home / "project" / file.path]
        said = subprocess.run(diff, capture_output=True).stdout.decode()
        assert unified(file.net) == said.split("\n", 2)[2]
