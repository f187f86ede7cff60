"""Identity, order, pairing, tokens and the attention lifecycle."""

import random

import pytest
from support.events import Agent, jsonl, load, messy_fleet, rows, totals, unfold, view
from support.shared import ROOT

from aep_tui.formats.translator import Translator
from aep_tui.model.eviction import Keep, evict
from aep_tui.model.journal import NEVER
from aep_tui.pacing import finish
from aep_tui.protocol.reader import Reader
from aep_tui.query.finding.filter import Filter

TOKENS = "gen_ai.usage.input_tokens"


def tree(events):
    return rows(unfold(view(events)))


def calls(agent):
    """The state of each call, whichever way round its events arrive."""
    forwards, backwards = (
        [s for _, label, s in tree(e) if label in ("Bash", "Read")]
        for e in (agent.events, agent.events[::-1])
    )
    assert forwards == backwards
    return forwards


def shape(events):
    """Everything about each session that must not depend on arrival, by event id."""
    viewer = view(events)
    moment = viewer.moment

    def name(index):
        return None if index == NEVER else moment.journal.event(index).id

    return {
        (session.source, session.name): (
            moment.summary(session).work,
            moment.summary(session).usage,
            session in moment.hierarchy.parents and moment.hierarchy.parents[session][0].source,
            [
                (
                    run.name,
                    run.outcome,
                    name(run.end),
                    list(map(name, (*run.heads, *run.ends))),
                    run.marks,
                )
                for run in (session.timeline.own, *session.timeline.runs.values())
            ],
        )
        for session in viewer.store.sessions
    }


@pytest.mark.parametrize("seed", range(40))
def test_nothing_depends_on_arrival_order_or_duplicates(seed):
    events, chance = messy_fleet(seed), random.Random(seed)
    jumbled = events + chance.sample(events, 30)
    chance.shuffle(jumbled)
    assert shape(jumbled) == shape(events)
    assert totals(jumbled) == totals(events) | {"duplicates": 30}


@pytest.mark.parametrize("seed", range(10))
def test_events_taken_one_at_a_time_give_the_same_totals(seed):
    events, store = messy_fleet(seed), None
    for event in random.Random(seed).sample(events, len(events)):
        store = load([event], store)
    assert totals(store) == totals(events)


def test_the_samples_cover_every_mandatory_type_with_its_own_outcome():
    report = totals((ROOT / "samples/incident.jsonl").read_bytes())
    assert report["runs"] == {"open": 0, "finished": 6, "failed": 1, "cancelled": 1}
    assert all(report["tools"][end] for end in ("completed", "failed", "denied"))
    assert report["attention"] == {"pending": 0, "answered": 0, "resolved": 2, "timeout": 1}


def test_optional_and_vendor_types_appear_where_they_belong():
    shown = tree((ROOT / "samples/optional-types.jsonl").read_bytes())
    for row in [
        (0, "researcher", "timeout"),
        (2, "step", "done"),
        (2, "error", "failed"),
        (2, "status", "note"),
        (2, "benchmarker", "done"),
        (4, "shell", "done"),
        (2, "compacted", "note"),
        (2, "x.acme.cache.warmed", "note"),
    ]:
        assert row in shown


def test_ids_and_session_names_repeat_across_emitters():
    events = [Agent(host=host).emit("session.started") for host in ("a", "b")]
    assert [totals(events)[key] for key in ("events", "duplicates", "sessions")] == [2, 0, 2]


def test_of_two_events_with_one_id_the_first_stays():
    agent = Agent()
    agent.emit("run.finished", run="r1", id="same")
    agent.emit("run.failed", run="r2", id="same")
    assert totals(agent.events)["runs"] == {"open": 0, "finished": 1, "failed": 0, "cancelled": 0}


def test_a_duplicate_is_known_after_its_session_has_ended():
    agent = Agent()
    agent.call(call_id="c")
    agent.emit("session.ended")
    store = load(agent.events)
    load([agent.events[0], agent.end(call_id="c")], store)
    assert (
        store.duplicates,
        totals(store)["tools"]["completed"],
        totals(store)["tools"]["open"],
    ) == (1, 1, 0)


def test_the_first_end_by_position_wins_whatever_the_time_says():
    agent = Agent()
    agent.emit("run.failed", run="r1", epoch=1_793_610_000_000, seq=0)
    agent.emit("run.cancelled", run="r1", epoch=1, seq=900)
    assert totals(agent.events)["runs"]["cancelled"] == 1


def test_pairing_by_call_id_comes_before_cause_and_name():
    agent = Agent()
    first = agent.call(call_id="a")
    agent.call(call_id="b")
    agent.end("failed", call_id="b", cause=first["id"])
    assert calls(agent) == ["running", "failed"]


def test_pairing_by_cause_comes_before_name():
    agent = Agent()
    agent.call()
    agent.end(cause=agent.call()["id"])
    assert calls(agent) == ["running", "done"]


