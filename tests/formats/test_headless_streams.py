"""Claude Code's and Codex's streams, alone and beside the transcripts of the same runs."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
from support.events import jsonl, load, totals
from support.running import cli
from support.shared import TOOLS

from aep_tui.formats.shared import Shared
from aep_tui.formats.translator import Translator
from aep_tui.model.store import Store
from aep_tui.pacing import finish
from aep_tui.protocol.reader import Reader

FIRST = [{"shell": "echo 'a b'"}, {"shell": "ls no-such-folder"}, {"say": "Done."}]
SECOND = [*FIRST[:2], {"shell": "echo again"}, {"say": "Twice.", "think": "Hm."}]
STREAM = ["--output-format", "stream-json", "--verbose"]
CLAUDE = ["-p", "go", "--allowedTools", "Bash", *STREAM]
CODEX = ["exec", "--json", "--skip-git-repo-check", "-s", "danger-full-access"]
KEPT = {"claude-code": ".claude/projects", "codex": ".codex/sessions"}
RUNS = {
    "claude-code": (CLAUDE, [*CLAUDE, "--continue", "--include-partial-messages"]),
    "codex": ([*CODEX, "go"], [*CODEX, "resume", "--last", "more"]),
}


@pytest.fixture
def run(require, tmp_path, real_environment):
    for program in ("node", "npm", "bwrap"):
        require(program)

    def run(agent, steps, arguments, name):
        Path("steps.json").write_text(json.dumps(steps))
        command = [sys.executable, TOOLS / "real_agent.py", agent, tmp_path / "sealed"]
        quiet = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "timeout": 300}
        command += ["steps.json", "--", *arguments]
        Path(name).write_bytes(subprocess.check_output(command, env=real_environment, **quiet))
        return Path(name)

    return run


def counts(report):
    found = {part: {k: n for k, n in report[part].items() if n} for part in ("runs", "tools")}
    return found | {"sessions": report["sessions"], "tokens": report["tokens"]}


def summary(*paths):
    store, shared = Store(), Shared()
    for path in paths:
        for batch in Reader(Translator(str(path), shared)).read_all(path.read_bytes()):
            store.take(batch)
        finish(shared.forget())  # as under --keep
    finish(store.settle())
    return totals(store)


def strict_summary(*paths):
    result = cli("summary", "--json", "--strict", *paths)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def in_turns(paths, seed):
    """As if each were being followed, a few lines at a time."""
    store, shared, chance = Store(), Shared(), random.Random(seed)
    left = {Reader(Translator("-", shared)): p.read_bytes().splitlines(True) for p in paths}
    while readers := [reader for reader, lines in left.items() if lines]:
        reader, count = chance.choice(readers), chance.randint(1, 6)
        chunk, left[reader] = b"".join(left[reader][:count]), left[reader][count:]
        for batch in [*reader.feed(chunk), reader.settle()]:
            store.take(batch)
    finish(store.settle())
    return totals(store)


@pytest.mark.parametrize("agent", RUNS)
def test_a_run_and_its_resumption_count_once_however_they_are_seen(agent, run, tmp_path):
    first = run(agent, FIRST, RUNS[agent][0], "first.jsonl")
    [kept] = tmp_path.glob(f"sealed/{KEPT[agent]}/**/*.jsonl")
    live = [counts(in_turns([first, kept], seed)) for seed in range(20)]
    assert live == [counts(summary(first))] * 20

    second = run(agent, SECOND, RUNS[agent][1], "second.jsonl")
    (both := Path("both.jsonl")).write_bytes(first.read_bytes() + second.read_bytes())
    requests = len((tmp_path / "sealed/model.jsonl").read_text().splitlines())
    truth = {
        "sessions": 1,
        "runs": {"finished": 2},
        "tools": {"completed": 2, "failed": 1},
        "tokens": {"input": 1000 * requests, "output": 50 * requests},
    }
    for streams in ([both], [first, second], [both, both]):
        assert counts(summary(*streams)) == truth
    for streams in ([both], [first], [second], [second, first]):
        before, after = summary(*streams, kept), summary(kept, *streams)
        assert counts(before) == counts(after) == truth
        assert before["cost"] == after["cost"]
    assert counts(strict_summary(second, kept)) == truth
    assert b" go " in cli("sessions", both, kept).stdout
    if agent == "claude-code":
        reported = json.loads(second.read_bytes().splitlines()[-1])["total_cost_usd"]
        assert summary(both, kept)["cost"] == {"USD": pytest.approx(reported)}


def test_subagents_and_denials_count_once(run, tmp_path):
    task = {"description": "d", "prompt": "sub", "subagent_type": "general-purpose"}
    steps = [{"shell": "touch /tmp/outside"}, {"tool": "Agent", "input": task}, {"say": "Done."}]
    stream = run("claude-code", steps, ["-p", "go", *STREAM], "out.jsonl")
    kept = tmp_path / "sealed/.claude/projects"
    alone, truth = summary(stream), strict_summary(kept)
    assert (alone["sessions"], alone["tools"]["denied"]) == (truth["sessions"], 2)
    assert alone["tokens"] == truth["tokens"]
    for report in (strict_summary(stream, kept), strict_summary(kept, stream)):
        assert (counts(report), report["cost"]) == (counts(truth), alone["cost"])


def test_patches_and_plans_count_once(run, tmp_path):
    def patch(change):
        return {"shell": f"apply_patch <<'EOF'\n*** Begin Patch\n{change}\n*** End Patch\nEOF"}

    plan = {"tool": "update_plan", "input": {"plan": [{"step": "a", "status": "pending"}]}}
    steps = [plan, patch("*** Update File: a\n@@\n-x\n+y"), patch("*** Add File: a\n+x")]
    arguments = [*CODEX, "-c", "tools.update_plan.enabled=true", "go"]
    stream = run("codex", steps, arguments, "out.jsonl")
    [kept] = tmp_path.glob(f"sealed/{KEPT['codex']}/**/*.jsonl")
    truth = counts(summary(kept))
    assert truth["tools"] == {"completed": 2, "failed": 1}
    assert counts(summary(stream, kept)) == counts(summary(kept, stream)) == truth


def result(**more):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 5, "output_tokens": 2}
    ids = {"type": "result", "subtype": "success", "session_id": "s", "uuid": "u"}
    return ids | {"usage": usage, "total_cost_usd": 0.5, "result": "Hi."} | more


def test_a_result_by_itself_is_a_run():
    report = totals([result()])
    assert (report["tokens"], report["cost"]) == ({"input": 15, "output": 2}, {"USD": 0.5})
    assert totals([result(is_error=True, errors=7)])["runs"]["failed"] == 1


def test_a_cost_that_takes_in_earlier_runs_is_not_this_ones():
    assert not totals([result(modelUsage={"m": {"outputTokens": 9}})])["cost"]


def test_a_saved_stream_with_no_times_has_its_files():
    lines = [{"type": "thread.started", "thread_id": "t"}, {"type": "turn.started"}]
    lines += [{"type": "error", "message": "Reconnecting"}, {"type": "turn.failed", "error": 3}]
    (path := Path("out.jsonl")).write_bytes(jsonl(lines))
    os.utime(path, (86400, 86400))
    translate = Translator(str(path))
    events = [event for line in lines for event in translate(line)]
    assert {event["time"] for event in events} == {"1970-01-02T00:00:00.000Z"}
    assert totals(load(lines))["runs"]["failed"] == 1
