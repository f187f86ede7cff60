"""The files that a session changed, against the real `diff`, `patch` and agents."""

import json
import random
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest
from support.events import Agent, load, totals, view
from support.shared import TOOLS
from support.transcripts import ClaudeTranscript, codex_turn

from aep_tui.formats.edits import EDITS
from aep_tui.model.reading.rows import Row
from aep_tui.pacing import finish
from aep_tui.query.changes.files import Changes
from aep_tui.query.changes.hunks import unified
from aep_tui.query.changes.listing import listing
from aep_tui.query.changes.matching import shared

MINUS = "\N{MINUS SIGN}"


def changed(data, run=None, upto=None):
    viewer = view(data)
    if upto is not None:
        viewer.moment.update(viewer.moment.move(upto, thorough=True))
    finish((changes := Changes(viewer.moment, Row(viewer.store.sessions[0], run))).update())
    return {file.path: file for file in changes.files}


def captions(data):
    viewer = view(data)
    run = viewer.moment.rows(viewer.store.sessions[0]).runs[0]
    return [viewer.captions.of(run.row(position)).summary for position in range(run.size)]


def diff(old, new, context=3):
    for name, text in ("old", old), ("new", new):
        Path(name).write_bytes(text.encode())
    said = subprocess.run(["diff", "-d", f"-U{context}", "old", "new"], capture_output=True)
    return "".join(said.stdout.decode().split("\n", 2)[2:])


def editing(*edits, agent=None, run="r1"):
    agent = agent or Agent()
    for edit in edits:
        agent.call("change", run=run)
        agent.end(name="change", run=run, data={EDITS: [{"path": "f"} | edit]})
    return agent.events


def without_descriptions(data):
    """As 0.1.0 recorded it."""
    journal = load(data).journal
    events = [journal.record(index) for index in range(journal.end)]
    for event in events:
        event["data"].pop(EDITS, None)
    return events


@pytest.fixture
def session_of(require, tmp_path, real_environment):
    def run(agent, files, steps, *arguments):
        for program in ("node", "npm", "bwrap"):
            require(program)
        (project := tmp_path / "sealed/project").mkdir(parents=True)
        for name, text in files.items():
            (project / name).write_bytes(text.encode())
        Path("steps.json").write_text(json.dumps(steps).replace("PROJECT", str(project)))
        command = [sys.executable, TOOLS / "real_agent.py", agent, project.parent, "steps.json"]
        quiet = {"stdin": subprocess.DEVNULL, "capture_output": True, "timeout": 300}
        subprocess.run([*command, "--", *arguments], env=real_environment, check=True, **quiet)
        folder = ".claude/projects" if agent == "claude-code" else ".codex/sessions"
        [transcript] = (project.parent / folder).rglob("*.jsonl")
        on_disk = {p.name: p.read_bytes().decode() for p in project.iterdir() if p.is_file()}
        return transcript.read_bytes(), on_disk

    return run


