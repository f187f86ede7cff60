"""The whole program in a real pseudo-terminal."""

import base64
import json
import os
import re
import signal
import subprocess
import sys
import termios
from pathlib import Path

import pytest
from support.events import Agent, jsonl, tidy_fleet
from support.running import summary, wait_until
from support.shared import AEP_TUI, ROOT
from support.strategies import HOSTILE
from support.terminal import Terminal

INCIDENT = ROOT / "samples/incident.jsonl"


@pytest.fixture
def agent():
    return Agent()


@pytest.fixture
def log(tmp_path):
    (path := tmp_path / "log.jsonl").touch()
    return path


def append(path, *events):
    with path.open("ab") as file:
        file.write(jsonl(events))


def is_restored(terminal):
    def was_undone(mode, on=b"h", off=b"l"):
        return terminal.output.rfind(mode + off) > terminal.output.rfind(mode + on) >= 0

    modes = all(was_undone(mode) for mode in (b"[?1049", b"[?1000", b"[?2004"))
    return (
        modes
        and was_undone(b"[?25", b"l", b"h")
        and termios.tcgetattr(terminal.slave) == terminal.modes_before
    )


def test_the_demo_asks_at_once_and_reacts_to_the_answer():
    with Terminal(AEP_TUI, "demo") as terminal:
        terminal.wait_for("2 Deny")
        terminal.type("a", "2", "\r")
        terminal.wait_for("leaving build/ alone")


def test_with_piped_events_the_keyboard_works_and_the_data_is_never_keys(agent, tmp_path):
    with Terminal(
        AEP_TUI, "--reply-to", replies := tmp_path / "replies", stdin=subprocess.PIPE
    ) as terminal:
        terminal.process.stdin.write(jsonl([agent.ask()]))
        terminal.process.stdin.flush()
        terminal.wait_for("2 Deny")
        terminal.process.stdin.write(b"a1\rq\n")
        terminal.process.stdin.close()
        terminal.wait_for("1 skipped.*ENDED")
        terminal.type("a", "2", "\r")
        (line,) = wait_until(lambda: replies.exists() and replies.read_bytes().splitlines())
        terminal.type("q")
        assert terminal.process.wait(5) == 0
    assert json.loads(line)["data"] == {"answer": {"option": "deny"}}
    assert replies.stat().st_mode & 0o777 == 0o600


def test_a_reply_fifo_with_no_reader_refuses_and_with_one_delivers(agent, log, tmp_path):
    os.mkfifo(fifo := tmp_path / "replies")
    append(log, agent.ask())
    with Terminal(AEP_TUI, log, "--reply-to", fifo) as terminal:
        terminal.wait_for("2 Deny")
        terminal.type("a", "1", "\r")
        terminal.wait_for("nobody is reading")
        with open(os.open(fifo, os.O_RDWR), "rb") as reader:
            terminal.type("a", "2", "\r")
            assert json.loads(reader.readline())["data"] == {"answer": {"option": "deny"}}


def test_keys_typed_before_start_up_and_pastes_answer_nothing(agent, log, tmp_path):
    append(log, agent.ask())
    with Terminal(AEP_TUI, log, "--reply-to", replies := tmp_path / "replies") as terminal:
        terminal.write("a1\r")
        terminal.wait_for("2 Deny")
        terminal.type("\x1b[200~a1\r\x1b[201~", "a", "\x1b[200~1\r\x1b[201~", "2", "\r")
        lines = wait_until(lambda: replies.exists() and replies.read_bytes().splitlines())
    assert [json.loads(line)["data"]["answer"] for line in lines] == [{"option": "deny"}]


@pytest.mark.parametrize("end", ["q", "\x03", signal.SIGTERM, signal.SIGINT, signal.SIGQUIT])
def test_however_it_is_ended_the_terminal_is_left_as_it_was(end):
    with Terminal(AEP_TUI, INCIDENT) as terminal:
        terminal.wait_for("LIVE")
        terminal.write(end) if isinstance(end, str) else terminal.process.send_signal(end)
        assert terminal.process.wait(5) == (0 if isinstance(end, str) else 128 + end)
        wait_until(lambda: is_restored(terminal))


