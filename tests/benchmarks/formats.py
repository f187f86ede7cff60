"""Each foreign format, small and large, beside a bare decoding loop. Start-up is included."""

import re
import tempfile

import orjson
from support.shared import AEP_TUI, ROOT
from support.traces import captured

from benchmarks import harness
from benchmarks.gemini_cli import gemini_chat, gemini_stream

SIZES = {"small": 100_000, "large": 200_000_000}


def otlp(number):
    """Three runs of each framework that we have captured."""
    names = "pydantic-ai", "vercel-ai", "openai-agents-openinference", "langgraph-openllmetry"
    lines = b"".join(orjson.dumps(request) + b"\n" for request in captured(names[number % 4]))
    lines = lines.replace(b"conv-42", b"conv-%d" % number)
    return re.sub(rb'(?<="traceId":")\w{8}', b"%08x" % number, lines)


def opencode(number):
    """A run of thirty commands, each with 2 kB of output."""
    lines = (ROOT / "tests/feeds/opencode/run.jsonl").read_bytes().splitlines(keepends=True)
    step = b"".join(lines[:3]).replace(rb"hi\n", rb"a line of what the command printed\n" * 57)
    steps = [step.replace(b"_2e1b6", b"_2e1%02x" % n) for n in range(30)]
    run = b"".join(steps + lines[-3:])
    return re.sub(rb'"((?:ses|msg|prt)_\w{18})\w{8}"', rb'"\g<1>%08x"' % number, run)


OUTPUT = "a line of what the command printed\n" * 57


def claude_stream(number):
    """A run of thirty commands, each with 2 kB of output."""
    lines = [{"type": "system", "subtype": "init", "cwd": "/work", "model": "claude-sonnet-4-5"}]
    for step in range(30):
        call, at = f"toolu_{number:016x}{step:08x}", f"2026-01-01T00:00:{step:02}.000Z"
        use = {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": "make"}}
        end = {"type": "tool_result", "tool_use_id": call, "content": OUTPUT}
        asked = {"type": "assistant", "message": {"content": [use]}}
        told = {"type": "user", "message": {"content": [end]}}
        told["tool_use_result"] = {"stdout": OUTPUT, "stderr": "", "interrupted": False}
        lines += [asked | {"timestamp": at}, told | {"timestamp": at}]
    lines.append({"type": "result", "usage": {"input_tokens": 900, "output_tokens": 150}})
    named = (x | {"session_id": f"s{number}", "uuid": f"{number}-{n}"} for n, x in enumerate(lines))
    return b"".join(orjson.dumps(line) + b"\n" for line in named)


def codex_stream(number):
    """Likewise."""
    lines = [{"type": "thread.started", "thread_id": f"t{number}"}, {"type": "turn.started"}]
    for step in range(30):
        item = {"id": f"item_{step}", "type": "command_execution", "command": "bash -lc make"}
        end = item | {"aggregated_output": OUTPUT, "exit_code": 0, "status": "completed"}
        lines += [{"type": "item.started", "item": item}, {"type": "item.completed", "item": end}]
    lines.append({"type": "turn.completed", "usage": {"input_tokens": 900, "output_tokens": 150}})
    return b"".join(orjson.dumps(line) + b"\n" for line in lines)


GENERATORS = {
    "Claude Code's stream": claude_stream,
    "Codex's stream": codex_stream,
    "OpenTelemetry": otlp,
    "OpenCode": opencode,
}
"""Each gives the lines of one more conversation, which is unlike those of any other number."""
GENERATORS |= {"Gemini CLI's chat": gemini_chat, "Gemini CLI's stream": gemini_stream}


def written(generate, size):
    harness.DATA.mkdir(exist_ok=True)
    if not (path := harness.DATA / f"{generate.__name__}-{size}.jsonl").exists():
        with path.open("wb") as file:
            number = 0
            while file.tell() < size:
                file.write(generate(number := number + 1))
    return path


def summary(path):
    with tempfile.TemporaryDirectory() as cache:  # so that nothing is remembered
        return harness.timed("env", f"XDG_CACHE_HOME={cache}", AEP_TUI, "summary", path)


def main():
    rows = []
    for name, generate in GENERATORS.items():
        for label, size in SIZES.items():
            path = written(generate, size)
            ours, bare = (min(map(time, [path] * 3)) for time in (summary, harness.orjson_loop))
            megabytes = f"{path.stat().st_size / 1e6:.1f}"
            rows.append(
                (f"{name}, {label}", megabytes, f"{ours:.2f}", f"{bare:.2f}", f"{ours / bare:.1f}×")
            )
    harness.print_table(["", "MB", "`summary`, seconds", "`orjson.loads`", "Ratio"], rows)
