"""Each recipe of docs/your-own-agent.md, installed and run as the page says."""

import fcntl
import os
import re
import subprocess
import sys
import tempfile
import venv
import zlib
from pathlib import Path

import pytest
from support.running import cli, summary
from support.shared import AEP_TUI, ROOT
from support.terminal import Terminal

PAGE = (ROOT / "docs/your-own-agent.md").read_text()
RUN = re.search(r"^aep-tui (run .*)", PAGE, re.MULTILINE)[1].split()
RECIPES = dict(re.findall(r"^## ([^\n]+)\n.*?```python\n(.*?)```", PAGE, re.MULTILINE | re.DOTALL))
PACKAGES = " ".join(re.findall(r"^pip install (.*)", PAGE, re.MULTILINE))


@pytest.fixture
def agents_path(real_environment):
    """An environment apart from ours, since each exporter pins one opentelemetry-proto."""
    key = zlib.crc32(f"{sys.base_prefix} {sys.version} {PACKAGES}".encode())
    (folder := Path(tempfile.gettempdir(), f"aep-recipes-{key:x}")).mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # tests run side by side
        if not (folder / "ready").exists():
            venv.create(folder, symlinks=True)
            pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
            install = [*pip, "install", "-q", *PACKAGES.split()]
            subprocess.run(install, env=real_environment, check=True)
            (folder / "ready").touch()
    return {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}"}


@pytest.mark.parametrize("recipe", ["OpenTelemetry", "The official SDK", "Plain lines"])
def test_a_recipe_gives_one_sound_run_with_its_call(recipe, agents_path, tmp_path):
    (tmp_path / "agent.py").write_text(RECIPES[recipe])
    done = cli(RUN[0], "--record", "seen.jsonl", *RUN[1:], cwd=tmp_path, env=agents_path)
    assert (done.returncode, done.err) == (0, "")
    assert "weather" in done.out
    report = summary("--strict", tmp_path / "seen.jsonl")
    assert (report["sessions"], report["skipped"]) == (1, 0)
    assert report["runs"] == {"open": 0, "finished": 1, "failed": 0, "cancelled": 0}
    assert report["tools"] == {"open": 0, "completed": 1, "failed": 0, "denied": 0}


def test_a_pydantic_ai_program_is_seen_while_it_works(agents_path, tmp_path):
    os.mkfifo(gate := tmp_path / "gate")
    slow_tool = '@agent.tool_plain\ndef wardrobe() -> str:\n    return open("gate").read()\n\n'
    (tmp_path / "agent.py").write_text(RECIPES["OpenTelemetry"].replace("@", slow_tool + "@"))
    with Terminal(AEP_TUI, *RUN, cwd=tmp_path, env=agents_path) as terminal:
        terminal.wait_for(r"✓ weather +city=", timeout=60)
        terminal.wait_for(r"running +Do I need a coat.* forecaster .* wardrobe")
        gate.write_text("a raincoat")
        terminal.wait_for(r"done +Do I need a coat")
        terminal.wait_for(r"\d tok .* 2 tools")
