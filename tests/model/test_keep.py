"""`--keep` bounds memory, whatever is left open, and forgetting changes no event."""

import gc
import tracemalloc

import pytest
from support.events import Agent, load, tidy_fleet, totals, view
from support.running import Wire, watching
from support.shared import ROOT, SHARED
from support.transcripts import ClaudeTranscript, rollout

from aep_tui.formats.shared import Shared
from aep_tui.formats.translator import Translator
from aep_tui.model.eviction import Keep, evict
from aep_tui.pacing import finish
from aep_tui.protocol.reader import Reader

SHAPES = {
    "idle": ["session.started", "run.started", "tool.requested", "tool.failed", "run.finished"],
    "open run": ["session.started", "run.started", "tool.requested", "tool.failed"],
    "open call": ["session.started", "run.started", "tool.requested", "error.raised"],
    "tools only": ["tool.requested", "tool.failed", "tool.requested"],
}
CASES = ROOT / "tests/cases"
FOLDERS = [*CASES.glob("claude-*/"), *CASES.glob("codex-*/"), SHARED / "transcripts"]


def unended(shape, count):
    agents = [Agent(f"s{number}") for number in range(count)]
    return [agent.emit(kind, run="r1") for agent in agents for kind in SHAPES[shape]]


async def pour(wire, events):
    for start in range(0, len(events), 50):
        await wire.emit(*events[start : start + 50])


@pytest.mark.parametrize("shape", SHAPES)
async def test_sessions_that_never_end_go_but_not_one_that_asks(shape):
    waiting, events = Agent("waiting"), unended(shape, 300)
    waiting.ask(cause=waiting.call(args={"command": "rm -rf /"})["id"])
    async with watching(wire := Wire(), keep=Keep(events=100)) as intake:
        await intake.drained(settled=True)
        await pour(wire, waiting.events + events + events)
        store = intake.store
    assert len(store.journal) <= 100
    assert b"rm -rf /" in store.journal.line(0)
    assert (totals(store)["attention"]["pending"], view(store).moment.failed) == (1, 300)
    assert (totals(store)["events"], store.duplicates) == (len(events) + 2, len(events))


@pytest.mark.parametrize("kind", ["tool.requested", "run.started"])
def test_one_session_that_leaves_everything_open_is_bounded(kind):
    agent = Agent()
    for number in range(500):
        agent.emit(kind, run=f"r{number if kind == 'run.started' else number > 0}")
    finish(evict(store := load(agent.events), Keep(events=100)))
    assert len(store.journal) <= 100


def test_old_idle_sessions_go_before_open_work_and_recent_finished_work():
    busy, live = Agent("busy"), tidy_fleet(1, 30, first=999)[:-1]
    busy.call()
    store = load(busy.events + unended("idle", 60) + live)
    finish(evict(store, Keep(events=300)))
    assert not store.named("s0")
    assert [len(store.named(name)[0].events) for name in ("busy", "s999")] == [1, len(live)]


def test_a_call_stays_while_a_namesake_such_as_a_hook_asks():
    host, hook = Agent(), Agent(host="elsewhere")
    store = load([host.call(), *unended("open call", 100), hook.ask()])
    finish(evict(store, Keep(events=50)))
    assert (len(store.journal) <= 50, len(store.named("main"))) == (True, 2)


async def test_a_dropped_session_that_asks_again_can_be_answered():
    agent = Agent()
    agent.emit("session.started")
    async with watching(wire := Wire(), keep=Keep(events=100)) as intake:
        await intake.drained(settled=True)
        await pour(wire, agent.events + unended("idle", 100))
        assert not intake.store.named("main")
        await wire.emit(request := agent.ask())
        [session] = intake.store.named("main")
        assert intake.outbox.rules.channel_for_answer(session, request["id"]) is wire


def claude_turns(count):
    transcript = ClaudeTranscript()
    for number in range(count):
        transcript.prompt("Go")
        transcript.use(f"call{number}", "Bash", {})
        transcript.result(f"call{number}", "")
    return transcript.records


def codex_turns(count):
    return [line for number in range(count) for line in rollout("t", f"turn{number}")]


def requests(count):
    agent = Agent()
    for _ in range(count):
        agent.follow("resolved", agent.ask())
    return agent.events


@pytest.mark.parametrize("make", [claude_turns, codex_turns, requests])
async def test_what_is_read_does_not_pile_up(make, monkeypatch):
    monkeypatch.setattr("aep_tui.formats.shelf._LATEST", 20)
    records, sizes = make(600), []
    async with watching(wire := Wire(), keep=Keep(events=40)) as intake:
        await intake.drained(settled=True)
        tracemalloc.start()
        for part in (records[: len(records) // 3], records[len(records) // 3 :]):
            await pour(wire, part)
            gc.collect()
            sizes.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
    assert sizes[1] - sizes[0] < 100_000


def translated(paths, *, forgetting):
    shared, lines = Shared(), []
    for path in paths:
        reader = Reader(Translator(str(path), shared))
        for line in path.read_bytes().splitlines(keepends=True):
            lines += [event for batch in reader.feed(line) for event in batch.lines]
            if forgetting:
                finish(shared.forget())
        lines += reader.close().lines
    return lines


def test_forgetting_after_every_line_changes_no_event_of_a_fork_or_a_second_reading():
    for folder in FOLDERS:
        paths = sorted(folder.rglob("*.jsonl")) * 2
        assert translated(paths, forgetting=True) == translated(paths, forgetting=False), folder
