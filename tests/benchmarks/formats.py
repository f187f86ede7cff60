"""Each foreign format, small and large, beside a bare decoding loop. Start-up is included.

A generator gives one more conversation, unlike that of any other number: but for the captured
traces, a run of `CALLS` commands that each print `OUTPUT`. Our time goes by the line and the
loop's by the byte, so shorter output gives a worse ratio.
"""

import os
import re
import subprocess
import tempfile
import zlib

import orjson
from support.shared import AEP_TUI, ROOT
from support.traces import captured

from benchmarks import harness

SIZES = {"small": (100_000, 9), "large": (200_000_000, 3)}
"""Bytes, and how many tries each side has."""
CALLS = 30
OUTPUT = "a line of what the command printed\n" * 57
TIME = "2026-09-01T10:00:00.000Z"


def claude_stream(number):
    lines = [{"type": "system", "subtype": "init", "cwd": "/work", "model": "claude-sonnet-4-5"}]
    for step in range(CALLS):
        call, at = f"toolu_{number:016x}{step:08x}", f"2026-01-01T00:00:{step:02}.000Z"
        use = {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": "make"}}
        end = {"type": "tool_result", "tool_use_id": call, "content": OUTPUT}
        asked = {"type": "assistant", "message": {"content": [use]}}
        told = {"type": "user", "message": {"content": [end]}}
        told["tool_use_result"] = {"stdout": OUTPUT, "stderr": "", "interrupted": False}
        lines += [asked | {"timestamp": at}, told | {"timestamp": at}]
    lines.append({"type": "result", "usage": {"input_tokens": 900, "output_tokens": 150}})
    named = (x | {"session_id": f"s{number}", "uuid": f"{number}-{n}"} for n, x in enumerate(lines))
    return _written(named)


def codex_stream(number):
    lines = [{"type": "thread.started", "thread_id": f"t{number}"}, {"type": "turn.started"}]
    for step in range(CALLS):
        item = {"id": f"item_{step}", "type": "command_execution", "command": "bash -lc make"}
        end = item | {"aggregated_output": OUTPUT, "exit_code": 0, "status": "completed"}
        lines += [{"type": "item.started", "item": item}, {"type": "item.completed", "item": end}]
    lines.append({"type": "turn.completed", "usage": {"input_tokens": 900, "output_tokens": 150}})
    return _written(lines)


def gemini_stream(number):
    def line(kind, **more):
        return {"type": kind, "timestamp": TIME, **more}

    lines = [line("init", session_id=f"s{number}", model="gemini-2.5-pro")]
    lines.append(line("message", role="user", content="Go"))
    for step in range(CALLS):
        call, arguments = f"c{step}", {"command": "make"}
        lines += [line("message", role="assistant", content="I will look. ", delta=True)] * 3
        lines += [
            line("tool_use", tool_name="run_shell_command", tool_id=call, parameters=arguments),
            line("tool_result", tool_id=call, status="success", output=OUTPUT),
        ]
    lines.append(line("result", status="success", stats={"input_tokens": 900, "output_tokens": 50}))
    return _written(lines)


def gemini_chat(number):
    """Each response is written twice, and each result thrice, as the program does."""

    def message(name, kind, content):
        return {"id": f"s{number}{name}", "timestamp": TIME, "type": kind, "content": content}

    tokens = {"input": 9000, "output": 50, "cached": 700, "thoughts": 9, "tool": 0, "total": 9059}
    touched = {"$set": {"lastUpdated": TIME}}
    lines = [{"sessionId": f"s{number}", "projectHash": "h", "startTime": TIME, "kind": "main"}]
    lines.append(message("p", "user", [{"text": "Go"}]))
    for step in range(CALLS):
        reply = message(f"m{step}", "gemini", "")
        reply |= {"thoughts": [], "tokens": tokens, "model": "gemini-2.5-pro"}
        call = {"id": f"c{step}", "name": "run_shell_command"}
        output = {"output": f"Output: {OUTPUT}\nProcess Group PGID: {step}"}
        result = [{"functionResponse": call | {"response": output}}]
        call |= {"args": {"command": "make"}, "result": result, "status": "success"}
        call |= {"timestamp": TIME, "resultDisplay": OUTPUT, "description": "make"}
        told = message(f"r{step}", "user", result)
        lines += [reply, touched, reply | {"toolCalls": [call]}, told, touched]
    return _written(lines)


def opencode_stream(number):
    lines = (ROOT / "tests/feeds/opencode/run.jsonl").read_bytes().splitlines(keepends=True)
    step = b"".join(lines[:3]).replace(rb"hi\n", orjson.dumps(OUTPUT)[1:-1])
    steps = [step.replace(b"_2e1b6", b"_2e1%02x" % n) for n in range(CALLS)]
    run = b"".join(steps + lines[-3:])
    return re.sub(rb'"((?:ses|msg|prt)_\w{18})\w{8}"', rb'"\g<1>%08x"' % number, run)


def otlp(number):
    """Three runs of each framework that we have captured."""
    names = "pydantic-ai", "vercel-ai", "openai-agents-openinference", "langgraph-openllmetry"
    lines = _written(captured(names[number % 4]))
    lines = lines.replace(b"conv-42", b"conv-%d" % number)
    return re.sub(rb'(?<="traceId":")\w{8}', b"%08x" % number, lines)


GENERATORS = {
    "Claude Code's stream": claude_stream,
    "Codex's stream": codex_stream,
    "Gemini CLI's stream": gemini_stream,
    "Gemini CLI's chat": gemini_chat,
    "OpenCode's stream": opencode_stream,
    "OpenTelemetry": otlp,
}


def _written(records):
    return b"".join(orjson.dumps(record) + b"\n" for record in records)


def generated(generate, size):
    """Its name changes with its generator, so that an older file is never timed."""
    harness.DATA.mkdir(exist_ok=True)
    path = harness.DATA / f"{generate.__name__}-{size}-{zlib.crc32(generate(1)):08x}.jsonl"
    if not path.exists() or path.stat().st_size < size:
        with path.open("wb") as file:
            number = 0
            while file.tell() < size:
                file.write(generate(number := number + 1))
            os.fsync(file.fileno())  # or the disk would be busy while it is timed
    return path


def events_in(path):
    """It would be quick to pass over lines, so none may be."""
    report = orjson.loads(subprocess.check_output([AEP_TUI, "summary", "--json", path]))
    assert (report["skipped"], report["duplicates"]) == (0, 0), report
    return report["events"]


def summary(path):
    with tempfile.TemporaryDirectory() as cache:  # so that nothing is remembered
        return harness.timed(AEP_TUI, "summary", path, env=os.environ | {"XDG_CACHE_HOME": cache})


def main():
    rows = []
    for name, generate in GENERATORS.items():
        for label, (size, tries) in SIZES.items():
            events = events_in(path := generated(generate, size))
            # They take turns, so that a busy moment costs both alike.
            times = [(summary(path), harness.orjson_loop(path)) for _ in range(tries)]
            ours, bare = map(min, zip(*times, strict=True))
            amounts = f"{path.stat().st_size / 1e6:.1f}", f"{events:,}"
            figures = f"{ours:.3f}", f"{bare:.3f}", f"{ours / bare:.1f}×"
            rows.append((f"{name}, {label}", *amounts, *figures))
    headings = ["", "MB", "Events", "`summary`, seconds", "`orjson.loads`", "Ratio"]
    harness.print_table(headings, rows)