def test_claude_codes_net_diff_is_what_diff_says_of_the_disk(session_of):
    def use(tool, name, **arguments):
        return {"tool": tool, "input": {"file_path": f"PROJECT/{name}", **arguments}}

    def edit(name, old, new, **more):
        return use("Edit", name, old_string=old, new_string=new, **more)

    long = "".join(f"line {n} of a file too long to be recorded whole\n" for n in range(400))
    before = {"long.txt": long, "tabs.go": "a {\n\tb\n\tc\n}", "shared.txt": "1\n2\n"}
    steps = [
        use("Write", "new.py", content="def f():\n\treturn 1\n\nx = 1\ny = 1"),
        edit("new.py", "return 1", "return 2"),
        edit("new.py", "= 1", "= 3", replace_all=True),
        edit("new.py", "def f", "def FORBIDDEN"),
        edit("new.py", "no such text", "x"),
        use("Write", "dos.txt", content="a\r\nb\r\n"),
        edit("dos.txt", "b", "B\nc"),
        *(use("Read", name) for name in before),
        edit("long.txt", "line 300 ", "line\n300 "),
        edit("long.txt", "line 20 of", "twenty of"),
        edit("long.txt", "line 302 of", "302 of"),
        edit("tabs.go", "\tb", ""),
        edit("tabs.go", "c", "c\n\t\td"),
        edit("shared.txt", "1", "one"),
        {"shell": "echo 3 >> shared.txt"},
        use("Read", "shared.txt"),
        edit("shared.txt", "2", "two"),
    ]
    guard = {"type": "command", "command": "! grep -q FORBIDDEN || exit 2"}
    settings = json.dumps({"hooks": {"PreToolUse": [{"matcher": "Edit", "hooks": [guard]}]}})
    options = "--permission-mode", "acceptEdits", "--allowedTools", "Bash", "--settings", settings
    transcript, disk = session_of("claude-code", before, steps, "-p", "go", *options)

    assert totals(transcript)["tools"]["denied"] == 1
    files = changed(transcript)
    assert files.keys() == disk.keys()
    for name in "new.py", "dos.txt", "long.txt", "tabs.go":
        assert unified(files[name].net) == diff(before.get(name, ""), disk[name])
    assert (files["new.py"].fate, len(files["new.py"].steps)) == ("new", 3)
    assert [len(list(files[name].remarks)) for name in ("new.py", "long.txt")] == [0, 1]
    assert files["shared.txt"].net is None
    assert files["shared.txt"].doubt == "something else changed it between them"
    assert captions(transcript)[:4] == [
        *("new.py  +5", f"new.py  +1 {MINUS}1", f"new.py  +2 {MINUS}2", "new.py")
    ]
    older = changed(without_descriptions(transcript))["new.py"]
    assert older.net is None
    assert unified(older.steps[1].hunks) == "@@\n-return 1\n+return 2\n"


def test_codexs_net_diff_is_what_diff_says_of_the_disk(session_of):
    def patch(body):
        return {"shell": f"apply_patch <<'EOF'\n*** Begin Patch\n{body}\n*** End Patch\nEOF"}

    long = "".join(f"l{n}\n" for n in range(30)) + "end"
    before = {"long": long, "gone": "a\nb\n", "from": "m1\nm2\n", "dos": "a\r\nb\r\n"}
    steps = [
        patch("*** Add File: new\n+x\n+y\n*** Add File: brief\n+z\n*** Delete File: gone"),
        patch("*** Update File: long\n@@\n-l5\n+five\n+5\n@@\n l20\n+more"),
        patch("*** Update File: long\n@@\n-5\n+V\n*** Update File: new\n@@\n-y\n+Y"),
        patch("*** Update File: long\n@@\n-no such line\n+x"),
        patch("*** Update File: from\n*** Move to: to\n@@\n-m1\n+M1\n*** Delete File: brief"),
        patch("*** Update File: dos\n@@\n-b\n+B"),
    ]
    options = "exec", "--skip-git-repo-check", "-s", "danger-full-access", "go"
    transcript, disk = session_of("codex", before, steps, *options)

    files = changed(transcript)
    assert {name: file.fate for name, file in files.items()} == {
        "brief": "written, then deleted",
        "gone": "deleted",
        "new": "new or replaced",
        "to": "moved from from",
        "long": "",
        "dos": "",
    }
    for name, file in files.items():  # Codex records one line around a change
        assert unified(file.net) == diff(before.get(file.origin, ""), disk.get(name, ""), 1)
    assert captions(transcript)[:2] == [f"3 files  +3 {MINUS}2", f"long  +4 {MINUS}2"]
    older = changed(without_descriptions(transcript))
    assert older.keys() == files.keys()
    assert unified(older["long"].steps[0].hunks) == "@@\n-l5\n+five\n+5\n@@\n l20\n+more\n"


