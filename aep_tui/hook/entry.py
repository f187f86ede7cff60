"""`aep-tui hook AGENT`.

Whatever goes wrong, it prints nothing and exits 0, which leaves the decision to the agent's own
prompt. With no viewer it gets no further than the finder, and imports almost nothing.
"""

import contextlib
import json
import os
import select
import shlex
import signal
import sys
import time

from aep_tui.hook.finder import Finder

_AGENT_TIMEOUT = 600
_WAIT_SECONDS = _AGENT_TIMEOUT - 10
_INPUT_SECONDS = 5
_COURTESY_SECONDS = 0.01
_HELP = """Usage: aep-tui hook AGENT [--timeout SECONDS]
   or: aep-tui hook --print-config AGENT

  Be the permission hook of {agents}, and put its prompts before a running viewer.
"""


def main(arguments: list[str]) -> int:
    match arguments:
        case ["-h" | "--help"]:
            sys.stdout.write(_help())
        case ["--print-config", agent] | [agent, "--print-config"]:
            _print_config(agent)
        case ["--print-config", *_]:
            sys.stderr.write(_help())
        case [agent]:
            _run(agent, _WAIT_SECONDS)
        case [agent, "--timeout", seconds]:
            _run(agent, seconds)
    return 0


def _run(agent: str, timeout: str | int) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(BaseException):
        finder = Finder()
        seconds, viewers = float(timeout), finder.connect()
        # Read even with no viewer, so that the agent does not write to a closed pipe.
        text = _read_input(_INPUT_SECONDS if viewers else _COURTESY_SECONDS)
        if viewers:
            from aep_tui.hook.conversation import Conversation
            from aep_tui.hook.viewers import Viewers

            if decision := Conversation(agent, text, Viewers(viewers, finder)).hold(seconds):
                print(json.dumps(decision), flush=True)


def _read_input(seconds: float) -> bytes:
    text, deadline = bytearray(), time.monotonic() + seconds
    while select.select([0], [], [], max(deadline - time.monotonic(), 0))[0]:
        if not (chunk := os.read(0, 2**20)) or time.monotonic() > deadline:
            break
        text += chunk
    return bytes(text)


def _help() -> str:
    from aep_tui.formats.registry import prompts

    return _HELP.format(agents=" or ".join(prompts()))


def _print_config(agent: str) -> None:
    from aep_tui.formats.registry import prompts

    if not (prompt := prompts().get(agent)):
        sys.stderr.write(_help())
        return
    # By its full path, since an agent's PATH seldom has a virtual environment on it.
    program = os.path.abspath(sys.argv[0])
    words = [sys.executable, "-m", "aep_tui"] if program.endswith(".py") else [program]
    command = shlex.join([*words, "hook", agent])
    print(json.dumps(prompt.configuration(command, _AGENT_TIMEOUT), indent=2))
    print(f"Merge this into {prompt.settings}.", file=sys.stderr)
