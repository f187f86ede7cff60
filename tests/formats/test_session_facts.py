"""What the two agents' transcripts say of their model, cost, context, title, branch and plan."""

import json
import subprocess
import sys

import pytest
from support.events import jsonl, load, rows, totals, unfold, view
from support.facts import dollars, facts, over_time
from support.shared import TOOLS
from support.transcripts import ClaudeTranscript, codex_turn, faults_in_translating

SONNET, OPUS = "claude-sonnet-4-5-20250929", "claude-opus-4-8"


def usage(fresh=0, output=0, read=0, written=0, hour=0, **more):
    return more | {
        "input_tokens": fresh,
        "output_tokens": output,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
        "cache_creation": {"ephemeral_1h_input_tokens": hour},
    }


def responses(*given, same_message=False):
    transcript = ClaudeTranscript()
    transcript.prompt("Go")
    for number, (model, used) in enumerate(given):
        transcript.use(f"t{number}", "Bash", {}, same_message=same_message and number > 0)
        transcript.records[-1]["message"] |= {"model": model, "usage": used}
    return transcript


def test_each_kind_of_token_has_its_price():
    records = responses((SONNET, usage(1000, 2000, 30_000, 9000, hour=4000))).records
    assert dollars(records) == pytest.approx((3000 + 30_000 + 9000 + 5000 * 3.75 + 4000 * 6) / 1e6)
    assert (facts(records).spending.cached, facts(records).context) == (30_000, 0.2)
    assert totals(records)["cost"] == {}


def test_a_long_request_costs_more_to_its_last_token_but_many_short_ones_do_not():
    grown = responses(*((SONNET, usage(250_000, n)) for n in (1, 1000)), same_message=True)
    assert dollars(grown.records) == pytest.approx(0.25 * 6 + 0.001 * 22.5)
    assert dollars(responses(*[(SONNET, usage(125_000))] * 2).records) == pytest.approx(0.25 * 3)


def test_a_window_once_seen_to_be_long_stays_so_after_a_compaction():
    transcript = responses(*((SONNET, usage(size)) for size in (100_000, 300_000, 50_000)))
    sizes = {"preTokens": 300_000, "postTokens": 20_000}
    boundary = {"type": "system", "subtype": "compact_boundary", "compactMetadata": sizes}
    records = transcript.records
    records.insert(3, records[0] | boundary | {"uuid": "boundary", "parentUuid": None})
    assert over_time(records, lambda f: f.context) == [None, 0.5, 0.3, 0.02, 0.05]


def test_a_change_of_model_and_fast_mode():
    given = (SONNET, usage(1000)), (OPUS, usage(1000)), (OPUS, usage(1000, speed="fast"))
    records = responses(*given, ("<synthetic>", usage())).records
    assert dollars(records) == pytest.approx((3 + 5 + 10) / 1000)
    assert over_time(records, lambda f: f.model) == [None, SONNET, OPUS]
    assert dollars(responses((SONNET, usage(1000, speed="fast"))).records) is None


@pytest.mark.parametrize(
    ("advisor", "cost"), [(OPUS, pytest.approx(0.9 + 0.75 + 0.025)), (None, None)]
)
def test_an_advisor_has_its_own_price_and_no_part_in_the_context(advisor, cost):
    advice = usage(150_000, 1000, type="advisor_message", model=advisor)
    parts = [usage(140_000, type="message"), advice, usage(160_000, type="message")]
    used = usage(300_000, iterations=parts)
    records = responses((SONNET, used), (SONNET, used), same_message=True).records
    shown = facts(records)
    assert (dollars(records), shown.spending.input) == (cost, 450_000)
    assert (shown.model, shown.context) == (SONNET, 0.8)


def title(kind, words, leaf=None):
    if kind == "summary":
        return {"type": kind, "summary": words, "leafUuid": leaf}
    return {"type": f"{kind}-title", f"{kind}Title": words, "sessionId": "s1"}


def test_the_person_s_title_overrules_the_agent_s_and_another_session_s_is_not_taken():
    first, *rest = responses((SONNET, usage(1))).records
    records = [
        *(title("summary", "Ours", first["uuid"]), title("summary", "Theirs", "elsewhere")),
        *(first, *rest, title("summary", "Later", first["uuid"]), title("ai", "Guess")),
        *(title("custom", "Mine"), title("ai", "Another guess"), title("custom", "Mine")),
    ]
    assert over_time(records, lambda f: f.title) == [None, "Ours", "Later", "Guess", "Mine"]
    assert facts([title("custom", "Named first"), first]).title == "Named first"


def test_bookkeeping_adds_no_row_and_is_no_sign_of_life():
    plain = responses((SONNET, usage(1))).records
    note = {"uuid": "note", "isMeta": True, "timestamp": "2099-01-01T00:00:00.000Z"}
    kept = [*plain, plain[0] | note | {"gitBranch": "topic"}, title("ai", "Tidy")]
    assert (facts(kept).branch, facts(kept).title) == ("topic", "Tidy")
    assert rows(unfold(view(kept))) == rows(unfold(view(plain)))
    assert facts(kept).session.last_time == facts(plain).session.last_time
    assert faults_in_translating(kept) == []
    assert totals(jsonl(kept * 2))["tokens"] == totals(plain)["tokens"]


