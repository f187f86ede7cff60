"""A recording holds every event once, however many viewers write to it."""

import fcntl
import resource
from pathlib import Path

from support.events import jsonl, tidy_fleet
from support.running import Wire, holding, until, wait_until, watching
from support.shared import AEP_TUI
from support.terminal import Terminal

from aep_tui.feeds.recorder import Recorder

EVENTS = tidy_fleet(3, 5)
RECORDING = Path("recording.jsonl")


def test_two_viewers_write_each_event_once_also_after_one_has_quit():
    both, only, events = Path("both.jsonl"), Path("only.jsonl"), tidy_fleet(40, 50)
    both.touch()
    only.write_bytes(jsonl(events[:10]))
    with Terminal(AEP_TUI, both, "--record", RECORDING) as staying:
        with Terminal(AEP_TUI, both, only, "--record", RECORDING) as leaving:
            for terminal in (staying, leaving):
                terminal.wait_for("LIVE")
            both.write_bytes(jsonl(events[5:4000]))
            staying.wait_for("3,995 events")
            leaving.wait_for("4,000 events")
        with both.open("ab") as file:
            file.write(jsonl(events[4000:]))
        wait_until(lambda: events[-1]["id"].encode() in RECORDING.read_bytes())
    assert sorted(RECORDING.read_bytes().splitlines()) == sorted(jsonl(events).splitlines())


async def test_a_viewer_that_keeps_the_lock_holds_up_only_the_recording():
    with RECORDING.open("ab", buffering=0) as other:
        fcntl.flock(other, fcntl.LOCK_EX)
        async with watching(Wire(*EVENTS)) as intake:
            Recorder(RECORDING, intake)
            await holding(intake, len(EVENTS))
            assert RECORDING.read_bytes() == b""
            other.write(jsonl(EVENTS[:7])[:-1])  # and dies before its last line feed
            other.close()
            await until(lambda: RECORDING.read_bytes() == jsonl(EVENTS))


async def test_a_write_that_is_cut_short_leaves_no_half_of_a_line():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    async with watching(wire := Wire()) as intake:
        recorder = Recorder(RECORDING, intake)
        await until(lambda: wire.state == "live")
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(jsonl(EVENTS[:3])) + 9, limits[1]))
        try:
            await wire.emit(*EVENTS[:-1])
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert (RECORDING.read_bytes(), bool(recorder.failure)) == (jsonl(EVENTS[:3]), True)
        await wire.emit(EVENTS[-1])
    assert (RECORDING.read_bytes(), recorder.failure) == (jsonl(EVENTS), None)
