"""What spans say, how they show while they are still coming, and what bad ones cost."""

import json
import re

import pytest
from hypothesis import given
from support.events import jsonl, load, rows, totals, view
from support.running import Wire, watching
from support.strategies import damaged
from support.traces import AGENT, captured, chat, request, span, tool

from aep_tui.formats.otlp import requests
from aep_tui.formats.thread import REPLIED, THOUGHT
from aep_tui.formats.translator import Translator
from aep_tui.model.eviction import Keep
from aep_tui.model.store import Store
from aep_tui.pacing import finish
from aep_tui.protocol.diagnosis import Reason
from aep_tui.protocol.reader import Reader

ASKED = json.dumps([{"role": "user", "content": [{"type": "text", "text": "Hi"}]}])
OLDER = {
    "OpenLLMetry": span(
        *("openai.chat", "", 0, 1),
        {"llm.request.type": "chat", "gen_ai.usage.prompt_tokens": 7}
        | {"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": "Hi"}
        | {"gen_ai.completion.0.content": "Hello"},
    ),
    "Vercel": span(
        *("ai.streamText.doStream", "", 0, 1),
        {"ai.usage.promptTokens": 7, "ai.prompt.messages": ASKED, "ai.response.text": "Hello"},
    ),
    "an event for each message": span(
        *("chat", "", 0, 1, chat(7)),
        events=[
            ("gen_ai.system.message", {"content": "Be brief."}),
            ("gen_ai.user.message", {"content": '[{"text": "Hi"}]'}),
            ("gen_ai.choice", {"gen_ai.event.content": '{"message": {"content": "Hello"}}'}),
        ],
    ),
    "an event for each side": span(
        *("chat", "", 0, 1, {"gen_ai.request.model": "m", "gen_ai.usage.prompt_tokens": 7}),
        events=[
            ("gen_ai.content.prompt", {"gen_ai.prompt": ASKED}),
            ("gen_ai.content.completion", {"gen_ai.completion": "Hello"}),
        ],
    ),
}


def data(requests, kind):
    journal = load(requests).journal
    events = map(json.loads, journal.lines(range(journal.end)))
    return [event["data"] for event in events if event["type"] == kind]


@pytest.mark.parametrize(
    "name", ["pydantic-ai", "vercel-ai", "openai-agents-openinference", "langgraph-openllmetry"]
)
def test_each_framework_tells_the_same_story(name):
    told = captured(name)
    assert data(told, "run.started")[0]["prompt"] == "What is the weather in Paris and Oslo?"
    assert [d["text"] for d in data(told, REPLIED)] == ["Both are sunny.", "I could not read it."]
    assert {"city": "Oslo"} in [d["args"] for d in data(told, "tool.requested")]
    assert "Sunny in Oslo" in [d["result"] for d in data(told, "tool.completed")]
    assert re.search("no such file|redacted", data(told, "tool.failed")[0]["error"]["message"])
    assert "model is down" in data(told, "run.failed")[0]["error"]["message"]


@pytest.mark.parametrize("name", OLDER)
def test_older_names(name):
    told = [request(OLDER[name])]
    said = data(told, "run.started")[0]["prompt"], data(told, REPLIED)[0]["text"]
    assert (*said, totals(told)["tokens"]["input"]) == ("Hi", "Hello", 7)


def test_a_tools_arguments_and_result_may_be_events():
    told = captured("strands")
    assert data(told, "tool.requested")[0]["args"] == {"p": "x"}
    assert data(told, "tool.completed")[0]["result"] == "a b"
    assert [d["text"] for d in data(told, REPLIED)] == ["Done"]


@pytest.mark.parametrize(
    ("asked", "awaited"), [(["ls", "cat"], 2), (["ls", "final_result"], 0), (["deferred"], 0)]
)
def test_a_call_that_is_sure_to_be_run_shows_once_it_is_asked_for(asked, awaited):
    kinds = {"ls": "function", "cat": "function", "deferred": "external"}
    tools = [{"name": name, "kind": kind} for name, kind in kinds.items()]
    parts = [{"type": "tool_call", "id": name, "name": name} for name in asked]
    said = {
        "model_request_parameters": json.dumps({"function_tools": tools}),
        "gen_ai.output.messages": json.dumps([{"parts": parts}]),
    }
    told = [request(span("ask", "a", 0, 1, chat(1) | said))]
    assert totals(told)["tools"]["open"] == awaited
    told += [request(span("client", "use", 4, 5, tool("ls"), scope="mcp"))]
    told += [request(span("use", "a", 4, 5, tool("ls") | {"gen_ai.tool.call.id": "ls"}))]
    calls = totals(told)["tools"]
    assert (calls["open"], calls["completed"]) == (awaited // 2, 1)


@pytest.mark.parametrize(
    ("service", "agent"), [(b"unknown_service:python", "bot"), (b"app", "app")]
)
def test_a_service_with_no_name_takes_its_agents(service, agent):
    told = jsonl([request(span("ask", "a", 0, 1, chat(1) | {"gen_ai.agent.name": "bot"}))])
    assert load(told.replace(b"weather-app", service)).sessions[0].agent == agent


def test_a_handoff_has_a_row():
    agents = [span(name, "all", 1, 2, AGENT | {"agent.name": name}) for name in ("a", "billing")]
    told = [request(*agents, span("all", "", 0, 3, AGENT))]
    assert data(told, "delegation.subagent.started") == [{"agent_type": "billing"}]


def test_thinking_comes_with_its_reply():
    parts = [{"type": "reasoning", "content": "Hm"}, {"type": "text", "content": "Yes"}]
    said = {"gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": parts}])}
    told = [request(span("ask", "", 0, 1, chat(1) | said))]
    assert data(told, REPLIED) == [{"text": "Yes", THOUGHT: "Hm"}]