def test_ctrl_z_restores_the_terminal_and_it_comes_back():
    with Terminal(AEP_TUI, INCIDENT) as terminal:
        terminal.wait_for("LIVE")
        terminal.write("\x1a")
        assert os.WIFSTOPPED(os.waitpid(terminal.process.pid, os.WUNTRACED)[1])
        wait_until(lambda: is_restored(terminal))
        stopped_at = len(terminal.output)
        terminal.process.send_signal(signal.SIGCONT)
        wait_until(lambda: b"reporter" in terminal.output[stopped_at:])
        terminal.type("v")
        terminal.wait_for("session.ended")


@pytest.mark.parametrize("controlling", [True, False])
def test_it_ends_when_the_terminal_goes_with_or_without_sighup(controlling):
    with Terminal(AEP_TUI, "demo", controlling=controlling) as terminal:
        terminal.wait_for("LIVE")
        terminal.hang_up()
        assert terminal.process.wait(8) == 128 + signal.SIGHUP


def test_an_old_style_mouse_report_is_neither_a_crash_nor_keys():
    with Terminal(AEP_TUI, INCIDENT) as terminal:
        terminal.wait_for("LIVE")
        terminal.type(b"\x1b[M \xff\xfe", b"\x1b[M#qq", b"\xff", "v")
        terminal.wait_for("session.ended")


def test_it_survives_20_by_5_and_sixteen_colours():
    with Terminal(AEP_TUI, "demo", size=(20, 5), env={"TERM": "xterm"}) as terminal:
        terminal.wait_for("LIVE")
        terminal.type(*"e\rr", "\x1b", *"vvvvdii?qzpa", "q")
        assert terminal.process.wait(5) == 0
    assert not re.search(rb"[34]8;[25];", terminal.output)


def test_ascii_no_color_and_no_mouse():
    with Terminal(AEP_TUI, "demo", "--ascii", "--no-mouse", env={"NO_COLOR": "1"}) as terminal:
        terminal.wait_for("2 Deny")
        terminal.type("e", "\r", "z", "a", "?")
        terminal.wait_for("Moving")
    assert terminal.output.isascii()
    assert not re.search(rb"\[\?1000h|[34]8;[25];|[\[;][349][0-7](;\d+)*m", terminal.output)


def test_a_stalled_link_does_not_stop_events_being_taken_in(log, tmp_path):
    events, recording = tidy_fleet(40, 10), tmp_path / "recording.jsonl"
    append(log, *events[:500])
    with Terminal(AEP_TUI, log, "--record", recording) as terminal:
        terminal.wait_for("500 events")
        terminal.reading.clear()
        for number, event in enumerate(events[500:560], 501):
            terminal.write("t")  # a change of theme repaints everything
            append(log, event)
            wait_until(lambda number=number: recording.read_bytes().count(b"\n") == number)
        terminal.reading.set()
        terminal.wait_for("560 events")


@pytest.mark.parametrize("tmux", [{}, {"TMUX": "/tmp/x"}])
def test_a_new_request_is_announced_once_and_a_backlog_not_at_all(agent, log, tmp_path, tmux):
    def bells():
        return re.sub(rb"\x1b\][^\x07]*\x07", b"", bytes(terminal.output)).count(b"\a")

    append(log, agent.ask("Old secret?"))
    with Terminal(AEP_TUI, log, "--on-attention", "cat >> heard", env=tmux) as terminal:
        terminal.wait_for("Old secret")
        append(log, *(news := [agent.ask("New secret?") for _ in range(3)]))
        wait_until(lambda: Path("heard").exists() and Path("heard").read_bytes().count(b"\n") == 3)
        wait_until(lambda: b"\x1b]2;(4) aep-tui\x07" in terminal.output)
        assert sorted(Path("heard").read_bytes().splitlines()) == sorted(jsonl(news).splitlines())
        assert bells() == 1
        assert re.findall(rb"\x1b\]9;([^\x07]*)", terminal.output) == [b"aep-tui: 3 new requests"]
        assert (b"\x1bPtmux;\x1b\x1b]9;" in terminal.output) == bool(tmux)


