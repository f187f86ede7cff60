"""How the screen behaves."""

import json
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from rich.cells import cell_len
from support.events import Agent, jsonl, lines_of, tidy_fleet, totals, unfold, view
from support.running import Wire, on_screen, until
from support.shared import ROOT
from support.strategies import HOSTILE, odd_events

from aep_tui import keys
from aep_tui.feeds.files.feed import Files
from aep_tui.feeds.intake import FeedState
from aep_tui.model.eviction import Keep
from aep_tui.pacing import finish
from aep_tui.query.finding.filter import Filter
from aep_tui.query.inspecting import report
from aep_tui.query.problems import Problems
from aep_tui.query.statistics import Statistics
from aep_tui.ui.attention import card
from aep_tui.ui.drawing import cells
from aep_tui.ui.drawing.passages import to_lines
from aep_tui.ui.drawing.rows import paint_row
from aep_tui.ui.setup import Replay
from aep_tui.ui.terminal.frames import Tempo
from aep_tui.ui.views.view import registered_views


def incident():
    return Files([str(ROOT / "samples/incident.jsonl")])


async def test_live_work_is_open_and_finished_work_folds_unless_the_person_chose():
    agent = Agent()
    async with on_screen(wire := Wire(agent.call("First"))) as person:
        await person.sees("First")
        await wire.emit(agent.end("failed", "First"), agent.emit("run.finished", run="r1"))
        await person.sees("✗1")
        assert "✗ First" in person.text  # a lone session's last run stays open to read
        await wire.emit(agent.call("Second", run="r2"))
        await person.sees("Second")
        assert "✗ First" not in person.text
        await person.press("up", "up", "space")
        await person.press("G", "space")
        await wire.emit(agent.call("Third", run="r2"))
        await person.sees("2 tools")
        assert ("✗ First" in person.text, "● Third" in person.text) == (True, False)


async def test_the_view_follows_until_the_person_moves_and_then_their_row_stays_put():
    above, agent = Agent("above"), Agent()
    calls = [agent.call(f"tool{number}") for number in range(60)]
    async with on_screen(wire := Wire(*calls)) as person:
        assert "tool59" in person.cursor_line
        await person.press("up", "up")
        line = person.text.split("\n").index(person.cursor_line)
        await wire.emit(
            above.call(),
            above.emit("session.ended", {"reason": "error"}),
            agent.call("newest"),
            agent.emit("run.finished", run="r1"),
        )
        await person.look()
        assert "tool57" in person.text.split("\n")[line]
        assert "tool57" in person.cursor_line
        await person.press("o", "G")
        await wire.emit(agent.call("latest", run="r2"))
        await person.look()
        assert "latest" in person.cursor_line


async def test_only_visible_rows_are_drawn():
    async with on_screen(Wire(*tidy_fleet(1, 5000)[:-2])) as person:
        await person.press("g", "pagedown", "pagedown", "pageup")
        assert person.screen.panes.view.top == person.screen.panes.view.page - 3
        assert person.screen.panes.view.line_count > 3000
        assert person.screen.viewer.moment.headline.cache_info().misses < 1000  # of 10,000


async def test_the_mouse_selects_folds_inspects_scrolls_and_switches_views():
    async with on_screen(incident(), size=(120, 14)) as person:
        await person.pilot.click("#tree", (1, 6))
        await person.sees("update everything")
        await person.pilot.click("#tree", (30, 8), times=2)
        await person.sees("session.started")
        assert "nightly" in person.cursor_line
        await person.pilot.click("#rule", (9, 0))
        await person.sees("session.ended")
        top = person.screen.panes.view.top
        person.screen.panes.view.scroll_up(animate=False, immediate=True)
        await until(lambda: person.screen.panes.view.top == top - 1)


@pytest.mark.parametrize("size", [(120, 40), (80, 24)])
async def test_a_failures_error_is_two_keys_away_and_the_slowest_call_three(size):
    async with on_screen(incident(), size=size) as person:
        await person.press("E", "enter")
        await person.sees("assert 401 == 200")
        await person.press("v", "v")
        await person.sees("Slowest calls")
        await person.press("enter")
        assert "npm test" in person.cursor_line


