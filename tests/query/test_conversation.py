"""A session as it reads."""

import random

import pytest
from support.events import Agent, jsonl, load, messy_fleet, tidy_fleet, view
from support.inspecting import inspected
from support.transcripts import ClaudeTranscript, codex_turn

from aep_tui.formats.thread import THOUGHT
from aep_tui.formats.translator import Translator
from aep_tui.model.eviction import Keep, evict
from aep_tui.model.reading.moment import Moment
from aep_tui.model.store import Store
from aep_tui.pacing import finish
from aep_tui.query.conversation.reading import Conversation
from aep_tui.query.finding.excerpt import Excerpt


def told(conversation):
    finish(conversation.update())
    said = ((entry.kind.value, *conversation.words(entry)) for entry in conversation.entries)
    return [": ".join(filter(None, parts)) for parts in said]


def read(events, run=None):
    viewer = view(events)
    return told(Conversation(viewer.moment, viewer.store.sessions[0], run))


def thinking_transcript():
    transcript = ClaudeTranscript(ago=1000)
    transcript.prompt("Go")
    transcript._assistant({"type": "thinking", "thinking": "Look first."}, 1, None, False)
    transcript.use("t", "Bash", {"command": "ls"}, same_message=True)
    transcript.result("t", "mugs")
    transcript._assistant({"type": "thinking", "thinking": "Only mugs."}, 1, None, False)
    transcript.reply("There are **mugs**.")
    return transcript.records


def streamed(agent, *pieces, subject="s", kind="message", run="r1", **finished):
    agent.emit("stream.started", {"kind": kind}, subject=subject, run=run)
    for piece in pieces:
        agent.emit("stream.delta", {"text": piece}, subject=subject, run=run)
    return agent.emit("stream.finished", finished, subject=subject, run=run)


def test_a_claude_transcript_reads_with_its_thinking():
    assert read(thinking_transcript()) == [
        *("prompt: Go", "thinking: Look first.", "call", "thinking: Only mugs."),
        *("answer: There are **mugs**.", "end"),
    ]


@pytest.mark.parametrize("thought", ["Look first.", "Only mugs."])
def test_thinking_that_a_search_finds_is_named_and_can_be_inspected(thought):
    moment = (viewer := view(thinking_transcript())).moment
    [index] = [n for n in range(moment.events) if thought.encode() in moment.journal.line(n)]
    assert Excerpt.of(moment.journal.line(index), thought).kind == "thinking"
    shown = inspected(viewer, moment.row_of(index))
    assert f"Thinking\n{thought}" in shown
    assert THOUGHT not in shown


def test_thinking_moves_no_event_that_a_recording_may_hold():
    def events(records):
        translate = Translator()
        return [event for record in records for event in translate(record)]

    records = thinking_transcript()
    thoughtful = events(records)
    assert sum(bool(event["data"].pop(THOUGHT, None)) for event in thoughtful) == 2
    for record in records[1], records[4]:
        record["message"]["content"][0]["thinking"] = ""
    assert thoughtful == events(records)


@pytest.mark.parametrize(
    "payload",
    [
        {"type": "agent_reasoning", "text": "Hm."},
        {"type": "item_completed", "item": {"type": "Reasoning", "summary_text": ["Hm."]}},
    ],
)
def test_codex_reasoning_is_read_once(payload):
    copy = {"type": "reasoning", "summary": [{"text": "Hm."}], "encrypted_content": "gAAA"}
    reply = {"type": "agent_message", "message": "Done."}
    lines = codex_turn(("event_msg", payload), ("response_item", copy), ("event_msg", reply))
    assert read(lines) == ["prompt: Run it", "thinking: Hm.", "answer: Done.", "end"]


@pytest.mark.parametrize("run", ["r1", None])
@pytest.mark.parametrize("link", ["cause", "subject", None])
@pytest.mark.parametrize("summary", ["", "One two three", "One tw…"])
def test_words_that_come_in_every_way_are_told_once(run, link, summary):
    agent = Agent()
    agent.emit("message.user.submitted", {"text": "Count"}, subject="m0", run=run)
    agent.emit("run.started", {"prompt": "Count"}, run="r1")
    finished = streamed(agent, "One ", "three", run=run)
    links = {"subject": "s" if link == "subject" else "m1"}
    links["cause"] = finished["id"] if link == "cause" else None
    agent.emit("message.agent.replied", {"text": "One two three"}, run=run, **links)
    agent.emit("run.finished", {"summary": summary}, run="r1")
    assert read(agent.events) == ["prompt: Count", "answer: One two three", "end"]


