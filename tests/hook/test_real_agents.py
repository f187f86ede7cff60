"""Claude Code and Codex themselves, end to end: their transcripts, our hook and a viewer."""

import contextlib
import json
import os
import re
import signal
import time
from pathlib import Path

import pytest
from support.agents import OWN_PROMPT, shell, start_agent
from support.running import summary, wait_until
from support.shared import AEP_TUI
from support.terminal import Terminal

from aep_tui.control.sight import REACTION_SECONDS

ENTER, ESCAPE = "\r", "\x1b[27u"
DONE = {"say": "All tidy."}
BOTH = pytest.mark.parametrize("agent", ["claude-code", "codex"])


@pytest.fixture
def home(home, sockets, monkeypatch):
    """Sockets must lie under the agent's HOME, so its path has to be short."""
    (short := sockets / "home").mkdir()
    monkeypatch.setenv("HOME", str(short))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(short / "run"))
    (short / "run").mkdir(mode=0o700)
    return short


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def start(require, stack, home, real_environment):
    for program in ("node", "npm", "bwrap"):
        require(program)
    return lambda agent, *steps: stack.enter_context(
        start_agent(agent, home, steps, real_environment)
    )


@pytest.fixture
def viewer(stack, home):
    terminal = stack.enter_context(
        Terminal(AEP_TUI, "--record", "recording.jsonl", "--debug", "debug")
    )
    terminal.wait_for("LIVE")
    wait_until(lambda: list(home.glob("run/aep-tui/viewer-*.sock")))
    terminal.type("G")  # somebody is here
    yield terminal
    assert Path("debug").read_text() == ""


def decisions(viewer, *patterns):
    viewer.type(ESCAPE, "d")
    for pattern in (f"{len(patterns)} decision", *patterns):
        viewer.wait_for(pattern)
    viewer.type("d")


def unfold(viewer, *patterns):
    """Finished runs fold, but a filter opens what it finds."""
    viewer.type("f", "type:tool.*", ENTER)
    for pattern in patterns:
        viewer.wait_for(pattern)


@pytest.mark.parametrize("allowed", ["claude-code", "codex"])
def test_of_two_blocked_agents_one_is_allowed_and_one_denied(start, viewer, home, allowed):
    (denied,) = {"claude-code", "codex"} - {allowed}
    agents = []
    for agent in (allowed, denied):
        agents.append(start(agent, shell(f"touch by-{agent}"), DONE))
        viewer.wait_for(rf"{agent} +\w+ touch by-{agent}", 60)
    viewer.wait_for("2 need you")
    viewer.wait_for(lambda screen: len(re.findall(r"(?m)^.[▸▾] \? waiting +tidy up", screen)) == 2)
    assert not re.search("subagent|prompt-", viewer.text())
    viewer.wait_for(rf"\? {allowed} in project · tidy up")
    viewer.type("a", "1", ENTER)
    viewer.wait_for(rf"(?s)▶ {denied} in project.*│ \$ touch by-{denied}")
    viewer.type("2", "r", *"not now", ENTER)
    for agent in agents:
        agent.wait_for("All tidy", 60)
    assert [path.name for path in home.glob("project/by-*")] == [f"by-{allowed}"]
    assert "not now" in (home / "model.jsonl").read_text()
    viewer.wait_for("nobody needs you(?!.*(running|failure))")
    decisions(
        viewer,
        rf"✓ {allowed} +\w+ touch by-{allowed} +allow by aep-tui",
        rf"⊘ {denied} +\w+ touch by-{denied} +deny: not now by aep-tui",
    )
    unfold(viewer, rf"✓ \w+ +touch by-{allowed}", rf"⊘ \w+ +touch by-{denied}")
    for report in (summary("--strict"), summary("--strict", "recording.jsonl")):
        assert (report["sessions"], report["tokens"]["output"]) == (2, 200)
        assert report["tools"] == {"open": 0, "completed": 1, "failed": 0, "denied": 1}


def test_after_always_allow_the_same_command_does_not_ask_again(start, viewer, home):
    step = shell("""sh -c 'echo "(once)" >> ran'""")
    agent = start("claude-code", step, step, DONE)
    viewer.wait_for(r"4 Always allow .*, saved in the project's \.claude/settings\.local\.json", 60)
    shown = re.search("4 Always allow (.*), saved", viewer.text())[1]
    viewer.type("a", "4")
    viewer.wait_for("sends Always")  # Enter counts only once the picked rule has been seen
    viewer.type(ENTER)
    agent.wait_for("All tidy", 60)
    assert (home / "project/ran").read_text() == "(once)\n" * 2
    saved = json.loads((home / "project/.claude/settings.local.json").read_text())
    assert saved == {"permissions": {"allow": [shown]}}
    decisions(viewer, "✓ claude-code")