def test_a_title_does_not_come_between_a_result_and_the_word_that_a_hook_refused_it():
    transcript = responses((SONNET, usage(1)))
    transcript.result("t0", "No", is_error=True)
    refusal = {"type": "hook_permission_decision", "decision": "deny", "toolUseID": "t0"}
    word = {"type": "attachment", "uuid": "word", "attachment": refusal, "parentUuid": None}
    records = [*transcript.records, title("ai", "Tidy"), word | {"sessionId": "s1"}]
    assert (totals(records)["tools"]["denied"], facts(records).title) == (1, "Tidy")


def test_the_branch_is_the_latest_and_head_is_none():
    records = responses(*[(SONNET, usage(1))] * 3).records
    for record, branch in zip(records, ["main", "topic", "", "HEAD"], strict=True):
        record["gitBranch"] = branch
    assert over_time(records, lambda f: f.branch) == ["main", "topic", None]


def planning(transcript, name, arguments, made=None, is_error=False):
    call = f"t{len(transcript.records)}"
    transcript.use(call, name, arguments)
    transcript.result(call, "Noted", is_error)
    transcript.records[-1]["toolUseResult"] = {"task": {"id": made}}


def test_a_list_of_things_to_do():
    (transcript := ClaudeTranscript()).prompt("Go")
    lists = ["pending"] * 2, ["pending", "in_progress"], ["in_progress"], ["completed"] * 2
    for statuses in lists:
        todos = [{"content": f"Do {n}", "status": status} for n, status in enumerate(statuses)]
        planning(transcript, "TodoWrite", {"todos": todos}, is_error=len(todos) == 1)
    assert over_time(transcript.records, lambda f: f.step) == ["", "1/2 Do 0", "2/2 Do 1", ""]


def test_tasks_left_from_an_earlier_turn_count_only_once_they_are_taken_up():
    (transcript := ClaudeTranscript()).prompt("Go")
    for name in "123":
        planning(transcript, "TaskCreate", {"subject": f"Do {name}"}, name)
    planning(transcript, "TaskUpdate", {"taskId": "1", "status": "deleted"})
    transcript.reply("Later.")
    transcript.prompt("Something else")
    planning(transcript, "TaskCreate", {"subject": "Do 4"}, "4")
    planning(transcript, "TaskUpdate", {"taskId": "3", "status": "in_progress"})
    assert over_time(transcript.records, lambda f: f.step) == [
        *("", "1/1 Do 1", "1/2 Do 1", "1/3 Do 1", "1/2 Do 2", "", "1/1 Do 4", "2/2 Do 3")
    ]


def count(total, **last):
    info = {"total_token_usage": {"input_tokens": total}, "last_token_usage": last}
    return "event_msg", {"type": "token_count", "info": info | {"model_context_window": 100_000}}


def test_codex_states_its_window_its_service_and_what_a_compaction_left():
    fast = {"model": "gpt-5.5", "service_tier": "priority"}
    records = codex_turn(
        ("turn_context", {"model": "gpt-5.1-codex"}),
        count(50_000, input_tokens=50_000, cached_input_tokens=40_000, output_tokens=1000),
        ("event_msg", {"type": "thread_settings_applied", "thread_settings": fast}),
        ("turn_context", {"model": "gpt-5.5"}),
        count(130_000, input_tokens=80_000),
        ("compacted", {}),
        count(130_000, input_tokens=0, total_tokens=6000),
    )
    records = [record | {"timestamp": "2026-11-02T10:00:00Z"} for record in records]
    records[0]["payload"]["git"] = {"branch": "topic"}
    assert dollars(records) == pytest.approx(0.0125 + 0.005 + 0.01 + 0.08 * 12.5)
    assert over_time(records, lambda f: f.context) == [None, 0.5, 0.8, 0.5, 0.06]
    assert (facts(records).model, facts(records).branch) == ("gpt-5.5", "topic")


@pytest.mark.parametrize(
    ("output", "steps"),
    [("Plan updated", ["", "2/2 Test", ""]), ("unsupported call: update_plan", [""])],
)
def test_codex_s_plan(output, steps):
    plan = [{"step": "Read", "status": "completed"}, {"step": "Test", "status": "in_progress"}]
    call = {"type": "function_call", "call_id": "c", "name": "update_plan"}
    records = codex_turn(
        ("response_item", call | {"arguments": json.dumps({"plan": plan})}),
        ("response_item", {"type": "function_call_output", "call_id": "c", "output": output}),
    )
    assert over_time(records, lambda f: f.step) == steps


def test_the_real_claude_code_reckons_the_same_cost(home, tmp_path, real_environment, require):
    for program in ("node", "npm", "bwrap"):
        require(program)
    steps = [{"tool": "TaskCreate", "input": {"subject": "Read", "description": "All of it"}}]
    (script := tmp_path / "steps.json").write_text(json.dumps([*steps, {"say": "Done."}]))
    tasks = "--env", "CLAUDE_CODE_ENABLE_TODO_TOOLS=1"
    launcher = sys.executable, TOOLS / "real_agent.py", "claude-code", home, script, *tasks
    arguments = "-p", "Go", "--name", "Tidy", "--output-format", "json"
    said = subprocess.check_output(
        [*launcher, "--", *arguments], env=real_environment, stdin=subprocess.DEVNULL, timeout=300
    )
    (path,) = home.glob(".claude/projects/*/*.jsonl")
    store = load(path.read_bytes())
    assert dollars(store) == pytest.approx(json.loads(said)["total_cost_usd"])
    assert (facts(store).title, facts(store).branch) == ("Tidy", None)
    assert over_time(store, lambda f: f.step) == ["", "1/1 Read", ""]
