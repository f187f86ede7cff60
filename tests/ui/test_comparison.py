"""Marking two sessions, and their comparison."""

import re
import time
from pathlib import Path

from support.comparing import session
from support.running import Person, Wire, make_app, on_screen

from aep_tui.config import Config


def pair(**second):
    def edit(retries):
        return "Edit", {"file_path": "login.py", "new_string": f"retries = {retries}"}

    reads = [("Read", {"file_path": f"tests/test_{name}.py"}) for name in "abcdefghi"]
    a = session("a", *reads, edit(3), "pytest -q", "git diff", label="fix the login test")
    b = session("b", *reads, edit(30), "pytest -q!", "pytest -x", "git diff", **second)
    return a, b


async def test_two_marks_open_it_and_it_leads_to_either_sides_call_and_back():
    a, b = pair(ending=None)
    async with on_screen(wire := Wire(*a.events, *b.events)) as person:
        await person.press("G", "V")
        assert "\nA" in person.text
        await person.press("V")
        assert "\nA" not in person.text
        await person.press("g", "V", "escape")
        assert "\nA" not in person.text
        await person.press("V", "G", "V")
        await person.sees("difference 1 of 3")
        assert "login.py" in person.cursor_line
        await person.press("n", "enter")
        assert "✗ Bash" in person.cursor_line
        await person.press("escape", "right", "enter")
        assert "✓ Bash" in person.cursor_line
        await person.press("escape", "g", *["down"] * 5, "space")
        await person.sees("test_e.py")

        await person.press("n", "n", "z")
        await wire.emit(b.emit("run.failed", run="r1"))
        await person.look()
        assert "difference 2 of 3" in person.text
        await person.press("z")
        await person.sees("difference 2 of 4")
        await person.press("z", "less_than_sign")
        await person.sees("One of the two comes later.")
        await person.press("z", "escape", "escape")
        assert "comparison" not in person.text


async def test_a_bookmark_is_put_on_the_chosen_side_and_starred():
    a, b = pair()
    async with on_screen(Wire(*a.events, *b.events)) as person:
        await person.press("G", "V", "g", "V")
        await person.sees("difference 1 of 3")
        await person.press("n", "right", "b", "enter", "up")
        assert re.search(r"\n★.*pytest -q", person.text)
        await person.press("down", "enter")
        assert "★" in person.text


def test_how_it_looks(snap_compare, monkeypatch):
    async def prepare(pilot):
        await (person := Person(pilot)).arrive()
        await person.press("G", "V", "g", "V")

    a, b = pair(label="fix it, with the new prompt")
    monkeypatch.setattr(time, "time", lambda: b.clock + 10_000)
    app = make_app(Wire(*a.events, *b.events), config=Config(Path(), "dark"))
    assert snap_compare(app, terminal_size=(100, 30), run_before=prepare)


async def test_it_opens_with_its_heading_in_sight_and_reads_again_what_grows():
    a, b = session("a", "ls"), session("b", *map(str, range(60)), ending=None)
    async with on_screen(wire := Wire(*a.events, *b.events), size=(80, 24)) as person:
        await person.press("G", "V", "g", "V")
        await person.sees("difference 1 of 60")
        assert "A  task of" in person.text
        await wire.emit(b.call())
        await person.sees("difference 1 of 61")
