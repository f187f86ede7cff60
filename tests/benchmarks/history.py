"""A gigabyte of transcripts: `summary` and the viewer, cached or not, beside ccusage."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from statistics import median

from support.shared import AEP_TUI, SHARED, run_tool
from support.terminal import Terminal

from benchmarks import harness

SUMMARY = [AEP_TUI, "summary", "--json", "--since", "all"]


def measure(command):
    """Seconds; the sum of each process's peak megabytes; and the output."""
    peaks, began = {}, time.perf_counter()
    with (output := harness.DATA / "summary.json").open("wb") as file:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=file)
    while process.poll() is None:
        try:
            children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
            for pid in (process.pid, *children):
                status = Path(f"/proc/{pid}/status").read_text()
                peaks[pid] = int(status.partition("VmHWM:")[2].split()[0]) / 1024
        except (OSError, IndexError):  # it has just ended
            pass
        time.sleep(0.01)
    return time.perf_counter() - began, sum(peaks.values()), json.loads(output.read_text())


def view(newest, events):
    """Seconds to the newest session, to all of them, to open an old one, and to search all."""
    with Terminal(AEP_TUI, "--since", "all") as terminal:
        first = terminal.wait_for(newest) - terminal.started
        whole = terminal.wait_for(f"{events:,} events", 120) - terminal.started
        harness.wait_until_idle(terminal)
        terminal.type(harness.PAGE_DOWN)
        harness.wait_until_idle(terminal)
        sent = terminal.write("k ")
        opened = terminal.wait_for(" run 1 ") - sent
        terminal.type("/", *"no such words")
        sent = terminal.write("\r")
        return first, whole, opened, terminal.wait_for("no match", 120) - sent


def main(seed, ccusage):
    home, seeds = Path.home(), sorted(SHARED.glob("transcripts/claude-code/*.jsonl"))
    run_tool("make_history.py", home, "--seed", seed, *seeds)
    truth = json.loads((home / "truth.json").read_text())["tokens"]
    newest = sorted(home.glob(".claude/projects/*/*.jsonl"), key=os.path.getmtime)[-5:]
    runs = {"ccusage": [], "`summary`, nothing cached": [], "`summary`, five files changed": []}
    time.sleep(2)  # a file that has only just changed is not cached
    for _ in range(3):
        peer, cold, warm = runs.values()
        peer.append(measure([ccusage, "claude", "monthly", "--offline", "--json"]))
        shutil.rmtree(home / ".cache", ignore_errors=True)
        cold.append(measure(SUMMARY))
        for path in newest:
            with path.open("ab") as file:
                file.write(b"\n")
        warm.append(measure(SUMMARY))
        assert cold[-1][2]["tokens"] == warm[-1][2]["tokens"] == truth
    status = [harness.timed(AEP_TUI, "status", stdin=subprocess.DEVNULL) for _ in range(6)]
    print(f"`status`, cached: {median(status[1:]):.2f} s\n")
    views = {"nothing cached": [], "cached": []}
    for _ in range(3):
        shutil.rmtree(home / ".cache")
        for seen in views.values():
            seen.append(view("▸ .* claude", warm[-1][2]["events"]))
    shutil.rmtree(home / ".claude")
    figures = {name: [median(run[n] for run in runs[name]) for n in (0, 1)] for name in runs}
    seconds, size = figures["ccusage"]
    harness.print_table(
        ["", "Time", "Of ccusage's", "Peak memory", "Of ccusage's"],
        [
            [name, f"{s:.2f} s", f"{s / seconds:.2f}×", f"{mb:.0f} MB", f"{mb / size:.2f}×"]
            for name, (s, mb) in figures.items()
        ],
    )
    rows = {name: list(map(median, zip(*seen, strict=True))) for name, seen in views.items()}
    harness.print_table(
        ["The viewer", "Newest sessions", "Of ccusage's", "All listed", "One opened", "Searched"],
        [
            [name, f"{first:.2f} s", f"{first / seconds:.2f}×", *(f"{s:.2f} s" for s in others)]
            for name, (first, *others) in rows.items()
        ],
    )