async def test_search_unfolds_to_each_match_and_counts_them():
    async with on_screen(incident()) as person:
        await person.burst("slash", *"npm", "enter")
        await person.sees("1 of 4")
        await person.press("n", "n", "N")
        await person.sees("2 of 4")
        assert "npm update" in person.cursor_line
        await person.burst("slash", *"quetzal", "enter")
        await person.sees("no match")


async def test_a_filter_says_what_it_hides_and_a_bad_one_stays_open_to_be_mended():
    async with on_screen(incident()) as person:
        await person.press("f")
        await person.paste("agnet:codex")
        await person.press("enter")
        await person.sees('"agnet" is not a key')
        await person.press("ctrl+u")
        await person.paste("tool:shell")
        await person.press("enter")
        await person.sees("6 rows shown · 5 sessions hidden")
        await person.press("v")
        await person.sees("events hidden")
        assert "claude-code" not in person.text


async def test_a_match_is_found_behind_any_number_that_the_filter_hides():
    agent = Agent()
    for name in ["Read"] * 2500 + ["Bash"]:
        agent.call(name, args={"command": "timeout"})
    async with on_screen(Wire(*agent.events), filter=Filter("tool:Bash")) as person:
        await person.burst("slash", *"timeout", "enter")
        await person.sees("1 of 1")


async def test_keys_typed_ahead_act_on_the_result_of_those_before():
    async with on_screen(incident()) as person:
        await person.burst("slash", *"upload", "enter", "o")
        await person.sees("only s_f2a7")
        await person.burst("o", "v", "v", "enter")
        await until(
            lambda: person.screen.panes.view.id == "tree" and "npm test" in person.cursor_line
        )


async def test_in_the_log_the_failure_keys_go_in_the_logs_order():
    async with on_screen(incident()) as person:
        await person.press("v", "e", "e", "e")
        assert "AssertionError" in person.cursor_line
        await person.press("E")
        assert "run.failed" in person.cursor_line


async def test_the_inspector_goes_to_each_match_in_a_long_payload():
    agent, result = (
        Agent(),
        "\n".join(f"needle {n}" if n % 900 == 0 else "hay" for n in range(1, 2000)),
    )
    async with on_screen(
        Wire(agent.call(), agent.end(data={"result": result})), size=(80, 24)
    ) as person:
        await person.burst("slash", *"needle", "enter", "enter")
        await person.sees("needle 900")
        await person.press("n")
        await person.sees("needle 1800")


async def test_one_key_narrows_to_a_session_and_back():
    async with on_screen(incident()) as person:
        await person.press("g", "down", "o")
        await person.sees("only s_269e · 5 sessions hidden")
        assert "codex" not in person.text
        await person.press("o")
        assert "codex" in person.text
        assert "claude-code" in person.cursor_line


async def test_the_chain_of_causes_is_walked_both_ways():
    async with on_screen(incident()) as person:
        await person.burst("slash", *"shadowing", "enter")
        await person.sees("1 of 1")
        seen = []
        for key in ["left_square_bracket"] * 2 + ["right_square_bracket"] * 2:
            await person.press(key)
            seen.append(person.cursor_line.split("✓")[1].split()[0])
        assert seen == ["Bash", "run", "Bash", "permission"]


async def test_sessions_are_sorted_only_when_asked():
    first, second = Agent("first", agent="zed"), Agent("second", agent="abe", clock=time.time() - 9)
    async with on_screen(wire := Wire(first.call(), second.call())) as person:
        assert person.text.index("zed") < person.text.index("abe")
        await person.press("s")
        await person.sees("sorted by last active")
        assert "abe" in person.cursor_line
        await wire.emit(first.call("Later"))
        await person.sees("Later")
        assert person.text.index("abe") < person.text.index("zed")


