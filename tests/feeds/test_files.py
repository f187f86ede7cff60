"""Following files through whatever is done to them, with nothing lost or doubled."""

import gzip
import os
import resource
import time
from contextlib import suppress
from pathlib import Path

import pytest
from support.events import Agent, jsonl, tidy_fleet
from support.running import cli, holding, summary, until, watching

from aep_tui.feeds.files import feed as files
from aep_tui.feeds.files import tail
from aep_tui.feeds.files.feed import Files
from aep_tui.feeds.intake import FeedState
from aep_tui.feeds.pipes import Fifo

EVENTS = tidy_fleet(1, 10)


def append(path, events):
    with path.open("ab") as file:
        file.write(events if isinstance(events, bytes) else jsonl(events))


@pytest.fixture
def log(tmp_path):
    (tmp_path / "logs").mkdir()
    append(path := tmp_path / "logs" / "a.jsonl", EVENTS[:5])
    return path


@pytest.fixture(params=["file", "folder"])
async def intake(request, log):
    async with watching(Files([str(log if request.param == "file" else log.parent)])) as intake:
        await holding(intake, 5)
        yield intake


async def has_exactly(intake, events):
    await holding(intake, events)
    assert (intake.store.duplicates, intake.store.skipped.count) == (0, 0)


async def test_a_line_written_in_pieces(intake, log):
    line = jsonl(EVENTS[5:6])
    for piece in (line[:40], line[40:-2], line[-2:-1], line[-1:]):
        append(log, piece)
        await until(
            lambda: all(t.offset == log.stat().st_size for t in intake.feeds[0]._tails.values())
        )
    append(log, EVENTS[6:])
    await has_exactly(intake, len(EVENTS))


@pytest.mark.parametrize("new_name", ["a.jsonl.1", "../moved-out.jsonl"])
async def test_rotation_by_renaming_while_the_writer_carries_on(intake, log, new_name):
    append(log, EVENTS[5:8])
    old = log.rename(log.parent / new_name)
    append(log, EVENTS[10:])
    await holding(intake, len(EVENTS) - 2)
    append(old, EVENTS[8:10])
    await has_exactly(intake, len(EVENTS))


@pytest.mark.parametrize("regrown", [2, 5, 15])
async def test_truncation_even_past_the_old_size(intake, log, regrown):
    log.write_bytes(jsonl(EVENTS[5 : 5 + regrown]))
    await has_exactly(intake, 5 + regrown)


@pytest.mark.parametrize("is_in_place", [True, False])
async def test_a_rewrite_is_told_but_not_again_and_again(intake, log, is_in_place):
    for number in range(1, 6):
        written = log if is_in_place else log.parent / ".new"
        written.write_bytes(jsonl(EVENTS[4 + number : 5 + number]))
        written.rename(log)
        await holding(intake, 5 + number)
        assert len(intake.notices) == min(number, 3)
    assert intake.notices[0] == f"{log} was rewritten, so it is read again from its start."


def test_two_folders_are_both_named():
    assert Files(["/a/sessions", "/a/archived"]).name == "/a/sessions and archived"


async def test_a_torn_last_line_that_is_cut_off_and_written_over(intake, log):
    size = log.stat().st_size
    append(log, b'{"aep":"0.1","id":"torn')
    await until(lambda: any(t.offset > size for t in intake.feeds[0]._tails.values()))
    os.truncate(log, size)
    append(log, EVENTS[5:])
    await holding(intake, len(EVENTS))


async def test_deletion_and_recreation_and_the_old_events_can_still_be_read(intake, log):
    append(log, EVENTS[5:8])
    log.unlink()
    append(log, EVENTS[8:])
    await has_exactly(intake, len(EVENTS))
    log.unlink()
    assert intake.store.journal.record(0) == EVENTS[0]


async def test_a_swapped_symlink(log, tmp_path):
    (link := tmp_path / "current").symlink_to(log)
    async with watching(Files([str(link)])) as intake:
        await holding(intake, 5)
        append(log, EVENTS[5:8])
        append(tmp_path / "next.jsonl", EVENTS[8:])
        (tmp_path / "new").symlink_to(tmp_path / "next.jsonl")
        (tmp_path / "new").replace(link)
        await has_exactly(intake, len(EVENTS))


async def test_growth_is_seen_with_no_notification_and_no_change_of_time(intake, log):
    before = log.stat()
    append(log, EVENTS[5:])
    os.utime(log, ns=(before.st_atime_ns, before.st_mtime_ns))
    await has_exactly(intake, len(EVENTS))


@pytest.mark.parametrize("pattern", ["later", "later/**/*.jsonl*"])
async def test_a_folder_or_a_glob_picks_up_new_files_at_any_depth(tmp_path, pattern):
    async with watching(Files([str(tmp_path / pattern)])) as intake:
        await until(lambda: intake.feeds[0].state is FeedState.LIVE)
        (deep := tmp_path / "later/a/b").mkdir(parents=True)
        append(deep / "one.jsonl", EVENTS[:5])
        append(deep / "two.jsonl.gz", gzip.compress(jsonl(EVENTS[5:])))
        await has_exactly(intake, len(EVENTS))


