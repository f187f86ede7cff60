"""Inputs that are easy to misread. `cases/README.md` says what each `expected.json` can hold."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.running import cli
from support.shared import AEP_TUI
from support.terminal import Terminal

from aep_tui.protocol.event import format_time, parse_time

CASES = Path(__file__).with_name("cases")
MINUTE = "2026-11-02T10:00"
EXPECTED = {
    path.parent.name: json.loads(path.read_text()) for path in sorted(CASES.glob("*/expected.json"))
}


def having(*keys):
    return [name for name, expected in EXPECTED.items() if expected.keys() & set(keys)]


def lay_out(name, home, minute=MINUTE):
    """Copy a case's input here, and return the arguments that name it."""
    folder = Path(shutil.copytree(CASES / name, name))
    for path in folder.rglob("*.jsonl"):
        path.write_text(text := path.read_text().replace(MINUTE, minute))
        if times := re.findall(rf'"({minute}[^"]*)"', text):
            os.utime(path, (parse_time(times[-1]),) * 2)
    if (folder / "make.py").exists():
        made = subprocess.run([sys.executable, folder / "make.py"], capture_output=True, check=True)
        (folder / "input.jsonl").write_bytes(made.stdout)
    if (folder / "home").exists():
        shutil.copytree(folder / "home", home, dirs_exist_ok=True)
        return ["--since", "all"]
    return (
        [folder / EXPECTED[name]["open"]] if "open" in EXPECTED[name] else [*folder.glob("input*")]
    )


def as_expected(found, expected):
    """The part of `found` that `expected` speaks of. A number in its range stands for the range."""
    if isinstance(expected, dict) and expected.keys() == {"min", "max"}:
        return expected if expected["min"] <= found <= expected["max"] else found
    if isinstance(expected, dict):
        return {key: as_expected(found[key], value) for key, value in expected.items()}
    if isinstance(expected, list) and len(found) == len(expected):
        return [as_expected(*pair) for pair in zip(found, expected, strict=True)]
    return found


@pytest.mark.parametrize("name", having("summary"))
def test_summary(name, home):
    expected = EXPECTED[name]
    done = cli("summary", "--json", *expected.get("args", ()), *lay_out(name, home))
    report = json.loads(done.out, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))
    assert as_expected(report, expected["summary"]) == expected["summary"]
    assert done.returncode == expected.get("status", 0)


@pytest.mark.parametrize("name", having("tail_has", "tail_lacks"))
def test_tail(name, home):
    expected = EXPECTED[name]
    out = cli("tail", "--no-follow", *expected.get("tail_args", ()), *lay_out(name, home)).out
    assert [words for words in expected.get("tail_has", ()) if words not in out] == []
    assert [words for words in expected.get("tail_lacks", ()) if words in out] == []


@pytest.mark.parametrize("name", having("parents"))
def test_parents(name, home):
    lines = cli("tail", "--no-follow", "--json", *lay_out(name, home)).stdout.splitlines()
    events = [event for event in map(json.loads, lines) if "parent" in event["data"]]
    parents = {event["session"]: event["data"]["parent"]["session"] for event in events}
    assert parents == EXPECTED[name]["parents"]


@pytest.mark.parametrize("name", having("screen_has", "screen_lacks"))
def test_screen(name, home):
    expected, sources = EXPECTED[name], lay_out(name, home, format_time(time.time() - 60)[:16])
    with Terminal(AEP_TUI, *expected.get("screen_args", ()), *sources) as terminal:
        for pattern in ("LIVE", *expected["screen_has"]):
            terminal.wait_for(pattern)
        screen = terminal.text()
    assert [p for p in expected.get("screen_lacks", ()) if re.search(p, screen)] == [], screen
