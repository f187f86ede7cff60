"""The rules that translate OpenCode, on a captured stream and on what a server would tell."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from support.events import load, totals, view
from support.strategies import damaged

from aep_tui.formats.opencode import asking
from aep_tui.formats.opencode.calls import ENDS_RUN
from aep_tui.formats.opencode.stream import passed_on
from aep_tui.pacing import finish
from aep_tui.query.audit.ledger import Ledger

RUN = list(map(json.loads, Path(__file__).with_name("run.jsonl").read_text().splitlines()))
SESSION, NOW = RUN[0]["sessionID"], RUN[-1]["timestamp"]


def permission(number, *patterns, always=("git *",)):
    about = {"permission": "bash", "patterns": list(patterns), "always": list(always)}
    return {"id": f"per_2e1b6960{number}001", **about}


def events(records, kind):
    journal = load(records).journal
    return [one for one in map(journal.record, range(journal.end)) if one["type"] == kind]


def test_a_stream_read_twice_counts_once_and_another_run_apart():
    once, twice = load(RUN), load([*RUN, *RUN])
    assert (twice.journal.end, twice.collisions) == (once.journal.end, set())
    other = json.loads(json.dumps(RUN).replace("_2e1b6", "_2e1b7"))
    assert totals([*RUN, *other])["runs"]["finished"] == 2


def test_an_error_fails_its_run_even_before_any_reply():
    error = {"name": "APIError", "data": {"message": "overloaded"}}
    line = {"type": "error", "timestamp": NOW + 5, "sessionID": SESSION, "error": error}
    for before in [], RUN[:3], RUN:
        (failed,) = events([*before, line, line], "run.failed")
        assert failed["data"]["error"]["message"] == "overloaded"


@given(damaged(RUN))
def test_a_field_of_the_wrong_type_is_no_fault_of_ours(records):
    assert not [skip for _, skip in load(records).skipped.latest if skip.reason.name == "OUR_FAULT"]


@pytest.mark.parametrize(
    ("option", "ours"), [("deny", [True, True, True]), ("always_allow", [True, True, False])]
)
def test_what_our_answer_settles_too_is_recorded_as_ours(option, ours):
    asked = [permission(0, "git log"), permission(1, "git"), permission(2, "git log", "gitk")]
    said = {"command": "c", "request": asked[0]["id"], "answer": {"option": option}}
    replies = [{"requestID": one["id"], "reply": asking.REPLIES[option]} for one in asked]
    records = [
        *RUN[:1],
        *(passed_on("asked", SESSION, NOW, request=one) for one in asked),
        passed_on("commanded", SESSION, NOW, **said),
        *(passed_on("replied", SESSION, NOW, reply=one) for one in replies),
    ]
    assert [one["cause"] == "c" for one in events(records, "attention.answered")] == ours


def test_always_is_offered_only_where_its_patterns_can_be_read_whole():
    def labels(*always):
        return [one["label"] for one in asking.card(permission(0, "a", always=always))["options"]]

    assert labels() == labels("x" * 300) == ["Allow", "Deny"]
    assert '"a\\", \\"b", "*" (anything),' in labels('a", "b', "*")[2]


def test_a_request_that_comes_before_its_call_is_placed_after_it():
    part = RUN[1]["part"] | {"state": {"status": "running", "input": {"workdir": "/etc"}}}
    request = permission(0, "ls") | {"id": "per_2e1b6947c001", "tool": part}
    records = [
        RUN[0],
        passed_on("asked", SESSION, NOW, request=request, can_wait=True),
        passed_on("part", SESSION, NOW, part=part),
    ]
    (call,), (asked,) = events(records, "tool.requested"), events(records, "attention.requested")
    assert asked["cause"] == call["id"]
    assert asked["epoch"] > call["epoch"]


@pytest.mark.parametrize(("code", "failed"), [("2.0", 1), ('"2"', 1), ("null", 1), ('"0"', 0)])
def test_a_command_has_failed_however_its_exit_code_is_spelled(code, failed):
    records = json.loads(json.dumps(RUN).replace('"exit": 2', f'"exit": {code}'))
    assert totals(records)["tools"]["failed"] == failed


def decided(*, is_seen_asking=True, **ending):
    """The one decision about a call that ends so, with no word of an answer."""
    part = RUN[1]["part"]
    request = permission(0, "ls") | {"tool": part}
    running = passed_on("part", SESSION, NOW, part=part | {"state": {"status": "running"}})
    asked = [passed_on("asked", SESSION, NOW, request=request)] * is_seen_asking
    ended = passed_on("part", SESSION, NOW, part=part | {"state": ending})
    finish((ledger := Ledger(view([RUN[0], running, *asked, ended]))).update())
    (entry,) = map(ledger.entry, ledger.lines)
    return entry


def test_a_past_denial_does_not_say_where_it_was_made():
    entry = decided(is_seen_asking=False, status="error", error=ENDS_RUN[0])
    assert (entry.outcome, entry.where, entry.by) == ("denied", "", "")


def test_a_call_that_ran_and_failed_was_answered_but_one_that_was_stopped_was_not():
    assert decided(status="completed", metadata={"exit": 2}).outcome == "answered"
    assert decided(status="error", metadata={"interrupted": True}).outcome == "dismissed"
