"""The table of sessions."""

import re
import time

import pytest
from rich.cells import cell_len
from support.events import Agent, load
from support.running import Wire, on_screen, until
from support.transcripts import conversation, write
from textual import events

from aep_tui.cli.inputs import Inputs
from aep_tui.feeds.files.feed import Files
from aep_tui.model.eviction import Keep, evict
from aep_tui.pacing import finish
from aep_tui.query.finding.filter import Filter
from aep_tui.ui.terminal.frames import Tempo


def session(name, cwd=None, *, host="host-a", model=None, ago=20):
    agent = Agent(name, host, clock=time.time() - ago)
    agent.emit(
        "session.started", {"label": f"task {name}", "cwd": cwd, "gen_ai.request.model": model}
    )
    agent.emit("run.started", {"prompt": "go"}, run="r1")
    return agent


def wire_of(*agents):
    return Wire(*(event for agent in agents for event in agent.events))


def table(person):
    """Its headings, and its sessions' names."""
    lines = person.text.partition("─ Attention")[0].split("\n")[3:-1]
    found = (re.search(r"task (\S+)|^ ([A-Z][a-z]+(?: [a-z]+)?)", line) for line in lines)
    return [match[1] or match[2] for match in found if match]


async def test_it_opens_at_its_top_with_every_section_and_nothing_unfolded():
    old, over, idle, busy, asking = (
        session(name) for name in ["old", "over", "idle", "busy", "asking"]
    )
    old.emit("session.ended")
    over.clock += 5
    over.emit("session.ended")
    idle.emit("run.finished", {"summary": "All done"}, run="r1")
    busy.call(args={"command": "make"})
    asking.ask(cause=asking.call(args={"command": "rm -r build"})["id"])
    async with on_screen(wire_of(old, over, idle, busy, asking)) as person:
        assert table(person) == [
            *("Needs you", "asking", "Running", "busy", "Your turn", "idle"),
            *("Earlier", "over", "old"),
        ]
        assert "1 needs you · 1 running · 1 your turn" in person.text
        assert re.search(r"waiting +task asking .* Bash rm -r build +\d+s", person.cursor_line)
        assert re.search(r'(?s)Bash make.*"All done"', person.text)
        assert not re.search("COST|CTX|r1", person.text)
        await person.press("down", "down", "up")
        assert "task busy" in person.cursor_line


async def test_the_cursors_row_keeps_its_line_as_sessions_change_section():
    agents = [session(f"{number}") for number in range(80)]
    async with on_screen(wire := wire_of(*agents)) as person:
        await person.press("pagedown", "up", "up", "up", "up", "up")
        name, line = re.search(r"task \d+ ", person.cursor_line)[0], _line_of_cursor(person)
        await wire.emit(agents[70].emit("session.ended", {"reason": "error"}))
        await wire.emit(*(agent.emit("session.ended") for agent in agents[:5]))
        await person.sees("1 needs you · 74 running")
        assert (name in person.cursor_line, _line_of_cursor(person)) == (True, line)


def _line_of_cursor(person):
    return person.text.split("\n").index(person.cursor_line)


async def test_a_lone_session_opens_and_follows_with_its_row_in_sight():
    agent = session("lone", "/src/shop")
    for number in range(99):
        agent.call("Read", args={"file_path": f"/src/shop/{number}.py"})
    agent.call(args={"command": "/src/shop/run /src/shop/x"})
    async with on_screen(wire := wire_of(agent)) as person:
        assert re.search(r"STATE.*\n.*task lone +shop", person.text)
        assert re.search(r"Read +98\.py", person.text)
        assert "/src/shop/run /src/shop/x" in person.cursor_line
        await person.pilot.click("#tree", (30, 1))
        await until(lambda: "task lone" in person.cursor_line)
        await wire.emit(*session("other").events)
        await person.sees("task other")
        assert table(person) == ["Running", "lone", "other"]
        assert "98.py" not in person.text


