"""aep-tui beside toolong, lnav and a bare orjson loop, each in a 120×40 pseudo-terminal."""

import contextlib
import json
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median

from support.shared import AEP_TUI, TOOLS
from support.terminal import Terminal

from aep_tui.protocol.event import format_time, parse_time
from benchmarks import harness

EVENTS, TAILED, RATE, RATE_SECONDS, IDLE_SECONDS = 1_000_000, 100_000, 1000, 10, 10
NEEDLE = "quetzalcoatl"


@dataclass
class Viewer:
    command: str
    first_rows: str
    """What is on the screen once there are rows."""
    loaded: str | None = None
    follow: str = ""
    """The key that goes to the end and stays there."""
    for_appends: str | None = None
    """For a viewer whose table has new lines among the rest, the keys that leave only those."""

    @contextlib.contextmanager
    def open(self, path):
        """With a copy of the home folder, where lnav would remember its last search."""
        with tempfile.TemporaryDirectory() as home:
            shutil.copytree(Path.home(), home, dirs_exist_ok=True)
            with Terminal(self.command, path, env={"HOME": home}) as terminal:
                yield terminal

    def settle(self, terminal):
        done = terminal.wait_for(self.loaded, 300) if self.loaded else None
        idle = harness.wait_until_idle(terminal)
        return (done or idle) - terminal.started


def note(seq, words):
    """An event that sorts last, with its words near the left margin in every viewer."""
    envelope = {"agent": words, "aep": "0.1", "id": f"note-{seq}", "type": "progress.status"}
    place = {"source": f"aep://bench/{seq}", "session": f"note-{seq}", "seq": 0}
    return json.dumps(envelope | place | {"time": "2030-01-01T00:00:00.000Z"}) + "\n"


def on_whole_file(viewer, path, can_search):
    with viewer.open(path) as terminal:
        figures = {"first": terminal.wait_for(viewer.first_rows, 60) - terminal.started}
        figures["loaded"] = viewer.settle(terminal)
        terminal.type(viewer.follow)
        harness.wait_until_idle(terminal)
        figures["page"] = median(harness.key_to_paint(terminal, harness.PAGE_UP) for _ in range(9))
        figures["memory"] = terminal.status("VmHWM") / 1024
        if can_search:
            terminal.type("g", "/")
            harness.wait_until_idle(terminal)
            terminal.text()
            terminal.write(NEEDLE)
            time.sleep(0.05)
            sent = terminal.write("\r")
            figures["search"] = terminal.wait_for(r"1 of 1|1 hit|[Hh]it 1 of 1", 60) - sent
    return figures


def on_growing_file(viewer, source):
    path, figures = harness.DATA / "growing.jsonl", {}
    with source.open() as lines:
        events = list(map(json.loads, islice(lines, TAILED + RATE * RATE_SECONDS)))
    shift = time.time() - parse_time(events[TAILED]["time"])  # or no session would be live
    for event in events:
        event["time"] = format_time(parse_time(event["time"]) + shift)
    lines = [json.dumps(event, ensure_ascii=False, separators=",:") + "\n" for event in events]
    path.write_text("".join(lines[:TAILED]))
    flood = lines[TAILED:]
    with viewer.open(path) as terminal, path.open("a", buffering=1) as file:
        terminal.wait_for(viewer.first_rows, 60)
        harness.wait_until_idle(terminal)
        terminal.type("" if viewer.for_appends else viewer.follow)
        figures["idle"] = idle_cpu(terminal)
        used, written, began = terminal.cpu_seconds(), len(terminal.output), time.perf_counter()
        for number, line in enumerate(flood):
            time.sleep(max(began + number / RATE - time.perf_counter(), 0))
            file.write(line)
        elapsed = time.perf_counter() - began
        figures["cpu"] = (terminal.cpu_seconds() - used) / elapsed * 100
        figures["bytes"] = (len(terminal.output) - written) / elapsed / 1000
        harness.wait_until_idle(terminal)
        terminal.type(*viewer.for_appends or "")
        time.sleep(3)
        delays = []
        for seq in range(11):
            time.sleep(0.7 + seq * 0.013)  # out of step with any poll
            terminal.text()
            sent = time.perf_counter()
            file.write(note(seq, f"mark{seq}x"))
            delays.append(terminal.wait_for(f"mark{seq}x") - sent)
        figures["append"] = median(delays)
    return figures


