"""What to install or switch on, when a command has ended and sent nothing."""

import os
from collections.abc import Sequence

from aep_tui.formats import formats

Advice = list[tuple[str, list[str]]]
"""Sentences, each with the lines to type."""

_PYTHON = (
    "In Python, switch on your framework's OpenTelemetry tracing, and export it:",
    [
        "pip install opentelemetry-distro opentelemetry-exporter-otlp-proto-http",
        "aep-tui run -- opentelemetry-instrument python agent.py",
    ],
)
_NODE = (
    "In Node, switch on your framework's telemetry, and start the SDK first:",
    [
        "npm install @opentelemetry/sdk-node",
        "const sdk = new NodeSDK(); sdk.start(); …; await sdk.shutdown()",
    ],
)
_AEP = "Or print AEP events, or send them to $AEP_RELAY with $AEP_TOKEN."
_PYTHONS = ("python", "uv", "poetry", "pytest", "opentelemetry-instrument")
_NODES = ("node", "npm", "npx", "pnpm", "yarn", "tsx", "bun", "deno")


def advice(words: Sequence[str], refusals: Sequence[str] = ()) -> Advice:
    """A command that our listener has refused is sending already, and needs only to hear why."""
    if refusals:
        return [(refusal, []) for refusal in refusals]
    program = os.path.basename(words[0])
    streams = sorted({format.printed_by for format in formats()} - {""})
    for line in streams:
        name, *flags = line.split()
        if name == program:
            ask = (
                f"{name} prints its events only when it is asked to:",
                [f"aep-tui run -- {line} …"],
            )
            return [] if set(flags) <= set(words) else [ask]
    if program.startswith(_PYTHONS) or program.endswith(".py"):
        return [_PYTHON, (_AEP, [])]
    if program in _NODES or program.endswith((".js", ".mjs", ".ts")):
        return [_NODE, (_AEP, [])]
    agents = [("A coding agent must be asked for its stream:", streams)] if streams else []
    return [_PYTHON, *agents, (_AEP, [])]
