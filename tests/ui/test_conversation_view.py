"""The conversation on the screen."""

import json
import time

import pytest
from support.events import Agent
from support.running import Person, Wire, make_app, on_screen
from support.transcripts import ClaudeTranscript

from aep_tui.ui.drawing import cells, markdown

REPLY = """## Found it

The **token** expires: see [the commit](https://example.org/9c1e) and `ttl`.

- one
  1. nested

> quoted

```python
issue("guest", ttl=1)
```

| Takes | Passed |
|---|--:|
| under a second | 17 |
"""


def drawn(text, width=60):
    lines = [line for part in markdown.parts(text) for line in markdown.draw(part, width)]
    assert max(map(cells.width_of, lines)) <= width
    return ["".join(words for words, _ in line) for line in lines]


def say(agent, words, run="r1"):
    return agent.emit("message.agent.replied", {"text": words}, run=run, subject=str(agent.clock))


@pytest.fixture
def agent():
    agent = Agent(clock=1_700_000_000)
    agent.emit("session.started", {"cwd": "/srv/shop", "label": "flaky test"})
    agent.emit("run.started", {"prompt": "Why does it fail?"}, run="r1")
    agent.emit("stream.started", {"kind": "reasoning"}, subject="t", run="r1")
    agent.emit("stream.delta", {"text": "Perhaps time.\n\nOr a nee"}, subject="t", run="r1")
    agent.emit("stream.delta", {"text": "dle."}, subject="t", run="r1")
    agent.emit("stream.finished", subject="t", run="r1")
    call = agent.call(call_id="a", args={"command": "pytest"})
    request = agent.ask("Run the tests?", cause=call["id"])
    agent.follow("answered", request, {"answer": {"option": "allow"}})
    agent.follow("resolved", request, {"resolution": "answered"})
    agent.end("failed", call_id="a", data={"error": {"message": "401"}, "result": "a needle"})
    agent.emit("session.compacted", {"trigger": "auto", "estimated_token_count": 150_000})
    say(agent, REPLY)
    agent.emit("run.finished", run="r1")
    return agent


def test_markdown_keeps_its_shape():
    assert drawn(REPLY, 80) == [
        *("Found it", "", "The token expires: see the commit (https://example.org/9c1e) and ttl."),
        *("", "• one", "  1. nested", "", "│ quoted", "", '▏ issue("guest", ttl=1)', ""),
        *("Takes          │ Passed", "─" * 23, "under a second │     17"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "\x1b]8;;http://x\x07end &#27;[2J &#x202e; <b>[red]",
        "```\x1b[2J\n\x1b[2Jend\n```",
        "[\x1b](javascript:end) ![\x9b](http://x/\x1b)",
        "> " * 50 + "end",
        "*a " * 40 + "end" + " a*" * 40,
        "[" * 20_000 + "end",
        "|a" * 900 + "\n" + "|-" * 900 + "\n" + "a\n" * 500 + "end",
        "| a |\n|---|\n| " + "字" * 200 + " end |",
        "| a |\n|---|\n| b | end |",
    ],
    ids=range(9),
)
def test_hostile_markdown_stays_text_and_loses_none(text):
    shown = "".join(drawn(text))
    assert shown.isprintable()
    assert "end" in shown


def test_a_long_block_of_code_stays_code_across_parts():
    lines = drawn("```\n" + "".join(f"# *{n}*\n\n" for n in range(2000)) + "```\n*after*")
    assert lines == [*(f"▏ {t}" for n in range(2000) for t in (f"# *{n}*", "")), "", "after"]


async def test_things_open_in_place_and_are_found_though_folded(agent):
    async with on_screen(Wire(*agent.events)) as person:
        await person.press("c")
        assert "under a second │" in person.text
        assert "needle" not in person.text
        await person.press("e")
        assert "pytest  → 401" in person.cursor_line
        await person.press("space")
        assert "a needle" in person.text
        await person.press("left", "slash")
        assert "needle" not in person.text
        await person.write("needle")
        await person.press("enter")
        assert "│ a needle" in person.cursor_line
        await person.press("y")
        assert json.loads(person.app.clipboard.split("\n")[-1])["type"] == "tool.failed"
        await person.press("n")
        assert "Or a needle." in person.cursor_line
        await person.press("N")
        assert "│ a needle" in person.cursor_line
        await person.pilot.click("#conversation", offset=(1, 2))
        await person.look()
        assert "Or a needle." not in person.text