def test_a_reply_comes_before_the_call_that_begins_as_it_ends():
    said = {"ai.response.text": "Looking"}
    told = request(span("use", "a", 1, 2, tool("ls")), span("ask", "a", 0, 1, chat(0) | said))
    journal = load([told]).journal
    first = min(map(journal.event, range(journal.end)), key=lambda event: event.order)
    assert first.type == REPLIED


def test_a_session_may_be_joined_while_it_is_being_put_in_order():
    talk, other = {"session.id": "talk"}, {"traceId": "1" * 32}
    store, reader = Store(), Reader(Translator())

    def take(*spans):
        for batch in reader.feed(jsonl(map(request, spans))):
            store.take(batch)

    take(span("x", "b", 1, 2, tool("ls"), **other))
    take(*(span(f"t{n}", "a", n, n, tool("ls") | talk) for n in (5, 4, 3)))
    next(settling := store.settle())
    take(span("b", "", 0, 3, AGENT | talk, **other))
    finish(settling)
    finish(store.settle())
    assert (totals(store)["sessions"], totals(store)["tools"]["completed"]) == (1, 4)


async def test_work_shows_at_once_and_moves_into_the_conversation_that_its_root_names():
    async with watching(wire := Wire()) as intake:
        await intake.drained(settled=True)
        viewer = view(intake.store)
        for count, trace in enumerate(("1" * 32, "2" * 32), 1):
            await wire.emit(request(span("use", "a", count, count, tool("ls"), traceId=trace)))
            assert totals(intake.store)["tools"]["completed"] == count
            assert [depth for depth, *_ in rows(viewer)].count(0) == count
            root = span("a", "", count, count, AGENT | {"session.id": "talk"}, traceId=trace)
            await wire.emit(request(root))
            assert [depth for depth, *_ in rows(viewer)].count(0) == 1
        assert [session.name for session in intake.store.sessions] == ["talk"]


async def test_keep_bounds_what_is_remembered_and_a_late_repeat_is_still_known(monkeypatch):
    monkeypatch.setattr(requests, "_LATEST", 5)
    named = AGENT | {"session.id": "talk"}
    told = [
        request(one | {"traceId": f"{n:032x}"})
        for n in range(1, 61)
        for one in (span("use", "a", n, n, tool("ls")), span("a", "", n, n, named))
    ]
    told += [request(span("GET", "", 0, 1, traceId=f"f{n:031x}")) for n in range(60)]
    async with watching(wire := Wire(), keep=Keep(events=30)) as intake:
        await intake.drained(settled=True)
        for start in range(0, 2 * len(told), 4):
            await wire.emit(*(told + told)[start : start + 4])
        report, traces = totals(intake.store), intake.shared.one(requests.Traces)
        assert (report["runs"]["finished"], report["tools"]["completed"]) == (60, 60)
        assert len(traces) < 25


def test_a_field_of_the_wrong_type_costs_only_that_field():
    told = captured("vercel-ai")
    first = told[0]["resourceSpans"][0]["scopeSpans"][0]["spans"][0]
    first |= {"name": 3, "events": {}, "status": "fine", "attributes": [7, *first["attributes"]]}
    assert totals(told) == totals(captured("vercel-ai"))


@pytest.mark.parametrize("written", [str, float])
def test_numbers_may_be_written_otherwise(written):
    told = captured("vercel-ai")
    assert totals(json.loads(json.dumps(told), parse_int=written)) == totals(told)


@given(damaged([request(one) for one in OLDER.values()] + captured("vercel-ai")[:1], most=2))
def test_no_damage_is_too_much(told):
    skipped = load(jsonl(told)).skipped
    assert not skipped.mishaps
    assert Reason.OUR_FAULT not in [skip.reason for _, skip in skipped.latest]
