"""What outlasts a restart: dismissals, looks, and what happened meanwhile."""

import shutil
import time

import pytest
from support.events import Agent, jsonl, load
from support.shared import ROOT

from aep_tui import notes
from aep_tui.model.store import Store
from aep_tui.notes import Notes
from aep_tui.protocol.event import format_time
from aep_tui.protocol.reader import Reader
from aep_tui.query.finding.filter import Filter
from aep_tui.query.memory import Memory, answers_to
from aep_tui.query.tree.table import is_admitted
from aep_tui.query.viewer import Viewer

T, HOUR, DAY = 1_800_000_000, 3600, 86400


@pytest.fixture(autouse=True)
def at(monkeypatch):
    def go(seconds):
        monkeypatch.setattr(time, "time", lambda: T + seconds)

    go(0)
    return go


def come(*agents, sources="fleet"):
    store = load([event for agent in agents for event in agent.events], Store())
    (viewer := Viewer(store, memory=Memory.opened(sources))).catch_up()
    return viewer


def leave(viewer):
    viewer.absence.note_visit()
    for kept in viewer.memory.kept:
        kept.save()


def ran(name, when, how="finished", host="host-a"):
    agent = Agent(name, host, clock=T + when)
    agent.emit("run.started", run="r1")
    if how == "timeout":
        agent.follow("timeout", agent.ask())
    elif how:
        agent.emit(f"run.{how}", run="r1")
        agent.emit("session.ended")
    return agent


def news(viewer):
    return {session.name: what for session, what in viewer.states.news.items()}


def section(viewer, name):
    return viewer.states.of(*viewer.store.named(name)).section.value


def test_news_is_marked_until_it_is_looked_at_over_any_number_of_restarts(at):
    fleet = [ran("old", -100)]
    leave(first := come(*fleet))
    assert news(first) == {}
    fleet += [ran("a", 100), ran("b", 200, "failed"), ran("c", 3 * HOUR - 9, "timeout")]
    at(3 * HOUR)
    leave(viewer := come(*fleet))
    assert news(viewer) == {"a": "finished", "b": "failed", "c": "timed-out"}
    viewer = come(*fleet)
    assert (viewer.absence.seconds, section(viewer, "b")) == (3 * HOUR, "Needs you")
    viewer.see(*viewer.store.named("b"))
    leave(viewer)
    viewer = come(*fleet)
    assert (news(viewer).keys(), section(viewer, "b")) == ({"a", "c"}, "Earlier")
    viewer.see_all()
    leave(viewer)
    assert news(viewer) == news(come(*fleet)) == {}


@pytest.mark.parametrize("skew", [-5 * HOUR, 5 * HOUR])
def test_a_host_is_judged_by_its_own_clock(at, skew):
    fleet = [ran("before", skew - 10, host="far"), ran("near", -10)]
    leave(come(*fleet))
    at(HOUR)
    assert news(come(*fleet, ran("after", skew + 10, host="far"))) == {"after": "finished"}


def test_a_look_at_work_in_hand_does_not_hide_that_it_then_fell_silent(at):
    leave(come())
    at(HOUR)
    viewer = come(agent := ran("a", HOUR - 9, "timeout"))
    assert news(viewer) == {"a": "timed-out"}
    viewer.see_all()
    leave(viewer)
    at(2.5 * HOUR)
    viewer = come(agent)
    assert (news(viewer), section(viewer, "a")) == ({"a": "gone"}, "Needs you")
    viewer.see_all()
    leave(viewer)
    assert section(come(agent), "a") == "Earlier"


def test_an_absurd_time_hides_nothing(at):
    leave(come(ran("odd", 900 * DAY)))
    at(HOUR)
    assert news(come(ran("odd", 900 * DAY), ran("a", 9))) == {"a": "finished"}


def test_a_host_that_was_down_for_a_whole_visit_tells_its_news_when_it_connects(at):
    leave(come(ran("old", -9, host="far")))
    at(2 * HOUR)
    leave(come(ran("near", HOUR)))
    at(3 * HOUR)
    viewer = come()
    load(ran("late", 9, "failed", "far").events, viewer.store)
    viewer.catch_up()
    assert news(viewer) == {"late": "failed"}


def test_half_a_backlog_is_not_judged_and_quitting_in_it_loses_nothing(at):
    leave(come())
    at(HOUR)
    viewer = come()
    viewer.absence.is_loading = lambda: True
    load(ran("b", 99).events, viewer.store)
    viewer.catch_up()
    leave(viewer)
    assert news(viewer) == {}
    assert news(come(ran("a", 9), ran("b", 99))).keys() == {"a", "b"}


def test_a_visit_to_other_sources_says_nothing_of_these(at):
    leave(come())
    at(HOUR)
    leave(other := come(ran("b", 99), sources="one file"))
    assert (news(other), news(come(ran("a", 9)))) == ({}, {"a": "finished"})


