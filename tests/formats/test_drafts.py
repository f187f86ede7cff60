"""An event that is made directly is the one on its line, whenever that is written."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from support.events import Agent, jsonl, load
from support.strategies import damaged
from support.transcripts import ClaudeTranscript, rollout

from aep_tui.feeds.files.found import Found
from aep_tui.formats.translator import Translator
from aep_tui.index import reading
from aep_tui.index.unwritten import Unwritten
from aep_tui.model.store import Store
from aep_tui.protocol import codec
from aep_tui.protocol.emit import Draft, SessionWriter
from aep_tui.protocol.reader import Reader


def conversation():
    transcript = ClaudeTranscript()
    transcript.prompt("Tidy up")
    transcript.use("c1", "Bash", {"command": "ls"})
    transcript.result("c1", "No such file", is_error=True)
    transcript.reply("Done")
    return transcript.records


def meaning(event):
    """Where a line is decoded generously, an absent `failed` is False rather than None."""
    return replace(event, data=replace(event.data, failed=bool(event.data.failed)))


@given(st.one_of(damaged(conversation()), damaged(rollout("t1", "turn"))))
def test_each_event_is_what_its_line_decodes_to(records):
    for batch in Reader(Translator()).read_all(jsonl(records)):
        decoded = map(codec.decode, batch.lines)
        assert list(map(meaning, batch.events)) == list(map(meaning, decoded))


@pytest.mark.parametrize("data", [{"tool": "Bash"}, {"duration_ms": math.nan}, {"cwd": None}])
def test_so_is_one_with_odd_data(data):
    draft = Draft(SessionWriter("host", "agent", "s").next("id", "tool.completed", ""), data)
    assert draft.finish() == codec.decode(draft.line())


@pytest.mark.parametrize(
    "written",
    [
        "2026-01-05T10:00:00.250Z",
        "2026-01-05 10:00:00.250Z",
        "2026-01-05T10:00:00,250Z",
        "2026-01-05T10:00:00.250999Z",
        "2026-01-05T12:00:00.250+02:00",
    ],
)
def test_a_time_is_written_one_way(written):
    journal = load([record | {"timestamp": written} for record in conversation()]).journal
    assert {journal.event(i).time for i in range(journal.end)} == {"2026-01-05T10:00:00.250Z"}


@pytest.mark.parametrize("is_small", [True, False])
def test_a_part_has_the_lines_that_the_viewer_has(tmp_path, monkeypatch, is_small):
    agent, records = Agent(), conversation()
    late = [agent.call() for _ in range(300)][::-1]  # enough to be read back in blocks
    (path := tmp_path / "s1.jsonl").write_bytes(jsonl([*records, *late, *late, *rollout("t", "1")]))
    monkeypatch.setattr(reading, "_MOST_IN_MEMORY", path.stat().st_size + is_small)
    reading.read_into(store := Store(), [Found(str(path), path.stat(), False)], {})
    ours, whole = store.journal, load(path.read_bytes()).journal
    assert isinstance(ours, Unwritten) == is_small
    assert [ours.line(i) for i in range(len(ours))] == [whole.line(i) for i in range(len(whole))]
    [block], [same] = ours.blocks(2, 1000), whole.blocks(2, 1000)
    assert (block.indices, block.text) == (same.indices, same.text)
    assert block.around(900) == same.around(900)
    assert not store.skipped.mishaps
