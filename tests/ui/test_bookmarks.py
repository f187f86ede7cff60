"""Bookmarks, as a person makes and follows them."""

import json
import shutil
import time

import pytest
from support.events import Agent
from support.running import Person, Wire, make_app, on_screen, until
from support.shared import AEP_TUI, ROOT
from support.terminal import Terminal
from support.transcripts import ClaudeTranscript, write

from aep_tui.query.bookmarks import Bookmark, Bookmarks, Target
from aep_tui.ui.setup import Replay


def story():
    agent = Agent()
    for word in ("first", "second", "third"):
        agent.call(call_id=word, args={"command": f"echo {word}"})
        agent.end(call_id=word)
    return agent.events


def keep(*bookmarks):
    (saved := Bookmarks().saved).replace([], *bookmarks)
    saved.write()


def on_event(event, note):
    target = Target(event["source"], event["session"], event=(event["source"], event["id"]))
    return Bookmark(target, note, "Bash echo second")


def notes():
    return [bookmark.note for bookmark in Bookmarks.load().all]


def starred(person):
    return [line for line in person.text.split("\n") if line.startswith("★")]


async def bookmark(person, *keys):
    """With a pause on either side of the key, which is only claimed."""
    person.post("b", time.monotonic() + 100 * (1 + person.screen.frames.count))
    await person.press()
    for key in keys:
        person.post(key, person.screen.keystrokes.time + 1)
        await person.press()


async def test_one_is_made_shown_edited_and_removed():
    async with on_screen(Wire(*story())) as person:
        await bookmark(person, *"hm", "enter")
        await until(lambda: notes() == ["hm"])
        assert "echo third" in starred(person)[0]
        await person.press("enter")
        await person.sees("★ hm")
        await person.press("v")
        assert ["tool.requested" in line for line in starred(person)] == [True]
        await person.press("B")
        await person.sees("NOTE")
        await bookmark(person, "m")
        await person.sees("Ctrl+X remove the bookmark")
        await person.press("enter")
        await until(lambda: notes() == ["hmm"])
        await bookmark(person, "ctrl+x")
        await person.sees("No bookmarks yet.")
        await until(lambda: not notes())


@pytest.mark.parametrize("word", ["bug", "job"])
async def test_a_word_typed_at_the_tree_makes_none_unless_that_is_confirmed(word):
    async with on_screen(Wire(*story())) as person:
        for answer, made in (("enter", 0), ("y", 1)):
            began = time.monotonic()
            for place, key in enumerate([*word, "enter"]):
                person.post(key, began + place * 0.2 - 1)
            await person.sees("Bookmark this")
            await person.look()
            await person.press(answer)
            assert len(person.screen.viewer.bookmarks.all) == made


async def test_a_replay_marks_it_and_reveals_nothing_of_it_until_it_is_gone_to():
    keep(on_event((events := story())[2], "look here"))
    async with on_screen(Wire(*events), replay=Replay()) as person:
        await person.sees("★")
        await person.press("B")
        await person.sees("Later")
        assert "look here" in person.text
        assert "second" not in person.text
        await person.press("enter")
        assert "echo second" in starred(person)[0]
        assert "third" not in person.text
        await person.press("greater_than_sign", "M")
        assert person.screen.viewer.playhead.position == 3


async def test_an_unwritable_folder_costs_only_the_saving_and_says_so(home):
    (home / ".local").write_text("a file, where a folder is needed")
    async with on_screen(Wire(*story())) as person:
        await bookmark(person, "enter")
        [notice] = await until(lambda: person.intake.notices)
        assert "Cannot save in" in notice
        assert "Not a directory" in notice
        assert starred(person)


def test_one_in_a_listed_session_is_signed_and_gone_to_after_a_restart(project):
    for number in range(30):
        transcript = ClaudeTranscript(f"s{number:02}", ago=(40 - number) * 86400)
        transcript.prompt(f"task {number:02}")
        transcript.use("t", "Bash", {"command": f"count {number:02}"})
        transcript.result("t", "x" * 2000)
        transcript.reply("Done")
        records = [each | {"uuid": f"{number}-{each['uuid']}"} for each in transcript.records]
        write(project, f"s{number:02}", records, age=(40 - number) * 86400)
    with Terminal(AEP_TUI, "replay", project / "s03.jsonl", "--at", "100%") as terminal:
        terminal.wait_for("task 03")
        terminal.type("/", *"count", "\r")
        terminal.wait_for(lambda screen: any("▌" in s and "count" in s for s in screen.split("\n")))
        terminal.type("b")
        terminal.wait_for("bookmark:")
        terminal.type("\r")
        terminal.wait_for("Bookmarked")
        terminal.type("q")
        terminal.wait_for(lambda _: notes())
    with Terminal(AEP_TUI, "--since", "all", "--keep", 40, size=(120, 50)) as terminal:
        terminal.wait_for(lambda screen: "☆" in screen and "listing" not in screen)
        terminal.type("B")
        terminal.wait_for("Bash count 03")
        terminal.type("\r")
        terminal.wait_for(lambda screen: any("★" in s and "count" in s for s in screen.split("\n")))


def test_the_list_in_a_replay(snap_compare):
    async def prepare(pilot):
        await (person := Person(pilot)).arrive()
        await person.sees("★")
        await person.press("B")

    shutil.copytree(ROOT / "tests/saved_v1/bookmarks", Bookmarks().saved.folder)
    keep(Bookmark(Target("aep://db-2", "gone"), "ask Ana", "session", "migrate billing", 1.77e9))
    events = map(json.loads, (ROOT / "samples/incident.jsonl").read_text().splitlines())
    app = make_app(Wire(*events), replay=Replay("10:17:20"))
    assert snap_compare(app, terminal_size=(80, 24), run_before=prepare)
