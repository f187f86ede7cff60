"""The figures that have a budget of their own, on a million events."""

import os
import random
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from support.shared import AEP_TUI, TOOLS
from support.terminal import Terminal

from benchmarks import harness

EVENTS, FLOOD, KEPT = 1_000_000, 5_000_000, 200_000
VIEWS = [
    ("Inspector", "\r", r"session +s_"),
    ("Log", "\x1bv", r"Reading events|\d\d:\d\d:\d\d\.\d{3}  \w"),
    ("Statistics", "v", r"Reading events|Slowest calls"),
    ("Problems", "v", r"Reading events|No line was"),
    ("Decisions", "d", r"Reading events|[1-9][\d,]* decisions"),
    ("Sources", "i", r"1 file"),
    ("Help", "?", r"Moving"),
]


def loading(path):
    with Terminal(AEP_TUI, path) as terminal:
        first = terminal.wait_for("host-") - terminal.started
        delays = []
        while "LOADING" in terminal.text():
            sent = terminal.write("u")
            time.sleep(0.15)
            delays.append(terminal.wait_for("are local" if len(delays) % 2 else "are UTC") - sent)
        loaded = terminal.wait_for(r"1,000,000 events +LIVE", 120) - terminal.started
        yield "First rows", f"{first:.2f} s", "0.6 s"
        yield f"Key to paint while loading ({len(delays)} keys)", spread(delays), "60 ms"
        yield "All loaded, with those keys", f"{loaded:.1f} s", "12 s"
        yield "Peak memory", f"{terminal.status('VmHWM') / 1024:.0f} MB", "350 MB"
        for name, keys, shown in VIEWS:
            for key in keys:
                time.sleep(0.3)
                terminal.text()
                sent = terminal.write(key)
            time.sleep(0.2)
            opened = terminal.wait_for(shown) - sent
            done = harness.wait_until_idle(terminal) - sent
            filled = f", filled in {done:.1f} s" if done > 0.4 else ""
            yield f"{name} opens or shows progress", f"{opened * 1000:.0f} ms{filled}", "200 ms"


def seeking(path, seed):
    chance, delays = random.Random(seed), []
    with Terminal(AEP_TUI, "replay", path) as terminal:
        opened = terminal.wait_for("paused at the start", 120) - terminal.started
        for place in [EVENTS, 1, *(chance.randrange(2, EVENTS) for _ in range(28))]:
            terminal.type(":", str(place))
            time.sleep(0.2)
            terminal.text()
            sent = terminal.write("\r")
            time.sleep(0.2)
            delays.append(terminal.wait_for(rf" {place:,} of 1,000,000") - sent)
    yield "Replay opens", f"{opened:.1f} s", ""
    yield "Seek, key to paint (30 places)", spread(delays), "50 ms"


def bounded(seed):
    """Five million events through a FIFO, so that they need no file."""
    fifo = harness.DATA / "flood"
    fifo.unlink(missing_ok=True)
    os.mkfifo(fifo)
    maker = [sys.executable, "-B", TOOLS / "make_fleet.py", fifo, "--seed", str(seed)]
    samples = []
    with (
        Terminal(AEP_TUI, fifo, "--keep", KEPT) as terminal,
        subprocess.Popen([*maker, "--events", str(FLOOD)]),
    ):
        taken = 0
        while taken < FLOOD:
            time.sleep(0.5)
            if shown := re.search(r"([\d,]+) events", terminal.text()):
                taken = int(shown[1].replace(",", ""))
                samples.append((taken, terminal.status("VmRSS") / 1024, journal_size(terminal)))
    for million in range(1, FLOOD // 10**6 + 1):
        during = [s for s in samples if (million - 1) * 10**6 < s[0] <= million * 10**6]
        memory, disk = (max(sample[column] for sample in during) for column in (1, 2))
        yield (
            f"`--keep {KEPT}`, million {million}",
            f"{memory:.0f} MB, {disk:.0f} MB on disk",
            "flat",
        )


def journal_size(terminal):
    size = 0
    for descriptor in Path(f"/proc/{terminal.process.pid}/fd").iterdir():
        try:
            size += descriptor.stat().st_size if "(deleted)" in os.readlink(descriptor) else 0
        except FileNotFoundError:
            continue
    return size / 2**20


def spread(delays):
    return f"median {median(delays) * 1000:.0f} ms, worst {max(delays) * 1000:.0f} ms"


def main(seed, quick):
    path = harness.fleet(EVENTS, seed=seed)
    rows = [("Bare orjson loop", f"{harness.orjson_loop(path):.2f} s", ""), *loading(path)]
    rows += [*seeking(path, seed), *(() if quick else bounded(seed))]
    harness.print_table(["", "Measured", "Budget"], rows)