async def test_a_file_that_is_not_held_open_is_followed_when_it_is_rotated_out_of_a_glob(log):
    os.utime(log, (0, 0))
    for number in range(20):
        append(log.with_name(f"{number}.jsonl"), [Agent(f"n{number}").emit("session.started")])
    async with watching(Files([f"{log.parent}/*.jsonl"])) as intake:
        await holding(intake, 25)
        append(log, EVENTS[5:8])
        log.rename(f"{log}.1")
        await has_exactly(intake, 28)


@pytest.fixture
def slow_scans(monkeypatch):
    monkeypatch.setattr(files, "_LONG_PAUSE", 0)


def watches():
    total = 0
    for path in Path("/proc/self/fdinfo").iterdir():
        with suppress(FileNotFoundError):  # closed meanwhile
            total += path.read_text().count("inotify wd:")
    return total


@pytest.mark.skipif(not os.path.isdir("/proc/self/fdinfo"), reason="it counts Linux's watches")
@pytest.mark.parametrize(("pattern", "folders"), [("", 3), ("*.jsonl", 1)])
async def test_old_new_and_closed_files_need_not_wait_for_a_scan(
    log, slow_scans, monkeypatch, pattern, folders
):
    monkeypatch.setattr(files, "_HELD_OPEN", 0)
    (log.parent / "deep/er").mkdir(parents=True)
    os.utime(log, (0, 0))
    async with watching(feed := Files([f"{log.parent}/{pattern}"], newer_than=1)) as intake:
        await until(lambda: watches() == folders)
        for path, count in ((log, 6), (log, 7), (log.with_name("new.jsonl"), 8)):
            await until(lambda: feed.state is FeedState.LIVE)
            feed._pause = 3600
            append(path, EVENTS[count - 1 : count])
            await has_exactly(intake, count)
    await until(lambda: not watches())


@pytest.mark.parametrize(
    "name", ["later/on", os.fsdecode(b"\xff/on"), "logs/" + os.fsdecode(b"\xff")]
)
async def test_where_notifications_fail_the_scan_finds_all_and_nothing_is_said(
    log, tmp_path, slow_scans, name
):
    async with watching(feed := Files([str(log.parent), str(tmp_path / name)])) as intake:
        await until(lambda: feed._trees._due)
        (tmp_path / name).mkdir(parents=True)
        for count in (6, 7, 8):
            append(tmp_path / name / f"{count}.jsonl", EVENTS[count - 1 : count])
            await has_exactly(intake, count)
        assert (feed.state, list(intake.notices)) == (FeedState.LIVE, [])


def test_in_a_folder_other_files_are_read_only_if_they_hold_events(log):
    append(log.with_name("dump.txt"), EVENTS[5:])
    append(log.with_name("README.md"), b'# Logs\nEach has "aep": "0.1".\n')
    (log.parent / "loop").symlink_to(log.parent)
    os.mkfifo(log.with_name("pipe.jsonl"))
    report = summary(log.parent)
    assert (report["events"], report["duplicates"], report["skipped"]) == (len(EVENTS), 0, 0)


async def test_a_fifo_whose_writer_comes_and_goes(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    async with watching(Fifo(str(fifo))) as intake:
        await until(lambda: intake.feeds[0].state is FeedState.LIVE)
        for count in range(1, 8):
            append(fifo, jsonl(EVENTS[count - 1 : count]))
            await has_exactly(intake, count)


def test_process_substitution():
    reading, writing = os.pipe()
    os.write(writing, jsonl(EVENTS))
    os.close(writing)
    done = cli("tail", f"/dev/fd/{reading}", pass_fds=[reading])
    os.close(reading)
    assert len(done.out.splitlines()) == len(EVENTS)


@pytest.mark.parametrize("as_arguments", [False, True])
def test_six_thousand_files_need_few_descriptors(tmp_path, as_arguments):
    (folder := tmp_path / "many").mkdir()
    for number in range(6000):
        append(folder / f"{number}.jsonl", [Agent(f"s{number}").emit("session.started")])
    sources = [f"many/{name}" for name in os.listdir(folder)] if as_arguments else [folder]
    report = summary(
        *sources, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
    )
    assert report["sessions"] == 6000


async def test_an_unreadable_file_is_reported_once_and_the_rest_carry_on(log, monkeypatch):
    append(secret := log.with_name("secret.jsonl"), EVENTS[-1:])
    real_open = os.open

    def refusing_open(path, *arguments, **options):  # root could read it whatever its mode
        if path == str(secret):
            raise PermissionError(13, "Permission denied")
        return real_open(path, *arguments, **options)

    monkeypatch.setattr(tail.os, "open", refusing_open)
    async with watching(feed := Files([str(log.parent)])) as intake:
        await holding(intake, 5)
        append(log.with_name("b.jsonl"), EVENTS[5:8])
        await holding(intake, 8)
        assert list(intake.notices) == [f"Cannot read {secret}: Permission denied."]
        assert "1 unreadable" in feed.detail


def test_with_no_source_it_reads_the_last_day_of_the_usual_places(home, tmp_path):
    (logs := home / ".aep/logs/bot").mkdir(parents=True)
    append(logs / "new.jsonl", EVENTS[:3])
    append(logs / "old.jsonl", EVENTS[3:])
    os.utime(logs / "old.jsonl", (0, time.time() - 3 * 86400))
    assert summary()["events"] == 3
    assert summary("--since", "4d")["events"] == len(EVENTS)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    append(elsewhere / "x.jsonl", EVENTS[:2])
    assert summary(env={"AEP_LOG_DIR": str(elsewhere)})["events"] == 2
