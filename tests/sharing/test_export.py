"""`aep-tui export`, and `S` in the viewer."""

import json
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
def test_it_writes_a_private_masked_file_in_place_of_an_earlier_one(fleet, name, what):
    (path := Path(name)).write_text("earlier")
    said = run(fleet, "--session", "s1", "-o", path)
    assert said == f"Saved {what}, with 1 secret masked, to {name}\n"
    assert [words in path.read_text() for words in ("s1", "s0", TOKEN)] == [True, False, False]
    assert path.stat().st_mode & 0o777 == 0o600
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


def test_it_never_writes_over_an_input(fleet):
    before = fleet.read_bytes()
    Path("link.html").symlink_to(fleet)
    for source, output in [(fleet, fleet), ("logs", fleet), ("logs/*", "link.html")]:
        with pytest.raises(UsageError, match="one of the inputs"):
            run(source, "-o", output)
    assert fleet.read_bytes() == before
    for _ in range(2):  # a page beside the inputs is not one of them
        run("logs", "-o", "logs/page.html")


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
        await person.press("g", "S")
        await person.sees("Share this session as  Enter/h HTML  m Markdown  Esc cancel")
        await person.press("escape", "S", "enter")
        await person.sees("Saved the session, with 1 secret masked, to aep-main.html")
        await person.press("G", "S", "m")
        await person.sees("Saved the run, with 1 secret masked, to aep-main-r1.md")
        await person.press("S", "s", "h")
        await person.sees("Saved the session, with 1 secret masked, to aep-main-2.html")
    assert sorted(path.name for path in Path().glob("*aep-*")) == [
        "aep-main-2.html",
        "aep-main-r1.md",
        "aep-main.html",
    ]
