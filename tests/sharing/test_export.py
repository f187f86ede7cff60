"""`aep-tui export`, and `S` in the viewer."""

import json
import time
from itertools import count
from pathlib import Path

import pytest
from click.testing import CliRunner
from support.events import Agent, jsonl, tidy_fleet
from support.running import Wire, on_screen

from aep_tui.cli.export import export
from aep_tui.errors import UsageError, UserError

TOKEN = "ghp_" + "aB3d" * 9


def run(*arguments):
    return CliRunner().invoke(export, [*map(str, arguments)], catch_exceptions=False).output


@pytest.fixture
def fleet():
    Path("logs").mkdir()
    (path := Path("logs/fleet.jsonl")).write_bytes(jsonl(tidy_fleet(2, 1, words=TOKEN)))
    return path


@pytest.mark.parametrize(
    ("name", "what"), [("a.html", "1 session"), ("a.MD", "1 session"), ("a.jsonl", "8 events")]
)
def test_it_writes_a_private_masked_file(fleet, name, what):
    (path := Path(name)).touch()  # as by mktemp
    said = run(fleet, "--session", "s1", "-o", path)
    assert said == f"Saved {what}, with 1 secret masked, to {name}\n"
    assert [words in path.read_text() for words in ("s1", "s0", TOKEN)] == [True, False, False]
    assert path.stat().st_mode & 0o777 == 0o600
    path.unlink()
    assert "unmasked" in run(fleet, "--session", "s1", "-o", path, "--unmasked")
    assert TOKEN in path.read_text()


def test_named_sources_go_whole_but_the_usual_places_need_a_choice(fleet, home):
    assert "2 sessions" in run(fleet, "-o", "a.md")
    assert Path("a.md").read_text().startswith("# 2 sessions\n\n## Contents")
    run(fleet, "--unmasked", "-o", "a.jsonl")
    assert Path("a.jsonl").read_bytes() == fleet.read_bytes()
    (home / ".aep").mkdir()
    fleet.parent.rename(home / ".aep/logs")
    with pytest.raises(UsageError, match="Choose one with --session"):
        run("-o", "b.md")


@pytest.mark.parametrize("name", ["a.html", "a.md", "a.jsonl"])
def test_a_secret_answer_is_left_out_even_unmasked(name):
    agent = Agent()
    request = agent.ask("Which PIN?", kind="auth", options=None)
    agent.follow("answered", request, {"answer": {"text": "open sesame"}})
    Path("in.jsonl").write_bytes(jsonl(agent.events[::-1]))
    run("in.jsonl", "--unmasked", "-o", name)
    assert [words in Path(name).read_text() for words in ("Which PIN?", "sesame")] == [True, False]


def test_it_replaces_a_page_of_its_own_and_nothing_else(fleet):
    Path("link.html").symlink_to(fleet)
    Path("only-copy.jsonl").write_bytes(jsonl(tidy_fleet(1, 1)))
    Path("README.md").write_text("# Notes\nExported by aep-tui 1, unmasked.\nAnd more of mine.\n")
    for output in map(Path, [fleet, "link.html", "only-copy.jsonl", "README.md"]):
        before = output.read_bytes()
        with pytest.raises(UsageError, match="exists already"):
            run("logs", "-o", output)
        assert output.read_bytes() == before
    for page in map(Path, ["logs/page.html", "logs/page.md"]):
        for options in (["--unmasked"], [], ["--unmasked"]):
            run("logs", "-o", page, *options)
            assert (TOKEN in page.read_text()) == bool(options)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-o", "a.pdf"], "must end in"),
        (["-o", "missing/a.md"], "Cannot write"),
        (["-o", "a.md", "--session", "nobody"], "names no session"),
    ],
)
def test_a_mistake_is_told_and_leaves_no_file(fleet, arguments, words):
    with pytest.raises(UserError, match=words):
        run(fleet, *arguments)
    assert sorted(path.name for path in Path().iterdir()) == ["home", "logs"]


def test_every_public_transcript_exports(shared):
    for name in ("a.html", "a.md"):
        assert "Saved 10 sessions" in run(shared / "transcripts", "-o", name)
    run(shared / "transcripts", "-o", "a.jsonl")
    assert all(json.loads(line)["aep"] for line in Path("a.jsonl").read_text().splitlines())


async def test_the_key_asks_for_the_form_and_enter_takes_html():
    agent = Agent()
    agent.emit("run.started", {"prompt": f"use {TOKEN}"}, run="r1")
    async with on_screen(Wire(*agent.events)) as person:

        async def press(*keys):
            for key in keys:  # a second apart, and in the past
                person.post(key, next(times))
            await person.look()

        times = count(time.monotonic() - 100)
        await press("g", "S")
        await person.sees("Share this session as  Enter/h HTML  m Markdown  Esc cancel")
        await press("escape", "S", "enter")
        await person.sees("Saved the session, with 1 secret masked, to aep-main.html")
        await press("G", "S", "m")
        await person.sees("Saved the run, with 1 secret masked, to aep-main-r1.md")
        await press("S", "s", "h")
        await person.sees("Saved the session, with 1 secret masked, to aep-main-2.html")
    assert sorted(path.name for path in Path().glob("*aep-*")) == [
        "aep-main-2.html",
        "aep-main-r1.md",
        "aep-main.html",
    ]


@pytest.mark.parametrize("word", ["Sh", "Sm", ["K", "S", "enter"]])
async def test_a_word_typed_at_the_tree_writes_nothing_unless_that_is_confirmed(word):
    async with on_screen(Wire(*tidy_fleet(1, 1))) as person:
        await person.press("g")
        for answer, said, made in (("enter", "Nothing was saved", 0), ("y", "Saved the", 1)):
            began = time.monotonic() - 1
            for place, key in enumerate(word):
                person.post(key, began + place * 0.2)
            await person.sees("Save this session as")
            await person.look()
            await person.press(answer)
            await person.sees(said)
            assert len(list(Path().glob("*aep-*"))) == made
