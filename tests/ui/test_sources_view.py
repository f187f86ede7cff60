"""The sources view, the lamps, and the key for the mouse."""

import os
import re
import signal
import time
from pathlib import Path

import pytest
from support.events import Agent, jsonl
from support.running import Person, Wire, make_app, on_screen, wait_until
from support.shared import AEP_TUI
from support.terminal import Terminal

from aep_tui.feeds.child import Restarting
from aep_tui.feeds.intake import FeedState
from aep_tui.model.standing import Section
from aep_tui.model.state import State
from aep_tui.query.tree.table import Entry
from aep_tui.ui.drawing.table import Columns


async def test_a_source_that_failed_for_good_is_tried_again_by_a_key():
    async with on_screen(Wire(), Restarting("./agent", "web"), size=(80, 24)) as person:
        await person.sees("web ✗ failed  wire ●")
        await person.press("escape", "i")
        assert re.match(r"▌ ✗ web +failed .* web: ", person.cursor_line)
        await person.sees("It will not try again by itself")
        Path("log").write_bytes(jsonl([Agent().call()]))
        Path("agent").write_text("#!/bin/sh\ncat log; exec sleep 600")
        Path("agent").chmod(0o700)
        await person.press("ctrl+r")
        await person.sees("Live since")
        await person.sees("Last error, at")
        assert person.intake.store.journal.end == 1


async def test_the_key_for_raw_events_opens_no_empty_pane():
    async with on_screen(Wire(), size=(80, 24)) as person:
        await person.press("escape", "i", "r")
        await person.sees("Nothing is selected.")
        await person.sees("last error")


@pytest.mark.parametrize(
    ("project", "shown"), [("shop", "shop@build-1"), ("shop" * 9, "shopshopshopshops…@build-1")]
)
def test_a_servers_session_keeps_its_host_as_the_table_narrows(project, shown):
    def row(width):
        columns.fit([entry], width)
        return "".join(words for words, _ in columns.row(entry, None))

    columns, names = Columns(), ("a title", "codex", "build-1", project, "a-long-branch-name")
    entry = Entry(State.RUNNING, Section.RUNNING, *names, "work " * 9, is_on_server=True)
    assert shown in row(200)
    assert all("@build-1" in row(width) for width in range(70, 200))


def test_fifty_sources_at_80_columns(snap_compare, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1_800_000_000.0)
    for module in ("intake", "backoff"):
        monkeypatch.setattr(f"aep_tui.feeds.{module}.time", lambda: time.time() - 90)
    wires = [Wire(name=f"build-{number}") for number in range(50)]

    async def prepare(pilot):
        await (person := Person(pilot)).arrive()
        person.intake.report(wires[30], FeedState.RETRYING, "connection refused")
        person.intake.report(wires[40], FeedState.FAILED, "It refused the key. " * 6)
        await person.press("i", "G")
        assert "build-49" in person.cursor_line
        await person.press("g", "down")

    assert snap_compare(make_app(*wires), terminal_size=(80, 24), run_before=prepare)


def test_a_key_releases_the_mouse_and_a_suspend_leaves_it_so():
    def is_captured():
        return re.findall(rb"\x1b\[\?1000([hl])", terminal.output)[-1] == b"h"

    Path("log").write_bytes(jsonl([Agent().call()]))
    with Terminal(AEP_TUI, "log") as terminal:
        terminal.wait_for("Bash")
        assert is_captured()
        terminal.type("T")
        terminal.wait_for("Mouse off: drag to select text; T turns it on")
        assert not is_captured()
        terminal.type("\x1a")
        assert os.WIFSTOPPED(os.waitpid(terminal.process.pid, os.WUNTRACED)[1])
        stopped_at = len(terminal.output)
        terminal.process.send_signal(signal.SIGCONT)
        wait_until(lambda: b"Bash" in terminal.output[stopped_at:])
        assert not is_captured()
        terminal.type("T")
        terminal.wait_for("Mouse on")
        assert is_captured()
        terminal.type("q")
        terminal.process.wait(5)
        wait_until(lambda: not is_captured())
