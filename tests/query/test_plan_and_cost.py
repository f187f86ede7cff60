"""The inspector's plan, totals and chart."""

import json

import pytest
from rich.cells import cell_len
from support.events import Agent, load, view
from support.inspecting import busy_agent, inspected, rewind
from support.transcripts import ClaudeTranscript, codex_turn

from aep_tui.model.eviction import Keep, evict
from aep_tui.model.reading.rows import Row
from aep_tui.pacing import finish
from aep_tui.protocol.event import INPUT_TOKENS, MODEL


def line_with(words, shown):
    return " ".join(next(line for line in shown.splitlines() if words in line).split())


def claude_plan(*calls):
    (transcript := ClaudeTranscript()).prompt("Go")
    for number, (name, arguments) in enumerate(calls, 1):
        transcript.use(f"t{number}", name, arguments)
        transcript.result(f"t{number}", f"Task #{number} created successfully")
        transcript.records[-1]["toolUseResult"] = {"task": {"id": f"{number}"}}
    return transcript.records


def standard_plan():
    agent = Agent()
    for what, task in [
        ("planned", {"id": "1", "title": "Read"}),
        ("planned", {"id": "2", "title": "Write"}),
        ("completed", {"id": "1"}),
    ]:
        agent.emit(f"progress.task.{what}", {"task": task}, run="r1")
    return agent


STEPS = [("Read", "completed"), ("Write", "pending")]
CODEX_CALL = {
    "type": "function_call",
    "name": "update_plan",
    "call_id": "c1",
    "arguments": json.dumps({"plan": [{"step": title, "status": s} for title, s in STEPS]}),
}


@pytest.mark.parametrize(
    "records",
    [
        claude_plan(("TodoWrite", {"todos": [{"content": t, "status": s} for t, s in STEPS]})),
        claude_plan(
            *(("TaskCreate", {"subject": title}) for title, _ in STEPS),
            ("TaskUpdate", {"taskId": "1", "status": "completed"}),
        ),
        codex_turn(
            ("response_item", CODEX_CALL),
            (
                "response_item",
                {"type": "function_call_output", "call_id": "c1", "output": "Plan updated"},
            ),
        ),
        standard_plan().events,
    ],
    ids=["todos", "tasks", "codex", "standard"],
)
def test_every_format_gives_its_plan(records):
    assert "1 of 2 done\n✓ Read\n○ Write\n" in inspected(view(records))


def test_the_plan_is_that_of_the_moment():
    agent = standard_plan()
    agent.emit("progress.task.planned", {"task": {"id": "3"}, "parent": "2"}, run="r1")
    agent.emit("progress.task.completed", {"task": {"id": "3"}, "status": "failed"}, run="r1")
    agent.emit("progress.status", {"percent": 40, "message": "nearly"}, run="r1")
    shown = inspected(viewer := view(agent.events))
    assert "○ Write\n  ■ task 3 (failed)" in shown
    assert " 40%\nnearly" in shown
    assert "0 of 1 done\n○ Read\n\n" in inspected(rewind(viewer, 1))


def test_a_run_keeps_its_own_plan():
    (agent := standard_plan()).emit("progress.task.planned", {"task": {"title": "Ship"}}, run="r2")
    viewer = view(agent.events)
    assert "0 of 1 done\n○ Ship" in inspected(viewer)
    assert "1 of 2 done" in inspected(viewer, Row(viewer.store.sessions[0], "r1"))


def test_a_plan_that_is_partly_evicted_is_not_miscounted():
    agent = standard_plan()
    for _ in range(40):
        agent.emit("x.acme.some.note", run="r1")
    finish(evict(store := load(agent.events), Keep(events=20)))
    assert "Plan\nStep 2 of 2: Write" in inspected(view(store))


def spending(*ends):
    agent = Agent()
    for number, data in enumerate(ends, 1):
        agent.emit("run.started", run=f"r{number}")
        agent.emit("run.finished", data, run=f"r{number}")
    return agent


def paid(amount, currency="USD"):
    return {INPUT_TOKENS: 1000, "cost": {"total": amount, "currency": currency}}


def test_currencies_are_apart_and_the_unknown_is_not_zero():
    unpriced = {INPUT_TOKENS: 500, MODEL: "home-made"}
    shown = inspected(view(spending(paid(1), paid(2, "EUR"), unpriced).events))
    assert line_with("cost", shown) == "cost €2.00 & $1.00+ (some tokens have no price)"
    assert line_with("  3  ", shown).endswith(" 500 ?")
    assert "unknown" in line_with("cost", inspected(view(spending(unpriced).events)))
    many = inspected(view(spending(*[paid(1), paid(2, "EUR")] * 10).events)).splitlines()
    assert [line.split()[-1] for line in many if line.startswith("cost")][1:] == ["€2.00", "$1.00"]


def test_subagents_count_for_the_run_that_began_them():
    parent, child = spending(paid(1), paid(1)), Agent("child")
    child.emit("session.started", {"parent": {"session": "main", "run": "r2"}})
    child.emit("run.finished", paid(3), run="c")
    shown = inspected(view(parent.events + child.events))
    assert line_with("cost", shown) == "cost $5.00"
    assert line_with("of which", shown) == "of which $3.00 by 1 subagent"
    bar = line_with("$4.00", shown)
    assert bar.count("╍") == pytest.approx(3 * bar.count("━"), abs=2)
    assert "━" in bar


def test_a_replay_shows_no_later_cost():
    viewer = view(busy_agent(3).events)
    assert "(estimated)" in inspected(viewer)
    for upto in range(1, 11):
        assert inspected(rewind(viewer, upto)) == inspected(view(busy_agent(3).events[:upto]))


@pytest.mark.parametrize("runs", [2, 13, 500])
def test_the_chart_fits_any_width(runs):
    viewer = view(busy_agent(runs).events)
    for width in (14, 20, 37, 60, 120):
        shown = inspected(viewer, width=width)
        assert max(map(cell_len, shown.splitlines())) <= width
        assert width < 37 or "…" not in shown
