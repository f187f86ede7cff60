"""The cost, context and step of any emitter's session, at any moment and whatever is evicted."""

import random

import pytest
from support.events import Agent, load, messy_fleet, totals
from support.facts import dollars, facts, over_time, used

from aep_tui.model.eviction import Keep, evict
from aep_tui.model.reading.facts import Facts, spending_of_run
from aep_tui.model.spending import Spending
from aep_tui.pacing import finish

HAIKU, OPUS, SONNET = "claude-haiku-4-5", "claude-opus-4-5", "claude-sonnet-4-5"
M = 10**6  # input costs 1, 5 and 3 dollars; and Sonnet's 6 in a long request


def session(*events, model=HAIKU):
    agent = Agent()
    agent.emit("session.started", {"gen_ai.request.model": model})
    for kind, run, data in events:
        agent.emit(kind, data, run=run)
    return agent.events


def by_run(data):
    shown = facts(data)
    return [spending_of_run(run).costs for run in shown.history.rows(shown.session).runs]


def usd(amount):
    return (("USD", pytest.approx(amount)),)


def test_a_model_named_at_the_start_prices_the_sums_of_runs_but_gives_no_context():
    events = session(("run.finished", "r1", used(M, M, cached=M // 2)), model=SONNET)
    shown = facts(events)
    assert shown.spending == Spending(M, M // 2, M, usd(1.5 + 0.15 + 15), is_estimate=True)
    assert (shown.model, shown.context, totals(events)["cost"]) == (SONNET, None, {})


@pytest.mark.parametrize(
    ("stated", "cost"), [(2 * M, 6), (3 * M, 6 + 5), (M // 2, 2.5)], ids=["same", "more", "less"]
)
def test_an_end_s_totals_are_not_added_to_its_steps(stated, cost):
    steps = [("run.step.finished", "r1", used(M, model=model)) for model in (None, OPUS)]
    events = session(*steps, ("run.finished", "r1", used(stated)))
    assert by_run(events) == [usd(cost)]
    assert over_time(events, lambda f: f.spending.costs)[:3] == [(), usd(1), usd(6)]


def test_a_session_s_total_is_priced_only_if_one_model_made_it():
    end = "session.ended", None, used(3 * M)
    assert dollars(session(("run.finished", "r1", used(M)), end)) == 3
    assert dollars(session(("run.finished", "r1", used(M, model=OPUS)), end)) is None


@pytest.mark.parametrize(
    "events",
    [
        [("run.finished", "r1", used(M, cost=0.25))],
        [("run.step.finished", "r1", used(M)), ("run.finished", "r1", used(None, cost=0.25))],
        [("run.step.finished", "r1", used(None, cost=0.25)), ("run.finished", "r1", used(M))],
        [("run.finished", "r1", used(M)), ("session.ended", None, used(None, cost=0.25))],
        [("run.finished", "r1", used(None, cost=0.25)), ("session.ended", None, used(M))],
        [("x.a.b.c", None, used(M)), ("run.finished", "r1", used(None, cost=0.25))],
        [("run.finished", "r1", used(M)), ("x.a.b.c", None, used(None, cost=0.25))],
    ],
)
def test_tokens_whose_cost_is_reported_are_not_estimated_too(events):
    assert facts(session(*events)).spending == Spending(M, None, 0, usd(0.25))


def test_a_run_with_no_cost_is_estimated_beside_one_that_has():
    runs = ("run.finished", "r1", used(M, cost=0.25)), ("run.failed", "r2", used(M))
    assert facts(session(*runs)).spending == Spending(2 * M, None, 0, usd(1.25), True)
    unknown = facts(session(*runs, model=None)).spending
    assert (unknown.costs, unknown.is_estimate, unknown.is_partial) == (usd(0.25), False, True)


def test_an_estimate_that_lacks_a_part_is_no_cost():
    runs = ("run.finished", "r1", used(M)), ("run.finished", "r2", used(M, model="homemade"))
    assert (dollars(session(*runs)), by_run(session(*runs))) == (None, [usd(1), ()])
    known, unknown = (facts(session(run)).spending for run in runs)
    assert (known + known + Spending()).costs == usd(2)
    family = known + unknown + known
    assert (family.input, family.costs, family.at_least) == (3 * M, (), usd(2))


@pytest.mark.parametrize("cached", [-5, 2 * M, 10**30])
def test_impossible_figures_have_no_cost(cached):
    assert dollars(session(("run.finished", "r1", used(M, cached=cached)))) is None


def test_a_field_of_the_wrong_type_costs_only_itself():
    odd = {"label": [1], "task": [2], "x.aep-tui.request": 3, "vcs.ref.head.name": {}}
    reply = "message.agent.replied", "r1", used(50_000, model=OPUS, cached="0") | odd
    shown = facts(session(reply))
    assert (shown.spending.costs, shown.context) == (usd(0.25), 0.25)


def test_the_context_is_unknown_rather_than_overfull():
    reply = "message.agent.replied", "r1", used(300_000)
    assert facts(session(reply, model=SONNET)).context is None
    assert facts(session(reply, model=f"{SONNET}[1m]")).context == 0.3
    assert facts(session(reply, model="homemade")).context is None


def test_a_compaction_that_gives_no_size_leaves_about_what_the_session_began_with():
    replies = [("message.agent.replied", "r1", used(size)) for size in (20_000, 180_000)]
    events = session(*replies, ("session.compacted", "r1", used(180_000)))
    assert over_time(events, lambda f: f.context) == [None, 0.1, 0.9, 0.1]
    assert dollars(events) == pytest.approx(0.2)


def task(what, name, run="r1"):
    return f"progress.task.{what}", run, {"task": {"id": name, "title": f"Do {name}"}}


def test_the_step_is_the_first_open_task_until_its_plan_or_its_run_is_over():
    events = session(
        *(task("planned", name) for name in "abc"),
        *(task("completed", name) for name in "aa"),
        ("run.finished", "r1", {}),
        task("completed", "b", "r2"),
        task("planned", "z\x1b", "r3"),
        task("completed", "z\x1b", "r3"),
    )
    assert over_time(events, lambda f: f.step) == [
        *("", "1/1 Do a", "1/2 Do a", "1/3 Do a", "2/3 Do b", "", "3/3 Do c", "1/1 Do z\\x1b", "")
    ]


def test_a_plan_outside_any_run_ends_with_its_session():
    events = session(task("planned", "a", None), ("session.ended", None, {}))
    resumed = session(*[(e["type"], None, e["data"]) for e in [*events[1:], events[0]]])
    assert over_time(resumed, lambda f: f.step) == ["", "1/1 Do a", ""]


def long_session(runs):
    events = [
        ("x.aep-tui.session.titled", None, {"label": "Tidy"}),
        ("x.aep-tui.branch.changed", None, {"vcs.ref.head.name": "topic"}),
    ]
    for number in range(runs):
        run, model = f"r{number}", {3: OPUS, 7: SONNET}.get(number)
        events += [("run.started", run, {"gen_ai.request.model": model})]
        events += [("message.agent.replied", run, used(1000 + n, 9, cached=n)) for n in range(5)]
        events += [("run.finished", run, used(6000, 50) if number % 2 else {})]
    events += [task("planned", name, "last") for name in "ab"]
    return session(*events, *[("x.aep-tui.usage.reported", "last", used(5000))] * 200)


def everything(store):
    shown = facts(store)
    spent = shown.spending
    figures = spent.input, spent.cached, spent.output, round(spent.costs[0][1], 9)
    return shown.model, shown.branch, shown.title, shown.step, shown.context, figures


@pytest.mark.parametrize("kept", [300, 100, 10])
def test_eviction_changes_none_of_them(kept):
    events = long_session(30)
    late = events.pop(-20)
    store = load(events[:-10])
    for _ in range(2):
        finish(evict(store, Keep(events=kept)))
        assert len(store.journal) <= kept
        assert everything(store) == everything(load(events[:-10]))
    whole = everything(load([*events, late]))
    assert whole[:5] == (SONNET, "topic", "Tidy", "1/2 Do a", 0.025)
    assert everything(load([*events[-10:], late], store)) == whole


def test_each_moment_is_as_if_nothing_later_had_come_and_reads_no_event(monkeypatch):
    events = long_session(9)
    shown = facts(events)
    monkeypatch.setattr(shown.history.journal, "line", None)
    for upto in random.Random(1).sample(range(1, len(events)), 25):
        shown.history.upto, then = upto, facts(events[:upto])
        for name in ("model", "branch", "title", "step", "context", "spending"):
            assert getattr(shown, name) == getattr(then, name)


@pytest.mark.parametrize("seed", range(20))
def test_at_one_price_the_estimate_follows_the_tokens_however_messy_the_events(seed):
    events = messy_fleet(seed)
    for event in events:
        event["data"]["gen_ai.request.model"] = HAIKU
    store = load(events)
    for kept in (1000, 90, 30):
        finish(evict(store, Keep(events=kept)))
        for each in store.sessions:
            spent = Facts(facts(store).history, each).spending
            assert dict(spent.costs).get("USD", 0) == pytest.approx((spent.input or 0) / M)
