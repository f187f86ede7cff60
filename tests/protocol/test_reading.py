"""Bytes to events: every awkward form gives the same events, or says why not."""

import gzip
import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.events import Agent, jsonl, load, messy_fleet, totals
from support.shared import CONFORMANCE
from support.strategies import odd_events

from aep_tui.formats.translator import Translator
from aep_tui.model.reading.headline import Headline
from aep_tui.protocol import nesting, reader
from aep_tui.protocol.compression import Inflater
from aep_tui.protocol.diagnosis import Reason
from aep_tui.protocol.question import Question
from aep_tui.protocol.reader import Reader

try:
    from compression import zstd
except ImportError:
    from backports import zstd

EVENTS = messy_fleet(1, sessions=2, steps=6)
EVENTS[3]["data"]["note"] = 'braces } { and "quotes" \\ and ü\u2028'
EVENTS[3]["data"]["list"] = [{"a": 1}, {"b": 2}]
EVENTS[4]["data"]["duration_ms"] = "12"
CLEAN = jsonl(EVENTS)
LINES = CLEAN.splitlines(keepends=True)
FORMS = {
    "clean": CLEAN,
    "windows": b"\xef\xbb\xbf" + CLEAN.replace(b"\n", b"\r\n"),
    "old mac": CLEAN.replace(b"\n", b"\r"),
    "files joined, each with a BOM": b"".join(b"\xef\xbb\xbf" + line for line in LINES),
    "no last line feed": CLEAN.rstrip(),
    "no line feeds": CLEAN.replace(b"\n", b""),
    "jq": b"".join(json.dumps(e, indent=2).encode() + b"\n" for e in EVENTS),
    "jq --tab": b"".join(json.dumps(e, indent="\t").encode() + b"\r\n" for e in EVENTS),
    "indent 0": b"".join(json.dumps(e, indent=0).encode() + b"\n" for e in EVENTS),
    "a logger's words on both sides": b"".join(
        b"\x1b[32mid: " + line[:-1] + b" [a.py:1]\x1b[0m\n" for line in LINES
    ),
    "jq --seq": b"".join(b"\x1e" + line for line in LINES),
    "array": json.dumps(EVENTS).encode(),
    "indented array": json.dumps(EVENTS, indent=4).encode(),
    "array, an event a line": b"[\n" + b",\n".join(CLEAN.splitlines()) + b"\n]\n",
    "array with cuddled braces": b"["
    + b", ".join(json.dumps(e, indent=2).encode() for e in EVENTS)
    + b"]",
    "sse": b": ping\n\n"
    + b"".join(b"event: x\ndata: " + line + b"id: s:0:1\n\n" for line in LINES),
    "sse with several data lines": b"".join(
        b"data: " + json.dumps(e, indent=2).encode().replace(b"\n", b"\n: ping\ndata: ") + b"\n\n"
        for e in EVENTS
    ),
    "sse with several data lines, unindented": b"".join(
        b"data:" + json.dumps(e, indent=0).encode().replace(b"\n", b"\r\ndata:") + b"\r\n\r\n"
        for e in EVENTS
    ),
    "zstandard among skippable frames": b"".join(
        bytes([first]) + b"*M\x18\x02\0\0\0ab" + zstd.compress(part)
        for first, part in [(0x5B, CLEAN[:99]), (0x50, CLEAN[99:])]
    ),
    "gzip in two members": gzip.compress(CLEAN[:99]) + gzip.compress(CLEAN[99:]),
    "zstandard": zstd.compress(CLEAN),
    "kubectl --prefix": b"".join(b"[pod/a/b] 2026-01-01T00:00:00Z " + line for line in LINES),
}


def read(*chunks, settle=False):
    source, batches = Reader(Translator()), []
    for chunk in chunks:
        batches += [*source.feed(chunk), *([source.settle()] if settle else [])]
    batches.append(source.close())
    events = [event for batch in batches for event in batch.events]
    return events, [skip for batch in batches for skip in batch.skips if skip.lines]


