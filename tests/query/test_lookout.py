"""Which changes are news, on a clock that the test winds."""

import time

import pytest
from support.events import Agent, jsonl

from aep_tui.formats.translator import Translator
from aep_tui.model.signs import Known, Link, Sign, Signs
from aep_tui.model.standing import Thresholds
from aep_tui.model.store import Store
from aep_tui.pacing import finish
from aep_tui.protocol import codec, commands
from aep_tui.protocol.event import CANCEL, INPUT_TOKENS, REQUEST, USAGE_REPORTED, format_time
from aep_tui.protocol.reader import Reader
from aep_tui.query.alerting.lookout import Lookout
from aep_tui.query.alerting.wishes import Reason, Wishes
from aep_tui.query.budget import Budget


class Fleet:
    """It looks only when the lookout says that a look is due, as the product does."""

    def __init__(self, **wishes):
        self.store, self.link, self.now = Store(), Link(), time.time()
        self.signs = Signs(self.store)
        self.signs.began = self.now - 1
        self.lookout = Lookout(self.store, self.signs, Thresholds(), Wishes(**wishes))
        self.agents, self._sent = [], {}

    def agent(self, name="main", ago=0, **start):
        self.agents.append(agent := Agent(name, clock=self.now - ago))
        agent.emit("session.started", start)
        agent.emit("run.started", run="r1")
        return agent

    def take(self, events, *, live=True):
        for batch in Reader(Translator()).read_all(jsonl(events)):
            fresh = self.store.take(batch, "input", self.now if live else None)
            self.signs.took(self.link, fresh.events)

    def after(self, seconds=3, *, live=True, asleep=0):
        """The alerts that come of what the agents have written, and of that much time."""
        for agent in self.agents:
            self.take(agent.events[self._sent.get(agent, 0) :], live=live)
            self._sent[agent] = len(agent.events)
        self.now += asleep
        alerts, end = [], self.now + seconds
        while (due := max(self.lookout.due, self.now)) <= end:
            alerts += finish(self.lookout.look(due))
            self.now = due + 0.5
        self.now = end
        for agent in self.agents:
            agent.clock = end
        return [" ".join(map(str, filter(None, [a.session.name, *a[1:]]))) for a in alerts]


def loop(agent, command="make", times=3):
    for _ in range(times):
        agent.call(args={"command": command})
        agent.end("failed")


def fail(agent, run="r1"):
    agent.emit("run.failed", {"reason": "boom"}, run=run)
    agent.emit("session.ended", {"reason": "error"})


def spend(agent, dollars=0, tokens=1):
    cost = {"currency": "USD", "total": dollars}
    usage = {INPUT_TOKENS: tokens, "cost": cost, REQUEST: {"window": 1000}}
    agent.emit(USAGE_REPORTED, usage, run="r1")


def test_each_silence_is_told_once_and_then_that_it_has_gone():
    agent = (fleet := Fleet()).agent()
    assert fleet.after(290) == []
    assert fleet.after(600) == ["main stuck"]
    agent.call()
    assert fleet.after(10_000) == ["main stuck", "main gone"]


def test_a_loop_that_is_broken_and_taken_up_again_is_one_loop():
    loop(agent := (fleet := Fleet()).agent())
    assert fleet.after() == ["main looping"]
    loop(agent, "cat log", 1)
    assert fleet.after() == []
    loop(agent)
    assert fleet.after() == []
    loop(agent, "make clean")
    assert fleet.after() == ["main looping"]


def test_a_failed_run_is_told_at_once_and_not_again_when_its_session_ends():
    agent = (fleet := Fleet()).agent()
    agent.emit("run.failed", run="r1")
    assert fleet.after(100) == ["main failed"]
    agent.emit("session.ended")
    assert fleet.after(100) == []


@pytest.mark.parametrize(
    ("seconds", "ending", "goes_on", "told"),
    [
        (90, "finished", False, ["main idle"]),
        (20, "finished", False, []),
        (90, "finished", True, []),
        (90, "cancelled", False, []),
    ],
)
def test_the_turn_is_handed_back_after_long_work(seconds, ending, goes_on, told):
    agent = (fleet := Fleet()).agent()
    fleet.after(seconds)
    agent.emit(f"run.{ending}", {"by": "user"}, run="r1")
    assert fleet.after(0.2) == []
    if goes_on:
        agent.emit("run.started", run="r2")
    assert fleet.after(200 if goes_on else 9000) == told


def test_a_subagent_counts_for_its_parent_and_has_no_alerts_of_its_own():
    fleet = Fleet(budget=Budget(cost=1))
    spend(fleet.agent(), 0.6)
    spend(child := fleet.agent("child", parent={"session": "main", "run": "r1"}), 0.6)
    loop(child)
    assert fleet.after() == ["main looping", "main cost"]
    fail(child)
    assert fleet.after() == []