@pytest.mark.parametrize("seed", range(6))
def test_any_edits_add_up_to_what_diff_says_and_patch_applies(seed):
    chance = random.Random(seed)
    for _ in range(8):
        kinds, ending = chance.choice([4, 10**9]), chance.choice(["\n", "\r\n"])
        lines = [f"{chance.randrange(kinds)}{ending}" for _ in range(chance.randrange(40))]
        versions, context = ["".join(lines)], chance.choice([0, 1, 3, 99])
        for _ in range(chance.randint(1, 5)):
            for _ in range(chance.randint(1, 3)):
                at = chance.randint(0, len(lines))
                more = [f"{chance.randrange(kinds)}{ending}" for _ in range(chance.randrange(4))]
                lines[at : at + chance.randrange(4)] = more
            text = "".join(lines).removesuffix(chance.choice(["", "", ending]))
            versions.append(chance.choice([text, text, text, versions[0]]))
        pairs = pairwise(versions)
        file = changed(editing(*({"diff": diff(*pair, context)} for pair in pairs)))["f"]

        expected, ours = diff(versions[0], versions[-1]), unified(file.net)
        signs = [line[:1] for line in expected.split("\n")]
        if context == 99 or kinds > 4:  # else a shorter one may need lines that were never seen
            assert (file.added, file.removed) == (signs.count("+"), signs.count("-"))
        if context >= 3 and kinds > 4:
            assert ours == expected
        if ours:
            given = f"--- old\n+++ old\n{ours}".encode()
            subprocess.run(["patch", "-s", "--binary", "-F3", "old"], input=given, check=True)
        assert Path("old").read_bytes().decode() == versions[-1]


@pytest.mark.parametrize(
    "second",
    [
        {"diff": "@@ -1 +1 @@\n-other\n+c\n"},
        {"diff": "@@ -5 +5 @@\n-b\n+c\n"},
        {"diff": "@@ -1 +1 @@\n-a\n+c\n", "before": "another"},
        {"diff": "@@ -1,2 +1,2 @@\n-a\n+c\n"},
        {"kind": "add", "new": "c\n"},
        {"kind": "delete", "old": "a\n"},
        {"old": "a", "new": "c"},
        {"new": ""},
        {"diff": "Binary files differ"},
        {},
    ],
)
def test_what_the_events_do_not_prove_is_not_guessed(second):
    file = changed(editing({"kind": "add", "new": "a\nb\n", "after": "one"}, second))["f"]
    assert (file.net, len(file.steps)) == (None, 2)


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        ({"after": "1"}, {"before": "1"}, []),
        ({"after": "1"}, {}, ["assumes"]),
        ({"after": "1"}, {"before": "1", "tabs": 2}, ["tabs"]),
        ({}, {"kind": "add", "may_replace": True}, ["wrote over it"]),
    ],
)
def test_what_a_diff_takes_on_trust_is_said_above_it(first, second, words):
    diffs = {"diff": "@@ -1 +1 @@\n-a\n+b\n"}, {"diff": "@@ -9 +9 @@\n-  c\n+  d\n"}
    file = changed(editing(diffs[0] | first, diffs[1] | second))["f"]
    remarks = list(file.remarks)
    assert all(word in remark for word, remark in zip(words, remarks, strict=True))
    assert [entry.text for entry in listing(file)][: len(words)] == remarks


def test_a_file_that_is_put_back_is_as_it_was():
    edits = {"kind": "delete", "old": "a\nb"}, {"kind": "add", "new": "a\nb"}
    file = changed(editing(*edits))["f"]
    assert (file.fate, file.added, file.removed) == ("as it was", 0, 0)


def test_only_calls_that_were_done_by_then_count():
    agent = Agent()
    for how in ("failed", "denied", "completed"):
        agent.call("Write", args={"file_path": how, "content": "x"})
        agent.end(how, "Write")
    agent.call("Write", args={"file_path": "open", "content": "x"})
    assert list(changed(agent.events)) == ["completed"]
    assert list(changed(agent.events, upto=5)) == []


def test_a_subagents_edits_fall_in_by_time_and_with_their_run():
    parent, child = Agent("parent", clock=100), Agent("child", clock=200)
    parent.emit("session.started", {"cwd": "/p"})
    child.emit("session.started", {"cwd": "/p/sub", "parent": {"session": "parent", "run": "r2"}})
    editing({"path": "sub/f", "kind": "add", "new": "a\n"}, agent=parent)
    editing({"diff": "@@ -1 +1 @@\n-a\n+b\n"}, agent=child)
    parent.clock = 300
    editing({"path": "/p/sub/f", "diff": "@@ -1 +1,2 @@\n b\n+c\n"}, agent=parent, run="r2")
    events = parent.events + child.events
    [hunk] = changed(events)["sub/f"].net
    assert [(line.text, line.row.session.name) for line in hunk.lines] == [
        *(("b\n", "child"), ("c\n", "parent"))
    ]
    assert unified(changed(events, "r2")["sub/f"].net) == "@@ -1 +1,2 @@\n-a\n+b\n+c\n"
    assert unified(changed(events, "r1")["sub/f"].net) == "@@ -0,0 +1 @@\n+a\n"