def on_finished_work(viewer, source):
    path = harness.DATA / "finished.jsonl"
    with source.open() as lines:
        events = [(line, json.loads(line)) for line in islice(lines, TAILED)]
    ended = {event["session"] for _, event in events if event["type"] == "session.ended"}
    path.write_text("".join(line for line, event in events if event["session"] in ended))
    with viewer.open(path) as terminal:
        terminal.wait_for(viewer.first_rows, 60)
        return {"rest": idle_cpu(terminal)}


def idle_cpu(terminal):
    harness.wait_until_idle(terminal)
    time.sleep(2)
    used = terminal.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    return (terminal.cpu_seconds() - used) / IDLE_SECONDS * 100


def measure(viewer, source, whole, can_search):
    runs = [on_whole_file(viewer, whole, can_search) for _ in range(5)]
    figures = {name: median(run[name] for run in runs) for name in runs[0]}
    return figures | on_growing_file(viewer, source) | on_finished_work(viewer, source)


def main(seed, toolong, lnav):
    source, whole = harness.fleet(EVENTS, seed=seed), harness.DATA / "whole.jsonl"
    shutil.copy(source, whole)
    with whole.open("a") as file:
        file.write(note(0, NEEDLE))
    viewer = Viewer(AEP_TUI, "host-", rf"{EVENTS + 1:,} events +LIVE", "G", "fsession:note-*\r")
    ours = measure(viewer, source, whole, True)
    ours["summary"] = median(harness.timed(AEP_TUI, "summary", whole) for _ in range(3))
    loop = median(harness.orjson_loop(whole) for _ in range(3))
    columns = {
        "aep-tui": ours,
        "toolong": {},
        "lnav": {},
        "loop": {"loaded": loop, "summary": loop},
    }
    if toolong:
        columns["toolong"] = measure(
            Viewer(toolong, r'"aep"', None, "\x1b[F"), source, whole, False
        )
        del columns["toolong"]["loaded"]  # it finds line breaks, and parses nothing
    if lnav:
        subprocess.run([lnav, "-i", TOOLS / "lnav-aep.json"], check=True, capture_output=True)
        columns["lnav"] = measure(Viewer(lnav, r"s_00", None, "G"), source, whole, True)
    harness.print_table(
        ["", *columns, "Target", "Reached", "Met"], [row(columns, *spec) for spec in ROWS]
    )


ROWS = [
    ("First rows on screen", "first", "{:.2f} s", 1, "toolong", 0.5),
    ("Whole file taken in", "loaded", "{:.2f} s", 1, "loop", 3),
    ("`summary`", "summary", "{:.2f} s", 1, "loop", 2.5),
    ("Peak memory", "memory", "{:.0f} MB", 1, "toolong", 0.5),
    ("Page key to paint", "page", "{:.1f} ms", 1000, "toolong", 0.5),
    ("Search of the whole file", "search", "{:.2f} s", 1, "lnav", 0.15),
    ("Appended line to screen", "append", "{:.0f} ms", 1000, "toolong", 0.5),
    ("CPU at 1,000 events/s", "cpu", "{:.1f}%", 1, "toolong", 0.1),
    ("Bytes to the terminal at that rate", "bytes", "{:.1f} kB/s", 1, "lnav", 1),
    ("Idle CPU, 200 sessions live", "idle", "{:.2f}%", 1, None, 2),
    ("Idle CPU, nothing live", "rest", "{:.2f}%", 1, None, 0.5),
]


def row(columns, title, key, form, scale, peer, target):
    cells = [form.format(c[key] * scale) if key in c else "" for c in columns.values()]
    ours = columns["aep-tui"][key]
    if peer is None:
        return [title, *cells, f"{target}%", form.format(ours), "yes" if ours <= target else "no"]
    if key not in columns[peer]:
        return [title, *cells, f"{target}× {peer}", "", ""]
    ratio = ours / columns[peer][key]
    return [title, *cells, f"{target}× {peer}", f"{ratio:.2f}×", "yes" if ratio <= target else "no"]