def test_pairing_by_name_takes_the_oldest_open_call_in_the_run():
    agent = Agent()
    agent.call(run="other")
    for name in ("Read", "Bash", "Bash"):
        agent.call(name)
    agent.end("failed")
    assert calls(agent) == ["running", "running", "failed", "running"]


def test_an_end_with_another_call_id_is_a_call_of_its_own():
    agent = Agent()
    agent.call(call_id="a")
    agent.end("denied", call_id="b")
    assert calls(agent) == ["running", "denied"]


def test_a_call_id_may_be_used_again_and_in_parallel_runs():
    agent = Agent()
    agent.call(call_id="1")
    agent.call(call_id="1", run="r2")
    agent.end("failed", call_id="1")
    agent.call(call_id="1")
    agent.end(call_id="1", run="r2")
    assert calls(agent) == ["failed", "running", "done"]


def test_an_end_finds_its_call_without_naming_the_run():
    agent = Agent()
    agent.call(call_id="a")
    agent.end(call_id="a", run=None)
    assert calls(agent) == ["done"]


def test_an_end_numbered_before_its_request_is_still_its_end():
    agent = Agent()
    agent.end(call_id="a")
    agent.call(call_id="a")
    assert calls(agent) == ["done"]


def test_open_work_in_an_ended_session_is_cut_short():
    agent = Agent()
    agent.call()
    agent.emit("session.ended")
    assert tree(agent.events) == [
        (0, "bot", "done"),
        (1, "r1", "cut-short"),
        (2, "Bash", "cut-short"),
    ]


def test_a_run_spends_its_ends_figures_or_the_sum_but_never_both():
    agent = Agent()
    for run, stated in (("r1", {TOKENS: 100}), ("r2", {})):
        agent.end(run=run, data={TOKENS: 3, "cost": {"currency": "USD", "total": 1}})
        agent.end(run=run, data={TOKENS: 4, "cost": {"currency": "EUR", "total": 2}})
        agent.emit("run.finished", stated, run=run)
    report = totals(agent.events)
    assert (report["tokens"]["input"], report["cost"]) == (107, {"EUR": 4, "USD": 2})


@pytest.mark.parametrize(
    ("steps", "state"),
    [
        ([], "pending"),
        (["answered"], "answered"),
        (["answered", "resolved"], "resolved"),
        (["resolved"], "resolved"),
        (["timeout", "resolved"], "timeout"),
        (["timeout", "answered"], "timeout"),
    ],
)
def test_a_request_counts_once_in_its_present_state(steps, state):
    agent = Agent()
    request = agent.ask()
    for step in steps:
        agent.follow(step, request)
    for events in (agent.events, agent.events[::-1], agent.events[1:] or agent.events):
        assert {name: n for name, n in totals(events)["attention"].items() if n} == {state: 1}


def test_a_subagent_goes_under_its_parent_only_where_that_is_certain():
    one, two = Agent(host="a", agent="one", clock=100), Agent(host="b", agent="two", clock=200)
    parents = [one.emit("session.started", id="start-1"), two.emit("session.started", id="start-2")]
    child = Agent("kid", agent="kid", clock=300)
    by_name = child.emit("session.started", {"parent": {"session": "main"}})

    def order(events):
        return [(depth, label) for depth, label, _ in tree(events)]

    assert order([by_name, parents[0]]) == [(0, "one"), (1, "kid")]
    assert order([*parents, by_name]) == [(0, "kid"), (0, "two"), (0, "one")]
    assert order([*parents, by_name | {"cause": "start-1"}]) == [(0, "one"), (1, "kid"), (0, "two")]


def test_sessions_that_name_each_other_as_parents_both_show():
    events = [
        Agent(a).emit("session.started", {"parent": {"session": b}}) for a, b in ("ab", "ba", "cc")
    ]
    assert sorted(depth for depth, _, _ in tree(events)) == [0, 0, 1]


def test_an_endless_chain_of_subagents_shows_whole():
    events = [
        Agent(f"s{n}").emit("session.started", {"parent": {"session": f"s{n - 1}"}})
        for n in range(1200)
    ]
    assert len(tree(events)) == 1200


def test_a_command_is_no_session_and_stands_apart_only_if_it_cannot_be_placed():
    command = Agent(agent="phone").emit("control.pause", seq=None)
    target = Agent().emit("session.started")
    assert totals([command, target])["sessions"] == 1
    assert [label for _, label, _ in tree([command, target])] == ["bot"]
    assert [label for _, label, _ in tree([command])] == ["phone", "control.pause"]


def test_of_open_calls_with_one_id_the_cause_and_then_the_name_decide():
    agent = Agent()
    *_, third = (agent.call(name, call_id="0") for name in ("Bash", "Read", "Bash"))
    agent.end("failed", call_id="0", cause=third["id"])
    agent.end(name="Read", call_id="0")
    assert calls(agent) == ["running", "done", "failed"]


@pytest.mark.parametrize("refused", ["Bash", "Read"])
def test_a_refusal_with_no_request_shares_only_its_id_with_other_calls(refused):
    agent = Agent()
    for _ in range(2):
        agent.end("denied", refused, call_id="0")
    agent.call(call_id="0")
    agent.end(call_id="0")
    agent.end("denied", "Read", call_id="0")
    assert calls(agent) == ["denied", "denied", "done", "denied"]


