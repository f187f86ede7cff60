"""Search, filters, the chain of causes, statistics, problems and what the inspector shows."""

import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.events import Agent, jsonl, rows, view
from support.shared import AEP_TUI, CONFORMANCE, ROOT
from support.strategies import VALUES
from support.terminal import Terminal

from aep_tui.errors import UserError
from aep_tui.model.reading.rows import Row
from aep_tui.pacing import finish
from aep_tui.protocol.attr_match import compile_filter
from aep_tui.query.finding import causality
from aep_tui.query.finding.filter import KEYS, Filter
from aep_tui.query.inspecting import details
from aep_tui.query.log import Log
from aep_tui.query.problems import Problems
from aep_tui.query.statistics import Statistics
from aep_tui.query.tree.failures import failures_from
from aep_tui.query.tree.visibility import shown_on_arrival

INCIDENT = (ROOT / "samples/incident.jsonl").read_bytes()


def hits(text, said, **spelling):
    event = Agent(clock=1).emit("x.a.b.c", {"said": said})
    viewer = view(json.dumps(event, **spelling).encode())
    viewer.set_search(text)
    finish(viewer.filter_and_search())
    return len(viewer.search.indices)


@pytest.mark.parametrize("ensure_ascii", [True, False])
@pytest.mark.parametrize(
    ("text", "said", "found"),
    [
        ("Überlauf", "ein Überlauf", 1),
        ("überlauf", "ein ÜBERLAUF", 1),
        ("Überlauf", "ein überlauf", 0),
        ("timeout", "TimeOut", 1),
        ("TimeOut", "timeout", 0),
        ("設定", "の設定", 1),
        ("привет", "ПРИВЕТ", 1),
        ("🙂", "a🙂", 1),
        ('say "hi"', 'say "hi"', 1),
        ("C:\\tmp", "C:\\tmp", 1),
        ("nfoo", "a\nfoo", 0),
        ("u00fc", "ü", 0),
        ("main-0", "", 1),
    ],
)
def test_search_finds_values_as_they_read(text, said, found, ensure_ascii):
    assert hits(text, said, ensure_ascii=ensure_ascii) == found


@given(st.text(min_size=1, max_size=5), st.text(max_size=3), st.booleans())
def test_search_finds_any_text_that_is_there(text, before, ensure_ascii):
    assert hits(text, before + text, ensure_ascii=ensure_ascii) == 1


def filtered(text):
    viewer = view(INCIDENT)
    viewer.set_filter(Filter(text))
    return [label for _, label, _ in rows(viewer)]


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("agent:codex,rep*", ["codex", "reporter"]),
        ("session:s_0c5c", ["release-bot"]),
        ("state:denied", ["codex", "run 1", "shell"]),
        ("tool:bash state:failed", ["claude-code", "run 2", "Bash"]),
        ('"npm test"', ["codex", "run 1", "shell"]),
        ("type:attention.timeout", ["release-bot", "run 1", "form"]),
        (
            "severity:warning -agent:claude-code",
            ["codex", "run 1", "shell", "reporter", "run 1", "upload"],
        ),
        ("tool:Grep ttl=", None),
        ('tool:Grep "ttl="', ["claude-code", "run 2", "Explore", "run 1", "Grep"]),
        ('{"type": "run.cancelled"}', ["release-bot", "run 1"]),
        ('"pytest tests" AssertionError', ["claude-code", "run 2", "Bash"]),
        ("tool:upload,sql -timed", ["reporter", "run 1", "sql"]),
        ("nothing-has-this", []),
    ],
)
def test_a_filter_keeps_matches_and_their_parents(text, labels):
    if labels is None:
        with pytest.raises(UserError, match='"ttl" is not a key'):
            filtered(text)
    else:
        assert filtered(text) == labels


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("agnet:x", "agnet"),
        ("state:broken", "state"),
        ("severity:", "severity"),
        ('text:"open', "text"),
        ('{"seq": 1}', "seq"),
    ],
)
def test_a_bad_filter_names_the_key_at_fault(text, key):
    with pytest.raises(UserError, match=f'"{key}"'):
        Filter(text)


