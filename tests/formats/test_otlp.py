"""Traces settle to the same totals, whatever their convention and however their spans arrive."""

import json
import random

import pytest
from support.events import jsonl, load, totals, view
from support.running import cli, summary
from support.traces import AGENT, CAPTURES, captured, chat, request, span, spans_of, tool

from aep_tui.formats.shared import Shared
from aep_tui.formats.translator import Translator
from aep_tui.model.merge import merge_by_time
from aep_tui.model.store import Store
from aep_tui.pacing import finish
from aep_tui.protocol.reader import Reader
from aep_tui.query.problems import Problems

TALK, INNER = {"gen_ai.conversation.id": "talk"}, {"gen_ai.conversation.id": "inner"}
ABORTED = [("exception", {"exception.type": "asyncio.exceptions.CancelledError"})]


def expect(runs, tools, tokens, sessions=1, **more):
    """Runs and tools are by their initials: Ok, Failed, Cancelled, and Unended."""
    ends = {"open": "U", "finished": "O", "failed": "F", "cancelled": "C"}
    return {
        "sessions": sessions,
        "runs": {name: runs.count(initial) for name, initial in ends.items()},
        "tools": {"open": 0, "completed": tools.count("O"), "failed": tools.count("F")}
        | {"denied": 0},
        "tokens": dict(zip(("input", "output"), (*tokens, 0), strict=False)),
        "cost": {},
        "skipped": 0,
    } | more


def work(parent, at=1, values=()):
    values = dict(values)
    return [
        span(f"ask{at}", parent, at, at + 1, chat(100) | values),
        span(f"use{at}", parent, at + 1, at + 2, tool("ls") | values),
    ]


TRUTHS = {
    "pydantic-ai": expect("OOF", "OOOF", (6740, 123), cost={"USD": 0.000739}),
    "vercel-ai": expect("OOF", "OOOF", (6845, 138), sessions=3),
    "openai-agents-openinference": expect("OOF", "OOOF", (6775, 128)),
    "langgraph-openllmetry": expect("OOF", "OOOF", (6810, 133)),
    "pydantic-ai-nested": expect("OO", "OO", (215, 32), sessions=2),
    "strands": expect("O", "O", (200, 10)),
}
SHAPES = {
    "only the roots name the conversation": (
        [
            one | {"traceId": trace * 32}
            for trace in "12"
            for one in (*work("a"), span("a", "", 0, 9, AGENT | TALK))
        ],
        expect("OO", "OO", [200]),
    ),
    "only a web server names it": (
        [*work("a"), span("a", "GET", 0, 9, AGENT), span("GET", "", 0, 9, {"session.id": "talk"})],
        expect("O", "O", [100]),
    ),
    "a web server fails after its agent": (
        [*work("a"), span("a", "GET", 0, 8, AGENT), span("GET", "far", 0, 9, kind=2, error="500")],
        expect("O", "O", [100]),
    ),
    "a web server and its agent name different conversations": (
        [
            *(*work("a"), span("a", "GET", 0, 9, AGENT | INNER)),
            span("GET", "", 0, 9, {"session.id": "talk"}),
        ],
        expect("O", "O", [100]),
    ),
    "spans without ids": (
        [
            span("x", "a", 1, 2, chat(5), spanId=""),
            *(span("a", "", 0, 9, AGENT), span("y", "a", 3, 4, chat(6), traceId="", spanId="")),
        ],
        expect("OO", "", [11], sessions=2),
    ),
    "no agent at all": (
        [span("GET", "", 0, 9), span("SELECT", "GET", 1, 2)],
        expect("", "", [0], 0),
    ),
    "a bare call": ([span("ask", "", 0, 1, chat(7))], expect("O", "", [7])),
    "a bare call that fails": ([span("ask", "", 0, 1, chat(0), error="no")], expect("F", "", [0])),
    **{
        f"a parent that never comes, with flags {flags}": (
            [*work("a"), span("a", "far", 0, 9, AGENT, flags=flags)],
            expect("O", "O", [100]),
        )
        for flags in (0, 256, 768)
    },
    "a crash": (work("a"), expect("U", "O", [100])),
    "a cancellation": (
        [*work("a"), span("a", "", 0, 9, AGENT, error="stop", events=ABORTED)],
        expect("C", "O", [100]),
    ),
    "a retry that works": (
        [span("try", "a", 0, 1, chat(0), error="429"), *work("a"), span("a", "", 0, 9, AGENT)],
        expect("O", "O", [100]),
    ),
    "a handoff to an agent that fails": (
        [
            *(*work("a"), span("a", "all", 1, 3, AGENT | {"gen_ai.agent.name": "a"})),
            *(*work("b", 4), span("b", "all", 4, 7, AGENT | {"agent.name": "b"}, error="no")),
            span("all", "", 0, 9, AGENT),
        ],
        expect("F", "OO", [200]),
    ),
    "an agent as a tool, which fails": (
        [
            *(*work("a"), *work("b", 4), span("b", "t", 4, 7, AGENT, error="no")),
            *(span("t", "a", 3, 8, tool("b"), error="no"), span("a", "", 0, 9, AGENT)),
        ],
        expect("O", "OOF", [200]),
    ),
    "an agent as a tool, with a conversation of its own": (
        [
            *(*work("a", 1, TALK), *work("b", 4, INNER)),
            span("b", "t", 4, 7, AGENT | INNER, error="no"),
            *(span("t", "a", 3, 8, tool("b") | TALK), span("a", "", 0, 9, AGENT | TALK)),
        ],
        expect("OF", "OOO", [200], sessions=2),
    ),
    "tokens on the agent alone": (
        [span("use", "a", 1, 2, tool("ls")), span("a", "", 0, 9, chat(30) | AGENT)],
        expect("O", "O", [30]),
    ),
    "like calls side by side": (
        [span("x", "a", 1, 3, chat(5)), span("y", "a", 1, 3, chat(5)), span("a", "", 0, 9, AGENT)],
        expect("O", "", [10]),
    ),
    "one call seen twice, with a span between": (
        [
            span("client", "wrap", 2, 3, chat(5), scope="client"),
            *(span("wrap", "ask", 1, 4), span("ask", "", 0, 5, chat(5))),
        ],
        expect("O", "", [5]),
    ),
    "like calls side by side, each seen twice": (
        [
            *(span(f"{one}2", one, 2, 3, chat(5), scope="client") for one in "xy"),
            *(span(one, "a", 1, 4, chat(5)) for one in "xy"),
            span("a", "", 0, 9, AGENT),
        ],
        expect("O", "", [10]),
    ),
    "a call that sums up two": (
        [
            span("x", "s", 1, 2, chat(5)),
            span("y", "s", 3, 4, chat(6)),
            span("s", "", 0, 5, chat(11)),
        ],
        expect("O", "", [11]),
    ),
    "a circle of parents": (
        [span("a", "b", 0, 9, AGENT, error="no"), span("b", "a", 0, 9), *work("a")],
        expect("F", "O", [100]),
    ),
}
CASES = SHAPES | {name: (spans_of(captured(name)), truth) for name, truth in TRUTHS.items()}


