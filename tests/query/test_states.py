"""A session's state: from its events, what is known of its agent, and the clock."""

import time

import pytest
from support.events import Agent, jsonl, load, rows, view
from support.transcripts import ClaudeTranscript

from aep_tui.model.journal import NEVER
from aep_tui.model.signs import Known, Sign, Signs
from aep_tui.model.standing import Thresholds
from aep_tui.protocol.event import PROMPT_MARK, format_time
from aep_tui.protocol.reader import Reader
from aep_tui.query.finding.filter import Filter
from aep_tui.query.viewer import Viewer

T, MINUTE, HOUR = 1_800_000_000, 60, 3600


@pytest.fixture
def after(monkeypatch):
    """The first session's state and section, so long after its events."""

    def standing(seconds, *agents, sign=None, thresholds=None):
        monkeypatch.setattr(time, "time", lambda: T + seconds)
        store = load([event for agent in agents for event in getattr(agent, "events", agent)])
        first, signs = store.sessions[0], Signs(store, lambda: None)
        if sign:
            signs.tell({(first.source, first.name): Known(sign, T + seconds)})
        (viewer := Viewer(store, signs, thresholds)).catch_up()
        found = viewer.states.of(first)
        return found.state, found.section.value

    return standing


def working(name="main", **started):
    agent = Agent(name, clock=T)
    agent.emit("session.started", started)
    agent.emit("run.started", run="r1")
    return agent


def repeat(agent, times, how="failed", args=lambda n: {"args": {"command": "x"}}, result=None):
    for n in range(times):
        tool = {"name": "Bash", "call_id": f"c{len(agent.events)}"}
        agent.emit("tool.requested", {"tool": tool, **args(n)}, run="r1")
        agent.emit(f"tool.{how}", {"tool": tool, **(result(n) if result else {})}, run="r1")
    return agent


@pytest.mark.parametrize(
    ("seconds", "sign", "expected"),
    [
        (4 * MINUTE, None, ("running", "Running")),
        (6 * MINUTE, None, ("stuck", "Needs you")),
        (61 * MINUTE, None, ("gone", "Needs you")),
        (3 * HOUR, None, ("gone", "Earlier")),
        (29 * MINUTE, Sign.ALIVE, ("running", "Running")),
        (31 * MINUTE, Sign.ALIVE, ("stuck", "Needs you")),
        (9 * HOUR, Sign.ALIVE, ("stuck", "Needs you")),
        (9 * HOUR, Sign.BLOCKED, ("waiting", "Needs you")),
        (9 * HOUR, Sign.IDLE, ("idle", "Your turn")),
        (5, Sign.DEAD, ("gone", "Needs you")),
        (5, Sign.UNREACHABLE, ("unknown", "Running")),
    ],
)
def test_in_a_call(after, seconds, sign, expected):
    (agent := working()).call()
    assert after(seconds, agent, sign=sign) == expected


def test_an_agent_that_is_alive_has_longer_only_in_a_call(after):
    assert after(6 * MINUTE, working(), sign=Sign.ALIVE)[0] == "stuck"


@pytest.mark.parametrize(
    ("end", "seconds", "sign", "expected"),
    [
        ("finished", 5, None, ("idle", "Your turn")),
        ("finished", 2 * HOUR, None, ("idle", "Earlier")),
        ("finished", 2 * HOUR, Sign.IDLE, ("idle", "Your turn")),
        ("finished", 5, Sign.DEAD, ("done", "Earlier")),
        ("cancelled", 5, Sign.DEAD, ("cancelled", "Earlier")),
        ("failed", 5, Sign.DEAD, ("failed", "Needs you")),
        ("failed", 2 * HOUR, Sign.DEAD, ("failed", "Earlier")),
    ],
)
def test_between_runs(after, end, seconds, sign, expected):
    (agent := working()).emit(f"run.{end}", run="r1")
    assert after(seconds, agent, sign=sign) == expected


@pytest.mark.parametrize(
    ("run", "reason", "expected"),
    [
        ("finished", "normal", "done"),
        ("failed", "normal", "failed"),
        ("finished", "error", "failed"),
    ],
)
def test_a_session_that_ends_is_named_after_its_last_run(after, run, reason, expected):
    agent = working()
    agent.emit("run.failed", run="r1")
    agent.emit(f"run.{run}", run="r2")
    agent.emit("session.ended", {"reason": reason})
    assert after(5, agent)[0] == expected