async def test_repeated_calls_take_one_row_that_unfolds():
    agent = session("lone")
    for number in range(40):
        agent.call(call_id=f"c{number}", args={"command": "make"})
        agent.end("failed", call_id=f"c{number}", data={"error": {"message": f"try {number}."}})
    async with on_screen(wire_of(agent)) as person:
        assert re.search(r"looping.*Bash make ×40", person.text)
        assert (person.text.count("✗ Bash"), "×40" in person.cursor_line) == (1, True)
        await person.burst("slash", *"try", "space", *"17", "enter")
        await person.sees("1 of 1")
        assert "try 17." in person.cursor_line
        await person.press("space")
        assert (person.text.count("✗ Bash"), "×40" in person.cursor_line) == (1, True)


async def test_a_failure_leaves_needs_you_once_it_has_been_looked_at():
    (failed := session("failed")).emit("session.ended", {"reason": "error"})
    async with on_screen(wire_of(failed, session("busy"))) as person:
        await person.press("down", "up")
        assert table(person) == ["Needs you", "failed", "Running", "busy"]
        await person.press("enter")
        await person.sees("session.ended")
        await person.press("escape")
        assert table(person) == ["Running", "busy", "Earlier", "failed"]
        assert "task failed" in person.cursor_line


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("project:shop", ["a", "b"]),
        ("project:shop -host:db-*", ["a"]),
        ("model:*opus*", ["c"]),
        ("state:stuck", ["c"]),
        ("-state:stuck", ["a", "b"]),
        ("project:web,blog tool:Bash", ["c"]),
    ],
)
async def test_the_columns_filter_the_table_and_the_log(text, shown):
    a, b = session("a", "/src/shop"), session("b", "/x/shop", host="db-2")
    c = session("c", "/src/web", model="claude-opus-4-5", ago=600)
    for agent in (a, b, c):
        agent.call(args={"command": f"echo-{agent.session}"})
    async with on_screen(wire_of(a, b, c), filter=Filter(text)) as person:
        assert [name for name in table(person) if len(name) == 1] == shown
        await person.press("v")
        assert sorted(re.findall(r"echo-(\w)", person.text)) == shown


async def test_a_click_on_a_columns_name_sorts_by_it():
    async with on_screen(wire_of(session("a", "/web"), session("b", "/api"))) as person:
        await person.pilot.click("#tree", (person.text.split("\n")[2].index("PROJECT"), 0))
        await person.sees("sorted by project")
        assert table(person) == ["Running", "b", "a"]


@pytest.mark.parametrize("width", [50, 64, 80, 100, 160])
async def test_columns_give_way_by_priority_and_stay_aligned(width):
    agents = [session(name, "/src/" + name * 9) for name in ("a" * 60, "設定" * 20, "c")]
    for agent in agents:
        agent.call(args={"command": "make " + agent.session * 3})
    async with on_screen(wire_of(*agents), size=(width, 20)) as person:
        heading, _, *rows = person.text.split("\n")[2:7]
        assert {cell_len(row[: row.index("Bash")]) for row in rows} == {heading.index("NOW")}
        assert [name in heading for name in ("STATE", "QUIET", "AGENT")] == [
            True,
            width > 50,
            width >= 100,
        ]


async def test_in_a_flood_a_session_that_comes_to_need_the_person_cuts_the_rest_short():
    busy, other = session("busy"), session("other")
    async with on_screen(wire := wire_of(busy, other)) as person:
        await wire.emit(*(busy.call(args={"n": n}) for n in range(500)))
        await until(lambda: person.screen.frames.tempo is Tempo.FLOODED)
        await wire.emit(busy.call())
        assert not person.screen._has_news()
        await wire.emit(other.emit("session.ended", {"reason": "error"}))
        assert person.screen._has_news() or "1 needs you" in person.text


async def test_an_empty_screen_says_what_it_is_watching_and_what_to_try():
    async with on_screen(Files(["some/folder"])) as person:
        assert "Watching some/folder" in person.text
        assert "aep-tui demo" in person.text