def split(data, cuts):
    return [
        data[a:b] for a, b in pairwise([0, *sorted(c % (len(data) + 1) for c in cuts), len(data)])
    ]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_events(form):
    assert read(FORMS[form]) == read(CLEAN)
    assert len(read(CLEAN)[0]) == len(EVENTS)
    store = load(FORMS[form])
    assert [store.journal.record(index) for index in range(store.journal.end)] == EVENTS


@pytest.mark.parametrize("form", FORMS)
def test_a_byte_at_a_time_gives_the_same_events(form):
    assert read(*(bytes([byte]) for byte in FORMS[form]), settle=True) == read(CLEAN)


FRAGMENTS = st.sampled_from(
    [*LINES[:3], FORMS["jq"][:200], b"{", b"}", b"[", b'"', b"\\", b"\n", b"data: "]
)


@given(
    st.lists(FRAGMENTS | st.binary(max_size=12)).map(b"".join), st.lists(st.integers(0), max_size=6)
)
def test_no_bytes_raise_and_any_split_gives_the_same_events(data, cuts):
    assert read(*split(data, cuts)) == read(data)


@given(odd_events())
def test_no_value_in_any_field_raises(events):
    report = totals(events)
    assert report["events"] + report["duplicates"] + report["skipped"] == len(events)


@pytest.mark.parametrize("form", ["clean", "jq"])
def test_a_torn_event_never_swallows_the_ones_after_it(form):
    whole = FORMS[form]
    for cut in range(1, whole.index(b"\n{") - 1):
        events, skips = read(whole[:cut] + b"\n" + whole)
        assert (len(events), bool(skips)) == (len(EVENTS), True), whole[:cut]


def test_an_event_written_straight_after_a_torn_one_is_kept():
    for cut in range(1, len(LINES[3]) - 2):
        events, skips = read(LINES[3][:cut] + CLEAN)
        assert (len(events), len(skips)) == (len(EVENTS), 1), LINES[3][:cut]


def test_skipped_lines_are_counted_with_their_numbers():
    noise = b'starting\n\n[1, 2]\n{"level":"warn"}\n' + LINES[0] + b'{"aep":"0.\n'
    assert [skip.line for skip in read(noise)[1]] == [1, 3, 4, 6]


def test_another_major_version_is_skipped_and_reported_once():
    store = load([event | {"aep": "1.0"} for event in EVENTS] + [EVENTS[0] | {"aep": "0.2"}])
    assert (store.journal.end, store.skipped.count, len(store.skipped.latest)) == (
        1,
        len(EVENTS),
        1,
    )


def test_a_malformed_event_is_placed_as_far_as_it_can_be():
    agent = Agent()
    agent.call(call_id="7", seq="0", time="yesterday", epoch="x")
    agent.emit("tool.completed", {"tool": {"call_id": 7}, "cost": 3}, run="r1", id=None, time=1.7e9)
    agent.emit("run.finished", [1], run="r1")
    report = totals(agent.events)
    assert (report["tools"]["completed"], report["tools"]["open"], report["runs"]["finished"]) == (
        1,
        0,
        1,
    )


def test_a_line_past_the_limit_is_refused_and_the_next_is_read(monkeypatch):
    monkeypatch.setattr(reader, "LINE_LIMIT", 200_000)
    events, skips = read(b'{"x":"' + b"x" * 900_000 + b'"}\n' + LINES[0])
    assert (len(events), [skip.reason for skip in skips]) == (1, [Reason.TOO_LONG])


def test_nesting_past_the_limit_is_refused_and_less_is_kept():
    def nested(depth):
        return (
            LINES[0]
            .replace(b'"data": {', b'"data": {"x":' + b"[" * depth + b"]" * depth + b',"y":0,')
            .replace(b",}", b"}")
        )

    events, skips = read(nested(2_000_000) + nested(500))
    assert (len(events), [skip.reason for skip in skips]) == (1, [Reason.TOO_DEEP])