def test_one_that_waits_for_a_person_is_not_stuck_until_its_request_expires(after):
    (agent := repeat(working(), 4)).ask()
    assert after(48 * HOUR, agent)[0] == "waiting"
    (agent := working()).ask(expires_at=format_time(T + 7 * MINUTE))
    assert [after(n * MINUTE, agent)[0] for n in (6, 8)] == ["waiting", "stuck"]


def test_a_question_that_is_only_in_a_transcript_waits_for_a_day(after):
    transcript = ClaudeTranscript(ago=time.time() - T)
    transcript.prompt("Paint it")
    transcript.use("t", "AskUserQuestion", {"questions": [{"question": "Which colour?"}]})
    assert [after(n * HOUR, transcript.records)[0] for n in (23, 25)] == ["waiting", "gone"]
    assert after(25 * HOUR, transcript.records, sign=Sign.BLOCKED)[0] == "waiting"


def test_a_turn_with_no_marked_end_is_over_once_its_reply_has_stood_for_a_while(after):
    transcript = ClaudeTranscript(ago=time.time() - T)
    transcript.prompt("Paint it")
    transcript.reply("Painted.")
    transcript.records[-1]["message"]["stop_reason"] = None
    assert [after(n * MINUTE, transcript.records)[0] for n in (1, 6)] == ["running", "idle"]
    assert after(6 * MINUTE, transcript.records, sign=Sign.ALIVE)[0] == "stuck"


def test_a_subagents_work_and_trouble_are_its_parents(after):
    parent, child = working(), working("child", parent={"session": "main", "run": "r1"})
    child.clock = T + 2 * HOUR
    child.call()
    assert after(2 * HOUR + 5, parent, child)[0] == "running"
    assert after(2 * HOUR + 5, parent, repeat(child, 3))[0] == "looping"
    child.ask()
    assert after(2 * HOUR + 5, parent, child)[0] == "waiting"


def test_a_subagent_in_the_background_keeps_its_parent_running_only_while_it_works(after):
    parent, child = working(), working("child", parent={"session": "main"})
    parent.emit("run.finished", run="r1")
    assert [after(n * MINUTE, parent, child)[0] for n in (1, 10)] == ["running", "idle"]


LOOPS = {
    "three failures": (3, "failed", lambda n: {"args": {"a": 1, "b": 2}}, None),
    "by digest": (3, "failed", lambda n: {"args_digest": "abc"}, None),
    "described anew": (3, "failed", lambda n: {"args": {"command": "x", "description": n}}, None),
    "one result": (5, "completed", lambda n: {"args": {}}, lambda n: {"result": "no"}),
}
HEALTHY = {
    "two failures": (2, "failed", lambda n: {"args": {"a": 1}}, None),
    "other arguments": (9, "failed", lambda n: {"args": {"a": n}}, None),
    "withheld": (9, "failed", lambda n: {}, None),
    "masked": (9, "failed", lambda n: {"args_redacted": {"command": "[REDACTED]"}}, None),
    "other digests": (
        9,
        "failed",
        lambda n: {"args_digest": f"{n}", "args_redacted": {"a": 1}},
        None,
    ),
    "four with one result": (4, "completed", lambda n: {"args": {}}, lambda n: {"result": "no"}),
    "other results": (9, "completed", lambda n: {"args": {}}, lambda n: {"result": f"{n}%"}),
    "results withheld": (9, "completed", lambda n: {"args": {}}, None),
}


@pytest.mark.parametrize("case", LOOPS | HEALTHY)
def test_looping(after, case):
    agent = repeat(working(), *(LOOPS | HEALTHY)[case])
    assert after(5, agent)[0] == ("looping" if case in LOOPS else "running")


def test_a_loop_lasts_through_its_next_try_and_ends_with_anything_else(after):
    agent = repeat(working(), 3)
    agent.emit("progress.status", run="r1")
    agent.call(call_id="again", args={"command": "x"})
    assert after(5, agent)[0] == "looping"
    agent.end(call_id="again")
    assert after(5, agent)[0] == "running"


def test_paused_is_from_an_accepted_pause_to_an_accepted_resume(after):
    agent, sender, seen = working(), Agent("main", "desk", "aep-tui", clock=T), []
    for kind in ("pause", "resume"):
        command = sender.emit(f"control.{kind}", seq=None)
        seen.append(after(2 * MINUTE, agent, sender)[0])
        agent.accept(command)
        seen.append(after(2 * HOUR if kind == "pause" else 5, agent, sender)[0])
    assert seen == ["running", "paused", "paused", "running"]


