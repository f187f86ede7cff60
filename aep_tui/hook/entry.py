"""`aep-tui hook AGENT`.

Whatever goes wrong, it prints nothing and exits 0, which leaves the decision to the agent's own
prompt. With no viewer it gets no further than this file, which imports almost nothing.
"""

import contextlib
import json
import os
import select
import shlex
import signal
import socket
import sys
import time

from aep_tui import private

AGENTS = ("claude-code", "codex")

_AGENT_TIMEOUT = 600
_WAIT_SECONDS = _AGENT_TIMEOUT - 10
_INPUT_SECONDS = 5
_COURTESY_SECONDS = 0.01
_HELP = """Usage: aep-tui hook AGENT [--timeout SECONDS]
   or: aep-tui hook --print-config AGENT

  Be the permission hook of claude-code or codex, and put its prompts before a running viewer.
"""
_SETTINGS = {"claude-code": "~/.claude/settings.json", "codex": "~/.codex/hooks.json"}


def main(arguments: list[str]) -> int:
    match arguments:
        case ["-h" | "--help"]:
            sys.stdout.write(_HELP)
        case ["--print-config", agent] | [agent, "--print-config"] if agent in AGENTS:
            _print_config(agent)
        case ["--print-config", *_]:
            sys.stderr.write(_HELP)
        case _:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            with contextlib.suppress(BaseException):
                _run(arguments)
    return 0


def _run(arguments: list[str]) -> None:
    match arguments:
        case [agent] if agent in AGENTS:
            seconds = float(_WAIT_SECONDS)
        case [agent, "--timeout", given] if agent in AGENTS:
            seconds = float(given)
        case _:
            return
    viewers = _viewers()
    # Read even with no viewer, so that the agent does not write to a closed pipe.
    text = _read_input(_INPUT_SECONDS if viewers else _COURTESY_SECONDS)
    if viewers:
        from aep_tui.hook.conversation import converse

        if decision := converse(agent, text, viewers, seconds):
            sys.stdout.write(json.dumps(decision) + "\n")
            sys.stdout.flush()


def _viewers() -> list[socket.socket]:
    connections = []
    for path in private.runtime_folder().glob("viewer-*.sock"):
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(1)
        try:
            connection.connect(str(path))
            connections.append(connection)
        except OSError:  # left behind by a viewer that was killed
            connection.close()
    return connections


def _read_input(seconds: float) -> bytes:
    text, deadline = bytearray(), time.monotonic() + seconds
    while select.select([0], [], [], max(deadline - time.monotonic(), 0))[0]:
        if not (chunk := os.read(0, 2**20)) or time.monotonic() > deadline:
            break
        text += chunk
    return bytes(text)


def _print_config(agent: str) -> None:
    # By its full path, since an agent's PATH seldom has a virtual environment on it.
    program = os.path.abspath(sys.argv[0])
    words = [sys.executable, "-m", "aep_tui"] if program.endswith(".py") else [program]
    command = {
        "type": "command",
        "command": shlex.join([*words, "hook", agent]),
        "timeout": _AGENT_TIMEOUT,
    }
    print(
        json.dumps(
            {"hooks": {"PermissionRequest": [{"matcher": "*", "hooks": [command]}]}}, indent=2
        )
    )
    trust = " Then trust it with /hooks." if agent == "codex" else ""
    print(f"Merge this into {_SETTINGS[agent]}.{trust}", file=sys.stderr)