def test_a_context_must_be_emptied_before_it_is_news_again():
    agent, told = (fleet := Fleet(budget=Budget(context=0.9))).agent(), []
    for tokens in (850, 910, 890, 950, 200, 920):
        spend(agent, tokens=tokens)
        told.append(len(fleet.after()))
    assert told == [0, 1, 0, 0, 0, 1]


@pytest.mark.parametrize("reason", Reason)
def test_each_can_be_turned_off(reason):
    fleet = Fleet(reasons=frozenset(Reason) - {reason}, budget=Budget(cost=1, context=0.5))
    fail(fleet.agent("a"))
    loop(agent := fleet.agent("b"))
    spend(agent, 2, 600)
    fleet.agent("c")
    told = fleet.after(100)
    agent.emit("run.finished", run="r1")
    told += fleet.after(9000)
    assert sorted(words.split()[1] for words in told) == sorted(set(Reason) - {reason})


@pytest.mark.parametrize("live", [False, True])
def test_what_was_already_so_is_no_news_however_late_it_is_read(live):
    fleet = Fleet(budget=Budget(cost=1), long_work_seconds=0)
    fleet.after(20)
    fail(fleet.agent("failed", ago=30))
    fleet.agent("idle", ago=30).emit("run.finished", run="r1")
    loop(looping := fleet.agent("looping", ago=30))
    spend(resumed := fleet.agent("resumed", ago=9000), 5)
    resumed.clock = fleet.now
    spend(resumed, 1)
    assert fleet.after(live=live) == []
    loop(looping)
    assert fleet.after(100) == []


def test_what_happens_while_a_backlog_is_read_is_news_unless_its_clock_is_far_ahead():
    fleet = Fleet()
    fail(fleet.agent("news", ago=-1))
    fail(fleet.agent("old", ago=-600))
    assert fleet.after(live=False) == ["news failed"]


def test_only_what_was_still_running_at_the_start_can_become_stuck_or_gone():
    fleet = Fleet()
    for name, ago in (("running", 100), ("stuck", 1000), ("gone", 5000)):
        fleet.agent(name, ago)
    assert fleet.after(10_000, live=False) == ["running stuck", "running gone"]


def test_a_process_is_news_only_if_it_dies_while_we_watch():
    fleet = Fleet()
    before, since = fleet.agent("before", 10), fleet.agent("since", 10)
    fleet.after(live=False)
    dead = {before: Known(Sign.DEAD), since: Known(Sign.DEAD, fleet.now)}
    fleet.signs.tell({(agent.source, agent.session): known for agent, known in dead.items()})
    assert fleet.after() == ["since gone"]


def test_a_link_that_comes_back_neither_repeats_an_alert_nor_tells_of_its_replay():
    fleet = Fleet()
    fleet.agent("stuck")
    assert fleet.after(310) == ["stuck stuck"]
    failing, later = fleet.agent("failing"), fleet.agent("later")
    fleet.after()
    fleet.signs.tell_of_link(fleet.link, Known(Sign.UNREACHABLE, fleet.now))
    assert fleet.after(10) == []
    failing.clock -= 5
    fail(failing)
    fleet.signs.tell_of_link(fleet.link, Known(None, fleet.now))
    assert fleet.after(30, live=False) == []
    fail(later)
    assert fleet.after() == ["later failed"]


def test_waking_from_sleep_is_one_alert_for_those_that_do_not_wake_too():
    fleet = Fleet()
    agents = [fleet.agent(f"s{number}") for number in range(45)]
    fleet.after()
    assert fleet.after(4, asleep=8 * 3600) == []
    for agent in agents[:5]:
        agent.call()
    (alert,) = fleet.after(60)
    assert alert.endswith(" gone 39")


@pytest.mark.parametrize("act", ["cancel", "interrupt", "deny", "say no", "deny earlier", "policy"])
def test_a_failure_that_the_person_brought_about_is_no_news(act):
    agent = (fleet := Fleet()).agent()
    request = agent.ask(cause=agent.call()["id"])
    fleet.after()
    if act == "cancel":
        command = codec.parse(commands.steer(CANCEL, "main").line)
        fleet.take([command | {"time": format_time(fleet.now)}])
    elif act == "interrupt":
        agent.emit("run.cancelled", {"by": "user"}, run="r1")
    elif act != "policy":
        option = "no" if act == "say no" else "deny"
        agent.follow("answered", request, {"answer": {"option": option}})
    if act in ("say no", "policy"):
        agent.end("denied", data={"by": "policy"})
    if act == "deny earlier":
        agent.call("Read")
        agent.end(name="Read")
    fail(agent)
    assert fleet.after() == (["main failed"] if act in ("deny earlier", "policy") else [])
