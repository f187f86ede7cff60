"""Totals that are added up from parts, cached or not, are those of reading everything together."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest
from support.events import Agent
from support.running import cli, summary
from support.shared import ROOT
from support.transcripts import conversation, rollout, write

from aep_tui.cli import summary as command
from aep_tui.cli.inputs import Inputs
from aep_tui.feeds.intake import Intake
from aep_tui.index import history, workers
from aep_tui.model.store import Store
from aep_tui.pacing import finish

CASES = sorted((ROOT / "tests/cases").rglob("*.jsonl"))


@pytest.fixture
def read(monkeypatch):
    """The names of the files that have been read. New files count as settled."""
    names, real = [], workers.read
    monkeypatch.setattr(history, "_SETTLED_NS", -(10**9))
    monkeypatch.setattr(history, "_NAMES_AT_ONCE", 50)
    monkeypatch.setattr(
        workers, "read", lambda files: names.extend(Path(f.path).stem for f in files) or real(files)
    )
    return names


def indexed(since="all"):
    return command._from_index(Inputs(since=since))


def together(since="all"):
    return command._from_intake(Intake(Store(), Inputs(since=since).usual_places()), strict=False)


def scatter(paths, folder, seed):
    """Overlapping stretches of each, in files of their own, as resuming and forking leave them."""
    chance = random.Random(seed)
    for number, path in enumerate(paths):
        lines = path.read_bytes().splitlines(keepends=True)
        cut = chance.randint(0, len(lines))
        for side, stretch in enumerate((lines[:cut], lines[chance.choice([0, cut // 2, cut]) :])):
            (copy := folder / f"{number}-{side}.jsonl").write_bytes(b"".join(stretch))
            os.utime(copy, (chance.uniform(1e9, 2e9),) * 2)


@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_however_a_case_is_cut_into_files(project, read, path):
    write(project, "other", conversation("other"))
    for seed in range(3):
        scatter([path], project, seed)
        assert indexed() == indexed() == together()


def test_however_real_transcripts_are_cut_into_files(project, read, shared):
    paths = sorted((shared / "transcripts").rglob("*.jsonl"))
    for seed in range(2):
        scatter(paths, project, seed)
        assert indexed() == indexed() == together()


def test_word_of_a_subagents_end_may_be_in_a_file_that_shares_nothing_else(project, read):
    first = conversation("first")
    first[2]["toolUseResult"] = {"agentId": "a1", "status": "async_launched"}
    child = conversation("child")[0] | {"sessionId": "first", "isSidechain": True, "agentId": "a1"}
    write(project, "first", first, age=9)
    write(project, "child", [child], age=8)
    before = indexed()
    words = "<task-notification><task-id>a1</task-id><status>failed</status>"
    write(project, "later", conversation("later", words))
    assert indexed() == together()
    assert indexed()["runs"]["failed"] == before["runs"]["failed"] + 1


@pytest.mark.parametrize("is_child_first", [True, False])
def test_parents_that_name_one_subagent_are_read_together_only_once_it_exists(
    project, read, is_child_first
):
    child = conversation("agent-a1")[:1]
    if is_child_first:
        write(project, "child", child, age=20)
        indexed()
    for name in "ab":
        parent = conversation(name)
        parent[2]["toolUseResult"] = {"agentId": "a1", "status": "completed"}
        write(project, name, parent, age=9)
    if not is_child_first:
        assert (indexed(), sorted(read)) == (together(), ["a", "b"])
        write(project, "child", child, age=20)
    assert indexed() == together()
    assert indexed()["runs"]["finished"] == 1


def test_only_what_has_changed_is_read_again_with_what_it_shares(project, read):
    for name in "abc":
        write(project, name, conversation(name), age=9)
    write(project, "codex", rollout("thread", "turn"))
    assert (indexed(), sorted(read)) == (together(), ["a", "b", "c", "codex"])
    read.clear()
    assert (indexed(), read) == (together(), [])
    write(project, "fork", [record | {"sessionId": "fork"} for record in conversation("a")])
    assert (indexed(), read) == (together(), ["fork", "a", "fork"])
    read.clear()
    (project / "a.jsonl").unlink()
    assert (indexed(), read) == (together(), ["fork"])


def test_a_file_rewritten_to_the_same_size_and_time_is_noticed(project, read):
    status = (path := write(project, "a", conversation("a", tokens=1))).stat()
    assert indexed()["tokens"]["output"] == 1
    while path.stat().st_ctime_ns == status.st_ctime_ns:
        write(project, "a", conversation("a", tokens=7))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert (path.stat().st_size, indexed()["tokens"]["output"]) == (status.st_size, 7)


def test_a_file_that_has_only_just_changed_is_not_trusted(project, read, monkeypatch):
    monkeypatch.setattr(history, "_SETTLED_NS", 10**12)
    write(project, "a", conversation("a"))
    assert (indexed() == indexed(), read) == (True, ["a", "a"])


def test_a_shorter_look_back_keeps_what_is_older_unless_they_share(project, read):
    for name in "ab":
        write(project, name, conversation(name), age=9e5)
    indexed()
    write(project, "fork", [record | {"sessionId": "fork"} for record in conversation("a")])
    assert indexed("1d") == together("1d")
    read.clear()
    assert (indexed(), set(read)) == (together(), {"a", "fork"})


def test_the_cache_is_private_and_holds_only_a_line_of_each_session(home, project, read):
    key = "sk-ant-api03-" + "Quetzal9" * 12
    write(project, "a", conversation("a", f"Try {key} then {'wait ' * 30} quetzal"))
    (logs := home / ".aep/logs").mkdir(parents=True)
    write(logs, "asking", [Agent().ask(prompt="quetzal?")])
    (logs / "notes.txt").write_text("Not events\n")
    assert indexed() == indexed() == together()
    assert indexed()["waiting"][0]["prompt"] == "quetzal?"
    (cache,) = (home / ".cache/aep-tui").iterdir()
    held = [word in cache.read_bytes().lower() for word in (b"try ", b"quetzal", b"mugs")]
    assert (cache.stat().st_mode & 0o77, held) == (0, [True, False, False])


def test_a_name_that_is_not_text_is_cached_like_any_other(project, read):
    write(project, "a", conversation("half \ud83d"))
    assert (indexed() == indexed() == together(), read) == (True, ["a"])
    (part,) = finish(history.History(Inputs().usual_places()).parts())
    assert part.briefs[0].name == "half \ud83d"


def test_a_damaged_or_unwritable_cache_changes_nothing(home, project, read):
    write(project, "a", conversation("a"))
    expected = indexed()
    (cache,) = (home / ".cache/aep-tui").iterdir()
    whole = cache.read_bytes()
    for place in range(0, len(whole), 5):
        for damaged in (whole[:place], whole[:place] + b"\x05" + whole[place + 1 :]):
            cache.write_bytes(damaged)
            assert indexed() == expected
    shutil.rmtree(home / ".cache")
    (home / ".cache").touch()
    assert indexed() == expected


def test_a_large_history_is_read_by_several_processes(project):
    for name in range(5):
        write(project, name, conversation(f"s{name}", "x" * 2**21))
    assert summary("--since", "all") == summary(project)


def test_what_cannot_be_read_is_named_and_the_rest_is_counted(project):
    write(project, "a", conversation("a"))
    (project / "loop.jsonl").symlink_to("loop.jsonl")
    done = cli("summary", "--json")
    assert (json.loads(done.out)["sessions"], "loop.jsonl" in done.err) == (1, True)
