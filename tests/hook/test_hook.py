"""The permission hook, as a real process, against real viewers."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.events import jsonl, totals
from support.running import cli, wait_until
from support.shared import AEP_TUI
from support.terminal import Terminal
from support.transcripts import ClaudeTranscript

from aep_tui.protocol.event import format_time

BASH = {"tool_name": "Bash", "tool_input": {"command": "rm -rf build/"}}
PROMPT = {"hook_event_name": "PermissionRequest", "session_id": "s1", "cwd": "/src"} | BASH


@pytest.fixture
def open_viewer(sockets):
    with contextlib.ExitStack() as stack:

        def start(*options):
            terminal = stack.enter_context(Terminal(AEP_TUI, *options))
            terminal.wait_for("LIVE")
            if not options:
                wait_until((sockets / f"aep-tui/viewer-{terminal.process.pid}.sock").exists)
            return terminal

        yield start


@pytest.fixture
def viewer(open_viewer):
    return open_viewer()


def start_hook(agent="claude-code", *options, **changes):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    hook = subprocess.Popen([AEP_TUI, "hook", agent, *options], **pipes)
    hook.stdin.write(json.dumps(PROMPT | changes).encode())
    hook.stdin.close()
    hook.stdin = None
    return hook


def decision(hook):
    out, err = hook.communicate(timeout=15)
    assert (hook.returncode, err) == (0, b"")
    return json.loads(out)["hookSpecificOutput"]["decision"] if out else None


def test_allow_deny_with_a_reason_and_leave_it_to_the_terminal(viewer):
    plan = {"tool_name": "ExitPlanMode", "tool_input": {"plan": "rm -rf build/"}}
    for agent, changes, keys, expected in [
        ("claude-code", {}, "1", {"behavior": "allow"}),
        ("codex", plan, "1", {"behavior": "allow"}),
        ("claude-code", plan, "1", {"behavior": "allow", "updatedInput": plan["tool_input"]}),
        ("codex", {}, "2rno", {"behavior": "deny", "message": "no"}),
        ("claude-code", {}, "3", None),
    ]:
        hook = start_hook(agent, **changes)
        viewer.wait_for(r"(?s)│ \S+ rm -rf build/.*2 Deny")
        viewer.type("a", *keys, "\r")
        assert decision(hook) == expected
        viewer.wait_for("nobody needs you")
        viewer.wait_gone("Attention")


def test_an_allow_with_a_condition_that_would_be_dropped_is_refused(viewer):
    hook = start_hook()
    viewer.wait_for("2 Deny")
    viewer.type("a", "1", "r", "x", "\r")
    viewer.wait_for("Words reach the agent only with Deny")
    hook.terminate()
    assert decision(hook) is None


def test_ask_user_question_is_a_form(viewer):
    options = [{"label": "Red", "description": "warm"}, {"label": "Blue"}]
    questions = [
        {"question": "Which one?", "header": "One", "options": options, "multiSelect": False},
        {"question": "Which ones?", "header": "Many", "options": options, "multiSelect": True},
    ]
    hook = start_hook(tool_name="AskUserQuestion", tool_input={"questions": questions})
    viewer.wait_for("Red: warm")
    viewer.type("a", "2", "\r", "1", "2", "\r", "1", "\r")
    answers = {"Which one?": "Blue", "Which ones?": "Red, Blue"}
    assert decision(hook) == {
        "behavior": "allow",
        "updatedInput": {"questions": questions, "answers": answers},
    }


def test_with_two_viewers_the_first_answer_wins_and_the_other_card_goes(open_viewer):
    first, second, leaving = (open_viewer() for _ in range(3))
    hook = start_hook()
    for viewer in (first, second, leaving):
        viewer.wait_for("2 Deny")
    leaving.type("q")
    first.type("a", "1")
    second.type("a", "2", "\r")
    assert decision(hook)["behavior"] == "deny"
    first.wait_for("has been resolved")


def test_the_card_goes_when_the_hook_is_killed_or_times_out(viewer):
    hook = start_hook()
    viewer.wait_for("2 Deny")
    hook.kill()
    hook.communicate()
    viewer.wait_gone("Attention")
    assert decision(start_hook("codex", "--timeout", "0.3")) is None
    viewer.wait_for(r"(?s)nobody needs you.*codex")


def test_the_card_goes_when_the_transcript_shows_it_was_answered_elsewhere(viewer, tmp_path):
    transcript, path = ClaudeTranscript(), tmp_path / "s1.jsonl"
    transcript.prompt("Clean up")
    transcript.use("earlier", "Bash", BASH["tool_input"])
    transcript.result("earlier", "done")
    path.write_bytes(jsonl(transcript.records))
    hook = start_hook(transcript_path=str(path))
    viewer.wait_for("2 Deny")
    transcript.use("this", "Bash", BASH["tool_input"])
    transcript.result("this", "done")
    assert hook.poll() is None
    with path.open("ab") as file:
        file.write(jsonl(transcript.records[3:]))
    assert decision(hook) is None
    viewer.wait_gone("Attention")


@pytest.mark.parametrize(
    "leave", [lambda viewer: viewer.type("q"), lambda viewer: viewer.process.kill()]
)
def test_a_viewer_that_goes_leaves_it_to_the_agent(viewer, leave):
    hook = start_hook()
    viewer.wait_for("2 Deny")
    leave(viewer)
    assert decision(hook) is None
    assert decision(start_hook()) is None


def test_a_dismissed_card_or_a_suspended_viewer_does_not_hold_the_agent_up(viewer):
    hook = start_hook("codex")
    viewer.wait_for("2 Deny")
    viewer.type("a", "x")
    assert decision(hook) is None
    viewer.process.send_signal(signal.SIGSTOP)
    assert decision(start_hook("codex")) is None
    viewer.process.send_signal(signal.SIGCONT)
    viewer.process.terminate()
    assert viewer.process.wait(15) == 128 + signal.SIGTERM


def test_bad_input_and_wrong_arguments_print_nothing_and_exit_0(viewer):
    good = json.dumps(PROMPT).encode()
    other_event = json.dumps(PROMPT | {"hook_event_name": "PreToolUse"}).encode()
    cases = [(["claude-code"], bad) for bad in (b"", b"\xff{", b"[]", b"{}", other_event)]
    cases += [
        (wrong, good)
        for wrong in ([], ["gemini"], ["codex", "--nope"], ["codex", "--timeout", "x"])
    ]
    for arguments, data in cases:
        done = cli("hook", *arguments, input=data)
        assert (done.returncode, done.out, done.err) == (0, "", ""), arguments


@pytest.mark.parametrize("option", ["--read-only", "--no-hooks"])
def test_a_viewer_that_will_not_answer_does_not_hold_the_agent_up(open_viewer, option):
    open_viewer(option)
    assert decision(start_hook()) is None


@pytest.mark.parametrize(
    "answer", [{"text": "allow"}, {"option": "ALLOW"}, {}, {"values": {}}, None]
)
def test_nothing_but_the_allow_option_allows(sockets, answer):
    (sockets / "aep-tui").mkdir(mode=0o700)
    with socket.create_server(
        str(sockets / "aep-tui/viewer-1.sock"), family=socket.AF_UNIX
    ) as server:
        hook = start_hook()
        with (connection := server.accept()[0]), connection.makefile("rb") as lines:
            request = [json.loads(lines.readline()) for _ in range(2)][1]
            command = {
                "id": "c",
                "type": "control.attention.respond",
                "session": request["session"],
            }
            stray = command | {"subject": "another", "data": {"answer": {"option": "allow"}}}
            connection.sendall(
                jsonl([stray, command | {"subject": request["id"], "data": {"answer": answer}}])
            )
            lines.readline()
    assert decision(hook) is None


def test_a_runtime_folder_that_others_can_use_is_not_trusted(viewer, sockets):
    os.chmod(sockets / "aep-tui", 0o777)
    assert decision(start_hook()) is None


def test_the_hook_never_imports_textual_and_with_no_viewer_almost_nothing(open_viewer):
    def imported():
        command = [
            sys.executable,
            "-X",
            "importtime",
            "-m",
            "aep_tui",
            "hook",
            "codex",
            "--timeout",
            "0",
        ]
        return subprocess.run(
            command, input=json.dumps(PROMPT), capture_output=True, text=True
        ).stderr

    assert not any(name in imported() for name in ("click", "asyncio", "msgspec"))
    open_viewer()
    assert "aep_tui.hook.conversation" in (modules := imported())
    assert "textual" not in modules


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_print_config_prints_settings_and_edits_nothing(agent, home):
    (entry,) = json.loads(cli("hook", "--print-config", agent).out)["hooks"]["PermissionRequest"]
    assert entry["hooks"][0]["command"] == f"{AEP_TUI} hook {agent}"
    assert not list(home.iterdir())


def blocked_at_bash(home):
    """A transcript in the usual place, whose last call waits for permission."""
    transcript = ClaudeTranscript()
    transcript.prompt("Clean up")
    transcript.use("this", "Bash", BASH["tool_input"])
    (path := home / ".claude/projects/p/s1.jsonl").parent.mkdir(parents=True)
    path.write_bytes(jsonl(transcript.records))
    return transcript, path


def set_status(home, status):
    (path := home / ".claude/sessions/7.json").parent.mkdir(parents=True)
    path.write_text(json.dumps({"sessionId": "s1", "kind": "interactive", "status": status}))


def test_a_prompt_belongs_to_its_call_in_the_viewer_and_in_a_recording(open_viewer, home, sockets):
    _, path = blocked_at_bash(home)
    viewer = open_viewer("--record", "recording.jsonl")
    wait_until(lambda: list(sockets.glob("aep-tui/viewer-*.sock")))
    hook = start_hook(transcript_path=str(path))
    viewer.wait_for(r"(?s)1 needs you.*\? waiting +Clean up.*\? run 1.*\? Bash +rm")
    assert viewer.text().partition("Attention")[0].count("claude-code") == 1
    report = totals(Path("recording.jsonl").read_bytes())
    assert (report["sessions"], [one["session"] for one in report["waiting"]]) == (1, ["s1"])
    viewer.type("a", "1", "\r")
    assert decision(hook) == {"behavior": "allow"}
    viewer.wait_for("● Bash +rm -rf build/ +allow by aep-tui")


@pytest.mark.parametrize(
    ("option", "result", "said"),
    [
        ("2", ("done", False), "✓ .*allowed in its terminal; deny came too late"),
        ("2", ("[Request interrupted by user]", True), "■ .*stopped in its terminal; deny came"),
        ("1", ("The user doesn't want to proceed", True), "⊘ .*denied in its terminal; allow came"),
    ],
)
def test_an_answer_that_the_agent_did_not_heed_is_recorded_as_too_late(
    open_viewer, home, option, result, said
):
    transcript, path = blocked_at_bash(home)
    viewer, hook = open_viewer(), start_hook(transcript_path=str(path))
    viewer.wait_for("2 Deny")
    viewer.type("a", option, "\r")
    assert decision(hook)
    transcript.result("this", *result)
    with path.open("ab") as file:
        file.write(jsonl(transcript.records[-1:]))
    viewer.type("d")
    viewer.wait_for(said)


def test_a_prompt_stays_on_its_call_when_the_next_follows_at_once(open_viewer, home):
    transcript, path = blocked_at_bash(home)
    viewer, hook = open_viewer(), start_hook(transcript_path=str(path))
    viewer.wait_for(r"waiting [1-9]\d*s")  # by then the only open call is taken for its own
    transcript.result("this", "The user doesn't want to proceed", True)
    transcript.use("next", "Bash", {"command": "make clean"})
    now = {"timestamp": format_time(time.time())}
    with path.open("ab") as file:
        file.write(jsonl(record | now for record in transcript.records[-2:]))
    assert decision(hook) is None
    viewer.type("d")
    viewer.wait_for("(?s)1 decision.*⊘ .*rm -rf build/ +denied in its terminal")


def test_an_earlier_call_whose_end_is_written_late_does_not_take_the_card_away(open_viewer, home):
    transcript, path = blocked_at_bash(home)
    viewer, hook = open_viewer(), start_hook(transcript_path=str(path))
    viewer.wait_for("2 Deny")
    transcript.result("this", "done")
    transcript.use("again", "Bash", BASH["tool_input"])
    with path.open("ab") as file:
        file.write(jsonl(transcript.records[-2:]))
    viewer.wait_for(r"(?s)✓ Bash.*\? Bash")
    viewer.type("a", "1", "\r")
    assert decision(hook) == {"behavior": "allow"}


def test_a_hook_whose_agent_has_died_takes_its_card_away(viewer):
    hook = start_hook()
    viewer.wait_for("2 Deny")
    hook.stdout.close()
    viewer.wait_gone("Attention")
    assert hook.wait(5) == 0


def test_an_unattended_viewer_holds_up_only_an_agent_that_shows_its_own_prompt(open_viewer, home):
    (config := home / ".config/aep-tui/config.toml").parent.mkdir(parents=True)
    config.write_text("[hooks]\nunattended_seconds = 0.2")
    set_status(home, "busy")
    viewer, racing = open_viewer(), start_hook()
    assert decision(start_hook("codex")) is None
    assert decision(start_hook(agent_id="in-the-background")) is None
    viewer.type("G")
    attended = start_hook("codex")
    viewer.wait_for("codex +Bash +rm -rf build.* 2s")
    assert (racing.poll(), attended.poll()) == (None, None)
    viewer.type("q")
    assert decision(racing) is decision(attended) is None
