"""The viewer on a history that is far more than `--keep` holds: none of it is hidden."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

import pytest
from support.events import jsonl
from support.running import summary, wait_until
from support.shared import AEP_TUI
from support.terminal import Terminal
from support.transcripts import ClaudeTranscript, conversation, rollout, write

zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")

SESSIONS, DAY = 30, 86400
ROOMY = 300
"""A `--keep` that holds the whole history, and for which that is still worth listing."""


def story(number, *, fails=False):
    transcript = ClaudeTranscript(f"s{number:02}", ago=(SESSIONS - number + 2) * DAY)
    transcript.prompt(f"task {number:02}")
    transcript.use("t", "Bash", {"command": f"count {number:02}"})
    transcript.result("t", f"mugs {number:02} " + "x" * 2000, is_error=fails)
    transcript.reply("Done")
    return [record | {"uuid": f"{number}-{record['uuid']}"} for record in transcript.records]


@pytest.fixture
def history(project):
    for number in range(SESSIONS):
        write(project, f"s{number:02}", story(number, fails=number == 3), age=(40 - number) * DAY)
    return project


def viewer(*options, keep=40):
    terminal = Terminal(AEP_TUI, "--since", "all", "--keep", keep, *options, size=(120, 50))
    with ExitStack() as stack:
        stack.enter_context(terminal)
        shows_all(terminal)
        stack.pop_all()
    return terminal


def shows_all(terminal):
    events = f" {summary('--since', 'all')['events']} events "
    terminal.wait_for(lambda screen: events in screen and "listing" not in screen)


def unfold(terminal, number):
    terminal.type("f", *f"session:s{number:02}", "\r")
    terminal.wait_for(lambda screen: set(re.findall(r"task (\d\d)", screen)) == {f"{number:02}"})
    terminal.type("g", " ")


def go_on(path, number):
    transcript = ClaudeTranscript(f"s{number:02}")
    transcript.prompt("and the plates")
    with path.open("ab") as file:
        file.write(jsonl([transcript.records[0] | {"uuid": f"{number}-00000000-more"}]))


def has_no_duplicates(terminal):
    shows_all(terminal)
    terminal.type("v", "v", "v")
    terminal.wait_for(" 0 problems · 0 duplicates")


@pytest.mark.parametrize("cache", ["cold", "warm", "damaged", "unwritable"])
def test_every_session_is_listed_and_opens(home, history, cache):
    if cache == "unwritable":
        (home / ".cache").touch()
    elif cache != "cold":
        wait_until(lambda: summary("--since", "all") and _cached(home).count(b"task") == SESSIONS)
    if cache == "damaged":
        (path,) = home.glob(".cache/aep-tui/totals-*")
        path.write_bytes(path.read_bytes().replace(b"task 07", b"task 99"))
    with Terminal(AEP_TUI, "--since", "all", "--keep", 40, size=(120, 50)) as terminal:
        terminal.wait_for(lambda screen: len(set(re.findall(r"task [0-2]\d", screen))) == SESSIONS)
        shows_all(terminal)
        unfold(terminal, 0)
        terminal.wait_for("run 1 +task 00")


def _cached(home):
    return b"".join(path.read_bytes() for path in home.glob(".cache/aep-tui/*"))


def test_two_viewers_may_fill_the_cache_at_once(history):
    command = AEP_TUI, "--since", "all", "--keep", 40
    with Terminal(*command) as one, Terminal(*command) as another:
        events = f" {summary(history)['events']} events "
        one.wait_for(events)
        another.wait_for(events)
    assert summary("--since", "all") == summary(history)


def test_a_search_finds_what_has_not_been_read_and_what_has_been_put_back(home, history):
    (codex := home / ".codex/sessions").mkdir(parents=True)
    (codex / "rollout.jsonl.zst").write_bytes(zstd.compress(jsonl(rollout("old", "quetzal"))))
    with viewer() as terminal:
        for number in [*range(0, SESSIONS, 3), 0]:
            terminal.type("L", "/", *f"mugs {number:02}", "\r")
            terminal.wait_for(f"▌.*count {number:02}")
        terminal.type("/", *"quetzal", "\r")
        terminal.wait_for("1 of")
        terminal.type("/", *"no such", "\r")
        terminal.wait_for("no match")
        shows_all(terminal)
        assert "dropped" not in terminal.text()


def test_the_next_failure_may_be_in_what_has_not_been_read(history):
    with viewer() as terminal:
        terminal.type("e")
        terminal.wait_for("▌.*count 03")


def test_a_view_of_everything_reads_it_or_says_what_it_lacks(history):
    with viewer(keep=ROOMY) as terminal:
        terminal.type("v", "v")
        terminal.wait_for(rf"Bash +{SESSIONS} +1 ")
    with viewer() as terminal:
        terminal.type("v", "v")
        terminal.wait_for("older sessions beyond --keep")
        left = int(re.search(r"(\d+) older", terminal.text())[1])
        terminal.wait_for(rf"Bash +{SESSIONS - left} ")


@pytest.mark.parametrize("is_open", [False, True])
def test_an_old_session_that_is_resumed_is_followed_and_counted_once(history, is_open):
    with viewer() as terminal:
        if is_open:
            unfold(terminal, 5)
            terminal.wait_for("run 1")
        go_on(history / "s05.jsonl", 5)
        terminal.wait_for("and the plates")
        has_no_duplicates(terminal)


@pytest.mark.parametrize("when", ["before", "meanwhile"])
def test_a_fork_of_an_old_session_counts_its_history_once(history, when):
    transcript = ClaudeTranscript("fork")
    transcript.prompt("and the plates")
    records = [record | {"sessionId": "fork"} for record in story(5)] + transcript.records
    if when == "before":
        write(history, "fork", records)
    with viewer(keep=120) as terminal:
        if when == "meanwhile":
            write(history, "fork", records)
        terminal.wait_for("and the plates")
        shows_all(terminal)
        terminal.wait_for(r"task 05.*27d")


def test_a_question_in_an_old_session_is_in_the_queue_and_rings_no_bell(history):
    transcript = ClaudeTranscript("asking", ago=7200)
    transcript.prompt("Paint it")
    transcript.use("t", "AskUserQuestion", {"questions": [{"question": "Which colour?"}]})
    write(history, "asking", transcript.records, age=7200)
    with viewer("--on-attention", "touch rang") as terminal:
        terminal.wait_for(r"Attention[\s\S]*Which colour\?")
        terminal.type("v")
        terminal.wait_for("beyond --keep")
    assert not Path("rang").exists()


def test_a_transcript_that_has_been_deleted_says_so(history):
    with viewer() as terminal:
        (history / "s02.jsonl").unlink()
        unfold(terminal, 2)
        terminal.wait_for("deleted")


def test_an_export_has_the_sessions_that_had_not_been_read(history):
    with viewer("--filter", "session:s01,s02") as terminal:
        terminal.type("F")
        terminal.wait_for("Saved")
    events = map(json.loads, Path("aep-filtered.jsonl").read_text().splitlines())
    assert {e["session"] for e in events if e["type"] == "run.finished"} == {"s01", "s02"}


def test_a_recording_has_the_whole_history(history):
    with viewer("--record", "all.jsonl") as terminal:
        terminal.type("q")
        terminal.process.wait(15)
    assert summary("all.jsonl")["events"] == summary(history)["events"]


def test_a_search_finds_words_that_only_translation_adds(history):
    write(history, "talk", conversation("talk", "what is tool.failed?"))
    with viewer() as terminal:
        terminal.type("/", *"tool.failed", "\r")
        terminal.wait_for(lambda screen: " of " in screen and "searching" not in screen)
        terminal.type("n")
        terminal.wait_for("▌.*count 03")


def test_transcripts_that_only_seem_to_match_take_no_room_from_one_that_does(history):
    write(
        history, "s00", [json.loads(json.dumps(r).replace("mugs 00", "mugs/é")) for r in story(0)]
    )
    with viewer() as terminal:
        terminal.type("/", *"mugs/é", "\r")
        terminal.wait_for("▌.*count 00")


def test_a_search_in_the_log_reaches_beyond_the_newest_and_beyond_keep(history):
    with viewer(keep=3) as terminal:
        terminal.type("v", "/", *"mugs 01", "\r")
        terminal.wait_for("▌.*mugs 01|1 of 1")


def test_the_sessions_that_a_filter_leaves_are_read_before_the_newest(history):
    with viewer() as terminal:
        terminal.type("f", *"session:s03", "\r", "v", "v")
        terminal.wait_for("Bash +1 +1 ")


def test_sessions_that_are_left_unfolded_stay_within_keep(history):
    with viewer(keep=20) as terminal:
        for number in range(5):
            terminal.type(*("kk" if number else "G"), " ")
            terminal.wait_for(f"run 1 +task {number:02}")
            terminal.type("j")
        terminal.wait_for(lambda screen: screen.count("run 1") <= 3 and "beyond --keep" in screen)


def test_a_frozen_view_does_not_pass_off_what_was_read_as_all_there_is(history):
    with viewer() as terminal:
        unfold(terminal, 5)
        terminal.wait_for("run 1")
        terminal.type("z", "/", *"mugs 07", "\r")
        terminal.wait_for("z to read 2. sessions more")


def test_an_open_session_whose_file_is_renamed_is_followed(history):
    with viewer() as terminal:
        unfold(terminal, 5)
        terminal.wait_for("run 1")
        go_on((history / "s05.jsonl").rename(history / "moved.jsonl"), 5)
        terminal.wait_for("and the plates")
        has_no_duplicates(terminal)


def test_a_prompt_for_a_listed_session_is_answered_and_reads_nothing_twice(history):
    tool = {"tool_name": "Bash", "tool_input": {"command": "rm -rf build/"}}
    prompt = {"hook_event_name": "PermissionRequest", "session_id": "s05", "cwd": "/src"} | tool
    with viewer() as terminal, open("prompt", "w+") as given:
        unfold(terminal, 5)
        terminal.wait_for("run 1")
        print(json.dumps(prompt), file=given, flush=True)
        given.seek(0)
        command = AEP_TUI, "hook", "claude-code"
        with subprocess.Popen(command, stdin=given, stdout=subprocess.PIPE) as hook:
            terminal.wait_for("2 Deny")
            terminal.type("a", "2", "\r")
            assert b'"deny"' in hook.communicate(timeout=15)[0]
        terminal.wait_gone("Attention")
        terminal.type("v", "v", "v")
        terminal.wait_for(lambda screen: "beyond --keep" in screen)
        terminal.wait_for(" 0 duplicates")


def test_a_bad_line_or_a_repeat_counts_once_however_often_it_is_read(history):
    (history / "junk.jsonl").write_text("not an event\n")
    (history / "s05.jsonl").write_bytes(jsonl(records := story(5)) + b"nor this\n")
    write(history, "copy", records)
    duplicates = summary(history)["duplicates"]
    assert duplicates
    with viewer() as terminal:
        terminal.wait_for(" 1 skipped")
        for number in (5, 6, 7, 8, 9, 10, 11, 5):
            terminal.type("L", "/", *f"mugs {number:02}", "\r")
            terminal.wait_for(f"▌.*count {number:02}")
        terminal.type("v", "v", "v")
        terminal.wait_for(f" 2 skipped(?s:.*) 2 problems · {duplicates} duplicates")


def test_a_fork_that_is_copied_after_it_is_first_seen_counts_once(history):
    records = [record | {"sessionId": "fork"} for record in story(5)]
    with viewer(keep=120) as terminal:
        write(history, "fork", [])
        write(history, "other", story(-1))
        terminal.wait_for("task -1")
        with (history / "fork.jsonl").open("ab") as file:
            file.write(jsonl(records))
        go_on(history / "other.jsonl", -1)
        terminal.wait_for("and the plates")
        shows_all(terminal)


def test_a_fork_that_is_read_on_top_of_its_open_original_takes_nothing_from_it(history):
    fork = write(history, "fork", [])
    with viewer(keep=ROOMY) as terminal:
        terminal.type("v", "v")
        terminal.wait_for(rf"Bash +{SESSIONS} +1 ")
        write(history, "fork", [record | {"sessionId": "s99"} for record in story(5)])
        go_on(fork, 99)
        terminal.type("v")
        terminal.wait_for("[1-9] duplicates")
        assert "used again" not in terminal.text()
        go_on(history / "s05.jsonl", 5)
        terminal.type("v")
        terminal.wait_for(lambda screen: screen.count("claude-code  and the plates") == 2)
        terminal.type("/", *"mugs 05", "\r")
        terminal.wait_for("▌.*count 05")


def test_a_fork_opens_though_its_original_has_been_deleted(history):
    fork = write(history, "fork", [record | {"sessionId": "s99"} for record in story(5)])
    go_on(fork, 99)
    with viewer() as terminal:
        (history / "s05.jsonl").unlink()
        terminal.type("/", *"the plates", "\r")
        terminal.wait_for("1 of ")


def test_new_transcripts_do_not_wait_for_an_indexer_that_is_held_up(history):
    with viewer(keep=120) as terminal:
        pid = terminal.process.pid
        child = int(Path(f"/proc/{pid}/task/{pid}/children").read_text())
        os.kill(child, signal.SIGSTOP)
        try:
            write(history, "new", story(-1))
            terminal.wait_for("task -1")
            for number in range(1500):  # more names than the pipe to it holds
                (history / f"{number:0200}.jsonl").touch()
            write(history, "newer", story(-2))
            terminal.wait_for("task -2")
        finally:
            os.kill(child, signal.SIGCONT)


def test_if_the_indexer_dies_nothing_is_lost_and_none_outlives_the_viewer(history):
    with viewer() as terminal:
        pid = terminal.process.pid
        (child,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        terminal.process.kill()
        wait_until(lambda: not _runs(child))
    with viewer() as terminal:
        pid = terminal.process.pid
        os.kill(int(Path(f"/proc/{pid}/task/{pid}/children").read_text()), 9)
        write(history, "new", story(-1))
        shows_all(terminal)
        unfold(terminal, 4)
        terminal.wait_for("run 1 +task 04")


def _runs(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False