def scattered(spans, chance):
    """Streams of requests, with the spans in any order and some of them twice."""
    spans = spans + chance.sample(spans, len(spans) // 3)
    chance.shuffle(spans)
    streams = [[]]
    while spans:
        size = chance.randint(1, 4)
        streams[-1].append(request(*spans[:size]))
        streams += [[]] * (chance.random() < 0.2)
        spans = spans[size:]
    return streams


def read(streams):
    store, shared = Store(), Shared()
    for requests in streams:
        for batch in Reader(Translator("", shared)).read_all(jsonl(requests)):
            store.take(batch)
            finish(store.settle())
    return store


def assert_settles(store, truth):
    report, problems = totals(store), Problems(view(store).moment)
    finish(problems.compute())
    assert {name: report[name] for name in truth} == truth
    assert [problem for problem in problems.found if problem.is_fault] == []


@pytest.mark.parametrize("name", CASES)
def test_the_totals_are_true_in_any_order_and_in_a_recording_and_its_replay(name):
    spans, truth = CASES[name]
    assert_settles(read([[request(one) for one in spans]]), truth)
    for seed in range(8):
        store = read(scattered(spans, random.Random(seed)))
        assert_settles(store, truth)
        recording = load(b"\n".join(store.journal.lines(range(store.journal.end))))
        assert_settles(recording, truth)
        assert_settles(finish(merge_by_time(recording)), truth)


def test_a_folder_with_a_trace_split_over_files_and_other_signals(home):
    requests = captured("openai-agents-openinference")
    (home / "a.jsonl").write_bytes(jsonl([{"resourceMetrics": []}, *requests[1::2]]))
    (home / "b.jsonl").write_bytes(jsonl([*requests[2::2], {"resourceLogs": [{}]}]))
    (home / "c.json").write_text(json.dumps(requests[0], indent=2))
    report, truth = summary("--strict", home), TRUTHS["openai-agents-openinference"]
    assert {name: report[name] for name in truth} == truth


def test_a_file_beside_its_recording_counts_once(home):
    capture = CAPTURES / "pydantic-ai.jsonl.gz"
    store = load(capture.read_bytes())
    (home / "saved.jsonl").write_bytes(b"\n".join(store.journal.lines(range(store.journal.end))))
    report = summary("--strict", capture, home / "saved.jsonl")
    assert (report["events"], report["duplicates"]) == (store.journal.end,) * 2


def test_a_trace_shows_no_host():
    (record,) = json.loads(cli("sessions", "--json", CAPTURES / "pydantic-ai.jsonl.gz").out)
    assert record["host"] is None
