"""Work and spending by project, model and day."""

import random
import time
from datetime import UTC, datetime

import pytest
from support.events import Agent, load, messy_fleet, totals, view
from support.running import cli, summary
from support.shared import SHARED
from support.transcripts import ClaudeTranscript, write

from aep_tui.model.eviction import Keep, evict
from aep_tui.model.spending import Spending
from aep_tui.pacing import finish
from aep_tui.protocol.event import INPUT_TOKENS, MODEL, OUTPUT_TOKENS, USAGE_REPORTED
from aep_tui.query.breakdown import BY, Breakdown

MIDNIGHT = datetime(2026, 3, 2, tzinfo=UTC).timestamp()
SONNET, OPUS = "claude-sonnet-4-5", "claude-opus-4-5"


def broken_down(viewer, *, utc=True, earlier=None):
    viewer.catch_up()
    finish((made := Breakdown(utc=utc)).compute(viewer.states, viewer.outline.tops(), earlier))
    return made


def lines(breakdown, by):
    return [(t.name, t.sessions, t.runs, t.calls, t.spending.input) for t in breakdown.table(by)]


def late_night():
    agent = Agent(clock=MIDNIGHT - 60)
    agent.emit("session.started", {"cwd": "/src/shop"})
    for model, tokens in ((SONNET, 1_000), (OPUS, 20_000)):
        agent.emit(USAGE_REPORTED, {MODEL: model, INPUT_TOKENS: tokens}, run="r1")
        agent.call()
        agent.clock += 120
    return agent


def test_usage_belongs_to_the_day_and_the_model_of_its_request():
    made = broken_down(view(late_night().events))
    assert lines(made, "day") == [("2026-03-02", 1, 0, 1, 20_000), ("2026-03-01", 1, 1, 1, 1_000)]
    assert lines(made, "model") == [(OPUS, 1, 0, 1, 20_000), (SONNET, 1, 1, 1, 1_000)]
    assert lines(made, "project") == [("shop", 1, 1, 2, 21_000)]
    costs = [t.spending.costs[0][1] for t in made.table("model")]
    assert costs == pytest.approx([0.1, 0.003])
    assert made.total.spending.is_estimate


def test_days_are_local_even_where_midnight_is_not_on_the_hour(monkeypatch):
    agent = Agent(clock=MIDNIGHT - 5.75 * 3600 - 1)
    agent.call()
    agent.clock += 2
    agent.call()
    utc = broken_down(viewer := view(agent.events))
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "NPT-5:45")
        time.tzset()
        local = broken_down(viewer, utc=False, earlier=utc)
    time.tzset()
    assert [(t.name, t.calls) for t in utc.table("day")] == [("2026-03-01", 2)]
    assert [(t.name, t.calls) for t in local.table("day")] == [("2026-03-02", 1), ("2026-03-01", 1)]


def test_a_subagent_counts_once_in_its_parents_project_and_currencies_stay_apart():
    parent, child = late_night(), Agent("child", clock=MIDNIGHT)
    child.emit("session.started", {"parent": {"session": "main"}, "cwd": "/elsewhere"})
    child.emit("run.finished", {INPUT_TOKENS: 5, "cost": {"currency": "EUR", "total": 2}}, run="r")
    made = broken_down(view(parent.events + child.events))
    assert lines(made, "project") == [("shop", 2, 2, 2, 21_005)]
    assert dict(made.total.spending.costs) == pytest.approx({"EUR": 2, "USD": 0.103})


def spendthrifts(seed):
    chance, events = random.Random(seed), messy_fleet(seed)
    for number, event in enumerate(events):
        event["time"] = datetime.fromtimestamp(MIDNIGHT + number * 3000, UTC).isoformat()
        if INPUT_TOKENS in event["data"] or event["type"] == "session.ended":
            cost = {"currency": chance.choice(["USD", "EUR"]), "total": chance.random()}
            event["data"] |= {OUTPUT_TOKENS: chance.randrange(99)}
            event["data"] |= {MODEL: chance.choice([SONNET, OPUS, "unheard-of"])}
            event["data"] |= {"cost": cost} if chance.random() < seed % 3 / 10 else {}
    if seed % 4 == 3:
        chance.shuffle(events)
    return events


def assert_adds_up(viewer, made):
    sessions = filter(viewer.moment.exists, viewer.store.sessions)
    whole = sum((viewer.moment.summary(session).spending for session in sessions), Spending())
    for by in BY:
        spent = sum((tally.spending for tally in made.table(by)), Spending())
        assert (spent.input or 0, spent.output or 0) == (whole.input or 0, whole.output or 0)
        assert dict(spent.at_least) == pytest.approx(dict(whole.at_least))
        assert (spent.is_estimate, spent.is_partial) == (whole.is_estimate, whole.is_partial)


@pytest.mark.parametrize("seed", range(24))
def test_each_table_adds_up_to_the_summary_at_any_moment(seed):
    viewer, made = view(events := spendthrifts(seed)), None
    for position in (len(events), 100, 30):
        viewer.playhead.go(position)
        made, report = broken_down(viewer, earlier=made), totals(events[:position])
        assert_adds_up(viewer, made)
        assert made.total.sessions == report["sessions"]
        for table in map(made.table, BY):
            assert sum(tally.runs for tally in table) == sum(report["runs"].values())
            assert sum(tally.calls for tally in table) == sum(report["tools"].values())
            assert sum(tally.failures for tally in table) == report["tools"]["failed"]
            assert sum(t.spending.input or 0 for t in table) == report["tokens"]["input"]


def test_what_evicted_events_spent_still_counts_but_has_no_day():
    agent = Agent(clock=MIDNIGHT)
    for _ in range(50):
        agent.emit(USAGE_REPORTED, {MODEL: OPUS, INPUT_TOKENS: 10}, run="r1")
    finish(evict(store := load(agent.events), Keep(events=25)))
    made = broken_down(viewer := view(store))
    assert lines(made, "day") == [("2026-03-02", 1, 1, 0, 200), ("", 1, 0, 0, 300)]
    assert_adds_up(viewer, made)


def test_the_index_gives_the_tables_that_reading_gives(project):
    for number in range(3):
        transcript = ClaudeTranscript(f"s{number}", ago=number * 86400)
        transcript.prompt("count")
        transcript.use("t", "Bash", {"command": "ls"})
        records = [record | {"uuid": f"{number}{record['uuid']}"} for record in transcript.records]
        write(project, f"s{number}", records)
    indexed = summary("--since", "all", "--by", "day", "--utc")
    assert [line["calls"] for line in indexed["by"]] == [1, 1, 1]
    assert indexed == summary(project, "--by", "day", "--utc")


@pytest.mark.skipif(not (SHARED / "transcripts").is_dir(), reason="needs the shared data")
def test_summary_prints_a_table_of_real_transcripts():
    printed = cli("summary", SHARED / "transcripts", "--by", "model").out.splitlines()
    tokens = next(line for line in printed if line.startswith("tokens")).split()
    total = printed[-1].split()
    assert [total[0], total[5], total[7], total[8][:2]] == ["Total", tokens[1], tokens[3], "~$"]


def test_the_tables_follow_new_events_and_the_narrowing():
    agent, other = late_night(), Agent("other", clock=MIDNIGHT)
    viewer = view([*agent.events, other.call()])
    made = broken_down(viewer, earlier=broken_down(viewer))
    assert made.total.calls == 3
    load([other.call()], viewer.store)
    assert (made := broken_down(viewer, earlier=made)).total.calls == 4
    viewer.narrow(viewer.store.sessions[0])
    assert broken_down(viewer, earlier=made).total.calls == 2