def test_a_message_that_is_not_linked_to_a_stream_takes_none_of_its_words_away():
    agent = Agent()
    streamed(agent, "Hello ", "there")
    agent.emit("message.agent.replied", {"text": "Hello"}, subject="m", run="r1")
    assert read(agent.events) == ["reply: Hello there"]


def test_what_is_really_said_twice_is_told_twice():
    agent = Agent()
    for name in "user.submitted", "user.submitted", "agent.replied", "agent.replied":
        agent.emit(f"message.{name}", {"text": "Hi"}, subject=f"m{len(agent.events)}")
    assert read(agent.events) == ["prompt: Hi"] * 2 + ["reply: Hi"] * 2


def test_deltas_join_by_subject_in_seq_order_and_tell_of_gaps():
    agent = Agent()
    streamed(agent, "a", "b", subject="x", kind="reasoning")
    streamed(agent, "{", "}", subject="y", kind="tool_args")
    streamed(agent, "c", "d", "e", subject="z", chars=3)
    streamed(agent, "f", "g", "h", subject="w")
    events = [event for event in agent.events[:-1] if event["data"].get("text") not in ("d", "g")]
    random.Random(1).shuffle(events)
    assert read(events) == [
        "thinking: ab",
        "reply: ce: parts are missing",
        "reply: fh: still coming; parts may be missing",
    ]


def test_withheld_words_are_said_to_be():
    agent = Agent()
    agent.emit("run.started", run="r1", capture="metadata")
    agent.emit("message.agent.replied", {"chars": 12}, subject="m", run="r1", capture="metadata")
    assert read(agent.events) == ["prompt: prompt withheld", "reply: 12 characters withheld"]


def test_one_run_and_its_subagent():
    agent, child = Agent(), Agent("child")
    for run in "r1", "r2":
        agent.emit("run.started", {"prompt": run}, run=run)
        agent.emit("run.failed", run=run)
    child.clock = agent.clock - 0.015
    child.emit("session.started", {"parent": {"session": "main", "run": "r2"}})
    assert read(agent.events + child.events, "r1") == ["prompt: r1", "end"]
    assert read(agent.events + child.events, "r2") == ["prompt: r2", "subagent", "end"]


@pytest.mark.parametrize("seed", range(6))
def test_live_and_replayed_it_is_what_a_fresh_reading_gives(seed):
    def keys(conversation):
        finish(conversation.update())
        own = (e for e in conversation.entries if e.row.session is conversation.session)
        return [(e.kind, e.first, e.row.run, e.row.head) for e in own]

    store, seen = Store(), []
    moment, events = Moment(store), messy_fleet(seed, sessions=1, steps=80)
    live = None
    for event in events:
        moment.update(load([event], store).sessions)
        live = live or Conversation(moment, store.sessions[0])
        seen.append(keys(live))
        assert seen[-1] == keys(Conversation(moment, store.sessions[0]))
    assert len(seen[-1]) > 20
    for upto in [*range(1, len(events), 3), 40, 7]:
        moment.update(moment.move(upto, thorough=True))
        assert keys(live) == seen[upto - 1]


def test_a_live_session_is_not_read_again_and_eviction_is():
    agent = Agent()
    for number in range(30):
        agent.emit("message.agent.replied", {"text": str(number)}, subject=f"m{number}")
    viewer = view(jsonl(agent.events[:20]))
    conversation = Conversation(viewer.moment, viewer.store.sessions[0])
    assert len(told(conversation)) == 20
    entries = conversation.entries
    load(agent.events[20:], viewer.store)
    assert len(told(conversation)) == 30
    assert conversation.entries is entries
    finish(evict(viewer.store, Keep(events=10)))
    viewer.catch_up()
    assert told(conversation) == [f"reply: {number}" for number in range(22, 30)]


def test_a_preview_of_a_long_session_is_how_it_ends():
    viewer = view(tidy_fleet(1, 5000))
    conversation = Conversation(viewer.moment, viewer.store.sessions[0])
    assert conversation.preview()
    latest = [entry.key for entry in conversation.entries]
    finish(conversation.update())
    assert len(latest) < 1000 < 5000 < len(conversation.entries)
    assert latest == [entry.key for entry in conversation.entries[-len(latest) :]]
