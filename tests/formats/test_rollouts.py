"""Whatever failed, was refused or was aborted in Codex does not read as done."""

import json

import pytest
from hypothesis import given
from support.events import load, totals
from support.strategies import damaged
from support.transcripts import codex_turn, faults_in_translating


def response(kind, **fields):
    return "response_item", {"type": kind, **fields}


def event(kind, **fields):
    return "event_msg", {"type": kind, **fields}


def item(kind, call_id="c", /, **fields):
    return event("item_completed", item={"type": kind, "id": call_id, **fields})


def call(name, call_id="c", **arguments):
    return response("function_call", name=name, call_id=call_id, arguments=json.dumps(arguments))


def output(said, call_id="c"):
    return response("function_call_output", call_id=call_id, output=said)


def ran(status, said=""):
    return f"Chunk ID: 1\nWall time: 0.1 seconds\nProcess {status}\nOutput:\n{said}"


def script(status, said=""):
    return f"Script {status}\nWall time 0.1 seconds\nOutput:\n{said}"


def events(lines):
    journal = load(lines).journal
    return [journal.record(index) for index in range(journal.end)]


def outcomes(*payloads):
    """Each call as `name outcome`, in the order of their requests."""
    found = events(codex_turn(*payloads))
    ends = {e["cause"]: e["type"][5:] for e in found if e["id"].endswith("/end")}
    requests = [e for e in found if e["type"] == "tool.requested"]
    assert len(ends.keys() - {e["id"] for e in requests}) == 1  # the run's
    return ", ".join(f"{e['subject']} {ends.get(e['id'], 'open')}" for e in requests)


@pytest.mark.parametrize(
    ("name", "said", "outcome"),
    [
        ("nosuch", "unsupported call: nosuch", "failed"),
        ("update_plan", "failed to parse function arguments: missing field `plan`", "failed"),
        ("update_plan", "Plan updated", "completed"),
        ("update_goal", "cannot update goal because this thread has no goal", "failed"),
        ("view_image", "unable to locate image at `/a.png`: No such file", "failed"),
        ("apply_patch", "apply_patch verification failed: Failed to find expected lines", "failed"),
        ("apply_patch", "Success. Updated the following files:\nA a", "completed"),
        ("apply_patch", "patch rejected: writing is blocked by read-only sandbox", "denied"),
        ("shell", "aborted by user after 2.0s", "failed"),
        ("shell", "failed in sandbox LinuxSeccomp with execution error: denied", "denied"),
        ("shell", {"content": "No luck", "success": False}, "failed"),
        ("write_stdin", "write_stdin failed: Unknown process id 1", "failed"),
        ("exec_command", "approval policy is Never; reject command", "denied"),
        ("exec_command", "Command blocked by PreToolUse hook: no. Command: ls", "denied"),
        ("exec_command", 'exec_command failed: SandboxDenied { message: "no" }', "denied"),
        ("exec_command", ran("exited with code 0", "Exit code: 1\naborted by user"), "completed"),
        ("exec_command", ran("exited with code 1", "rejected by user"), "failed"),
        ("exec_command", ran("running with session ID 7"), "open"),
        ("exec", script("terminated"), "failed"),
        ("exec", script("completed", '{"exit_code":2,"wall_time_seconds":0.1}'), "failed"),
        ("send_message", "live agent path `/root/x` not found", "failed"),
        ("send_message", "", "completed"),
        ("followup_task", "Empty message can't be sent to an agent", "failed"),
        ("mcp__ci__status", "3 tests failed in the last build", "completed"),
        ("mcp__ci__status", "tool call error: no server", "failed"),
        ("read_file", "failed to parse is the title", "completed"),
        ("read_file", "failed to read file: No such file", "failed"),
        ("exec", script("failed", "Script error:\napproval policy is Never; reject"), "denied"),
        ("exec", script("completed", '{"wall_time_seconds":0.1,"exit_code":5}'), "failed"),
    ],
)
def test_an_outputs_words(name, said, outcome):
    assert outcomes(call(name), output(said)) == f"{name} {outcome}"


@pytest.mark.parametrize("has_output", [True, False])
@pytest.mark.parametrize(
    ("record", "outcome"),
    [
        (item("FileChange", status="failed", stderr="No room"), "failed"),
        (item("FileChange", status="declined"), "denied"),
        (item("CommandExecution", status="declined", exit_code=-1), "denied"),
        (item("McpToolCall", status="failed", error={"message": "No server"}), "failed"),
        (item("McpToolCall", error={"message": "user rejected MCP tool call"}), "denied"),
        (item("McpToolCall", status="completed"), "completed"),
        (item("DynamicToolCall", status="completed", success=False), "failed"),
        (item("CollabAgentToolCall", status="failed"), "failed"),
        (item("Extension", kind="image_gen.generation", status="failed"), "failed"),
        (event("patch_apply_end", call_id="c", success=False), "failed"),
        (event("exec_command_end", call_id="c", exit_code=2), "failed"),
        (event("mcp_tool_call_end", call_id="c", result={"Err": "No server"}), "failed"),
        (event("mcp_tool_call_end", call_id="c", result={"Ok": {"isError": True}}), "failed"),
    ],
)
def test_an_item_says_what_the_output_does_not(record, outcome, has_output):
    assert outcomes(call("x"), record, *[output("Some words")] * has_output) == f"x {outcome}"
    assert outcomes(call("x"), output("Some words"), record) == f"x {outcome}"


