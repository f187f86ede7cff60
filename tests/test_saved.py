"""Saved state: whatever goes wrong, nothing that was saved is lost."""

import os
import resource
import signal
import subprocess
import sys

import pytest

from aep_tui.errors import UserError
from aep_tui.saved import Saved


def opened():
    (saved := Saved("notes", str)).read()
    return saved


def save(*notes):
    (saved := opened()).replace([], *notes)
    saved.write()
    return saved


def notes():
    return sorted(opened().records.values())


def test_nothing_is_created_until_there_is_something_to_save(home):
    opened().write()
    assert not list(home.iterdir())


def test_it_is_for_its_owner_only_and_where_xdg_says(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(state := tmp_path / "state"))
    save("half a pair: \ud800")
    assert [path.stat().st_mode & 0o777 for path in sorted(state.rglob("*"))] == [
        *(0o700, 0o700, 0o600)
    ]
    assert notes() == ["half a pair: \ud800"]


def test_a_change_replaces_only_what_its_viewer_had_seen():
    first, second = save("old"), opened()
    first.replace(first.records, "first")
    second.replace(second.records, "second")
    first.write()
    second.write()
    first.read()
    assert sorted(first.records.values()) == notes() == ["first", "second"]


def test_processes_that_save_at_once_and_are_killed_lose_nothing():
    script = """if True:
        import itertools, sys
        from aep_tui.saved import Saved
        saved, mine = Saved("notes", str), sys.argv[1]
        for number in itertools.count():
            saved.read()
            old = [name for name, note in saved.records.items() if note[0] == mine]
            saved.replace(old, f"{mine}{number}")
            saved.write()
            print(number, flush=True)
    """
    start = [sys.executable, "-c", script]
    writers = {name: subprocess.Popen([*start, name], stdout=subprocess.PIPE) for name in "abc"}
    for writer in writers.values():
        for _ in range(20):
            writer.stdout.readline()
    for writer in writers.values():
        writer.kill()
    for name, writer in writers.items():
        last = max([19, *map(int, writer.stdout.read().split())])
        writer.communicate()
        assert max(int(note[1:]) for note in notes() if note[0] == name) >= last
    assert not opened().faults


def test_a_full_disk_keeps_the_old_and_the_new_is_saved_once_there_is_room():
    saved, limits = save("old"), resource.getrlimit(resource.RLIMIT_FSIZE)
    saved.replace(saved.records, "new")
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        with pytest.raises(UserError, match=r"Cannot save in .*notes: File too large"):
            saved.write()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert (notes(), len(os.listdir(saved.folder))) == (["old"], 1)
    saved.read()
    assert list(saved.records.values()) == ["new"]
    saved.write()
    assert notes() == ["new"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"", "is damaged"),
        (b'{"version": 1, "rec', "is damaged"),
        (b"\xff\xfe\xfd", "is damaged"),
        (b"[" * 100_000, "is damaged"),
        (b'{"version": 1, "record": 7}', "Expected `str`, got `int`"),
        (b'{"version": 2, "record": "x"}', "is from a newer aep-tui"),
    ],
    ids=["empty", "cut", "binary", "deep", "wrong", "newer"],
)
def test_a_file_that_cannot_be_read_is_named_left_alone_and_costs_only_itself(text, cause):
    (path := save("good").folder / "odd.json").write_bytes(text)
    saved = opened()
    [fault] = saved.faults
    assert str(path) in fault
    assert cause in fault
    assert notes() == ["good"]
    saved.replace(saved.records, "next")
    saved.write()
    assert (notes(), path.read_bytes()) == (["next"], text)
