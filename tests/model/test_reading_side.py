"""Summaries, typed rows and change cursors; and that nothing else looks behind them."""

import ast
import weakref
from pathlib import Path

from support.events import Agent, load, view

import aep_tui
from aep_tui.model.reading.rows import Call, Note, Request, Row, Span

STORAGE = {"timeline", "timeline_at", "stored", "heads", "ends", "slot"}


def test_nothing_outside_the_model_reaches_into_its_storage():
    package = Path(aep_tui.__file__).parent
    assert not [
        f"{path}:{node.lineno}"
        for path in set(package.rglob("*.py")) - set(package.glob("model/**/*.py"))
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Attribute) and node.attr in STORAGE
    ]


def working():
    agent = Agent()
    agent.emit("run.started", {"prompt": "tidy up"}, run="r1")
    agent.emit("progress.status", run="r1")
    agent.emit("run.step.started", run="r1")
    agent.ask(cause=agent.call()["id"])
    agent.end("failed", data={"gen_ai.usage.input_tokens": 7})
    return agent.events


def test_summaries_and_rows_tell_only_of_the_moment():
    viewer = view(working())
    moment, (session,) = viewer.moment, viewer.store.sessions
    summary, (run,) = moment.summary(session), moment.rows(session).runs
    assert (summary.title, viewer.states.of(session).state, summary.waiting) == (
        "tidy up",
        "waiting",
        1,
    )
    assert (summary.failures, summary.usage.tokens, summary.latest) == (1, 7, 5)
    assert [(type(row), row.state, row.events) for row in map(run.row, range(run.size))] == [
        (Note, "note", [1]),
        (Span, "running", [2]),
        (Call, "failed", [3, 5]),
        (Request, "waiting", [4]),
    ]
    viewer.playhead.go(4)
    viewer.catch_up()
    call = moment.item(Row(session, "r1", 3))
    assert (call.state, call.end, call.events, call.requests) == ("running", None, [3], [])
    assert (viewer.states.of(session).state, summary.failures, summary.usage.tokens) == (
        "running",
        0,
        0,
    )
    assert moment.item(Row(session, "r1", 4)) is None


def test_a_key_survives_a_rebuild():
    events = working()
    viewer = view(events[2:])
    call = viewer.moment.item(key := viewer.moment.row_of(1))
    load(events[:2], viewer.store)
    viewer.catch_up()
    again = viewer.moment.item(key)
    assert (again.head, again.position) == (call.head, call.position + 1)


def test_each_reader_has_its_own_cursor_and_none_is_kept_for_nobody():
    one, two = Agent("one"), Agent("two")
    store = load([one.call()])
    eager, idle = store.changes(), store.changes()
    assert (eager.take(), eager.take()) == ({store.sessions[0]}, set())
    load([two.call()], store)
    assert (eager.take(), idle.take()) == ({store.sessions[1]}, set(store.sessions))
    dropped = weakref.ref(idle)
    del idle
    assert dropped() is None