async def test_statistics_sort_by_any_column():
    async with on_screen(incident()) as person:
        await person.press("v", "v", "s", "s")
        await person.sees("sorted by median")
        assert person.text.partition("By tool")[2].split("\n")[1].split()[0] == "upload"


async def test_saving_and_exporting_write_new_private_files():
    async with on_screen(incident()) as person:
        await person.press("e", "w")
        await person.sees("Saved 2 events")
        await person.press("w")
        await person.sees("-2.jsonl")
        await person.press("W")
        await person.sees("to aep-s_269e-2.jsonl")
        await person.burst("f", *"state", "colon", *"denied", "enter", "F")
        await person.sees("to aep-filtered.jsonl")
    run, filtered = (
        totals(Path(f"aep-{name}.jsonl").read_bytes()) for name in ("s_269e-2", "filtered")
    )
    assert (run["sessions"], run["runs"]["finished"], run["attention"]["resolved"]) == (2, 2, 1)
    assert filtered["tools"] == {"open": 0, "completed": 0, "failed": 0, "denied": 1}
    assert {path.stat().st_mode & 0o777 for path in Path().glob("aep-*")} == {0o600}


async def test_megabytes_are_set_a_screen_at_a_time():
    agent = Agent()
    async with on_screen(
        Wire(agent.call(), agent.end(data={"result": "x" * 4_000_000 + "THE END"}))
    ) as person:
        document = person.screen.panes.inspector.document
        await person.press("enter")
        await person.sees("xxxxx")
        await until(lambda: not any(worker.group == "rest" for worker in document.workers))
        await person.press("enter", "G")
        await person.sees("THE END")


@pytest.mark.parametrize("depth", [300, 940, 1020])
async def test_the_deepest_payload_that_is_let_in_can_be_inspected(depth, tmp_path):
    line = jsonl([Agent().call(args={"x": "HERE"})]).replace(b'"HERE"', b"[" * depth + b"]" * depth)
    (path := tmp_path / "deep.jsonl").write_bytes(line)
    async with on_screen(Files([str(path)])) as person:
        await person.press("enter")
        await person.sees("x:")
        await person.press("r", "v", "v", "v")
        await person.sees("No line was skipped")


async def test_help_and_the_palette_list_every_action():
    async with on_screen(incident(), size=(120, 70)) as person:
        actions = person.app.keymap.actions.values()
        offered = {command.title for command in person.app.get_system_commands(person.screen)}
        assert offered >= {
            a.description for a in actions if a.group != keys.ANSWERING and not a.sends
        }
        await person.press("question_mark")
        assert [a.id for a in actions if a.description not in person.text] == []
        await person.press("escape", "ctrl+p", *"decis")
        await person.sees("History of decisions")
        await person.press("enter")
        await person.sees("3 decisions")


@pytest.mark.parametrize("name", [view.action.id for view in registered_views()])
async def test_every_key_is_harmless_in_every_view_with_or_without_events(name):
    idle = {"quit", "suspend", "help", "palette", "search", "filter", "go_to"}
    for feed in (Wire(), incident()):
        async with on_screen(feed, size=(80, 24)) as person:
            screen, actions = person.screen, person.app.keymap.actions.values()
            for action in [a for a in actions if a.id not in idle and a.group != keys.ANSWERING]:
                screen.panes.show_view(name)
                if screen.panes.view.progress is not None:
                    await person.look()
                assert screen.panes.view.id == name
                await screen.action_do(action.id)
                await screen.action_do("leave")
            await person.look()


async def test_utc_is_on_a_key(monkeypatch):
    monkeypatch.setenv("TZ", "JST-9")
    time.tzset()
    async with on_screen(incident()) as person:
        await person.press("v", "g")
        await person.sees("19:15:00.000 ")
        await person.press("u")
        await person.sees("10:15:00.000Z")


