"""What the benchmarks share: inputs, and ways to time a program from outside."""

import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support.shared import ROOT, run_tool

DATA = Path(
    os.environ.get("AEP_TUI_BENCHMARK_DATA") or Path(tempfile.gettempdir(), "aep-tui-bench")
)
PAGE_UP, PAGE_DOWN = "\x1b[5~", "\x1b[6~"

_LOOP = "import orjson, sys\nfor line in open(sys.argv[1], 'rb'): orjson.loads(line)"


def isolate():
    """No program measured here may see the real home folder."""
    # As `pip install` does for the peers. An editable install may have no bytecode.
    compileall.compile_dir(ROOT / "aep_tui", quiet=1)
    os.environ["HOME"] = tempfile.mkdtemp(prefix="aep-tui-home-")
    for name in ("XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "AEP_TOKEN", "NO_COLOR"):
        os.environ.pop(name, None)
    for name in ("XDG_CACHE_HOME", "XDG_STATE_HOME", "GEMINI_CLI_HOME"):
        os.environ.pop(name, None)


def fleet(events, shape="fleet", seed=1):
    path = DATA / f"{shape}-{events}-{seed}.jsonl"
    if not Path(f"{path}.truth.json").exists():
        DATA.mkdir(exist_ok=True)
        run_tool("make_fleet.py", path, "--events", events, "--shape", shape, "--seed", seed)
    return path


def truth(path):
    return json.loads(Path(f"{path}.truth.json").read_text())


def timed(*command, **options):
    began = time.perf_counter()
    options.setdefault("stdout", subprocess.DEVNULL)
    subprocess.run([str(word) for word in command], check=True, **options)
    return time.perf_counter() - began


def orjson_loop(path):
    return timed(sys.executable, "-c", _LOOP, path)


def wait_until_idle(terminal, timeout=120):
    """Return when the program last used much of a core."""
    busy_until, used = time.perf_counter(), terminal.cpu_seconds()
    deadline = busy_until + timeout
    while time.perf_counter() < min(busy_until + 0.6, deadline):
        time.sleep(0.05)
        used, before = terminal.cpu_seconds(), used
        if used - before > 0.02:
            busy_until = time.perf_counter()
    return busy_until


def key_to_paint(terminal, key, lines=21):
    """Seconds until a key has changed so many lines of the screen."""
    wait_until_idle(terminal)
    before = terminal.text().split("\n")
    sent = terminal.write(key)
    time.sleep(0.15)  # so that emulating does not compete with the program

    def has_changed(screen):
        return sum(a != b for a, b in zip(before, screen.split("\n"), strict=True)) >= lines

    return terminal.wait_for(has_changed) - sent


def print_table(headings, rows):
    for row in (headings, ["---"] * len(headings), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
