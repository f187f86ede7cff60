"""`diff` of two sessions of 10,000 calls, start-up included. The budget is 2 s."""

import random
import resource
import subprocess
import time

from support.comparing import session
from support.events import jsonl
from support.shared import AEP_TUI

from benchmarks import harness

CALLS = 10_000


def cases(seed):
    commands = [f"pytest -q /src/a/tests/test_{number}.py" for number in range(CALLS)]
    same = ["make test"] * CALLS
    yield "alike", commands, commands
    yield "all one call, but for two", same, ["ls", *same[2:], "ls"]
    yield "all one call, and all fail in B", same, ["make test!"] * CALLS
    yield "shuffled", commands, random.Random(seed).sample(commands, CALLS)
    yield "other arguments", commands, [f"ruff check src/{n}.py" for n in range(CALLS)]
    yield "other tools", commands, [("Read", {"file_path": f"{n}.py"}) for n in range(CALLS)]


def measure(*sides):
    harness.DATA.mkdir(exist_ok=True)
    paths = [harness.DATA / f"diff-{name}.jsonl" for name in "ab"]
    for path, calls in zip(paths, sides, strict=True):
        path.write_bytes(jsonl(session(path.stem, *calls, cwd="/src/a").events))
    began, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run([AEP_TUI, "diff", *paths], stdout=subprocess.DEVNULL)
    assert done.returncode == (sides[0] != sides[1])
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
    return f"{time.perf_counter() - began:.2f}", f"{used:.2f}"


def main(seed):
    rows = [(name, *measure(a, b)) for name, a, b in cases(seed)]
    harness.print_table(["10,000 calls each", "Seconds", "CPU"], rows)
