"""Claude Code's and Codex's transcripts, read as events."""

import json
import os
import shutil
from collections import Counter
from functools import cache

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.events import jsonl, load, rows, totals, unfold, view
from support.running import cli, summary
from support.shared import ROOT, SHARED
from support.strategies import damaged
from support.transcripts import ClaudeTranscript, rollout

from aep_tui.formats.thread import CACHE_READ_TOKENS, CACHE_WRITE_TOKENS
from aep_tui.formats.translator import Translator
from aep_tui.model.store import Store
from aep_tui.protocol.reader import Reader

COUNTS = SHARED / "transcripts/counts.json"
PUBLIC = json.loads(COUNTS.read_text())["files"] if COUNTS.exists() else {"absent": None}


@cache
def validator(name):
    return jsonschema.Draft202012Validator(json.loads((SHARED / "aep-data" / name).read_text()))


def validate(event):
    validator("aep-event.schema.json").validate(event)
    if not event["type"].startswith("x."):  # a vendor's type has no schema
        validator(f"payload-schemas/{event['type']}.schema.json").validate(event["data"])


def records(store):
    return [store.journal.record(index) for index in range(store.journal.end)]


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_transcript_agrees_with_its_counts_and_the_schemas(shared, name):
    expected, store = PUBLIC[name], load((SHARED / "transcripts" / name).read_bytes())
    report, events = totals(store), records(store)
    tools, cached = report["tools"], Counter()
    for event in events:
        validate(event)
        cached.update(
            {key: event["data"].get(key, 0) for key in (CACHE_READ_TOKENS, CACHE_WRITE_TOKENS)}
        )
    assert (report["skipped"], report["duplicates"]) == (0, 0)
    assert sum(tools.values()) == expected["tool_calls"]
    assert sum(tools.values()) - tools["open"] == expected["with_result"]
    assert tools["failed"] + tools["denied"] == expected["tool_errors"]
    prompts = sum(event["data"].get("trigger") == "user" for event in events)
    assert prompts == expected["user_prompts"] + expected.get("slash_commands", 0)
    assert report["tokens"] == {
        "input": expected["input_tokens_total"],
        "output": expected["output_tokens"],
    }
    assert cached[CACHE_READ_TOKENS] == expected["cache_read_tokens"]
    assert cached[CACHE_WRITE_TOKENS] == expected.get("cache_write_tokens", 0)


def test_the_hard_cases_agree_with_the_schemas(shared):
    cases = ROOT / "tests/cases"
    paths = [*cases.glob("claude-*/**/*.jsonl"), *cases.glob("codex-*/**/*.jsonl")]
    events = [event for path in paths for event in records(load(path.read_bytes()))]
    assert {"attention.requested", "progress.status"} < {event["type"] for event in events}
    for event in events:
        validate(event)


def test_the_public_transcripts_have_no_faults(shared):
    assert summary("--strict", shared / "transcripts")["faults"] == []


@pytest.mark.parametrize("name", PUBLIC)
def test_line_by_line_or_read_twice_gives_the_same_events(shared, name):
    data, reader, store = (
        (SHARED / "transcripts" / name).read_bytes(),
        Reader(Translator()),
        Store(),
    )
    for line in data.split(b"\n"):
        for batch in (*reader.feed(line), reader.settle(), *reader.feed(b"\n")):
            store.take(batch)
    assert (
        records(store)
        == records(load(data))
        == records(load(data + data))
        == records(load(data, store))
    )


@pytest.mark.parametrize(
    ("name", "group", "state", "number"),
    [
        ("claude-code/v1.0.111-interrupted.jsonl", "runs", "cancelled", 1),
        ("claude-code/v2.1.148-api-error.jsonl", "runs", "failed", 2),
        ("claude-code/v2.1.17-headless-denials.jsonl", "tools", "denied", 6),
        ("codex/rollout-v0.130-interrupted.jsonl", "runs", "cancelled", 1),
    ],
)
def test_each_ending_has_its_own_outcome(shared, name, group, state, number):
    assert totals((shared / "transcripts" / name).read_bytes())[group][state] == number