@pytest.mark.parametrize("depth", [101, 950, 1010, 20_000])
def test_a_deep_payload_is_kept_whole_and_parsed_only_to_the_limit(depth):
    deep = b'{"a":' * depth + b'"]}"' + b"}" * depth
    line = jsonl([Agent().ask("DEEP", options=[{"id": "a", "label": "DEEP"}], last=1)])
    journal = load(line := line.replace(b'"DEEP"', deep)).journal
    assert journal.line(0) + b"\n" == line
    assert Question.of(journal.record(0)).prompt.count("{") == nesting.LIMIT - 2
    assert (nesting.CUT in str(journal.record(0)), journal.record(0)["data"]["last"]) == (True, 1)


@given(st.integers(-(2**70), 2**70) | st.integers(2**63, 10**20) | st.integers(10**30, 10**400))
def test_no_integer_is_rounded(number):
    line = jsonl([Agent().call(args={"order": number})])
    assert Headline.of(line).summary == f"order={str(number)[:200]}"
    carried = json.loads(line) | {"specversion": "1.0", "type": "dev.aep.tool.requested"}
    del carried["aep"], carried["agent"]
    assert load([carried]).journal.record(0)["data"]["args"] == {"order": number}


def test_an_integer_too_long_for_python_is_shown_by_its_digits():
    line = jsonl([Agent().call(args={"order": 77777})]).replace(b"77777", b"7" * 5000)
    assert Headline.of(line).summary == "order=" + "7" * 200


@pytest.mark.parametrize("form", ["array", "no line feeds", "old mac"])
def test_a_long_line_of_events_is_read_a_little_at_a_time(form, monkeypatch):
    expected = read(CLEAN)
    for size in range(700, 740):
        monkeypatch.setattr(reader, "_BATCH_BYTES", size)
        monkeypatch.setattr(reader, "LINE_LIMIT", 2000)
        assert max(len(batch.events) for batch in Reader().read_all(FORMS[form])) < 7
        assert read(FORMS[form]) == expected


def test_many_short_lines_are_read_a_little_at_a_time():
    sizes = [len(batch.skips) for batch in Reader().read_all(b"x\n" * 5000)]
    assert (sum(sizes), max(sizes)) == (5000, 1000)


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress])
def test_highly_compressed_input_is_unpacked_a_little_at_a_time(compress):
    sizes = [len(plain) for plain in Inflater().feed(compress(b" " * 2**23))]
    assert (sum(sizes), max(sizes)) == (2**23, 2**20)


@pytest.mark.parametrize("junk", [b"[" * 50, b"]" * 50, b"[]," * 9])
def test_a_line_of_brackets_is_skipped(junk):
    events, skips = read(junk + b"\n[]\n" + CLEAN)
    assert (len(events), [skip.line for skip in skips]) == (len(EVENTS), [1])


def test_a_compressed_file_that_is_cut_short_keeps_what_it_can_and_says_so():
    events, skips = read(gzip.compress(jsonl(messy_fleet(2)))[:-200])
    assert events
    assert skips[-1].reason is Reason.DAMAGED


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (CLEAN.decode().encode("utf-16"), "iconv"),
        (CLEAN.decode().encode("utf-16-be"), "iconv"),
        (b'{"jsonrpc":"2.0","method":"x"}', "JSON-RPC"),
        (b'{"type":"RUN_STARTED","runId":"1"}', "AG-UI"),
        (b'{"resourceLogs":[]}', "OpenTelemetry"),
        (json.dumps({"log": LINES[0].decode()}).encode(), "unwrap"),
        (b"PK\x03\x04\0\0", "unpack"),
        (b"<!DOCTYPE html>\n<p>", "web page"),
        (b"", "empty"),
    ],
)
def test_input_with_no_events_gets_its_likely_cause(data, words):
    store = load(data)
    assert store.journal.end == 0
    assert words in store.skipped.likely_cause()


def test_cloudevents_are_read_as_the_events_they_carry(shared):
    plain, carried = (
        load((CONFORMANCE / name).read_bytes()).journal
        for name in ("golden.jsonl", "golden-as-cloudevents.jsonl")
    )
    assert carried.end == 64
    assert [carried.record(i) for i in range(64)] == [plain.record(i) for i in range(64)]
