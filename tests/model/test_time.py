"""Past moments, the playhead, merging for a replay, and bounded history."""

import json
import random

import pytest
from support.events import (
    Agent,
    lines_of,
    load,
    messy_fleet,
    rows,
    tidy_fleet,
    totals,
    unfold,
    view,
)
from support.running import Wire, watching
from support.shared import ROOT

from aep_tui.errors import UserError
from aep_tui.model import journal
from aep_tui.model.eviction import Keep, evict
from aep_tui.model.merge import merge_by_time
from aep_tui.model.reading.rows import Row
from aep_tui.pacing import finish
from aep_tui.protocol.event import parse_time
from aep_tui.query.audit.ledger import Ledger
from aep_tui.query.finding.filter import Filter
from aep_tui.query.inspecting import report
from aep_tui.query.log import Log
from aep_tui.query.problems import Problems
from aep_tui.query.statistics import Statistics

INCIDENT = (ROOT / "samples/incident.jsonl").read_bytes()


def everything_shown(viewer, position):
    viewer.playhead.go(position)
    viewer.catch_up()
    finish(viewer.filter_and_search())
    moment, outline = viewer.moment, viewer.outline
    lines = lines_of(viewer)
    statistics, log, problems = (
        Statistics(moment),
        Log(viewer.states, viewer.filter, None),
        Problems(moment),
    )
    for job in (statistics.compute(outline.sessions_shown()), log.compute(), problems.compute()):
        finish(job)
    finish((ledger := Ledger(viewer)).update())
    captions = [viewer.captions.of(line.item) for line in lines]
    return {
        "tree": [(line.depth, line.is_open) for line in lines],
        "headings": [outline.line(n) for n in range(len(outline)) if not outline.row(n)],
        "table": [viewer.captions.entry(session) for session in outline.tops()],
        "captions": captions,
        "inspector": [
            list(report.report(moment, n.row, c.usage, utc=True))
            for n, c in zip(lines, captions, strict=True)
        ][::5],
        "attention": [(p.request.asked, p.is_dead) for p in viewer.queue.pending(viewer.now)],
        "decisions": list(map(ledger.entry, ledger.lines)),
        "statistics": {
            name: [figures[:-1] for figures in table] for name, table in statistics.tables.items()
        },
        "log": list(log.indices),
        "problems": problems.found,
        "search": viewer.search.count(moment.upto),
        "top line": (moment.events, len(viewer.states.live), moment.failed),
    }


@pytest.mark.parametrize("seed", range(18))
def test_the_view_at_any_position_is_a_fresh_view_of_the_events_before_it(seed):
    chance, events = random.Random(seed), messy_fleet(seed, steps=25)
    if seed % 3 == 1:
        chance.shuffle(events)
    if seed % 6 == 2:
        events = [json.loads(line) for line in INCIDENT.splitlines()]

    def viewer_of(some):
        viewer = view(some)
        viewer.set_search("bash")
        viewer.set_filter(Filter("-state:done") if seed % 5 == 4 else None)
        return unfold(viewer) if seed % 2 else viewer

    whole = viewer_of(events)
    for position in [0, len(events), *chance.sample(range(len(events)), 8)]:  # forwards and back
        assert everything_shown(whole, position) == everything_shown(
            viewer_of(events[:position]), position
        )


def short_sessions(chance):
    """Most of them end. Some name each other, or are sent a command, before or after they live."""
    timed = []
    for number in range(14):
        agent, other = (
            Agent(f"s{number % 12}", f"h{number}"),
            {"session": f"s{chance.randrange(12)}"},
        )
        agent.emit("session.started", {"parent": other} if chance.random() < 0.15 else {})
        if chance.random() < 0.15:
            agent.emit("delegation.subagent.started", {"child": other})
        agent.call()
        agent.end(chance.choice(["completed", "failed"]))
        if chance.random() < 0.3:
            request = agent.ask()
            if chance.random() < 0.7:
                agent.follow("resolved", request)
        if chance.random() < 0.9:
            agent.emit("session.ended")
        if chance.random() < 0.2:
            agent.emit("control.cancel", seq=None, **other)
        timed += [(number * 3 + place, event) for place, event in enumerate(agent.events)]
    return [event for _, event in sorted(timed, key=lambda pair: pair[0])]


