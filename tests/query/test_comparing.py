"""What counts as a difference, and what does not."""

import random

import pytest
from support.comparing import session
from support.events import messy_fleet, view

from aep_tui.model.reading.rows import Row
from aep_tui.pacing import finish
from aep_tui.query.comparing.comparison import compare
from aep_tui.ui.drawing.comparison import Sheet

SIGNS = {"same": "=", "unsure": "?", "outcome": "!", "arguments": "~", "only_a": "<", "only_b": ">"}
SECRET, OTHER_SECRET = "ghp_" + "a1B2" * 9, "ghp_" + "a1B2" * 8 + "c3D4"


def compared(a, b):
    """Each is an agent, or a list of one and its subagents."""
    sides = []
    for agents in (one if isinstance(one, list) else [one] for one in (a, b)):
        moment = view([event for agent in agents for event in agent.events]).moment
        sides.append((moment, Row(moment.store.sessions[0])))
    return finish(compare(*sides))


def signs(a, b):
    """The last is that of the run."""
    return "".join(SIGNS[pair.relation] for pair in compared(a, b).pairs)


def text(comparison, width=120):
    sheet = Sheet(comparison)
    lines = [*(sheet.paint(item, width) for item in sheet.items()), *sheet.conclusion(width)]
    return "\n".join("".join(words for words, _ in line) for line in lines)


def withheld(agent, **instead):
    for event in agent.events:
        if event["data"].pop("args", None):
            event["capture"] = "metadata"
            event["data"] |= instead
    return agent


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("a b c", "a b c", "===="),
        ("a b c", "a b! c", "=!=="),
        ("a b c", "a x c", "=~=="),
        ("a b c", "a c", "=<=="),
        ("a c", "a b c", "=>=="),
        ("t! t", "t", "!<="),
        ("x y m", "m p q", "<<=>>="),
        ("t t t t t t t", "t x t t t y t", "=~===~=="),
    ],
)
def test_calls_are_aligned(a, b, expected):
    assert signs(session("a", *a.split()), session("b", *b.split())) == expected


def test_another_tool_is_no_counterpart_and_a_runs_outcome_counts():
    a, b = session("a", "ls"), session("b", ("Read", {"path": "x"}), ending="failed")
    assert signs(a, b) == "<>!"


def test_a_sessions_own_folder_ids_and_times_are_no_difference():
    def made(name, folder, handle):
        now = session(name).events[0]["time"]
        calls = [
            ("Edit", {"file_path": f"{folder}/a.py", "changes": {f"{folder}/b.py": "x"}}),
            f"cd {folder} && tee out-{name}.log call_{name.replace('-', '_')}_0 --at {now}",
            ("write_stdin", {"session_id": handle, "chars": "y"}),
            ("Read", {"path": f"/tmp/{folder.replace('/', '-')}/{name}/tasks/b{handle}.output"}),
            ("Bash", {"command": "make", "description": f"Build, says {handle}"}),
            ("Read", {"path": "/src/one/shared.txt"}),
        ]
        return session(name, *calls, cwd=folder)

    a, b = made("s_11aa11", "/src/one", 7), made("s_22bb22", "/home/me/two", 8)
    assert signs(a, b) == "======="


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("1 2 1 2", "7 8 7 8", "====="),
        ("1 2 1", "7 8 8", "==~="),
        ("1 1 2 3 3 3", "7 7 8 8 8", "==<===="),
    ],
)
def test_one_background_process_is_told_from_another(a, b, expected):
    def made(name, handles):
        return session(name, *(("write_stdin", {"session_id": int(n)}) for n in handles.split()))

    assert sorted(signs(made("a", a), made("b", b))) == sorted(expected)


def test_a_run_that_is_not_known_to_have_ended_may_have_finished():
    unmarked = session("a", "ls", ending=None)
    assert compared(unmarked, session("b", "ls")).match is None
    assert signs(unmarked, session("b", "ls", ending="failed")) == "=!"


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("git checkout main", "git checkout dev"),
        ("ls /src/main-old", "ls /src/dev-old"),
        ("log --since 2020-01-01T00:00:00Z", "log --since 2021-01-01T00:00:00Z"),
        (("Get", {"task_id": 1}), ("Get", {"task_id": 2})),
        (("Set", {"on": True}), ("Set", {"on": 1})),
        (("Set", {"to": None, "x": 1}), ("Set", {"x": 1})),
    ],
)
def test_what_only_looks_like_an_id_a_folder_or_a_time_still_counts(a, b):
    assert signs(session("main", a, cwd="/src/main"), session("dev", b, cwd="/src/dev")) == "~="


def test_the_order_of_keys_is_no_difference():
    a, b = {"x": 1, "y": {"p": 1, "q": 2}}, {"y": {"q": 2, "p": 1}, "x": 1}
    assert signs(session("a", ("Set", a)), session("b", ("Set", b))) == "=="