def test_the_thresholds_can_be_changed(after):
    assert after(20, working(), thresholds=Thresholds(stuck_seconds=10))[0] == "stuck"
    assert after(5, repeat(working(), 3), thresholds=Thresholds(failed_repeats=4))[0] == "running"


def test_the_clock_alone_moves_a_session_on_and_a_replay_moves_it_back(monkeypatch):
    agent, other = working(), Agent("other", clock=T + 3 * HOUR)
    agent.call()
    viewer, seen = view([*agent.events, other.emit("session.started")]), []
    for minutes in (1, 6, 61, 6, 1):
        monkeypatch.setattr(time, "time", lambda minutes=minutes: T + minutes * MINUTE)
        viewer.catch_up()
        seen.append(viewer.states.of(viewer.store.sessions[0]).state)
    assert seen == ["running", "stuck", "gone", "stuck", "running"]


def test_what_an_agent_that_has_gone_left_open_stops_at_its_last_event():
    agent = Agent(clock=time.time() - 9 * HOUR)
    agent.emit("run.started", run="r1")
    agent.clock += 7
    agent.call()
    viewer = view(agent.events)
    assert [state for *_, state in rows(viewer)] == ["gone", "cut-short", "cut-short"]
    assert round(viewer.captions.of(viewer.outline.line(2).item).seconds) == 7
    for text, shown in [("state:running", 0), ("state:gone", 3), ("state:cut-short", 3)]:
        viewer.set_filter(Filter(text))
        assert len(rows(viewer)) == shown


def test_a_failure_that_has_been_looked_at_needs_nobody_until_it_fails_again():
    agent = Agent()
    agent.emit("session.ended", {"reason": "error"})
    viewer = view(agent.events)
    (session,) = viewer.store.sessions
    viewer.see(session)
    assert viewer.states.of(session).section.value == "Earlier"
    again = [agent.emit("session.started"), agent.emit("session.ended", {"reason": "error"})]
    load(again, viewer.store)
    viewer.catch_up()
    assert viewer.states.of(session).section.value == "Needs you"


def test_the_request_of_an_agent_that_has_gone_is_over_and_then_leaves_the_queue():
    store = load([Agent().ask()])
    (session,), signs = store.sessions, Signs(store, lambda: None)
    viewer, seen = Viewer(store, signs), []
    for step in (
        tuple,
        lambda: signs.tell({(session.source, "main"): Known(Sign.DEAD, time.time())}),
        lambda: viewer.see(session),
    ):
        step()
        viewer.catch_up()
        seen.append([pending.is_dead for pending in viewer.queue.pending(viewer.now)])
    assert seen == [[False], [True], []]


def test_events_that_keep_coming_show_work_whatever_their_clock_says():
    agent, now, seen = Agent(clock=time.time() - 5 * HOUR), time.time(), []
    viewer = view([])
    for ago in (9, 8.5, 3):
        for batch in Reader().read_all(jsonl([agent.call()])):
            viewer.store.take(batch, now=now - ago)
        viewer.catch_up()
        seen.append(viewer.states.of(viewer.store.sessions[0]).state)
    assert seen == ["gone", "gone", "running"]
    agent.clock = time.time()
    load([agent.call()], viewer.store)
    viewer.catch_up()
    assert viewer.states.last(viewer.store.sessions[0]) >= now


def watch(*agents):
    store = load([event for agent in agents for event in agent.events])
    viewer = Viewer(store, signs := Signs(store))

    def standing(agent=agents[0], known=None):
        signs.tell({(agent.source, agent.session): known} if known else {})
        viewer.catch_up()
        found = viewer.states.of(store.sessions[0])
        return found.state, found.section.value

    return viewer, standing


@pytest.mark.parametrize(
    ("sign", "expected"), [(Sign.ALIVE, "running"), (Sign.UNREACHABLE, "unknown")]
)
def test_a_parent_is_not_stuck_for_the_silence_that_its_subagent_is_allowed(
    monkeypatch, sign, expected
):
    parent, child = working(), working("child", parent={"session": "main"})
    child.call()
    monkeypatch.setattr(time, "time", lambda: T + 10 * MINUTE)
    assert watch(parent, child)[1](child, Known(sign, T + 1)) == (expected, "Running")