@given(
    st.lists(st.sampled_from([*KEYS, *':,-"* {}[\\', "failed"]) | st.text(max_size=3)).map("".join)
    | st.dictionaries(st.sampled_from(KEYS), VALUES).map(json.dumps)
)
def test_any_filter_is_either_refused_or_usable(text):
    with contextlib.suppress(UserError):
        assert Filter(text).admits_alone(INCIDENT.splitlines()[2]) in (True, False)


def test_attr_match_passes_the_conformance_cases(shared):
    cases = json.loads((CONFORMANCE / "attr-match.json").read_text())
    for case in cases["match"]:
        assert (
            all(test(case["event"]) for test in compile_filter(case["filter"])) == case["match"]
        ), case
        assert Filter(json.dumps(case["filter"])).admits(jsonl([case["event"]])) == case["match"]
    for case in cases["invalid"]:
        with pytest.raises(UserError, match=next(iter(case["filter"]))):
            Filter(json.dumps(case["filter"]))


def test_the_chain_of_causes_crosses_to_the_sender_of_a_command_and_back():
    moment = view(INCIDENT).moment
    events = [moment.journal.event(index) for index in range(moment.events)]
    resolved = next(i for i, e in enumerate(events) if e.type == "attention.resolved")
    chain = causality.causes(moment, resolved)
    assert [events[index].type for index in chain] == [
        *("attention.answered", "control.attention.respond", "attention.requested"),
        *("tool.requested", "run.started"),
    ]
    for effect, cause in zip([resolved, *chain], chain, strict=False):
        assert effect in causality.effects(moment, cause)


def test_every_event_has_a_row_that_lists_it():
    for name in ("incident", "optional-types"):
        moment = view((ROOT / f"samples/{name}.jsonl").read_bytes()).moment
        for index in range(moment.events):
            assert index in moment.events_of(moment.row_of(index))


def test_failures_are_visited_down_the_tree_and_round_again():
    viewer = view(INCIDENT)

    def walk(forwards):
        row, types = None, []
        for _ in range(4):
            index = next(failures_from(viewer.outline, row, forwards=forwards))
            row = viewer.moment.row_of(index)
            types.append((row.session.agent, viewer.moment.journal.event(index).type))
        return types

    order = [
        ("claude-code", "tool.failed"),
        ("reporter", "tool.failed"),
        ("reporter", "run.failed"),
    ]
    assert walk(True) == [*order, order[0]]
    assert walk(False) == [order[0], order[2], order[1], order[0]]  # from the latest


def test_statistics_count_calls_and_rank_durations():
    agent = Agent()
    for number in range(1, 21):
        agent.call(call_id=str(number))
        agent.end(
            "failed" if number < 3 else "completed",
            call_id=str(number),
            data={"duration_ms": number * 1000},
        )
    agent.call("Read")
    agent.clock += 60
    agent.end(name="Read")
    agent.call("Read")
    viewer = view(agent.events)
    finish((statistics := Statistics(viewer.moment)).compute(viewer.store.sessions))
    assert statistics.tables["tool"][0][:5] == ("Bash", 20, 2, 10.5, 19)
    assert statistics.tables["agent"][0][:3] == ("bot", 22, 2)
    assert [round(slow.seconds) for slow in statistics.slowest[:3]] == [60, 20, 19]
    assert statistics.slowest[0].row == Row(viewer.store.sessions[0], "r1", 40)


def test_the_log_is_in_time_order_even_when_files_were_read_one_by_one():
    one, two = Agent("one", clock=100), Agent("two", clock=100.005)
    events = [agent.emit("progress.status") for agent in (one, one, two, two)]
    finish((log := Log(view(events).states, None, None)).compute())
    assert list(log.indices) == [0, 2, 1, 3]


def faults(data):
    finish((problems := Problems(view(data).moment)).compute())
    return [problem.what for problem in problems.found if problem.is_fault]