def test_an_artifact_names_its_file_and_a_damaged_description_costs_only_itself():
    agent = Agent()
    for uri in ("file:///out/a%20b.pdf", "file:///g", "https://example.com/c"):
        agent.emit("progress.artifact.produced", {"artifact": {"uri": uri}})
    far = {"path": "far", "diff": "@@ -999999999 +999999999 @@\n-a\n+b\n"}
    editing({"path": 7}, {"diff": [], "tabs": "x", "new": "a"}, far, agent=agent)
    editing({"path": "/g", "kind": "add", "new": ""}, agent=agent)
    assert changed(agent.events)["/g"].net == []
    assert {n: f.added for n, f in changed(agent.events).items()} == {
        "/out/a b.pdf": 0,
        "/g": 0,
        "f": 1,
        "far": 1,
    }


def claude(tool, arguments, result):
    transcript = ClaudeTranscript()
    transcript.prompt("Go")
    transcript.use("t", tool, arguments)
    transcript.result("t", "ok")
    transcript.records[-1]["toolUseResult"] = result
    [file] = changed(transcript.records).values()
    return file


def test_what_the_person_made_of_a_write_is_what_counts():
    result = {"type": "create", "filePath": "f", "content": "theirs\n", "userModified": True}
    file = claude("Write", {"file_path": "f", "content": "the model's\n"}, result)
    assert unified(file.net) == "@@ -0,0 +1 @@\n+theirs\n"


def test_a_file_whose_text_was_left_out_of_the_result_is_not_new():
    hunk = {"oldStart": 5, "oldLines": 1, "newStart": 5, "newLines": 1, "lines": ["-a", "+b"]}
    file = claude("Edit", {}, {"filePath": "f", "originalFile": "", "structuredPatch": [hunk]})
    assert (file.fate, unified(file.net)) == ("", "@@ -5 +5 @@\n-a\n+b\n")


def test_a_notebooks_edit_is_of_its_cell():
    arguments = {"notebook_path": "n.ipynb", "cell_id": "c1", "new_source": "x\nz"}
    [step] = claude("NotebookEdit", arguments, {"old_source": "x\ny"}).steps
    assert (step.edit.note, unified(step.hunks)) == ("cell c1", "@@\n x\n-y\n+z\n")


PATCH = "*** Begin Patch\n*** Add File: f\n+a\n*** End Patch"


@pytest.mark.parametrize(
    ("name", "arguments", "paths"),
    [
        ("apply_patch", {"input": PATCH}, ["f"]),
        ("shell", {"command": ["apply_patch", PATCH], "workdir": "w"}, ["w/f"]),
        ("shell", {"command": ["bash", "-lc", f"cd d && apply_patch <<'E'\n{PATCH}\nE"]}, ["d/f"]),
        ("exec_command", {"cmd": f"cat <<'E'\n{PATCH}\nE"}, []),
        ("exec", {"input": f"tools.apply_patch(`{PATCH}`)"}, []),
    ],
)
def test_a_patch_with_no_item_is_read_from_its_call(name, arguments, paths):
    call = {"type": "function_call", "call_id": "c", "name": name}
    output = {"type": "function_call_output", "call_id": "c", "output": "Success."}
    lines = call | {"arguments": json.dumps(arguments)}, output
    assert list(changed(codex_turn(*(("response_item", line) for line in lines)))) == paths


@pytest.mark.parametrize("change", [{"type": "add", "content": "a"}, {"add": {"content": "a"}}])
def test_a_scripts_patch_is_known_by_its_end(change):
    end = {"type": "patch_apply_end", "call_id": "c", "changes": {"f": change}}
    assert changed(codex_turn(("event_msg", end | {"success": True})))["f"].added == 1
    assert changed(codex_turn(("event_msg", end | {"success": False}))) == {}


def test_huge_texts_are_matched_in_parts_or_not_at_all():
    old = [f"{n}\n" for n in range(20_000)]
    assert len(shared(old, old[1:10_000] + old[:1] + old[-1:] + old[10_000:-1])) == 19_998
    assert shared(["a", "b"] * 10_000, ["b", "a"] * 10_000) == []
