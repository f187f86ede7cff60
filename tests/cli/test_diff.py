"""`diff`, and how its two sides are named."""

import gzip
import json
from pathlib import Path

import pytest
from support.comparing import session
from support.events import jsonl, view
from support.running import cli

from aep_tui.cli.common.choosing import choose, split
from aep_tui.errors import UsageError


def saved(name, *agents):
    Path(name).write_bytes(jsonl(event for agent in agents for event in agent.events))
    return name


def test_it_exits_0_for_a_match_even_with_the_same_ids_packed_or_piped():
    data = jsonl(session("a", "ls", "make").events)
    Path("a#1.jsonl.gz").write_bytes(gzip.compress(data))
    assert cli("diff", "a#1.jsonl.gz#a", "-", input=data).returncode == 0


def test_what_could_not_be_compared_is_no_difference_but_is_told():
    data = Path(saved("a", session("a", "ls"))).read_bytes()
    done = cli("diff", "--json", "a", "-", input=data + b"rubbish\n")
    assert (done.returncode, json.loads(done.out)["match"]) == (0, None)
    assert "B has 1 line that could not be read." in done.out


def test_it_exits_1_and_shows_the_first_difference_and_the_totals():
    saved("all", session("good", "ls", "make"), session("bad", "ls", "make!", "make clean"))
    done = cli("diff", "all#go", "all#of bad@1", env={"COLUMNS": "81"})
    lines = [" ".join(line.split()) for line in done.out.splitlines()]
    first = next(n for n, line in enumerate(lines) if "first difference" in line)
    assert done.returncode == 1
    assert lines[first + 1 : first + 4] == [
        "✓ Bash make ! ✗ Bash make",
        "done │ failed: Exit code 1",
        "> ✓ Bash make clean",
    ]
    assert "cost $0.50 │ cost $0.75 +$0.25 (+50%)" in lines
    assert max(map(len, done.out.splitlines())) == 81
    assert "\x1b" not in done.out


def test_only_the_first_of_very_many_differences_are_listed_unless_all_are_asked_for():
    a, b = (saved(name, session(name, *(f"{name}{n}" for n in range(205)))) for name in "ab")
    brief, whole = cli("diff", a, b).out, cli("diff", "--all", a, b).out
    assert (brief.count(" ~ "), whole.count(" ~ ")) == (200, 205)
    assert "and 5 more differences" in brief


def test_json_has_the_differences_with_secrets_masked():
    a, b = saved("a", session("a", "ls")), saved("b", session("b", "ls ghp_" + "a1B2" * 9))
    report = json.loads((done := cli("diff", "--json", a, b)).out)
    assert (done.returncode, report["match"], report["b"]["cost"]) == (1, False, {"USD": 0.25})
    (found,) = report["differences"]
    assert (found["kind"], found["a"]["args"]) == ("arguments", {"command": "ls"})
    assert "a1B2" not in done.out


@pytest.mark.parametrize(("given", "words"), [("nowhere", "Cannot read"), ("two", "task of y")])
def test_trouble_exits_2(given, words):
    saved("two", session("x"), session("y"))
    done = cli("diff", "two#x", given)
    assert (done.returncode, done.out) == (2, "")
    assert words in done.err


def test_a_session_is_named_by_its_id_or_title_and_a_run_by_number_or_id():
    agents = [
        session("ab"),
        session("abc", label="mail me@1"),
        session("kid", parent={"session": "ab"}),
    ]
    moment = view([event for agent in agents for event in agent.events]).moment

    def chosen(name):
        row = choose(moment, name, how="--session")
        return row.session.name, row.run

    assert [chosen(name) for name in ("ab", "MAIL", "me@1", "ki", "ab@1", "abc@r1")] == [
        *(("ab", None), ("abc", None), ("abc", None), ("kid", None)),
        *(("ab", "r1"), ("abc", "r1")),
    ]
    for name, words in ("", "are 2 sessions"), ("a", "2 sessions"), ("z", "no"), ("ab@2", "no run"):
        with pytest.raises(UsageError, match=rf"{words}.*\n  (ab|@1)"):
            chosen(name)


def test_the_source_is_the_longest_that_exists():
    Path("a#b").touch()
    names = "a#b", "a#b#fix #7", "c#d#e"
    assert list(map(split, names)) == [("a#b", ""), ("a#b", "fix #7"), ("c", "d#e")]


def test_a_transcript_brings_its_subagents(shared):
    path = shared / "transcripts/claude-code/ef958aa1-0e93-49f0-bb71-150f63befcd1.jsonl"
    report = json.loads(cli("diff", "--json", path, f"{path.parent}#ef958").out)
    assert (report["match"], report["doubts"], report["a"]["calls"]) == (True, [], 117)
