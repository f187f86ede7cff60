"""The package's shape: small files and folders, and room for a format or a view in one file."""

import json
import shutil
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
from support.terminal import Terminal

import aep_tui

TESTS, PACKAGE = Path(__file__).parent, Path(aep_tui.__file__).parent
FORMAT, VIEW = TESTS / "formats/toy_format.py", TESTS / "ui/toy_view.py"


def play(home, session):
    (home / ".toy").mkdir(exist_ok=True)
    record = {"toy": session, "at": time.time(), "tool": "Juggle"}
    (home / f".toy/{session}.jsonl").write_text(json.dumps(record) + "\n")


def outside():
    for toy in (FORMAT, VIEW):
        shutil.copy(toy, ".")
    return "-c", "import toy_format, toy_view; toy_view.main()"


def inside():
    shutil.copytree(PACKAGE, "aep_tui")
    shutil.copy(FORMAT, "aep_tui/formats")
    shutil.copy(VIEW, "aep_tui/ui/views")
    return "-m", "aep_tui"


@pytest.mark.parametrize("install", [outside, inside])
def test_a_toy_format_and_a_toy_view_work_in_the_viewer(home, install):
    play(home, "box")
    with Terminal(sys.executable, *install(), size=(120, 60)) as terminal:
        terminal.wait_for(r"(?s)Play +toy.*✓ Juggle")
        terminal.type("K")
        terminal.wait_for("box has 1 run")
        play(home, "bag")
        terminal.wait_for("bag has 1 run")
        terminal.type("j", "\r")
        terminal.wait_for("running.*Play.*\n▌.*running +Play +toy")
        terminal.type("?")
        terminal.wait_for("K +Runs of each session")


def test_files_and_folders_stay_small():
    files = [*PACKAGE.rglob("*.py"), *TESTS.rglob("*.py")]
    assert [path for path in files if path.read_text().count("\n") > 400] == []
    assert [folder for folder, n in Counter(p.parent for p in files).items() if n > 20] == []