@pytest.mark.parametrize("seed", range(12))
def test_a_seek_that_passes_whole_sessions_leaves_them_as_if_played(seed):
    chance = random.Random(seed)
    events = short_sessions(chance)

    def viewer_of(some):
        viewer = view(some)
        viewer.set_search("bash")
        for session in viewer.store.named("s4"):
            viewer.outline.set_open(Row(session), True)
        return viewer

    whole = viewer_of(events)
    for position in [0, len(events), 0, *chance.sample(range(len(events)), 12)]:
        fresh = viewer_of(events[:position])
        assert everything_shown(whole, position) == everything_shown(fresh, position)


def test_a_replay_is_merged_by_time_and_each_session_keeps_its_order():
    early, late = Agent("early", clock=100), Agent("late", clock=100.005)
    for agent in (early, late) * 3:
        agent.emit("progress.status")
    early.events[2]["time"] = "1970-01-01T00:00:01Z"  # its clock went back
    merged = finish(merge_by_time(load(late.events + early.events[::-1])))
    ids = [merged.journal.event(index).id for index in range(6)]
    assert ids == ["early-0", "late-0", "early-1", "early-2", "late-1", "late-2"]


def test_playing_keeps_to_the_speed_and_skips_long_silences():
    agent = Agent(clock=1000)
    for pause in (0, 1, 1, 1, 86_400):
        agent.clock += pause
        agent.emit("progress.status")
    playhead = view(agent.events).playhead
    playhead.go(1)
    playhead.speed, positions = 2, []
    for _ in range(6):
        playhead.advance(0.55)
        positions.append(playhead.position)
    assert positions == [2, 3, 4, 4, 5, 5]


@pytest.mark.parametrize(
    ("place", "time"),
    [("10:16:00", "10:16:00"), ("2026-03-09T10:17:30Z", "10:17:30"), ("+2m", "10:17:00")],
)
def test_going_to_a_time_plays_exactly_the_events_up_to_it(place, time):
    playhead = view(INCIDENT).playhead
    playhead.go(0)
    playhead.go_to(place)
    times = [parse_time(json.loads(line)["time"]) for line in INCIDENT.splitlines()]
    assert playhead.position == sum(t <= parse_time(f"2026-03-09T{time}Z") for t in times)


def test_going_to_a_share_a_number_or_nowhere():
    playhead = view(tidy_fleet(10, 2)).playhead
    playhead.go_to("40%")
    assert playhead.position == 40
    playhead.go_to("7")
    assert playhead.position == 7
    with pytest.raises(UserError, match="noon is not a place"):
        playhead.go_to("noon")


def test_jumps_go_to_the_next_landmark_in_either_direction():
    playhead = view(tidy_fleet(3, 2)).playhead
    playhead.go(0)
    assert [playhead.jump("run", forwards=True) for _ in range(4)] == [8, 18, 28, None]
    assert [playhead.jump("request", "run", forwards=False) for _ in range(2)] == [22, 18]


async def bounded(events, keep, size=50):
    async with watching(wire := Wire(), keep=keep) as intake:
        await intake.drained()
        await intake.drained()
        for start in range(0, len(events), size):
            await wire.emit(*events[start : start + size])
        return intake.store


def counted(report):
    return {key: report[key] for key in ("events", "sessions", "runs", "tools", "attention")}


async def test_the_oldest_finished_work_goes_and_a_pending_request_stays(monkeypatch):
    monkeypatch.setattr(journal, "_SEGMENT_BYTES", 20_000)
    waiting = Agent("waiting")
    waiting.ask("Still here?", cause=waiting.call(args={"command": "rm -rf /"})["id"])
    events = waiting.events + tidy_fleet(100, 10)
    store = await bounded(events, Keep(events=300))
    assert len(store.journal) <= 300
    assert store.sessions[-1].name == "s99"
    assert [request["prompt"] for request in totals(store)["waiting"]] == ["Still here?"]
    assert b"rm -rf /" in store.journal.line(0)
    assert len(store.journal._segments) < 12
    assert counted(totals(store)) == counted(totals(events))