def test_the_order_of_calls_counts_unless_they_were_made_at_once():
    def at_once(name, asked, ended):
        agent = session(name, "first", ending=None)
        for command in asked:
            agent.call(call_id=command, args={"command": command})
        for command in ended:
            agent.end("failed" if command == "y" else "completed", call_id=command)
        return agent

    assert signs(at_once("a", "xyz", "xyz"), at_once("b", "xyz", "zyx")) == "====="
    assert signs(at_once("a", "xyz", "xyz"), at_once("b", "zxy", "yzx")) == "====="
    assert compared(session("a", "x", "y"), session("b", "y", "x")).differences


def test_the_order_in_which_a_scripts_commands_ended_is_no_difference():
    def scripted(name, ended):
        agent = session(name, ending=None)
        agent.call("exec", "script", args={"input": "await Promise.all([x(), y()])"})
        for command in ended:
            agent.end(time=agent.call(args={"command": command})["time"])
        agent.end(name="exec", call_id="script")
        return agent

    assert signs(scripted("a", "xy"), scripted("b", "yx")) == "===="


def test_subagents_are_compared_whichever_began_first():
    def team(name, *jobs):
        parent = {"session": name, "run": "r1"}
        helpers = [session(f"{name}{n}", *job, parent=parent) for n, job in enumerate(jobs)]
        return [session(name, "plan"), *helpers]

    same = compared(team("a", "pq", "xy"), team("b", "xy", "pq"))
    assert (same.differences, same.a.calls, same.a.spending.input) == ([], 5, 5000)
    assert signs(team("a", "pq", "xy"), team("b", "xz", "pq")) == "=======~=="


def test_what_is_withheld_is_never_said_to_match():
    unsure = compared(withheld(session("a", "x")), session("b", "y"))
    assert not unsure.differences
    assert "match" not in text(unsure)
    assert "The arguments of 1 call are withheld" in text(unsure)
    assert signs(withheld(session("a", "x")), withheld(session("b", "x!"))) == "!="


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ({"args_digest": "sha256:1"}, {"args_digest": "sha256:1"}, "=="),
        ({"args_digest": "sha256:1"}, {"args_digest": "sha256:2"}, "~="),
        ({"args_digest": "sha256:1"}, {}, "?="),
        ({"args_redacted": "cat [REDACTED]"}, {"args_redacted": "cat [REDACTED]"}, "?="),
        ({"args_redacted": "cat [REDACTED]"}, {"args_redacted": "rm [REDACTED]"}, "~="),
        ({"args_redacted": "cat x"}, {"args_redacted": "cat x"}, "=="),
    ],
)
def test_digests_and_redacted_arguments_say_what_they_can(a, b, expected):
    assert signs(withheld(session("a", "x"), **a), withheld(session("b", "x"), **b)) == expected


def test_open_calls_and_missing_subagents_are_told_of():
    a, b = (session(name, ending=None) for name in "ab")
    for agent in a, b:
        agent.call()
    b.emit("delegation.subagent.started", {"child": {"session": "lost"}}, run="r1")
    assert compared(a, b).doubts == [
        "Still open in A: 1 call, 1 run.",
        "Still open in B: 1 call, 1 run.",
        "The events of 1 subagent of B are missing.",
    ]
    assert signs(a, session("c", "ls")) == "!?"


def test_the_part_that_differs_is_in_sight_and_matching_stretches_are_folded():
    def made(name, word):
        write = "Write", {"file_path": "a.py", "content": "pass\n" * 500 + word + "\n" * 500}
        return session(name, *"abcdefghij", write)

    shown = text(compared(made("a", "import this"), made("b", "import that")))
    assert "… 6 more the same" in shown
    (line,) = (line for line in shown.splitlines() if "content:" in line)
    assert ["import this" in line[:60], "import that" in line[60:]] == [True, True]


def test_secrets_are_compared_but_not_shown_and_text_stays_text():
    a, b = (
        session(name, f"curl {key}", ("Log\x1b[2J", {"in": {"password": key[-9:]}}), label=key)
        for name, key in (("a", SECRET), ("b", OTHER_SECRET))
    )
    shown = text(comparison := compared(a, b))
    assert len(comparison.differences) == shown.count("is in what is masked") / 2 == 2
    assert [part for part in ("a1B2", "c3D4", "\x1b") if part in shown] == []


@pytest.mark.parametrize("seed", range(5))
def test_every_call_is_shown_once_and_arrival_order_is_no_difference(seed):
    events = messy_fleet(seed)
    moments = view(events).moment, view(random.Random(seed).sample(events, len(events))).moment
    ours, theirs = (sorted(m.store.sessions, key=lambda s: s.source) for m in moments)
    for a in ours:
        for b in theirs:
            comparison = finish(compare((moments[0], Row(a)), (moments[1], Row(b))))
            assert bool(comparison.differences) == (a.source != b.source)
            assert [pair.a for pair in comparison.pairs if pair.a] == comparison.a.steps
            assert sum(bool(pair.b) for pair in comparison.pairs) == len(comparison.b.steps)
