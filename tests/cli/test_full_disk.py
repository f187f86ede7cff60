"""Output that cannot be written is the person's to mend, and no crash."""

import subprocess
from pathlib import Path

import pytest
from support.events import Agent, jsonl
from support.running import AEP_TUI


@pytest.mark.parametrize("words", ["summary log", "diff log log", "tail --no-follow log"])
def test_a_full_disk_is_named(words):
    Path("log").write_bytes(jsonl([Agent().ask()]))
    with open("/dev/full", "wb") as full:
        done = subprocess.run([AEP_TUI, *words.split()], stdout=full, stderr=subprocess.PIPE)
    assert done.stderr == b"aep-tui: Cannot write the output: No space left on device.\n"
    assert done.returncode != 0
