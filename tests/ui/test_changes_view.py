"""The view of changed files, as a person uses it."""

import re
import time

from support.events import Agent
from support.running import Person, Wire, make_app, on_screen
from support.shared import AEP_TUI
from support.terminal import Terminal
from support.transcripts import ClaudeTranscript, write

from aep_tui.formats.edits import EDITS
from aep_tui.model.eviction import Keep

MINUS = "\N{MINUS SIGN}"
BUMP = '@@ -8,3 +8,3 @@\n dependencies = [\n-    "click>=8.0",\n+    "click>=8.2",\n ]\n'
LONG = "".join(f"line {n}\n" for n in range(60))


def edit(agent, path, run="r2", **described):
    request = agent.call("Edit", run=run, args={"file_path": f"/web/{path}"})
    edits = [{"path": f"/web/{path}"} | described]
    return request, agent.end(name="Edit", run=run, data={EDITS: edits})


def upgrading(clock=None):
    agent = Agent(clock=clock)
    agent.emit("session.started", {"cwd": "/web", "label": "bump dependencies"})
    agent.emit("run.started", {"prompt": "take notes"}, run="r1")
    edit(agent, "docs/notes.txt", "r1", kind="add", new=LONG)
    agent.emit("run.finished", run="r1")
    agent.emit("run.started", {"prompt": "upgrade"}, run="r2")
    edit(agent, "pyproject.toml", diff=BUMP)
    edit(agent, "setup.py", kind="delete", old="import setuptools\n")
    edit(agent, "web/cli.py", old="import click.core", new="import click")
    edit(agent, "web/cli.py", old="main(None)", new="main()\x1b[2J")
    agent.emit("run.finished", run="r2")
    return agent


async def test_it_shows_the_session_unless_a_run_was_chosen_and_leads_to_the_call():
    async with on_screen(Wire(*upgrading().events)) as person:
        await person.press("D")
        await person.sees(f"4 files +63 {MINUS}4")
        assert "Changes made through the shell are not seen." in person.text
        await person.press("down", "space", "down", "down")
        assert '9     -     "click>=8.0",' in person.cursor_line
        await person.press("enter")
        assert f"pyproject.toml  +1 {MINUS}1" in person.cursor_line
        await person.press("enter")
        await person.sees("@@ -8,3 +8,3 @@")
        await person.press("D")
        assert '"click>=8.0"' in person.cursor_line
        await person.press("escape", "left", "D")
        await person.sees(f"3 files +3 {MINUS}4")
        assert "r2 · bump dependencies" in person.text
        assert "main()\\x1b[2J" in person.text


async def test_a_bookmark_is_starred_on_its_lines_or_their_folded_file():
    async with on_screen(Wire(*upgrading().events)) as person:
        await person.press("D")
        await person.sees("4 files")
        await person.press("down", "space", "down", "b", "enter", "g")
        assert re.search(r"\n★.*dependencies = ", person.text)
        await person.press("H")
        assert re.search(r"\n☆.*pyproject.toml", person.text)


async def test_a_search_opens_the_file_whose_name_stays_in_sight():
    async with on_screen(Wire(*upgrading().events), size=(80, 24)) as person:
        await person.press("D", "slash")
        await person.write("line 50")
        await person.press("enter")
        await person.sees("1 of 1")
        assert "51 + line 50" in person.cursor_line
        assert "docs/notes.txt" in person.text


async def test_a_long_line_is_read_by_scrolling_sideways():
    edit(agent := Agent(), "wide.md", kind="add", new=f"{'word ' * 16}the end\n")
    async with on_screen(Wire(*agent.events), size=(80, 24)) as person:
        await person.press("D", "down")
        assert "the end" not in person.text
        await person.press("right")
        assert "the end" in person.cursor_line
        await person.press("left", "left")
        assert "▸ /web/wide.md" in person.cursor_line


async def test_it_keeps_up_and_goes_back_in_time():
    wire = Wire(*(agent := upgrading()).events)
    async with on_screen(wire) as person:
        await person.press("D", "down")
        await wire.emit(*edit(agent, "a.txt", "r3", kind="add", new="a\n"))
        await person.sees("5 files")
        assert "pyproject.toml" in person.cursor_line
        await person.press("z", "comma")
        await person.sees("4 files")
        await person.press("less_than_sign")
        await person.sees("No edit of a file has been seen.")


async def test_it_outlasts_the_dropping_of_its_events():
    agent, other = upgrading(), Agent("other")
    agent.emit("session.ended")
    async with on_screen(wire := Wire(*agent.events), keep=Keep(40)) as person:
        await person.press("D")
        await person.sees("4 files")
        await wire.emit(*(event for n in range(100) for event in edit(other, f"{n}", f"r{n}")))
        await person.sees("No edit of a file has been seen.")


def test_from_a_bare_start_the_files_are_two_keys_away(project):
    for name, ago in ("older", 900), ("newer", 100):
        transcript = ClaudeTranscript(name, ago)
        transcript.prompt(f"the {name} task")
        transcript.use("t", "Write", {"file_path": f"{name}.txt", "content": "a\nb\n"})
        transcript.result("t", "File created successfully")
        transcript.reply("Done")
        write(project, name, [r | {"uuid": name + r["uuid"]} for r in transcript.records], ago)
    with Terminal(AEP_TUI, "--ascii") as terminal:
        terminal.wait_for(lambda screen: "older task" in screen and "newer task" in screen)
        terminal.type("j", "D", gap=0.1)
        terminal.wait_for(r"older.txt +\+2 +new")


def test_how_it_looks(snap_compare, monkeypatch):
    async def prepare(pilot):
        await (person := Person(pilot)).arrive()
        await person.press("D", "L", "space", "down")

    monkeypatch.setattr(time, "time", lambda: 1.77e9 + 60)
    app = make_app(Wire(*upgrading(1.77e9).events))
    assert snap_compare(app, terminal_size=(80, 24), run_before=prepare)
