"""Claude Code's harder transcripts: gateways, copies, refusals, questions and subagents."""

import json
import os

import pytest
from hypothesis import given
from support.events import jsonl, load, totals
from support.running import cli, summary, until, watching
from support.strategies import damaged
from support.transcripts import ClaudeTranscript, faults_in_translating

from aep_tui.feeds.files.feed import Files

RANDOM = "01A2b3C4d5E6f7G8h9J0k1L2"


def events(records, prefix=""):
    journal = load(records).journal
    found = map(journal.record, range(journal.end))
    return [event for event in found if event["type"].startswith(prefix)]


def write(path, records, age=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(jsonl(records))
    os.utime(path, (1e9 - age,) * 2)
    return path


def turns(session, number=1, name="Bash", ids=None):
    """With `ids`, every message and call has that one."""
    transcript = ClaudeTranscript(session)
    for turn in range(number):
        transcript.prompt(f"Prompt {turn}")
        transcript.use(ids or f"t{turn}", name, {"command": "ls"})
        transcript.result(ids or f"t{turn}", "mugs")
        transcript.reply("Done.")
    parent = None
    for record in transcript.records:
        record["parentUuid"], record["uuid"] = parent, (parent := f"{session}-{record['uuid']}")
        if ids and record["type"] == "assistant":
            record["message"]["id"] = ids
    return transcript.records


def side(records, agent_id, session="s"):
    return [r | {"isSidechain": True, "agentId": agent_id, "sessionId": session} for r in records]


def sessions_of(event_type, *sources):
    lines = cli("tail", "--no-follow", "--json", *sources).stdout.splitlines()
    return sorted(e["session"] for e in map(json.loads, lines) if e["type"] == event_type)


@pytest.mark.parametrize("ids", ["call_0", RANDOM])
def test_ids_that_a_gateway_repeats_are_not_duplicates(tmp_path, ids):
    paths = [write(tmp_path / f"{name}.jsonl", turns(name, 2, ids=ids)) for name in "ab"]
    report = summary("--strict", *paths)
    assert (report["tools"]["completed"], report["tokens"]) == (4, {"input": 880, "output": 8})


def test_ids_that_are_unique_name_the_events_so_that_recordings_match():
    ids = {event["id"] for event in events(turns("s", ids=RANDOM)[:2])}
    assert ids >= {f"{RANDOM}/request", f"{RANDOM}/usage/1"}


def test_a_response_whose_calls_and_results_alternate_counts_once():
    transcript = ClaudeTranscript()
    transcript.prompt("Go")
    for number in range(2):
        transcript.use(f"t{number}", "Read", {}, same_message=bool(number))
        transcript.result(f"t{number}", "mugs")
    assert totals(transcript.records)["tokens"] == {"input": 110, "output": 1}


@pytest.mark.parametrize(
    ("marks", "age"), [({}, -1), ({}, 1), ({"forkedFrom": {"sessionId": "a"}}, 1)]
)
def test_a_fork_beside_its_original_counts_once_and_has_no_faults(tmp_path, marks, age):
    original = turns("a", 2)
    copied = [record | marks | {"sessionId": "b"} for record in original[:4]]
    write(tmp_path / "p/a.jsonl", original)
    write(tmp_path / "p/b.jsonl", copied + turns("b"), age)
    report = summary("--strict", tmp_path / "p")
    assert (report["sessions"], report["runs"]["finished"], report["faults"]) == (2, 3, [])
    assert report["tokens"] == {"input": 660, "output": 6}
    if marks:
        assert sessions_of("run.started", tmp_path / "p") == ["a", "a", "b"]


def test_a_branch_need_not_copy_every_record(tmp_path):
    original = turns("a", 3)
    marks = {"forkedFrom": {"sessionId": "a"}, "sessionId": "b"}
    write(tmp_path / "p/a.jsonl", original, age=1)
    write(tmp_path / "p/b.jsonl", [r | marks for r in original[:4] + original[8:]] + turns("b"))
    assert summary("--strict", tmp_path / "p")["faults"] == []


def test_a_session_that_goes_on_in_another_file_has_no_faults(tmp_path):
    records = turns("a", 3)
    write(tmp_path / "p/a.jsonl", records[:8], age=1)
    write(tmp_path / "p/b.jsonl", records[4:])
    report = summary("--strict", tmp_path / "p")
    assert (report["sessions"], report["runs"]["finished"], report["faults"]) == (1, 3, [])


@pytest.mark.parametrize("folder", ["s/subagents", "."])
@pytest.mark.parametrize("named", ["folder", "parent", "both"])
def test_a_side_file_comes_with_its_parent_and_leaves_it_its_history(tmp_path, folder, named):
    history = turns("s")
    parent = write(tmp_path / "p/s.jsonl", history)
    aside = side(history[:2] + turns("x"), "aside")  # asked in mid-call
    aside = write(tmp_path / "p" / folder / "agent-aside.jsonl", aside, age=1)
    if named != "folder":
        write(tmp_path / "p/agent-other.jsonl", side(turns("y"), "other", "elsewhere"))
    sources = {"folder": [parent.parent], "parent": [parent], "both": [aside, parent]}[named]
    assert sessions_of("run.finished", *sources) == ["agent-aside", "s"]
    assert summary("--strict", *sources)["tools"]["completed"] == 2


async def test_a_subagent_that_appears_later_comes_with_its_parent(tmp_path):
    async with watching(Files([str(write(tmp_path / "s.jsonl", turns("s")))])) as intake:
        await until(lambda: intake.store.named("s"))
        write(tmp_path / "s/subagents/agent-a.jsonl", side(turns("x"), "a"))
        await until(lambda: intake.store.named("agent-a"))


ESCAPED = {
    "version": "2.1.328",
    "toolDenialKind": "user-rejected",
    "toolUseResult": "User rejected tool use",
}


def decided(decision, source="config"):
    return {"permissionDecision": {"decision": decision, "source": source}}


@pytest.mark.parametrize(
    ("said", "is_error", "marks", "outcome"),
    [
        ("Not today.", True, decided("reject", "user_reject"), "denied"),
        ("Not today.", True, {"toolDenialKind": "automode-blocked"}, "denied"),
        ("PreToolUse:Bash hook error: [check]: no", True, {}, "denied"),
        ("Execution stopped by PreToolUse hook: no", True, {}, "denied"),
        ("Permission denied by PermissionRequest hook", True, {}, "denied"),
        ("Permission to use the key is missing", True, decided("accept"), "failed"),
        ("The user doesn't want to proceed", True, decided("accept"), "failed"),
        ("The user doesn't want to", True, ESCAPED, "failed"),
        ("The user doesn't want to", True, ESCAPED | {"toolDenialBeforeRun": True}, "denied"),
        ("The user doesn't want to", True, ESCAPED | {"version": "2.1.99"}, "denied"),
        ("Stopped", True, {"toolDenialKind": "interrupted"}, "failed"),
        ("Half of it", False, {"toolUseResult": {"interrupted": True}}, "failed"),
        ("The user doesn't want to, says the file", False, decided("accept"), "completed"),
    ],
)
def test_refusals_and_interruptions(said, is_error, marks, outcome):
    records = turns("s")
    records[2] |= marks
    records[2]["message"]["content"][0] |= {"content": said, "is_error": is_error}
    request, end = events(records, "tool.")
    assert (end["type"], end["cause"]) == (f"tool.{outcome}", request["id"])
    assert end["data"].get("rule") == (said if outcome == "denied" else None)


@pytest.mark.parametrize("name", ["AskUserQuestion", "ExitPlanMode"])
def test_a_question_waits_until_its_result_or_the_end_of_its_turn(name):
    records = turns("s", 2, name)
    request, question = events(records[:2], ("tool.", "attention."))
    assert (question["cause"], question["data"]["respond_via"]) == (request["id"], ["oob"])
    endings = records[:3], [*records[:2], records[4]]
    resolutions = [events(ending, "attention.resolved")[0]["data"] for ending in endings]
    assert resolutions == [{"resolution": "answered"}, {"resolution": "dismissed"}]


def test_a_result_whose_call_never_comes_is_still_shown():
    records = turns("s")
    assert totals([records[0], *records[2:]])["tools"]["completed"] == 1


def notifications(status):
    words = f"<task-notification>\n<task-id>a</task-id>\n<status>{status}</status>"
    place = {"sessionId": "s", "uuid": "n", "parentUuid": None}
    return [
        {"type": "queue-operation", "operation": "enqueue", "sessionId": "s", "content": words},
        {"type": "attachment", **place, "attachment": {"type": "queued_command", "prompt": words}},
        {"type": "user", **place, "message": {"content": words}},
    ]


def launching():
    records = turns("s", name="Agent")
    records[2]["toolUseResult"] = {"status": "async_launched", "agentId": "a"}
    return records


@pytest.mark.parametrize("form", range(3))
@pytest.mark.parametrize(
    ("status", "state"), [("completed", "finished"), ("failed", "failed"), ("killed", "cancelled")]
)
def test_a_background_subagent_ends_as_its_notification_says(form, status, state):
    before = load(launching(), load(side(turns("x")[:3], "a")))
    assert totals(before)["runs"]["open"] == 1
    runs = totals(load([*launching(), notifications(status)[form]], before))["runs"]
    assert runs[state] == 1 + (state == "finished")


def test_a_local_command_in_mid_turn_does_not_end_the_turn():
    said = {
        "subtype": "local_command",
        "content": "<local-command-stdout>ok</local-command-stdout>",
    }
    output = {"type": "system", "sessionId": "s", "uuid": "c", "parentUuid": None, **said}
    assert totals([*turns("s")[:2], output])["runs"]["open"] == 1


@given(damaged([*turns("s", name="AskUserQuestion"), *launching(), *notifications("failed")], 30))
def test_no_value_in_these_records_raises(lines):
    assert faults_in_translating(lines) == []


def forked(records, session):
    """As the SDK copies them: each with a new `uuid`, and the old one beside it."""
    return [
        record
        | {"sessionId": session, "uuid": f"{session}{record['uuid']}"}
        | {"parentUuid": record["parentUuid"] and f"{session}{record['parentUuid']}"}
        | {"forkedFrom": {"sessionId": record["sessionId"], "messageUuid": record["uuid"]}}
        for record in records
    ]


@pytest.mark.parametrize("age", [1, -1])
def test_a_fork_with_new_uuids_counts_once(tmp_path, age):
    write(tmp_path / "p/a.jsonl", original := turns("a"))
    write(tmp_path / "p/b.jsonl", (fork := forked(original, "b") + turns("b")), age)
    write(tmp_path / "p/c.jsonl", forked(fork, "c"), -2)
    report = summary("--strict", tmp_path / "p")
    assert (report["tools"]["completed"], report["tokens"]["input"]) == (2, 440)


def test_two_sessions_may_use_the_same_uuids(tmp_path):
    first, second = turns("a"), [record | {"sessionId": "b"} for record in turns("a")]
    second[0]["message"]["content"] = "Something else"
    paths = write(tmp_path / "p/a.jsonl", first), write(tmp_path / "p/b.jsonl", second)
    for report in summary("--strict", *paths), totals(first + second):
        assert (report["sessions"], report["tokens"]["input"]) == (2, 440)


@pytest.mark.parametrize("ids", ["r", RANDOM])
def test_a_gateway_may_repeat_its_request_ids_too(ids):
    records = [record | {"requestId": ids} for record in turns("s", 2, ids=ids)]
    records[6]["message"]["content"][0]["is_error"] = True
    tools = totals(records)["tools"]
    assert (tools["completed"], tools["failed"]) == (1, 1)


@pytest.mark.parametrize("ids", [None, RANDOM])
@pytest.mark.parametrize("age", [1, -1])
def test_a_fork_taken_in_mid_call_has_no_faults(tmp_path, age, ids):
    write(tmp_path / "p/a.jsonl", original := turns("a", ids=ids))
    copied = [record | {"sessionId": "b"} for record in original[:2]]
    write(tmp_path / "p/b.jsonl", copied + turns("b"), age)
    tools = summary("--strict", tmp_path / "p")["tools"]
    assert (tools["completed"], tools["open"]) == (2, 0)


@pytest.mark.parametrize("is_live", [False, True])
@pytest.mark.parametrize(
    ("said", "state"), [("API Error", "failed"), ("[Request interrupted by user]", "cancelled")]
)
def test_a_subagent_that_no_result_names_ends_with_its_call(said, state, is_live):
    parent, child = turns("s", name="Agent"), side(turns("x")[:2], "a")
    parent[1]["message"]["content"][0]["input"] = {"prompt": "Prompt 0"}
    parent[2]["message"]["content"][0] |= {"content": said, "is_error": True}
    child = [record | {"timestamp": parent[1]["timestamp"]} for record in child]
    runs = totals(parent[:2] + child + parent[2:] if is_live else parent + child)["runs"]
    assert (runs["open"], runs[state]) == (0, 1)


def test_a_subagents_last_reply_may_be_stamped_after_its_result():
    parent, child = turns("s", name="Agent"), side(turns("x")[::3], "a")
    parent[1]["message"]["content"][0]["input"] = {"prompt": "Prompt 0"}
    child[0]["timestamp"], child[1]["message"]["stop_reason"] = parent[1]["timestamp"], None
    assert totals(parent + child)["runs"]["finished"] == 2


def test_a_hooks_refusal_may_follow_the_result():
    records = turns("s")
    records[2]["message"]["content"][0] |= {"content": "Not today", "is_error": True}
    denial = {"type": "hook_permission_decision", "decision": "deny", "toolUseID": "t0"}
    word = {"type": "attachment", "sessionId": "s", "uuid": "n", "parentUuid": None}
    assert totals(records[:3])["tools"]["failed"] == 1
    end = events([*records[:3], word | {"attachment": denial}], "tool.")[-1]
    assert (end["type"], end["data"]["rule"]) == ("tool.denied", "Not today")


def test_a_turn_that_only_retried_did_not_finish():
    records = turns("s", 2)
    retry = {"type": "system", "subtype": "api_error", "sessionId": "s", "uuid": "r"}
    runs = totals([records[0], retry | {"parentUuid": None}, *records[4:]])["runs"]
    assert (runs["cancelled"], runs["finished"]) == (1, 1)