def test_each_protocol_fault_is_listed():
    agent = Agent()
    agent.emit("session.started")
    agent.emit("run.finished", run="r1")
    agent.emit("run.failed", run="r1")
    agent.emit("progress.status", seq=9)
    agent.emit("progress.status", seq=9, time=None)
    assert sorted(faults(b"oops\n" + jsonl(agent.events))) == [
        "not JSON: oops",
        "progress.status: a gap: seq 3 to 8 never came",
        "progress.status: time is missing",
        "progress.status: two events on one position",
        "run.failed: a second end",
        "run.failed: data.reason is missing",
        "run.finished: an end with no start",
    ]


def test_every_invalid_conformance_case_is_a_fault_and_the_golden_file_has_none(shared):
    for case in json.loads((CONFORMANCE / "invalid.json").read_text())["cases"]:
        assert faults(case.get("events") or [case["event"]]), case["name"]
    assert faults((CONFORMANCE / "golden.jsonl").read_bytes()) == []


def test_a_call_shows_a_command_as_a_command_an_edit_as_a_diff_and_every_other_argument():
    def shown(**args):
        return [(p.text, p.syntax) for p in details.arguments(Agent().call(args=args))]

    assert shown(command="ls", timeout=2**70) == [("$ ls", "bash"), (f"timeout: {2**70}", None)]
    edit = shown(file_path="a.py", old_string="a\nb", new_string="a\nc")
    assert edit == [("file_path: a.py", None), ("  a\n- b\n+ c", "diff")]
    assert shown(file_path="a.py", content="x = 1")[-1] == ("x = 1", "a.py")


@pytest.mark.parametrize("capture", ["none", "metadata"])
def test_content_that_was_withheld_is_said_to_be(capture):
    request, end = (Agent().emit(f"tool.{t}", capture=capture) for t in ("requested", "completed"))
    assert next(details.arguments(request)).text == f"arguments withheld (capture: {capture})"
    assert list(details.outcome(end, request))[-1].text == f"result withheld (capture: {capture})"


def two_failing_agents():
    events = []
    for name in ("one", "two", "one", "two"):
        agent = Agent(f"s{len(events)}", agent=name, clock=100 + len(events))
        agent.call(name.title(), call_id="c", args={"command": "needle"})
        agent.end("failed", name.title(), call_id="c")
        agent.emit("run.finished", run="r1")
        events += agent.events
    return events


@pytest.mark.parametrize("text", ["agent:two", "tool:Two", "tool:Two state:failed", None])
@pytest.mark.parametrize(("kind", "stops"), [("failure", [4, 10]), ("run", [5, 11])])
def test_jumps_pass_over_what_the_filter_or_the_narrowing_hides(text, kind, stops):
    viewer = view(two_failing_agents())
    viewer.set_filter(Filter(text) if text else None)
    viewer.narrow(None if text else viewer.store.sessions[1])

    def jump(forwards):
        viewer.catch_up()
        wanted = shown_on_arrival(viewer.outline)
        return viewer.playhead.jump(kind, forwards=forwards, wanted=wanted)

    viewer.playhead.go(0)
    assert [jump(True) for _ in range(3)] == [stops[0], stops[1] if text else None, None]
    viewer.playhead.go(12)
    assert jump(False) == (stops[1] if text and kind == "failure" else stops[0])


def test_a_replays_marks_and_search_keep_to_the_filter(tmp_path):
    (path := tmp_path / "two.jsonl").write_bytes(jsonl(two_failing_agents()))
    with Terminal(AEP_TUI, "replay", "--at", "0", "--filter", "agent:two", path) as terminal:
        terminal.wait_for("of 12")
        for position in (5, 11):
            terminal.type("m")
            terminal.wait_for(f" {position} of 12")
        terminal.type("/", *"needle", "\r")
        terminal.wait_for(r"\b1 of 2\b")
        terminal.type("n")
        terminal.wait_for(r"\b2 of 2\b")