@pytest.mark.parametrize(
    ("seconds", "asks", "section"),
    [(5, False, "Running"), (5, True, "Needs you"), (9 * HOUR, False, "Earlier")],
)
def test_one_whose_link_is_down_is_where_it_would_have_been(after, seconds, asks, section):
    (agent := working()).call()
    if asks:
        agent.ask()
    assert after(seconds, agent, sign=Sign.UNREACHABLE) == ("unknown", section)


def test_one_found_dead_needs_the_person_for_an_hour_from_its_last_event(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: T + 90 * MINUTE)
    assert watch(working())[1](known=Known(Sign.DEAD)) == ("gone", "Earlier")


def test_what_is_known_of_an_agent_holds_again_on_returning_to_the_present():
    (agent := Agent()).call()
    viewer, standing = watch(agent, other := Agent("other"))
    load([other.call(), other.call()], viewer.store)
    viewer.playhead.go(2)
    assert standing(known=Known(Sign.BLOCKED, time.time()))[0] == "running"
    viewer.playhead.upto = NEVER
    assert standing()[0] == "waiting"


def test_a_failure_stays_looked_at_through_a_rewind():
    (agent := Agent()).call()
    agent.emit("session.ended", {"reason": "error"})
    viewer, standing = watch(agent)
    viewer.catch_up()
    viewer.see(viewer.store.sessions[0])
    for upto in (1, 0, NEVER):
        viewer.playhead.upto = upto
        viewer.catch_up()
    assert standing() == ("failed", "Earlier")


def test_a_session_begun_by_a_slash_command_is_named_after_its_first_task():
    agent, titles = Agent(), []
    for run, prompt in enumerate(["/clear", "/model", "/review the login", "and the rest"]):
        agent.emit("run.started", {"prompt": prompt}, run=f"r{run}")
        viewer = view(agent.events)
        titles.append(viewer.captions.entry(viewer.store.sessions[0]).title)
    assert titles == ["/clear", "/clear", "/review the login", "/review the login"]


def test_secrets_are_masked_in_all_of_a_brief():
    secret = "ghp_" + "a1B2" * 9
    facts = {"cwd": f"/{secret}", "vcs.ref.head.name": secret, "gen_ai.request.model": secret}
    viewer = view(working(label=secret, **facts).events)
    assert secret not in repr(viewer.states.brief(viewer.store.sessions[0]))


def test_an_event_costs_few_reads_however_long_the_loops_or_many_the_subagents():
    parent = working()
    children = [working(f"c{n}", parent={"session": "main", "run": "r1"}) for n in range(2100)]
    parent.clock += 1
    parent.call()
    result = {"error": {"message": "no"}}
    loops = [repeat(working(f"l{n}"), 1500, result=lambda n: result) for n in range(3)]
    viewer = view([event for agent in (parent, *children, *loops) for event in agent.events])
    viewer.narrow(viewer.store.sessions[0])
    load([agent.call(args={"command": "x"}) for agent in (parent, *loops)], viewer.store)
    caches = viewer.moment.headline, viewer.moment.fingerprint
    before = sum(cache.cache_info().misses for cache in caches)
    viewer.catch_up()
    assert sum(cache.cache_info().misses for cache in caches) - before < 50


@pytest.mark.parametrize(
    ("how", "data"), [("failed", {"error": {"message": "no"}}), ("completed", {"result": "ok"})]
)
def test_calls_known_only_by_their_ends_are_not_one_call(how, data):
    agent = Agent()
    agent.emit("run.started", run="r1")
    for number in range(6):
        agent.end(how, call_id=f"c{number}", data=data)
    shown = rows(view(agent.events))
    assert (shown[0][2], len(shown)) == ("running", 8)


def test_a_prompt_that_may_be_about_several_calls_says_so_in_words():
    agent, hook = Agent(), Agent()
    hook.source += f"{PROMPT_MARK}1"
    hook.ask(context={"one of these": "Bash a\nBash b"})
    viewer = view([agent.emit("run.started", run="r1"), *hook.events])
    assert viewer.captions.entry(viewer.store.sessions[0]).doing == "one of these: Bash a ↵ Bash b"


def test_a_sessions_end_is_not_buried_under_its_reports_of_usage():
    agent = working()
    for _ in range(30):
        agent.emit("x.aep-tui.usage.reported", {"gen_ai.usage.input_tokens": 5})
    agent.emit("session.ended", {"reason": "error"})
    viewer = view(agent.events)
    assert viewer.moment.events_of(viewer.outline.row(1)) == [0, 31, 32]
