"""A transcript that is read from a cut leaves the same work open as one that is read whole."""

import random

import pytest
from support.events import jsonl
from support.shared import ROOT
from support.transcripts import ClaudeTranscript, codex_turn, write

from aep_tui.cli.inputs import Inputs
from aep_tui.index import abridged, recent
from aep_tui.index.history import History
from aep_tui.index.recent import Recent
from aep_tui.model.standing import Thresholds
from aep_tui.pacing import finish


@pytest.fixture(autouse=True)
def sizes(monkeypatch):
    """How much each reading took in. Small files count as large."""
    read, real = [], abridged.reading
    for module in (abridged, recent):
        monkeypatch.setattr(module, "LARGE_BYTES", 4000)
    monkeypatch.setattr(abridged, "_FIRST_BYTES", 500)
    monkeypatch.setattr(
        abridged, "reading", lambda *given: read.append(abridged.size_of(*given)) or real(*given)
    )
    return read


def work(history):
    tops = [top for part in finish(history.parts()) for top in part.briefs]
    return {
        top.name: (top.work, {one.name: one.work for one in top.family() if one.work.is_open})
        for top in tops
    }


def check():
    feeds = Inputs().usual_places()
    assert work(Recent(feeds, Thresholds(), [])) == work(History(feeds))


def grow(path, lines, steps):
    step = len(lines) // steps + 1
    for start in range(0, len(lines), step):
        with path.open("ab") as file:
            file.writelines(lines[start : start + step])
        check()


def long_session(seed, calls=60):
    chance, transcript = random.Random(seed), ClaudeTranscript()
    transcript.prompt("Go")
    for number in range(calls):
        transcript.use(f"t{number}", "Bash", {"command": chance.choice(["make"] * 3 + ["ls"])})
        if chance.random() < 0.95:
            transcript.result(f"t{number}", f"{number}" * 99, is_error=chance.random() < 0.7)
        if chance.random() < 0.1:
            transcript.reply("Done")
            transcript.prompt("More")
    return jsonl(transcript.records).splitlines(keepends=True)


def long_turn():
    def call(number):
        item = {"call_id": f"c{number}", "name": "shell", "arguments": f'{{"cmd": "ls {number}"}}'}
        kinds = "function_call", "function_call_output"
        return [("response_item", item | {"type": kind, "output": "x" * 99}) for kind in kinds]

    records = codex_turn(*(line for number in range(200) for line in call(number)))
    return jsonl(records[:-1]).splitlines(keepends=True)


@pytest.mark.parametrize("make", [lambda: long_session(0, 200), long_turn], ids=["claude", "codex"])
def test_a_growing_session_is_not_read_again_from_its_start(project, sizes, make):
    lines = make()
    grow(path := project / "s1.jsonl", lines[:-9], 20)
    sizes.clear()
    grow(path, lines[-9:], 1)
    assert 0 < sizes[0] < path.stat().st_size / 5


def test_loops_and_open_calls_outlast_a_cut(project):
    grow(project / "s1.jsonl", long_session(1), 60)


def test_a_file_that_is_written_anew_is_read_whole(project):
    grow(project / "s1.jsonl", long_session(2), 1)
    transcript = ClaudeTranscript()
    transcript.prompt("Go")
    transcript.use("q", "ExitPlanMode", {"plan": "Rest"})
    write(project, "s1", transcript.records + [{"type": "mode", "mode": "x" * 200}] * 500)
    check()


def test_a_finished_subagent_is_left_out_until_it_goes_on(project, sizes):
    def side(lines):
        marked = b'{"isSidechain": true, "agentId": "a", '
        return [marked + line[1:].replace(b"-uuid-", b"-side-") for line in lines]

    helper = ClaudeTranscript(ago=900)
    helper.prompt("Look")
    helper.reply("Found " * 9000)
    helper.prompt("Again")
    lines = side(jsonl(helper.records).splitlines(keepends=True))
    (folder := project / "s1/subagents").mkdir(parents=True)
    grow(project / "s1.jsonl", long_session(3), 1)
    grow(folder / "agent-a.jsonl", lines[:2], 1)
    sizes.clear()
    grow(folder / "agent-a.jsonl", lines[2:], 1)
    assert sizes[0] < 20_000
    assert "agent-a" in work(Recent(Inputs().usual_places(), Thresholds(), []))["s1"][1]


def test_the_cases(project):
    for path in sorted(ROOT.glob("tests/cases/c*/*.jsonl")):
        grow(copy := project / path.name, path.read_bytes().splitlines(keepends=True), 3)
        copy.unlink()


def test_real_transcripts(project, shared):
    for path in sorted((shared / "transcripts").rglob("*.jsonl")):
        grow(copy := project / path.name, path.read_bytes().splitlines(keepends=True), 12)
        copy.unlink()
