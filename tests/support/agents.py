"""The real Claude Code and Codex, sealed off, on a terminal, with our hook installed."""

import json
import sys
from pathlib import Path

from support.running import cli
from support.shared import ROOT, TOOLS
from support.terminal import Terminal

SETTINGS = {"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json"}
ASKING = {
    "claude-code": ["--permission-mode", "default"],
    "codex": ["-a", "on-request", "-s", "read-only"],
}
OWN_PROMPT = "Do you want to proceed|Would you like to run"
START_SECONDS = 300
"""An agent is installed the first time."""


def start_agent(agent, home, steps, environment, hooked=True):
    """`environment` is for npm, outside the seal. Nothing of it reaches the agent."""
    (settings := home / SETTINGS[agent]).parent.mkdir(exist_ok=True)
    settings.write_text(cli("hook", "--print-config", agent).out if hooked else "{}")
    (script := Path(f"{agent}-steps.json")).write_text(json.dumps(steps))
    shown = "--show", sys.prefix, "--show", ROOT
    launcher = sys.executable, TOOLS / "real_agent.py", agent, home, script, *shown
    terminal = Terminal(*launcher, "--", *ASKING[agent], "tidy up", env=environment)
    terminal.wait_for("Trust all|tidy up", START_SECONDS)
    if agent == "codex":
        terminal.wait_for("Trust all")
        terminal.type("2", "\r", gap=0.3)
    return terminal


def shell(command):
    return {"shell": command, "escalate": True}