def test_a_request_that_arrives_while_frozen_is_announced_and_not_shown(agent, log):
    append(log, agent.call())
    with Terminal(AEP_TUI, log) as terminal:
        terminal.wait_for("1 event +LIVE")
        terminal.type("z")
        terminal.wait_for("FROZEN")
        append(log, agent.ask("Later?"))
        terminal.wait_for("bot needs you")
        assert "Later?" not in terminal.text()
        terminal.type("z")
        terminal.wait_for(r"(?s)2 events +LIVE.*Later\?")


def test_event_text_never_reaches_the_terminal_as_anything_but_text(log):
    agent = Agent(HOSTILE, HOSTILE, HOSTILE)
    child = r"printf '\033]52;c;aGk=\007' >&2; until [ -e go ]; do sleep 0.05; done; exit 1"
    with Terminal(AEP_TUI, log, "--exec", child) as terminal:
        terminal.wait_for("LIVE")
        call = agent.call(HOSTILE, run=HOSTILE, args={HOSTILE: HOSTILE}, id=HOSTILE)
        agent.emit(HOSTILE + ".x", {"message": HOSTILE})
        agent.end("failed", data={"error": {"message": HOSTILE}})
        agent.ask(HOSTILE, call["id"], options=[{"id": HOSTILE, "label": HOSTILE}])
        append(log, *agent.events)
        terminal.wait_for("1 needs you")
        wait_until(lambda: b"\x1b]9;" in terminal.output)
        for key, shown in [
            ("e", "✗"),
            ("\r", "Error"),
            ("r", '"aep"'),
            ("v", "tool.failed"),
            ("v", "By tool"),
            ("v", "should be"),
            ("i", "x1b]52"),
            ("a", "no way back"),
        ]:
            terminal.type(key)
            terminal.wait_for(shown)
        Path("go").touch()
        terminal.wait_for(r"(?s)│ `printf.*Notices")  # in a toast too
    for sequence in (b"\x1b]52", b"\x1b[2J", "\x9b".encode(), "\u202e".encode(), b"\0"):
        assert sequence not in terminal.output


def test_copying_uses_osc_52_and_the_original_bytes(log):
    log.write_bytes(line := jsonl([Agent().call(args={"n": 2**80})]))
    with Terminal(AEP_TUI, log) as terminal:
        terminal.wait_for("Bash")
        terminal.type("y")
        terminal.wait_for("Sent 1 event to the terminal.s clipboard. If nothing pastes, w saves")
    assert (
        base64.b64decode(re.search(rb"\x1b\]52;c;([^\x07]*)", terminal.output)[1]) == line.strip()
    )


def breaking(module, name):
    """The program, with one of its functions raising an error that quotes a token and a payload."""
    program = (
        f"import os, {module} as module, aep_tui.__main__ as entry\n"
        # Neither is spelled out, since a traceback shows these lines from Python 3.13 on.
        "words = os.environ['AEP_TOKEN'], 'payload'.upper()\n"
        "def fail(*arguments, **options): raise KeyError(*words)\n"
        f"module.{name} = fail; entry.main()"
    )
    return sys.executable, "-c", program


def test_a_crash_prints_no_token_and_no_payload(agent, log):
    append(log, agent.call())
    command = breaking("aep_tui.ui.terminal.frames", "Frames.run")
    with Terminal(*command, log, "--debug", "debug", env={"AEP_TOKEN": "TOKEN-VALUE"}) as terminal:
        terminal.wait_for("crashed with KeyError")
        assert terminal.process.wait(5) == os.EX_SOFTWARE
        assert is_restored(terminal)
    assert b"Traceback" in Path("debug").read_bytes()
    assert not re.search(b"TOKEN-VALUE|PAYLOAD", terminal.output + Path("debug").read_bytes())