async def test_totals_stay_right_when_evicted_events_are_sent_again():
    events = tidy_fleet(40, 10)
    store = await bounded(events + events, Keep(events=200))
    assert counted(totals(store)) == counted(totals(events))
    assert store.duplicates == len(events)


async def test_one_endless_run_is_bounded_too_and_by_size():
    events = tidy_fleet(1, 1000)[:-3]
    store = await bounded(events, Keep(size=60_000))
    assert store.journal.size <= 60_000
    assert counted(totals(store)) == counted(totals(events))
    assert rows(view(store))[:3] == [
        (0, "bot", "waiting"),
        (1, "r1", "waiting"),
        (2, "permission", "waiting"),
    ]


async def test_an_end_waits_for_its_late_start_so_that_nothing_looks_open():
    agent = Agent()
    late = [agent.ask(), agent.call(call_id="c")]
    agent.follow("resolved", late[0])
    agent.end(call_id="c")
    events = [*agent.events[2:], *(agent.emit("progress.status") for _ in range(300)), *late]
    assert counted(totals(await bounded(events, Keep(events=100)))) == counted(totals(events))


async def test_a_new_event_on_an_evicted_position_is_not_taken_for_a_duplicate():
    agent = Agent()
    events = [agent.emit("progress.status") for _ in range(300)] + [agent.ask() | {"seq": 2}]
    assert totals(await bounded(events, Keep(events=100)))["attention"]["pending"] == 1


async def test_a_session_keeps_its_name_its_run_numbers_and_its_spending():
    agent, cost = Agent(), {"cost": {"currency": "USD", "total": 1}}
    for number in range(1, 101):
        run = f"a-long-name-for-run-{number}"
        agent.emit("run.started", {"prompt": f"prompt {number}"}, run=run)
        agent.emit("progress.status", cost, run=run)
        agent.emit("run.finished", cost if number % 2 else {}, run=run)
    viewer = view(await bounded(agent.events, Keep(events=50), 7))
    assert viewer.moment.summary(viewer.store.sessions[0]).title == "prompt 1"
    runs = [row[1] for row in rows(viewer) if row[1].startswith("run ")]
    assert (runs[-1], totals(viewer.store)["cost"]) == ("run 100", {"USD": 100})


def test_failures_that_were_evicted_do_not_show_in_an_earlier_moment():
    agent = Agent()
    viewer = view([agent.ask(), *(agent.end("failed") for _ in range(200))])
    viewer.playhead.go(1)
    finish(evict(viewer.store, Keep(events=50)))
    viewer.catch_up()
    assert (viewer.moment.failed, viewer.store.evicted.events > 100) == (0, True)


def test_a_time_is_refused_where_events_did_not_arrive_in_time_order():
    events = tidy_fleet(20, 10)
    with pytest.raises(UserError, match="use aep-tui replay"):
        view(events[260:] + events[:260]).playhead.go_to("22:14:00")


@pytest.mark.parametrize("seed", range(15))
def test_eviction_changes_no_total_and_leaves_every_row_readable(seed):
    events = messy_fleet(seed, steps=60)
    viewer = view(events)
    before, failed = counted(totals(events)), viewer.moment.failed
    finish(evict(viewer.store, Keep(events=100)))
    rows(unfold(viewer))
    assert (viewer.store.evicted.events > 50, viewer.moment.failed) == (True, failed)
    for line in lines_of(viewer):
        for index in viewer.moment.events_of(line.row):
            assert viewer.store.journal.event(index).id
    assert counted(totals(load(events, viewer.store))) == before


def test_the_journal_carries_on_in_memory_when_the_disk_is_full(monkeypatch):
    monkeypatch.setattr(journal.tempfile, "TemporaryFile", lambda **_: open("/dev/full", "r+b", 0))  # noqa: SIM115
    events = tidy_fleet(2, 2)
    store = load(events[10:], load(events[:10]))
    assert [store.journal.record(index) for index in range(len(events))] == events
