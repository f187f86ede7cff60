"""A transcript that is read from a cut leaves the same work open as one that is read whole."""

import random

import pytest
from support.events import jsonl
from support.shared import ROOT
from support.transcripts import ClaudeTranscript, write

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


def test_a_growing_session_is_not_read_again_from_its_start(project, sizes):
    lines = long_session(0, 200)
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


def test_the_cases(project):
    for path in sorted(ROOT.glob("tests/cases/c*/*.jsonl")):
        grow(copy := project / path.name, path.read_bytes().splitlines(keepends=True), 3)
        copy.unlink()


def test_real_transcripts(project, shared):
    for path in random.Random(0).sample(sorted((shared / "transcripts").rglob("*.jsonl")), 8):
        grow(copy := project / path.name, path.read_bytes().splitlines(keepends=True), 5)
        copy.unlink()
