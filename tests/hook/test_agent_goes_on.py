"""The hook gives way when its own agent has gone on without it, and only then."""

import contextlib
import json
import socket
import subprocess
import time

import pytest
from support.events import jsonl
from support.shared import AEP_TUI
from support.transcripts import ClaudeTranscript

from aep_tui.protocol import commands
from aep_tui.protocol.event import format_time

PROMPT = {"hook_event_name": "PermissionRequest", "session_id": "s1", "tool_name": "Bash"}


@pytest.fixture
def allow_after(sockets, tmp_path):
    """Plays a viewer that allows a prompt once something has happened. Says if that counted."""

    def play(happen):
        (sockets / "aep-tui").mkdir(mode=0o700)
        path = str(sockets / "aep-tui/viewer-1.sock")
        given = PROMPT | {"tool_input": {}, "transcript_path": str(tmp_path / "s1.jsonl")}
        (tmp_path / "prompt").write_text(json.dumps(given))
        with socket.create_server(path, family=socket.AF_UNIX) as server, open("prompt") as prompt:
            command = [AEP_TUI, "hook", "claude-code"]
            hook = subprocess.Popen(command, stdin=prompt, stdout=subprocess.PIPE)
            with (connection := server.accept()[0]), connection.makefile("rb") as lines:
                request = [json.loads(lines.readline()) for _ in range(2)][1]
                happen()
                answer = commands.respond("s1", request["id"], {"option": "allow"}, typed=False)
                with contextlib.suppress(OSError):  # it may have gone already
                    connection.sendall(answer.line + b"\n")
                return b'"allow"' in hook.communicate(timeout=15)[0]

    return play


@pytest.mark.parametrize("is_over", [True, False])
def test_an_answer_after_the_end_of_the_turn_does_not_count(allow_after, tmp_path, is_over):
    transcript = ClaudeTranscript()
    transcript.prompt("Clean up")
    transcript.prompt("[Request interrupted by user]")
    transcript.records[1]["timestamp"] = format_time(time.time() + 60)
    written = jsonl(transcript.records[: 1 + is_over])
    assert allow_after(lambda: (tmp_path / "s1.jsonl").write_bytes(written)) != is_over


@pytest.mark.parametrize("session", ["s1", "another"])
def test_only_its_own_sessions_status_says_that_the_terminal_answered(allow_after, home, session):
    (path := home / ".claude/sessions/7.json").parent.mkdir(parents=True)
    status = {"sessionId": session, "status": "busy", "statusUpdatedAt": (time.time() + 60) * 1000}
    assert allow_after(lambda: path.write_text(json.dumps(status))) == (session == "another")