@pytest.mark.parametrize(
    ("kind", "end", "naming"),
    [
        ("run.step", "finished", lambda name: {"step": name}),
        ("run.step", "finished", lambda name: {"subject": name}),
        ("delegation.subagent", "stopped", lambda name: {"subject": name}),
        ("delegation.subagent", "stopped", lambda name: {"data": {"agent_type": name}}),
        ("delegation.subagent", "stopped", lambda name: {"data": {"child": {"session": name}}}),
    ],
)
def test_parallel_steps_and_subagents_pair_by_name_then_cause_and_can_fail(kind, end, naming):
    agent = Agent()
    starts = [agent.emit(f"{kind}.started", run="r1", **naming(name)) for name in "abaa"]
    agent.emit(f"{kind}.{end}", run="r1", **naming("b"))["data"]["status"] = "Error"
    agent.emit(f"{kind}.{end}", run="r1", cause=starts[3]["id"], **naming("a"))
    agent.emit(f"{kind}.{end}", run="r1", **naming("a"))
    viewer = view(agent.events[::-1])
    assert [state for *_, state in rows(viewer)[2:]] == ["done", "failed", "running", "done"]
    run = viewer.outline.line(2).item
    assert viewer.captions.of(run.row(1)).summary == "b"
    assert (viewer.moment.failed, viewer.captions.of(run).failures) == (1, 1)
    viewer.set_filter(Filter("state:failed"))
    assert [state for *_, state in rows(viewer)[2:]] == ["failed"]


@pytest.mark.parametrize(
    ("reports", "spent"),
    [
        ([("x.acp.usage.updated", n) for n in (5, 5, 9, 2)], 9),
        ([("x.opencode.message.updated", n) for n in (0, 5, 5, 0, 7, 7, 7)], 12),
        ([("x.kilocode.message.updated", n) for n in (5, 5, 7)], 12),
        ([("x.vscode.otel.agent.turn", 5), ("x.vscode.otel.inference_details", 5)] * 2, 10),
        ([("x.vscode.otel.agent.turn", 5)] * 2, 10),
        ([("x.pi.message.replied", 5), ("x.pi.message.replied", 7), ("run.finished", 7)], 12),
        ([("tool.completed", 5), ("session.compacted", 900)], 5),
        ([("x.acme.model.called", 5)] * 2, 10),
    ],
)
def test_usage_that_an_adapter_repeats_counts_once(reports, spent):
    agent = Agent()
    for kind, tokens in reports:
        agent.emit(kind, {TOKENS: tokens}, run="r1")
    assert totals(agent.events[::-1])["tokens"]["input"] == spent
    for _ in range(50):
        agent.emit("progress.status")
    finish(evict(store := load(agent.events), Keep(events=10)))
    assert totals(store)["tokens"]["input"] == spent


@pytest.mark.parametrize(
    ("late", "is_in_doubt"),
    [
        ({"type": "progress.status"}, False),
        ({"type": "tool.requested"}, False),
        ({"type": "run.cancelled", "run": "other"}, False),
        ({"type": "attention.resolved", "subject": "other"}, False),
        ({"type": "tool.requested", "id": "its-call"}, True),
        ({"type": "run.cancelled", "run": "r1"}, True),
        ({"type": "attention.resolved", "subject": "main-2"}, True),
        ({"type": "session.ended"}, True),
    ],
)
def test_a_late_event_holds_up_only_what_it_could_change(late, is_in_doubt):
    agent = Agent()
    late = agent.emit(**late)
    store = load([agent.emit("progress.status")])
    for batch in Reader(Translator()).read_all(jsonl([late, agent.ask(cause="its-call")])):
        store.take(batch)
    (session,) = store.sessions
    assert (session.is_stale, list(session.timeline.requests)) == (True, ["main-2"])
    assert session.may_change("main-2") == is_in_doubt
    finish(store.settle())
    assert not session.may_change("main-2")


@pytest.mark.parametrize("seed", range(5))
def test_a_few_late_events_at_a_time_give_the_same_timeline(seed):
    events, chance = messy_fleet(seed, sessions=1, steps=700), random.Random(seed)
    jumbled, store = events[:], None
    for _ in range(20):
        jumbled.insert(chance.randrange(400, 700), jumbled.pop(chance.randrange(400)))
    for start in range(0, len(jumbled), 100):
        store = load(jumbled[start : start + 100], store)
    assert shape(store) == shape(events)


def test_a_refusal_under_an_ended_calls_id_is_a_call_unless_it_names_that_calls_request():
    agent = Agent()
    request = agent.call(call_id="0")
    agent.end(call_id="0")
    agent.end("denied", call_id="0", cause=request["id"])
    agent.call(call_id="0", run="r2")
    assert calls(agent) == ["done", "running"]
    agent.end("denied", call_id="0", run="r2")
    agent.end("denied", call_id="0", run="r2")
    assert calls(agent) == ["done", "denied", "denied"]