SEARCH = {"type": "search", "query": "mugs"}
STORIES = {
    "exec_command failed, write_stdin completed, write_stdin failed": [
        *[call("exec_command"), output(ran("running with session ID 7"))],
        *[call("write_stdin", "d", session_id=7), output(ran("running with session ID 7"), "d")],
        *[call("write_stdin", "e", session_id=7), output(ran("exited with code 3"), "e")],
    ],
    "exec_command failed": [
        *[call("exec_command"), output(ran("running with session ID 7"))],
        item("CommandExecution", status="failed", exit_code=3),
    ],
    "exec failed, wait failed": [
        *[call("exec"), output(script("running with cell ID 4"))],
        *[call("wait", "d", cell_id="4"), output(script("failed"), "d")],
    ],
    "exec completed, exec_command failed, count completed": [
        call("exec"),
        item("CommandExecution", "exec-1", command=["false"], status="failed", exit_code=1),
        item("McpToolCall", "exec-2", tool="count", status="completed"),
        output(script("completed", '{"wall_time_seconds":0.1,"exit_code":1}')),
    ],
    "web_search failed, web_search completed, web_search completed": [
        item("WebSearch", "ws_1", action=SEARCH),
        response("web_search_call", id="ws_1", status="failed", action=SEARCH),
        event("web_search_end", call_id="ws_2", action=SEARCH),
        response("web_search_call", status="completed", action=SEARCH),
        response("web_search_call", status="completed", action=SEARCH),
        event("web_search_end", call_id="ws_3", action=SEARCH),
    ],
    "tool_search completed, tool_search completed, image_generation failed": [
        response("tool_search_call", call_id="s", arguments={"query": "mugs"}),
        response("tool_search_output", call_id="s", status="completed", tools=[]),
        response("tool_search_call", call_id=None, arguments={"query": "cups"}),
        response("tool_search_output", call_id=None, status="completed", tools=[]),
        response("image_generation_call", id="ig_1", status="failed", result=""),
    ],
    "exec completed, exec_command completed, exec completed, exec_command failed": [
        *[call("exec"), item("CommandExecution", "exec-1"), output(script("completed"))],
        *[call("exec", "d"), item("CommandExecution", "exec-1", exit_code=1)],
        output(script("completed"), "d"),
    ],
    "x completed, x failed": [call("x"), output("Fine"), call("x"), output("aborted")],
}


@pytest.mark.parametrize("expected", STORIES)
def test_every_kind_of_call_counts_once_with_its_last_word(expected):
    assert outcomes(*STORIES[expected]) == expected


def test_a_refusal_gives_its_reason():
    said = 'exec_command failed: CreateProcess { message: "Rejected(\\"Not today.\\")" }'
    assert (
        events(codex_turn(call("exec_command"), output(said)))[-2]["data"]["rule"] == "Not today."
    )


def test_a_turn_that_ends_with_an_error_has_failed():
    end = events(codex_turn(error={"message": "Quota exceeded."}))[-1]
    assert (end["type"], end["data"]["error"]) == ("run.failed", {"message": "Quota exceeded."})


def test_a_turn_in_which_codex_died_did_not_finish():
    runs = totals(codex_turn()[:-1] + codex_turn(turn="v")[1:])["runs"]
    assert (runs["cancelled"], runs["finished"], runs["open"]) == (1, 1, 0)


def test_a_question_waits_until_its_output_or_the_end_of_its_turn():
    ask = call("request_user_input", questions=[{"question": "Which?"}])
    answered = codex_turn(ask, output('{"answers":{}}'))
    assert [request["prompt"] for request in totals(answered[:4])["waiting"]] == ["Which?"]
    assert totals(answered[:5])["waiting"] == totals(codex_turn(ask))["waiting"] == []


def test_two_threads_may_use_one_call_id():
    first, second = (codex_turn(call("x"), output("Fine"), thread=n, turn=n) for n in "ab")
    assert totals(load(second, load(first)))["tools"]["completed"] == 2


def test_two_threads_may_use_one_turn_id():
    first, second = (codex_turn(thread=name, turn="1") for name in "ab")
    assert totals(load(second, load(first)))["runs"]["finished"] == 2


@pytest.mark.parametrize("is_secret", [True, False, None])
def test_the_answer_to_a_secret_question_is_nowhere(is_secret):
    ask = call("request_user_input", questions=[{"question": "Key?", "isSecret": is_secret}])
    answer = output('{"answers":{"k":{"answers":["hunter2"]}}}')
    lines = codex_turn(answer) if is_secret is None else codex_turn(ask, answer)
    assert ("hunter2" in str(events(lines))) == (is_secret is False)


def spent(total):
    usage, running = {"input_tokens": 10}, {"input_tokens": total}
    return "token_usage_record", {"usage": usage, "thread_token_usage": running}


def counted(total):
    info = {"last_token_usage": {"input_tokens": 10}, "total_token_usage": {"input_tokens": total}}
    return event("token_count", info=info)


@pytest.mark.parametrize(
    "records",
    [
        [spent(10), counted(10), spent(20), spent(30), counted(20)],
        [counted(10), spent(10), counted(20), spent(20), counted(30), spent(30)],
        [spent(10), counted(10), counted(20), counted(30)],
        [spent(10), spent(10), spent(20), spent(30)],
    ],
)
def test_each_response_counts_once_whichever_records_tell_of_it(records):
    assert totals(codex_turn(*records))["tokens"]["input"] == 30


def test_a_fork_does_not_count_the_total_that_it_inherits():
    lines = codex_turn(counted(50), call("x"), counted(60))
    lines[0]["payload"]["history_base"] = {"thread_id": "parent"}
    assert totals(lines)["tokens"]["input"] == 10


@given(damaged(codex_turn(*sum(STORIES.values(), [spent(10), counted(10)])), 30))
def test_no_value_in_any_kind_of_call_raises(lines):
    assert faults_in_translating(lines) == []
