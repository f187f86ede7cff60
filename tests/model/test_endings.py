"""What ends open work: a run's end, a session's end, and a parent's word. And resuming."""

import itertools
import time

import pytest
from support.events import Agent, load, rows, totals, unfold, view

from aep_tui.control.rules import Blocked, Rules
from aep_tui.feeds.intake import Intake
from aep_tui.model.eviction import Keep, evict
from aep_tui.pacing import finish

TOKENS = "gen_ai.usage.input_tokens"


def states(events, position=None):
    viewer = unfold(view(events))
    if position is not None:
        viewer.playhead.go(position)
    return [state for _, _, state in rows(viewer)], len(viewer.states.live)


def resumed():
    agent = Agent()
    agent.emit("session.started")
    agent.ask("old", cause=agent.call(call_id="c")["id"])
    agent.emit("session.ended", {TOKENS: 10})
    agent.emit("session.started")
    agent.emit("attention.requested", {"prompt": "new", TOKENS: 1}, run="r2")
    return agent


def test_a_resumed_session_is_live_and_its_earlier_work_stays_cut_short():
    events = resumed().events
    for order in (events, events[::-1]):
        assert states(order) == (["waiting", *["cut-short"] * 3, "note", "waiting", "waiting"], 1)
        report = totals(order)
        assert [(r["prompt"], r["over"]) for r in report["waiting"]] == [
            ("old", True),
            ("new", False),
        ]
        assert report["tokens"]["input"] == 11


def test_each_moment_of_a_resumed_session_is_as_it_was():
    agent = resumed()
    agent.emit("session.ended", {"reason": "error"})
    moments = [states(agent.events, position) for position in range(1, 8)]
    assert moments == [states(agent.events[:position]) for position in range(1, 8)]
    sessions = [shown[0] for shown, _ in moments[2:]]
    assert sessions == ["waiting", "done", "idle", "waiting", "failed"]


def test_eviction_does_not_revive_a_request_of_an_earlier_period():
    agent = resumed()
    for _ in range(100):
        agent.emit("progress.status")
    finish(evict(store := load(agent.events), Keep(events=20)))
    assert [request["over"] for request in totals(store)["waiting"]] == [True, False]


def test_a_request_dies_with_its_run_unless_it_was_asked_afterwards():
    agent = Agent()
    agent.emit("run.step.started", run="r1", step="plan")
    dead = agent.ask(cause=agent.call()["id"])
    agent.emit("run.cancelled", run="r1")
    assert states(agent.events) == (["idle", "cancelled", *["cut-short"] * 3], 0)
    alive = agent.ask("Later?")
    store = load(agent.events[::-1])
    rules, (session,) = Rules(Intake(store)), store.sessions
    assert rules.question(session, alive["id"]).prompt == "Later?"
    with pytest.raises(Blocked, match="Its run has ended"):
        rules.question(session, dead["id"])


@pytest.mark.parametrize(
    ("status", "tally", "state"),
    [("ok", "finished", "done"), ("error", "failed", "failed"), ("cancelled",) * 3],
)
def test_a_subagents_run_ends_when_its_parent_says_that_it_stopped(status, tally, state):
    parent, child = Agent(clock=time.time() - 20), Agent("kid", clock=time.time() - 30)
    child.emit("run.started", run="r1")
    child.call()
    parent.emit("delegation.subagent.stopped", {"child": {"session": "kid"}, "status": status})
    events = child.events + parent.events
    for order in itertools.permutations(events):
        assert {name: n for name, n in totals(order)["runs"].items() if n} == {tally: 1}
        assert states(order) == (["idle", state, state, "cut-short", state], 0)
    assert states(events, 2) == (["running"] * 3, 1)
    child.clock += 20
    events.append(child.call())
    assert (totals(events)["runs"]["open"], states(events)[1]) == (1, 2)
    assert states(events, 3) == states(events[:3])


def test_eviction_keeps_the_word_that_ended_a_subagent():
    parent, child = Agent(clock=200), Agent("kid", clock=100)
    child.emit("run.started", run="r1")
    parent.emit("delegation.subagent.stopped", {"child": {"session": "kid"}})
    for _ in range(100):
        parent.emit("progress.status")
    finish(evict(store := load(child.events + parent.events), Keep(events=80)))
    assert (store.evicted.events > 0, totals(store)["runs"]["open"]) == (True, 0)


def test_a_run_that_starts_again_after_a_resume_is_open_and_keeps_what_it_spent():
    agent = Agent()
    agent.emit("run.started", run="r1")
    agent.emit("run.finished", {TOKENS: 10}, run="r1")
    agent.emit("session.ended")
    agent.emit("session.started")
    agent.emit("run.started", run="r1")
    agent.ask(cause=agent.call()["id"])
    for order in (agent.events, agent.events[::-1]):
        assert states(order) == (["waiting", "waiting", "note", "waiting", "waiting", "note"], 1)
        assert (totals(order)["runs"]["open"], totals(order)["tokens"]["input"]) == (1, 10)
    agent.emit("run.failed", {TOKENS: 5}, run="r1")
    assert all(states(agent.events, n) == states(agent.events[:n]) for n in range(1, 9))
    for _ in range(100):
        agent.emit("progress.status")
    finish(evict(store := load(agent.events), Keep(events=20)))
    assert (totals(store)["runs"]["failed"], totals(store)["tokens"]["input"]) == (1, 15)


@pytest.mark.parametrize(
    ("kind", "epoch", "is_live"),
    [
        ("run.started", 1, True),
        ("tool.requested", 1, True),
        ("attention.requested", 1, True),
        ("tool.completed", 1, False),
        ("attention.requested", 0, False),
    ],
)
def test_only_new_work_in_a_new_epoch_resumes_a_session_with_no_start(kind, epoch, is_live):
    agent = Agent()
    agent.ask("old")
    agent.emit("session.ended")
    agent.emit(kind, run="r1", epoch=epoch)
    assert states(agent.events)[1] == states(agent.events[::-1])[1] == is_live
    assert states(agent.events, 2) == states(agent.events[:2])
    for _ in range(100):
        agent.emit("progress.status", epoch=epoch)
    finish(evict(store := load(agent.events), Keep(events=20)))
    assert states(store)[1] == is_live
    assert all(r["over"] for r in totals(store)["waiting"] if r["prompt"] == "old")
