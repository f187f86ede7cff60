"""A link that breaks loses nothing and doubles nothing, whatever happens to the files meanwhile."""

import asyncio
import contextlib
import gzip
import os
import signal

import msgspec
from hypothesis import given
from hypothesis import strategies as st
from support.events import Agent, jsonl, tidy_fleet, totals
from support.running import summary, until, watching
from support.sshd import append
from support.transcripts import ClaudeTranscript, codex_turn, conversation, write

from aep_tui.feeds.intake import FeedState, Intake
from aep_tui.feeds.ssh.feed import Ssh
from aep_tui.feeds.ssh.reading import Place, Reading
from aep_tui.model.store import Store
from aep_tui.protocol.commands import MASK


@contextlib.asynccontextmanager
async def away(sshd, host, feed):
    """The link is down for as long as this lasts, and has caught up after it."""
    await until(lambda: feed.state is FeedState.LIVE)
    sshd.process.send_signal(signal.SIGSTOP)
    try:
        os.kill(host.pid, signal.SIGKILL)
        await until(lambda: feed.state is FeedState.RETRYING)
        yield
    finally:
        sshd.process.send_signal(signal.SIGCONT)
    await until(lambda: feed.state is FeedState.LIVE)


def figures(report):
    return {key: value for key, value in report.items() if key != "waiting"}


async def test_totals_are_exact_after_three_kills_in_a_flood(sshd):
    host, events = sshd.host("build-1"), tidy_fleet(100, 100)
    flood = b"".join(
        jsonl([*events[n : n + 100], events[n]]) + b"junk\n" for n in range(0, len(events), 100)
    )
    parts = [flood[n : n + 50_001] for n in range(0, len(flood), 50_001)]  # cut within lines

    async def pour():
        for part in parts:
            append(host.logs / "a.jsonl", part)
            await asyncio.sleep(0.01)

    async with watching(feed := Ssh(host.url)) as intake:
        journal, pouring = intake.store.journal, asyncio.create_task(pour())
        for victim in ("far end", "ssh", "far end"):
            had = journal.end
            await until(lambda had=had: journal.end > had)
            assert journal.end < len(events)
            os.kill(sshd.processes()[-1 if victim == "far end" else -2], signal.SIGKILL)
            await until(lambda: feed.state is FeedState.RETRYING)
        await pouring
        await until(lambda: journal.end == len(events) and feed.state is FeedState.LIVE)
        await until(lambda: intake.store.skipped.count >= flood.count(b"junk"))
        assert totals(intake.store) == summary(host.logs)
        assert intake.store.duplicates == flood.count(b"junk")


async def test_a_file_that_is_rotated_twice_and_then_copied_and_truncated(sshd):
    host, events = sshd.host("build-1"), tidy_fleet(1, 20)
    path, text = host.logs / "a.jsonl", jsonl(events[:20])
    path.write_bytes(text[:1000])
    async with watching(feed := Ssh(f"{host.url}{path}")) as intake:
        async with away(sshd, host, feed):
            append(path, text[1000:])
            path.rename(f"{path}.2")
            append(path.with_name("a.jsonl.1"), jsonl(events[20:25]))
            path.write_bytes(jsonl(events[25:30]))
            host.log(tidy_fleet(1, 1, first=7), "another.jsonl")
        assert intake.store.journal.end == 30
        async with away(sshd, host, feed):
            path.with_name("a.jsonl.3").write_bytes(jsonl(events[25:33]))  # as by copytruncate
            path.write_bytes(jsonl(events[33:]))
        assert totals(intake.store) == totals(events)


async def test_a_fork_of_a_file_that_was_left_asleep_and_little_is_sent_again(sshd):
    host, original = sshd.host("build-1"), ClaudeTranscript("s1")
    original.prompt("Go")
    original.use("toolu_0123456789abcdef", "Bash", {"command": "ls"}, 50)
    original.result("toolu_0123456789abcdef", "a b")
    write(host.project, "s1", original.records, age=60)
    original.prompt("Another way")
    large = [
        record | {"uuid": f"99999999-uuid-{n:04}"}
        for n, record in enumerate(conversation("s3", "x" * 9_000_000))
    ]
    write(host.project, "s3", large, age=60)
    (host.logs / "old.jsonl.gz").write_bytes(gzip.compress(jsonl(tidy_fleet(2, 2))))
    async with watching(feed := Ssh(host.url)) as intake:
        await until(lambda: feed.state is FeedState.LIVE)
        came = []
        intake.on_delivery.append(lambda delivery: came.extend(delivery.batch.events))
        async with away(sshd, host, feed):
            write(host.project, "s2", [r | {"sessionId": "s2"} for r in original.records])
        assert "claude: 2 files" in feed.detail.lower().replace("claude code", "claude")
        assert {event.session for event in came} == {"s2"}
        there = summary(env={"HOME": str(host.home)})
        assert figures(totals(intake.store)) == figures(there)


def awkward_file():
    """An end that is held back, an answer before its request, a secret, and a duplicate."""
    agent = Agent()
    plain, secret = agent.ask(kind="input", options=None), agent.ask(kind="auth", options=None)
    early = agent.follow("answered", plain, {"answer": {"text": "blue"}})
    hidden = agent.follow("answered", secret, {"answer": {"text": "hunter2"}})
    call = {"type": "function_call", "call_id": "c", "name": "shell", "arguments": "{}"}
    output = {"type": "function_call_output", "call_id": "c", "output": "ok"}
    turn = codex_turn(("response_item", call), ("response_item", output))
    return jsonl([early, hidden, secret, plain, plain]) + b"junk\n" + jsonl(turn)


async def connection(text, place, settles):
    """What one far end has ready once it has read this much, and the place that goes with it."""
    intake = Intake(Store())
    running = asyncio.create_task(intake.run(stay=True))
    await asyncio.sleep(0)
    reading = Reading(intake, "a", 1, place, lambda _: None, lambda: asyncio.sleep(0, 500))
    intake.on_delivery.append(lambda delivery: reading.take(delivery.batch))
    await reading.feed(text)
    if settles:
        reading.settle()
    await intake.drained()
    await intake.drained()
    sent = reading.ready.lines[:], len(reading.ready.skips)
    place = msgspec.msgpack.decode(msgspec.msgpack.encode(reading.place), type=Place)
    running.cancel()
    return *sent, place


TEXT = awkward_file()
ENDS = [n + 1 for n, byte in enumerate(TEXT) if byte == ord("\n")]
CUTS = st.sampled_from([end + nudge for end in ENDS for nudge in (-30, -1, 0)])


@given(st.lists(st.tuples(CUTS, st.booleans()), max_size=4))
def test_wherever_links_break_each_event_is_sent_once(breaks):
    async def sent(breaks):
        lines, skips, place = [], 0, Place()
        for end, settles in [*sorted(breaks), (len(TEXT), True)]:
            more, skipped, place = await connection(TEXT[:end], place, settles)
            lines, skips = lines + more, skips + skipped
        return sorted(lines), skips

    lines, skips = asyncio.run(sent(breaks))
    assert (lines, skips) == asyncio.run(sent([]))
    assert b"blue" in b"".join(lines)
    assert MASK.encode() in b"".join(lines)
    assert b"hunter2" not in b"".join(lines)