def test_a_failure_before_the_persons_eyes_is_no_news_but_waits_to_be_looked_at(at):
    leave(come())
    viewer, agent = come(), ran("a", 50, "failed")
    at(51)
    for batch in Reader().read_all(jsonl(agent.events)):
        viewer.store.take(batch, now=time.time())
    viewer.catch_up()
    leave(viewer)
    at(5 * HOUR)
    assert (news(viewer), news(back := come(agent)), section(back, "a")) == ({}, {}, "Needs you")


def test_a_deadline_that_passed_in_silence_has_timed_out_once(at):
    (agent := ran("a", -9, None)).ask(expires_at=format_time(T + 60))
    leave(come(agent))
    at(120)
    viewer = come(agent)
    assert news(viewer) == {"a": "timed-out"}
    at(121)
    viewer.see_all()
    leave(viewer)
    assert news(come(agent)) == {}


def test_work_that_was_watched_and_then_died_in_silence_has_gone(at):
    viewer = come(*(fleet := [ran("a", -9, None), ran("long gone", -DAY, None)]))
    viewer.see(*viewer.store.named("a"))
    leave(viewer)
    at(9 * HOUR)
    viewer = come(*fleet)
    assert (news(viewer), section(viewer, "a")) == ({"a": "gone"}, "Needs you")
    viewer.see_all()
    leave(viewer)
    assert news(come(*fleet)) == {}


@pytest.mark.parametrize("is_frozen", [False, True])
def test_a_seen_failure_hides_no_later_one(is_frozen):
    viewer = come(agent := ran("a", -60, "failed"))
    viewer.see(*viewer.store.sessions)
    leave(viewer)
    assert section(come(agent), "a") == "Earlier"
    when = {"time": format_time(agent.clock)} if is_frozen else {}
    agent.emit("session.started", **when)
    agent.emit("run.failed", run="r2", **when)
    agent.emit("session.ended", **when)
    assert section(come(agent), "a") == "Needs you"


def test_a_look_reaches_a_viewer_that_is_open(at):
    leave(come())
    at(HOUR)
    one, other = come(agent := ran("a", 9)), come(agent)
    at(HOUR + 1)
    one.see_all()
    leave(one)
    other.memory.exchange()
    assert other.take_in_notes()
    other.catch_up()
    assert news(other) == {}


def test_the_filter_keeps_a_session_while_it_is_looked_at(at):
    leave(come())
    at(HOUR)
    viewer, chosen = come(ran("old", -9), ran("a", 9), ran("b", 9, "failed")), Filter("news:failed")
    viewer.see(*viewer.store.named("b"))
    for expected in (["b"], []):
        shown = [s.name for s in viewer.store.sessions if is_admitted(viewer.states, chosen, s)]
        assert shown == expected
        viewer.set_filter(chosen)


def test_a_dismissal_lasts_and_hides_no_other_request_with_that_id():
    def asking(host="host-a", when=-9, prompt="May I?"):
        (agent := Agent(host=host, clock=T + when)).ask(prompt)
        return agent

    viewer = come(asking())
    viewer.queue.dismiss(*viewer.queue.pending(T))
    leave(viewer)
    agents = asking(), asking("host-b"), asking(when=-5), asking(prompt="And this?")
    assert [len(come(agent).queue.pending(T)) for agent in agents] == [0, 1, 1, 1]
    for agent, left in ((agents[1], 0), (agents[0], 1)):
        (viewer := come(agent)).queue.pending(T)
        viewer.queue.undismiss()
        leave(viewer)
        assert len(come(asking()).queue.pending(T)) == left


def test_notes_stay_few_over_months_and_two_writers_lose_none(at):
    writers = [Notes("test", int), Notes("test", int)]
    for day in range(100):
        at(day * DAY)
        (writer := writers[day % 2]).load()
        writer.put(str(day), day)
        writer.save()
    (fresh := Notes("test", int)).load()
    assert [day for day in range(100) if fresh.get(str(day))] == list(range(70, 100))
    assert len(fresh.saved.records) <= notes.MOST_FILES
    assert sum(map(len, fresh.saved.records.values())) <= 30 + notes.MOST_FILES


def test_the_first_version_opens(at):
    memory = Memory()
    shutil.copytree(ROOT / "tests/saved_v1", memory.looks.saved.folder.parent)
    (asker := Agent("asks", clock=T - 9)).ask()
    at(2 * HOUR)
    viewer = come(asker, ran("a", 9, "failed"), ran("b", 9), ran("c", HOUR + 9))
    assert (news(viewer), viewer.queue.pending(T)) == ({"a": "failed", "c": "finished"}, [])
    (sent,) = answers_to(viewer.memory.sent, viewer.store.journal.event(0))
    assert (sent.option, sent.fate) == ("allow", "accepted")