async def test_it_follows_deltas_keeps_its_cursor_and_shows_a_frozen_moment(agent):
    async with on_screen(wire := Wire(*agent.events), size=(80, 20)) as person:
        await person.press("c", "G")
        await wire.emit(
            agent.emit("stream.started", {"kind": "message"}, subject="s"),
            agent.emit("stream.delta", {"text": "One, "}, subject="s"),
        )
        await person.sees("still coming")
        await wire.emit(agent.emit("stream.delta", {"text": "two"}, subject="s"))
        await person.sees("One, two")
        await person.press("z", "comma")
        assert "One," in person.text
        assert "two" not in person.text
        await person.press("z", "g", "j", "j", "c")
        await wire.emit(say(agent, "Later"))
        await person.press("c")
        assert "pytest" in person.cursor_line
        await person.pilot.resize_terminal(50, 14)
        await person.look()
        assert "pytest" in person.cursor_line


async def test_it_opens_on_the_trees_row_goes_into_a_subagent_and_comes_back(agent):
    child = Agent("child", clock=agent.clock)
    child.emit("session.started", {"parent": {"session": "main", "run": "r1"}, "label": "scout"})
    say(child, "Nothing here")
    async with on_screen(Wire(*agent.events, *child.events)) as person:
        await person.press("e", "c")
        assert "pytest" in person.cursor_line
        await person.press("slash", *"scout", "enter")
        assert "subagent" in person.cursor_line
        await person.press("enter")
        assert "Nothing here" in person.cursor_line
        await person.press("escape")
        assert person.cursor_line.split()[2:4] == ["subagent", "scout"]
        await person.press("e", "j", "right")
        assert "options: Allow, Deny" in person.text
        assert "option: allow" in person.text
        await person.press("escape")
        assert "Run the tests?" in person.cursor_line
        assert "STATE" in person.text


async def test_reading_a_failure_counts_as_having_seen_it():
    agent = Agent()
    agent.emit("run.failed", {"reason": "no disk"}, run="r1")
    agent.emit("session.ended", {"reason": "error"})
    async with on_screen(Wire(*agent.events), size=(80, 6)) as person:
        assert "1 needs you" in person.text
        await person.press("c", "e", "space")
        assert "nobody needs you" in person.text
        assert "no disk" in person.cursor_line


async def test_a_huge_last_reply_is_read_from_its_start_and_only_in_part(agent):
    agent.emit("run.started", run="r2")
    say(agent, "".join(f"Paragraph *{n}*\n\n" for n in range(250_000)), "r2")
    agent.emit("run.failed", run="r2")
    agent.emit("session.ended")
    markdown.draw.cache_clear()
    async with on_screen(Wire(*agent.events)) as person:
        await person.press("c")
        assert "Paragraph 0 " in person.cursor_line
        await person.press("pagedown", "pageup")
        assert "Paragraph 0 " in person.cursor_line
        await person.press("G")
        assert "Paragraph 249999" in person.text
    assert markdown.draw.cache_info().misses < 10


@pytest.mark.parametrize("size", [(120, 40), (80, 24)], ids=["120x40", "80x24"])
def test_how_it_looks(snap_compare, monkeypatch, agent, size):
    async def prepare(pilot):
        await (person := Person(pilot)).arrive()
        await person.press("c", "e", "enter")

    monkeypatch.setattr(time, "time", lambda: agent.clock + 60)
    assert snap_compare(make_app(Wire(*agent.events)), terminal_size=size, run_before=prepare)


async def test_a_call_that_revises_the_plan_names_the_step_in_hand():
    (transcript := ClaudeTranscript()).prompt("Go")
    for call, status in ("a", "in_progress"), ("b", "completed"):
        todos = [{"content": "Read", "status": "completed"}, {"content": "Fix", "status": status}]
        transcript.use(call, "TodoWrite", {"todos": todos})
        transcript.result(call, "Noted")
    async with on_screen(Wire(*transcript.records)) as person:
        await person.press("c")
        assert "TodoWrite    step 2 of 2: Fix" in person.text
        assert "TodoWrite    no step left" in person.text


async def test_every_match_is_counted_and_has_its_turn(agent):
    say(agent, "One needle\n\nand a *second* needle")
    async with on_screen(wire := Wire(*agent.events)) as person:
        await person.press("c", "g", "slash", *"needle", "enter")
        for number, words in enumerate(["Or a needle.", "│ a needle", "One needle", "second"], 1):
            await person.sees(f"{number} of 4")
            assert words in person.cursor_line
            await person.press("n")
        await person.sees("1 of 4")
        await wire.emit(say(agent, "A late needle"))
        await person.press("N")
        await person.sees("5 of 5")
        assert "A late needle" in person.cursor_line


async def test_the_request_on_offer_is_that_of_the_session_being_read():
    first, second = Agent("first"), Agent("second")
    for one, words in (first, "Delete it?"), (second, "Publish it?"):
        one.emit("run.started", {"prompt": "Go"}, run="r1")
        one.ask(words)
    async with on_screen(Wire(*first.events, *second.events)) as person:
        await person.press("j", "c")
        assert "Publish it?" in person.cursor_line
        await person.press("a")
        assert person.screen.cards.selected.row.session.name == "second"