@pytest.mark.parametrize(
    ("module", "name", "keys"),
    [
        ("aep_tui.ui.views.tree", "paint_row", ""),
        ("aep_tui.query.tree.layout", "Layout.stretches", ""),
        ("aep_tui.query.inspecting.report", "report", "\r"),
        ("aep_tui.query.statistics", "Statistics.compute", ""),
        ("aep_tui.model.reading.moment", "Moment.events_of", "y"),
        ("aep_tui.ui.attention.card", "body", "a1\r"),
        ("aep_tui.ui.attention.card", "heading", "a1\r"),
    ],
)
def test_a_failure_on_the_screen_is_a_listed_problem_and_sends_nothing(
    agent, log, module, name, keys
):
    append(log, agent.ask())
    options = "--debug", "debug", "--reply-to", "replies"
    with Terminal(
        *breaking(module, name), log, *options, env={"AEP_TOKEN": "TOKEN-VALUE"}
    ) as terminal:
        terminal.wait_for("LIVE")
        terminal.type(*keys, "\x1b[27u", "v", "v")
        terminal.wait_for("─ tree.* sorted by calls")
        terminal.type("v")
        terminal.wait_for("KeyError at")
        terminal.type("q")
        assert terminal.process.wait(5) == 0
    logged = Path("debug").read_bytes()
    assert (logged.count(b"Traceback"), Path("debug").stat().st_mode & 0o777) == (1, 0o600)
    assert not re.search(b"TOKEN-VALUE|PAYLOAD", terminal.output + logged)
    assert not Path("replies").exists()


@pytest.mark.parametrize("writes", [["\x10", "\r\r"], ["\x10\r\r"], ["\x10", "\r\r\r\x1b[27u"]])
def test_keys_that_reach_the_palette_together_close_it_once(writes):
    with Terminal(AEP_TUI, INCIDENT, "--debug", "debug", controlling=False) as terminal:
        terminal.wait_for("LIVE")
        for keys in writes[:-1]:
            terminal.write(keys)
            terminal.wait_for("Search for commands(?s:.*)Bottom")
        terminal.write(writes[-1])
        wait_until(lambda: terminal.type("\x1b[27u", "\x03") or terminal.process.poll() is not None)
        assert (terminal.process.returncode, Path("debug").read_text()) == (0, "")


def test_a_recording_survives_kill_9_and_gives_the_same_summary(log, tmp_path):
    events, recording = tidy_fleet(3, 5), tmp_path / "recording.jsonl"
    append(log, *events[:20], *events[:5])
    with Terminal(AEP_TUI, tmp_path, "--record", recording) as terminal:
        terminal.wait_for("20 events")
        terminal.process.kill()
    assert (recording.read_bytes(), recording.stat().st_mode & 0o777) == (jsonl(events[:20]), 0o600)
    with recording.open("ab") as file:
        file.write(b'{"aep":"0.1","id":"to')
    append(log, *events[20:])
    with Terminal(AEP_TUI, tmp_path, "--record", recording) as terminal:
        terminal.wait_for(f"{len(events)} events +LIVE")
        assert "skipped" not in terminal.text()  # it is not read back in
    assert summary(recording) == summary(log) | {"duplicates": 0, "skipped": 1}


def test_a_full_disk_is_reported_and_watching_goes_on(agent, log):
    append(log, agent.call())
    with Terminal(AEP_TUI, log, "--record", "/dev/full") as terminal:
        terminal.wait_for("No space left")
        append(log, agent.end())
        terminal.wait_for("(?s)2 events.*NOT RECORDING")


def test_a_replay_starts_paused_and_plays_to_the_end_without_alerts():
    with Terminal(AEP_TUI, "demo", "--replay") as terminal:
        terminal.wait_for("(?s) 0 events +PAUSED.*paused at the start")
        terminal.type(*"+" * 8, "p")
        terminal.wait_for(r"(?s)PAUSED.*1000×.*100%")
    assert b"\x1b]9;" not in terminal.output