def test_a_question_is_asked_once_and_its_answer_reaches_the_model(start, viewer, home):
    options = [{"label": colour, "description": "A colour"} for colour in ("Red", "Blue")]
    question = {"question": "Which?", "header": "Paint", "options": options, "multiSelect": False}
    agent = start(
        "claude-code", {"tool": "AskUserQuestion", "input": {"questions": [question]}}, DONE
    )
    viewer.wait_for(r"(?s)\? AskUserQuestion.*Attention \(1\).*Red: A colour", 60)
    time.sleep(REACTION_SECONDS)  # the transcript's copy may have shown first
    viewer.type("a", "2", ENTER, "1", ENTER)
    agent.wait_for("All tidy", 60)
    assert re.search(r"Which\?\W+Blue", (home / "model.jsonl").read_text().splitlines()[-1])
    decisions(viewer, "Blue by aep-tui")


def test_an_approval_in_claude_codes_terminal_takes_the_card_away_at_once(start, viewer, home):
    agent = start("claude-code", shell("touch ran; until [ -e go ]; do sleep 0.1; done"), DONE)
    viewer.wait_for(r"(?s)\? Bash.*2 Deny", 60)
    viewer.type("a", "2")
    agent.wait_for(OWN_PROMPT)
    time.sleep(0.5)  # it ignores keys at first
    agent.type(ENTER)
    viewer.type(ENTER)
    wait_until((home / "project/ran").exists)
    viewer.wait_for(r"(?s)nobody needs you.*● Bash")
    (home / "project/go").touch()
    decisions(viewer, "✓ claude-code +Bash touch ran.*allowed in its terminal")


def test_codex_is_left_to_its_own_terminal(start, viewer, home):
    agent = start("codex", shell("touch ran"), DONE)
    viewer.wait_for(r"(?s)\? exec_command.*3 Leave", 60)
    viewer.type("a", "3", ENTER)
    agent.wait_for(OWN_PROMPT)
    agent.type(ENTER, gap=0.5)
    wait_until((home / "project/ran").exists)
    decisions(viewer, "✓ codex +exec_command touch ran +allowed in its terminal")


def test_a_no_in_codexs_terminal_does_not_read_as_allowed(start, viewer, home):
    agent = start("codex", shell("touch ran"), DONE)
    viewer.wait_for(r"(?s)\? exec_command.*3 Leave", 60)
    viewer.type("a", "3", ENTER)
    agent.wait_for(OWN_PROMPT)
    agent.type("3", gap=0.5)
    decisions(viewer, "■ codex +exec_command touch ran +stopped in its terminal")
    assert not (home / "project/ran").exists()


def test_a_viewer_that_the_person_has_left_does_not_hold_codex(start, stack, home):
    (config := home / "config.toml").write_text("[hooks]\nunattended_seconds = 1")
    viewer = stack.enter_context(Terminal(AEP_TUI, env={"AEP_TUI_CONFIG": str(config)}))
    viewer.wait_for("LIVE")
    viewer.type("\x1b[I")
    agent = start("codex", shell("touch ran"), DONE)
    viewer.wait_for("waiting 2s", 60)
    assert not re.search(OWN_PROMPT, agent.text())
    viewer.type("\x1b[O")
    agent.wait_for(OWN_PROMPT)
    viewer.wait_gone("Attention")


@BOTH
def test_an_interruption_ends_the_request_and_the_run(start, viewer, home, agent):
    terminal = start(agent, shell("touch ran"), DONE)
    viewer.wait_for(r"(?s)\? \w+ +touch ran.*2 Deny", 60)
    terminal.type("\x1b", gap=0.5)
    viewer.wait_for(r"(?s)nobody needs you(?! · . running).*■ run 1")
    viewer.wait_gone("Attention")
    assert (summary()["tools"]["completed"], (home / "project/ran").exists()) == (0, False)
    decisions(viewer, rf"[■⊘] {agent} +\w+ touch ran +(stopped|denied) in its terminal")


@BOTH
def test_a_kill_takes_the_card_away_and_nothing_reads_as_done(start, viewer, agent):
    terminal = start(agent, shell("touch ran"), DONE)
    viewer.wait_for(r"(?s)\? \w+ +touch ran.*2 Deny", 60)
    os.kill(terminal.process.pid, signal.SIGKILL)
    viewer.wait_gone("Attention")
    decisions(viewer, rf"◌ {agent} +\w+ touch ran +not answered here")
    assert "✓" not in viewer.text()