async def test_an_empty_screen_says_how_many_older_sessions_there_are(project):
    for name, days in [("a", 3), ("b", 4), ("c", 90), ("agent-1", 3)]:
        write(project, name, conversation(name), age=days * 86400)
    async with on_screen(*Inputs().usual_places()) as person:
        await person.sees("Watching ~/.claude/projects  3 older")
        assert re.search(r"(?s)--since 7d +2 older sessions.*--since all +3 older", person.text)


def failing(name, ago=20):
    (agent := session(name, ago=ago)).emit("session.ended", {"reason": "error"})
    return agent


async def test_inspecting_the_first_row_does_not_move_on_to_the_next():
    async with on_screen(wire_of(failing("a", 10), failing("b"), session("c"))) as person:
        await person.press("enter")
        assert ("task a" in person.cursor_line, "1 needs you" in person.text) == (True, True)


async def test_the_cursor_passes_over_a_failure_with_the_inspector_open():
    agents = session("stuck", ago=600), failing("failed"), session("busy")
    async with on_screen(wire_of(*agents), size=(160, 30)) as person:
        await person.press("enter", "down", "down")
        assert ("task busy" in person.cursor_line, "1 needs you" in person.text) == (True, True)


@pytest.mark.parametrize("way", ["key", "following", "click"])
async def test_what_is_acted_on_is_what_was_painted_though_the_lines_have_shifted(way):
    a, b, c = session("a"), session("b"), session("c")
    async with on_screen(wire_of(a, b, c)) as person:
        await person.press(*["down"] * (way == "key"))
        screen, tree = person.screen, person.screen.panes.tree_view
        load([c.ask()], person.intake.store)
        assert screen._has_news()
        if way == "click":
            tree.on_click(events.Click(tree, 30, 3, 0, 0, 1, False, False, False))
        await screen.action_do("narrow")
        assert screen.viewer.outline.only.name == ("a" if way == "following" else "b")


async def test_widening_leaves_the_cursor_on_the_session():
    async with on_screen(wire_of(session("a"), session("b"))) as person:
        await person.press("down", "o", "o")
        assert "task b" in person.cursor_line


async def test_the_cursor_stays_in_sight_as_the_table_loses_room():
    agents = [session(f"{number}") for number in range(30)]
    async with on_screen(wire := wire_of(*agents), size=(80, 24)) as person:
        await person.press("pagedown", "g", *["down"] * 16)
        await wire.emit(agents[0].ask())
        await person.sees("Allow")
        await person.look()
        assert "task 16" in person.cursor_line


async def test_a_narrow_top_line_drops_whole_counts():
    agents = [session(f"{number}", ago=20 + 600 * (number % 3 == 0)) for number in range(400)]
    for agent in agents[1::3]:
        agent.emit("run.finished", run="r1")
    async with on_screen(wire_of(*agents), size=(46, 20)) as person:
        assert re.match(r" 134 need you · 133 running  ", person.text)


@pytest.mark.parametrize("how", ["rewound", "adopted", "evicted"])
async def test_under_a_filter_a_row_that_has_left_the_table_is_not_drawn(how):
    a, b = session("a"), session("b")
    async with on_screen(wire_of(a, b), filter=Filter("state:running")) as person:
        store, viewer = person.intake.store, person.screen.viewer
        if how == "rewound":
            viewer.playhead.go(2)
        elif how == "adopted":
            load([a.emit("delegation.subagent.started", {"child": {"session": "b"}})], store)
        else:
            finish(evict(store, Keep(events=1)))
        await person.screen.action_do("fold_all" if how == "evicted" else "down")
        await person.look()
        assert not re.search("running +task b", person.text)


async def test_the_screen_ticks_for_a_state_that_the_clock_is_about_to_change(monkeypatch):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    (agent := session("idle", ago=3598)).emit("run.finished", run="r1")
    async with on_screen(wire_of(agent)) as person:
        assert person.screen._tempo() is Tempo.TICKING