@pytest.mark.parametrize(
    ("pattern", "subagents"), [("v1.0.108*", 2), ("ef958*.jsonl", 0), ("ef958*/**/*.jsonl", 6)]
)
def test_subagents_nest_under_their_parents_run(shared, pattern, subagents):
    folder, store = shared / "transcripts/claude-code", Store()
    for path in {*folder.glob(pattern), *(folder.glob("ef958*.jsonl") if subagents == 6 else ())}:
        load(path.read_bytes(), store)
    depths = Counter(
        depth for depth, label, _ in rows(unfold(view(store))) if label == "claude-code"
    )
    assert depths == Counter({0: 1, 2: subagents})


def conversation(session="s1"):
    transcript = ClaudeTranscript(session)
    transcript.prompt("List the files")
    transcript.use("t1", "Bash", {"command": "ls"}, output_tokens=5)
    transcript.use("t2", "Bash", {"command": "rm x"}, output_tokens=9, same_message=True)
    transcript.result("t1", "a b")
    transcript.result("t2", "The user doesn't want to proceed with this tool use.", is_error=True)
    transcript.records.append({"type": "a-kind-not-yet-invented", "whatever": 1})
    transcript.reply("Two files.", output_tokens=3)
    return transcript


def test_a_turn_is_a_run_and_its_tokens_are_counted_once():
    events = conversation().records
    assert rows(unfold(view(events))) == [
        *[(0, "claude-code", "idle"), (1, "run 1", "done")],
        *[(2, "Bash", "done"), (2, "Bash", "denied"), (2, "reply", "note")],
    ]
    assert (totals(events)["tokens"], totals(events)["skipped"]) == (
        {"input": 220, "output": 12},
        0,
    )


def test_a_forks_copy_of_the_history_is_not_counted_again():
    fork = conversation("fork")
    fork.prompt("And now?")
    fork.reply("Done.", output_tokens=100)
    report = totals(load(fork.records, load(conversation().records)))
    assert (report["sessions"], report["runs"]["finished"], report["tokens"]["output"]) == (
        2,
        2,
        112,
    )


def test_a_codex_fork_does_not_repeat_its_parents_turns():
    parent = rollout("019e0000-0000-7000", "019e0000-0001-7000")
    fork = rollout("019e0001-0000-7000", "019e0001-0001-7000", forked_from_id="019e0000-0000-7000")
    report = totals(load(fork[:1] + parent + fork[1:], load(parent)))
    assert (report["sessions"], report["runs"]["finished"], report["tools"]["failed"]) == (2, 2, 2)
    assert report["tokens"] == {"input": 200, "output": 14}


def test_the_oldest_rollouts_have_bare_items():
    header = {"id": "old", "timestamp": "2025-05-01T00:00:00Z", "instructions": None}
    prompt = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Hi"}]}
    items = [line["payload"] for line in rollout("x", "y") if line["type"] == "response_item"]
    report = totals([header, {"record_type": "state"}, prompt, *items])
    assert (report["runs"]["open"], report["tools"]["failed"], report["skipped"]) == (1, 1, 0)


@given(
    st.one_of(damaged(conversation().records, 20), damaged(rollout("a", "b"), 20)),
    st.integers(0, 3000),
)
def test_no_value_in_a_transcript_raises_and_any_split_gives_the_same_events(lines, cut):
    data, reader, store = jsonl(lines), Reader(Translator()), Store()
    for batch in (*reader.feed(data[:cut]), *reader.read_all(data[cut:])):
        store.take(batch)
    whole = load(data)
    assert [store.journal.line(i) for i in range(store.journal.end)] == [
        whole.journal.line(i) for i in range(whole.journal.end)
    ]


def test_transcripts_need_no_flag_wherever_a_source_works(home, tmp_path):
    (claude := home / ".claude/projects/p").mkdir(parents=True)
    (codex := tmp_path / "codex/sessions/2026/01/01").mkdir(parents=True)
    (claude / "s1.jsonl").write_bytes(data := jsonl(conversation().records))
    (codex / "rollout-a.jsonl").write_bytes(jsonl(rollout("a", "b")))
    os.utime(shutil.copy(codex / "rollout-a.jsonl", codex / "rollout-old.jsonl"), (0, 0))
    report = summary(env={"CODEX_HOME": str(tmp_path / "codex")})
    assert (report["sessions"], report["duplicates"]) == (2, 0)
    assert summary(input=data) == summary("--exec", f"cat {claude}/s1.jsonl") == summary(claude)
    assert "Two files." in cli("tail", "--no-follow", claude).out
