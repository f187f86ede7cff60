"""Every source, command and view, at three sizes and in four shapes, to see how cost grows."""

import asyncio
import gzip
import json
import os
import random
import shutil
import socket
import subprocess
import threading
import time
from pathlib import Path
from statistics import median

from support import servers
from support.events import jsonl
from support.proxy import sse_only
from support.shared import AEP_TUI
from support.terminal import Terminal
from support.transcripts import ClaudeTranscript

from benchmarks import harness

SIZES = (1000, 100_000, 1_000_000)
SHAPES = ("fleet", "wide", "long", "fat")
FATTEST = 100_000
"""A million fat events are 6 GB, which is past the default for --keep."""
ACTIONS = [
    ("failure", ["e"], r"▌[ ▸]+✗|No failure"),
    ("search", ["/", "quetzal", "\r"], r"no match"),
    ("filter", ["f", "state:failed", "\r"], r"^─[^━]* [\d,]+ rows? shown[^━]*$"),
    ("clear it", ["f", "\x15", "\r"], r"^─ tree  log  statistics  problems ─+ search quetzal ─$"),
    ("log", ["v"], r"\d\d:\d\d:\d\d\.\d{3}  \w"),
    ("statistics", ["v"], r"Slowest calls|By agent"),
    ("problems", ["v"], r"(?s)^─[^━\n]*duplicates dropped ─$.*No line was"),
]


def cases(seed, quick):
    for shape in SHAPES:
        for size in SIZES[: 2 if quick else 3]:
            if shape != "fat" or size <= FATTEST:
                yield shape, size, harness.fleet(size, shape, seed)


def checked_summary(path, *source, **options):
    """Seconds for `summary`, which must also be right."""
    output = harness.DATA / "summary.json"
    with output.open("wb") as file:
        seconds = harness.timed(AEP_TUI, "summary", "--json", *source, stdout=file, **options)
    report, truth = json.loads(output.read_text()), harness.truth(path)
    assert {key: report[key] for key in truth} == truth, source
    return seconds


def from_socket(path):
    def serve():
        with server.accept()[0] as connection, path.open("rb") as file:
            connection.sendfile(file)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve).start()
        return checked_summary(path, f"tcp://127.0.0.1:{server.getsockname()[1]}")


def sources(path, size):
    scratch = harness.DATA / "scratch.jsonl"
    yield "orjson loop", harness.orjson_loop(path)
    yield "file", checked_summary(path, path)
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
        yield "stdin", checked_summary(path, stdin=cat.stdout)
    yield "exec", checked_summary(path, "--exec", f"cat {path}")
    yield "tcp", from_socket(path)
    with path.open("rb") as plain, gzip.open(scratch, "wb", compresslevel=1) as packed:
        shutil.copyfileobj(plain, packed)
    yield "gzip", checked_summary(path, scratch)
    lines = path.read_bytes().splitlines(keepends=True)
    scratch.write_bytes(b"".join(reversed(lines)))
    yield "reversed", checked_summary(path, scratch)
    random.Random(0).shuffle(lines)
    scratch.write_bytes(b"".join(lines))
    yield "shuffled", checked_summary(path, scratch)
    yield "tail", harness.timed(AEP_TUI, "tail", "--no-follow", path)
    yield "tail --json", harness.timed(AEP_TUI, "tail", "--no-follow", "--json", path)
    yield "--strict", harness.timed(AEP_TUI, "summary", "--strict", path)


def views(path, size):
    def press(keys, shown):
        terminal.type(*keys[:-1])
        time.sleep(0.2)
        terminal.text()
        sent = terminal.write(keys[-1])
        return terminal.wait_for(shown, 60) - sent

    with Terminal(AEP_TUI, path) as terminal:
        yield "load", terminal.wait_for(rf"{size:,} events +LIVE", 120) - terminal.started
        terminal.type("G")
        yield "page", harness.key_to_paint(terminal, harness.PAGE_UP, lines=2)  # all may fit
        for name, keys, shown in ACTIONS:
            yield name, press(keys, shown)
    with Terminal(AEP_TUI, "replay", path) as terminal:
        yield "replay", terminal.wait_for("paused at the start", 120) - terminal.started
        yield "seek", press([":", "70%", "\r"], rf"of {size:,}  70%")


async def over_sse(path, relay):
    async with sse_only(relay) as port:
        return await asyncio.to_thread(checked_summary, path, f"http://127.0.0.1:{port}")


def others(seed, environment):
    path = harness.fleet(60_000, seed=seed)
    events = [json.loads(line) for line in path.read_bytes().splitlines()]
    with servers.Group() as group:
        relay = group.add(servers.Relay(environment, token=None, AEP_MAX_SESSIONS=5000))
        relay.post(events)
        yield "60,000 events from the reference relay", checked_summary(path, relay.url)
        yield "60,000 events from it over SSE", asyncio.run(over_sse(path, relay))
    port = servers.free_port()
    with Terminal(AEP_TUI, "--listen", port, env={"AEP_TOKEN": "t"}) as terminal:
        terminal.wait_for("listening")
        began = time.perf_counter()
        servers.post(f"http://127.0.0.1:{port}", "t", path.read_bytes())
        yield "60,000 events posted to `--listen`", terminal.wait_for("60,000 events") - began
    if program := shutil.which("nats-server"):
        with servers.Group() as group:
            broker = group.add(servers.Nats(program, Path.home() / "jetstream"))
            asyncio.run(broker.publish(events))
            yield "60,000 events from NATS", checked_summary(path, f"{broker.url}/aep.>")

    (folder := Path.home() / ".claude/projects/p").mkdir(parents=True)
    (transcript := ClaudeTranscript()).prompt("Begin")
    for number in range(5000):
        (old := folder / f"{number}.jsonl").write_bytes(jsonl(transcript.records))
        os.utime(old, (0, 0))
    (folder / "new.jsonl").write_bytes(jsonl(transcript.records))
    with Terminal(AEP_TUI) as terminal:
        yield (
            "First rows beside 5,000 old transcripts",
            terminal.wait_for("Begin") - terminal.started,
        )
    for number in range(25_000):
        transcript.use(f"t{number}", "Bash", {"command": "ls"})
        transcript.result(f"t{number}", "x" * 1000)
    (folder / "new.jsonl").write_bytes(jsonl(transcript.records))
    yield "`summary` of a transcript of 50,000 records", harness.timed(AEP_TUI, "summary")
    hook = (harness.timed(AEP_TUI, "hook", "codex", input=b"{}") for _ in range(9))
    yield "The hook with no viewer", median(hook)


def grid(measure, seed, quick):
    rows = [(shape, size, dict(measure(path, size))) for shape, size, path in cases(seed, quick)]
    harness.print_table(
        ["Shape", "Events", *rows[0][2]],
        [[shape, f"{size:,}", *(f"{s:.2f}" for s in row.values())] for shape, size, row in rows],
    )