async def test_a_replay_steps_jumps_and_seeks_and_shows_nothing_from_later():
    async with on_screen(incident(), outbox="A replay.", replay=Replay()) as person:
        await person.sees(" 0 events")
        await person.press("full_stop", "full_stop", "full_stop", "comma")
        await person.sees(" 2 events")
        await person.press("m")
        assert "upload" in person.cursor_line
        assert "claude-code" not in person.text
        await person.burst("colon", *"10", "colon", *"18", "enter")
        await person.sees("Attention (3)")
        await person.pilot.click("#scrubber", (118, 1))
        await person.sees("100%")
        await person.press("less_than_sign", "right_curly_bracket")
        await person.sees("run 1")


async def test_a_frozen_view_takes_events_in_and_returns_to_the_present():
    agent = Agent()
    async with on_screen(wire := Wire(agent.call("One"), agent.call("Two"))) as person:
        await person.press("z", "comma")
        await wire.emit(agent.call("Three"))
        await person.sees("1 of 3")
        assert "Two" not in person.text
        await person.press("z")
        await person.sees("Three")


async def test_clocks_run_again_after_a_freeze():
    async with on_screen(Wire(Agent().call())) as person:
        await person.press("z")
        await until(lambda: person.screen.frames.tempo is Tempo.STILL)
        person.post("z")
        await until(lambda: person.screen.frames.tempo is Tempo.TICKING)


async def test_the_screen_says_when_it_is_loading_behind_or_has_dropped_history():
    async with on_screen(wire := Wire(), keep=Keep(events=500)) as person:
        await person.press("v")
        person.intake.open("flood").push(jsonl(tidy_fleet(400, 20)))
        person.screen.redraw()
        await person.sees("B BEHIND")
        await person.sees("18,400 events", 30)
        await person.sees("oldest dropped")
        person.intake.report(wire, FeedState.RETRYING, "gone")
        await person.sees("wire ◌ retrying")


async def test_a_long_load_shows_its_progress(tmp_path):
    (path := tmp_path / "big.jsonl").write_bytes(jsonl(tidy_fleet(600, 50)))
    async with on_screen(Files([str(path)]), wait=False) as person:
        await until(lambda: person.screen.redraw() or "%" in person.text.partition("\n")[0])
        assert "LOADING" in person.text


async def test_wide_and_combining_characters_keep_the_columns_aligned():
    agent = Agent()
    for name in ("plain", "設定設定", "e\u0301e\u0301", "👩‍👩‍👧"):
        agent.call(name, args={"command": name * 40})
        agent.end(name=name, data={"duration_ms": 1234})
    async with on_screen(Wire(*agent.events)) as person:
        lines = [line for line in person.text.split("\n") if "1.2s" in line]
        assert [cell_len(line.partition("1.2s")[0]) for line in lines] == [114] * 4


@settings(max_examples=200)
@given(odd_events())
def test_whatever_is_in_an_event_every_view_draws_it_as_text(events):
    viewer = unfold(view(events))
    moment, lines = viewer.moment, []
    for line in lines_of(viewer):
        caption = viewer.captions.of(line.item)
        window = viewer.captions.waterfall(line.item.run) if line.is_leaf else None
        lines.append(paint_row(line, caption, window, 120))
        lines += to_lines(report.report(moment, line.row, caption.usage, utc=False), 50)
    for pending in viewer.queue.pending(0):
        lines += [
            card.heading(pending, viewer.captions, [], 120),
            *to_lines(card.body(pending, moment), 50),
        ]
        lines += card.controls(card.Draft(pending.question), 80, 40, is_active=True)
    finish(Statistics(moment).compute(viewer.store.sessions))
    finish((problems := Problems(moment)).compute())
    shown = "".join(
        [*(text for line in lines for text, _ in line), *(p.where + p.what for p in problems.found)]
    )
    assert not set(shown) & set("\x1b\x07\x9b\u202e\r\n\x00\ud83d"), json.dumps(events)


def test_wrapping_loses_no_character_and_never_overflows():
    line = [(HOSTILE[-9:] * 9, "a"), ("", "b"), ("many small words " * 9, "c")]
    for width in range(2, 30):
        parts = list(cells.wrap(line, width))
        assert "".join(text for part in parts for text, _ in part) == "".join(t for t, _ in line)
        assert max(map(cells.width_of, parts)) <= width
