"""OTLP over HTTP. What spans mean is tested with their format."""

import asyncio
import gzip
import json
import zlib
from base64 import urlsafe_b64encode

import aiohttp
import pytest
from google.protobuf.json_format import ParseDict
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from support import traces
from support.events import Agent, jsonl, totals
from support.running import holding, picked, until, watching
from support.servers import TOKEN, bearer, free_port

from aep_tui.feeds.intake import FeedState, Stream
from aep_tui.feeds.listen import collector, density, receiver
from aep_tui.feeds.sources import listener_for

JSON, PROTOBUF = "application/json", "application/x-protobuf"
VALUES = [
    {"stringValue": "two\nlines é"},
    {"stringValue": ""},
    {"intValue": str(-(2**63))},
    {"intValue": "0"},
    {"boolValue": False},
    {"doubleValue": 0.5},
    {"bytesValue": "AAE="},
    {},
]
VALUES += [{"arrayValue": {"values": VALUES[:]}}]
PAIRS = [{"key": f"k{n}", "value": value} for n, value in enumerate(VALUES)]
PAIRS += [{"key": "map", "value": {"kvlistValue": {"values": PAIRS[:]}}}]
IDS = {"traceId": "ab" * 16, "spanId": "cd" * 8}
SPAN = IDS | {
    "parentSpanId": "ef" * 8,
    "name": "work",
    "kind": 3,
    "flags": 256,
    "startTimeUnixNano": "1700000000000000001",
    "endTimeUnixNano": "1700000001000000001",
    "attributes": PAIRS,
    "events": [{"timeUnixNano": "1700000000500000000", "name": "exception", "attributes": PAIRS}],
    "links": [IDS | {"attributes": PAIRS}],
    "status": {"code": 2, "message": "no"},
}


def export(*spans):
    scope = {"scope": {"name": "lib", "version": "1", "attributes": PAIRS}, "spans": list(spans)}
    return {"resourceSpans": [{"resource": {"attributes": PAIRS}, "scopeSpans": [scope]}]}


def encoded(request, type):
    def with_base64_ids(record):
        ids = {key: bytes.fromhex(record[key]) for key in record if key.endswith("Id")}
        return record | {key: urlsafe_b64encode(id).decode() for key, id in ids.items()}

    if type == JSON:
        return json.dumps(request, indent=1).encode()
    request = json.loads(json.dumps(request), object_hook=with_base64_ids)
    return ParseDict(request, ExportTraceServiceRequest()).SerializeToString()


@pytest.fixture
async def listener(monkeypatch):
    fed, push = [], Stream.push
    monkeypatch.setattr(Stream, "push", lambda s, line: (fed.append((s, line)), push(s, line)))
    async with watching(feed := listener_for(str(free_port()), TOKEN)) as intake:
        await until(lambda: feed.state is FeedState.LIVE)
        intake.fed = fed
        yield intake


async def post(listener, body, type, path="/v1/traces", **headers):
    headers = bearer(TOKEN) | {"Content-Type": type, "AEP-Version": "0.1"} | headers
    async with aiohttp.request(
        "POST", listener.feeds[0].name + path, data=body, headers=headers
    ) as reply:
        return reply.status, reply.content_type, await reply.read()


def status_message(type, body):
    return json.loads(body)["message"] if type == JSON else Status.FromString(body).message


@pytest.mark.parametrize("type", [JSON, PROTOBUF])
async def test_every_way_to_send_a_request_gives_the_same_line_on_one_stream(listener, type):
    body = encoded(export(SPAN), type)

    async def chunked(body):
        for start in range(0, len(body), 100):
            yield body[start : start + 100]

    for sent, encoding in [
        (body, ""),
        (chunked(body), "identity"),
        (gzip.compress(body), "gzip"),
        (chunked(gzip.compress(body)), "gzip"),
        (zlib.compress(body), "deflate"),
    ]:
        reply = await post(listener, sent, type, **{"Content-Encoding": encoding})
        assert reply == (200, type, b"{}" if type == JSON else b"")
    streams, lines = zip(*listener.fed, strict=True)
    assert [json.loads(line) for line in lines] == [export(SPAN)] * 5
    assert [line.count(b"\n") for line in lines] == [1] * 5
    assert len(set(streams)) == 1


@pytest.mark.parametrize(
    "name", ["pydantic-ai", "openai-agents-openinference", "langgraph-openllmetry"]
)
async def test_a_real_exporters_bodies_give_the_true_totals(listener, shared, name):
    for path in sorted((folder := shared / "otlp" / name).glob("raw/*.pb")):
        assert (await post(listener, path.read_bytes(), PROTOBUF))[0] == 200
    await listener.drained(settled=True)
    seen = totals(listener.store)
    for key, counts in json.loads((folder / "truth.json").read_text())["summary"].items():
        assert picked(seen[key], counts) == counts


@pytest.mark.parametrize("type", [JSON, PROTOBUF])
async def test_a_large_request_is_parted_and_each_part_keeps_its_resource(listener, type):
    spans = [SPAN | {"spanId": f"{n + 1:016x}", "name": "x" * 600_000} for n in range(3)]
    assert (await post(listener, gzip.compress(encoded(export(*spans), type)), type))[0] == 200
    assert [json.loads(line) for _, line in listener.fed] == [export(*spans[:2]), export(spans[2])]


@pytest.mark.parametrize("type", [JSON, PROTOBUF])
async def test_a_refusal_is_a_status_in_the_requests_type_and_is_said_once(
    listener, monkeypatch, type
):
    monkeypatch.setattr(collector, "BODY_LIMIT", 100_000)
    good = encoded(export(SPAN), type)
    for body, headers, status, words in 2 * [
        (good, bearer("wrong"), 401, "token"),
        (good, {"Origin": "https://page.invalid"}, 403, "browser"),
        (good, {"Content-Encoding": "snappy"}, 415, "gzip"),
        (good[:-9], {}, 400, "not an OTLP request"),
        (b'{"resourceSpans": 1}', {}, 400, "not an OTLP request"),
        (b'{"a":' + b"[" * 90_000, {}, 400, "not an OTLP request"),
        (gzip.compress(good)[:-9], {"Content-Encoding": "gzip"}, 400, "cut short"),
        (zlib.compress(good)[:-9], {"Content-Encoding": "deflate"}, 400, "cut short"),
        (b" " * 100_001, {}, 413, "at most"),
    ]:
        reply = await post(listener, body, type, **headers)
        assert reply[:2] == (status, type)
        assert words in status_message(*reply[1:])
    assert listener.fed == []
    assert "OTEL_EXPORTER_OTLP_HEADERS" in listener.notices[0]
    assert len(listener.notices) == len(listener.store.skipped.mishaps) == 5


@pytest.mark.parametrize("path", ["/v1/traces", "/events"])
async def test_a_bomb_is_refused_however_it_is_packed(listener, monkeypatch, path):
    monkeypatch.setattr(collector, "BODY_LIMIT", 2**20)
    plain = jsonl([Agent().ask()]) + b"\n" * 2**21
    bomb = gzip.compress(plain) * 300
    for body, encoding, status in [
        (bomb, "gzip", 413),
        (bomb, "", 413),
        (zlib.compress(plain), "deflate", 413),
        (gzip.compress(bomb), "gzip", 400),
    ]:
        reply = await post(listener, body, JSON, path, **{"Content-Encoding": encoding})
        assert reply[0] == status
    assert listener.fed == []


@pytest.mark.parametrize("type", [JSON, PROTOBUF])
async def test_a_swarm_of_empty_records_is_refused_at_any_depth(listener, monkeypatch, type):
    monkeypatch.setattr(density, "MOST_FIELDS", 2000)
    monkeypatch.setattr(density, "MOST_COMMAS", 2000)
    swarm = [{}] * 2100
    nested = {"key": "k", "value": {"arrayValue": {"values": swarm}}}
    for request in export(*swarm), export({"links": swarm}), export({"attributes": [nested]}):
        assert (await post(listener, encoded(request, type), type))[0] == 413
    assert listener.fed == []
    sound = encoded(export(SPAN | {"name": "x" * 5000}), type)
    assert (await post(listener, sound[:-5100], type))[0] == 400
    assert (await post(listener, sound, type))[0] == 200


@pytest.mark.parametrize("type", [JSON, PROTOBUF])
async def test_a_part_that_cannot_be_split_is_bounded(listener, monkeypatch, type):
    monkeypatch.setattr(density, "MOST_IN_SPAN", 1000)
    monkeypatch.setattr(density, "MOST_IN_HEADS", 100_000)
    wide, repeated = export(SPAN), export(SPAN)
    for request, size, scopes in (wide, density.MOST_IN_HEAD, 1), (repeated, 2000, 60):
        group = request["resourceSpans"][0]
        group["resource"] = {"attributes": [{"key": "k" * size}]}
        group["scopeSpans"] *= scopes
    for request in export(IDS | {"attributes": [{}] * 1000}), wide, repeated:
        assert (await post(listener, encoded(request, type), type))[0] == 413
    assert listener.fed == []
    wordy = export(SPAN | {"name": '",' * 5000})
    assert (await post(listener, encoded(wordy, type), type))[0] == 200


async def test_a_run_whose_root_never_comes_ends_once_all_is_quiet(listener, monkeypatch):
    monkeypatch.setattr(receiver, "_QUIET_SECONDS", 0.01)
    for count in 1, 2:
        agent = traces.span("a", "lost", 0, 9, traces.AGENT, traceId=str(count) * 32)
        await post(listener, encoded(traces.request(agent), JSON), JSON)
        await until(lambda count=count: totals(listener.store)["runs"]["finished"] == count)


async def test_events_may_be_compressed_too(listener):
    body = gzip.compress(jsonl([Agent().ask()]))
    assert (await post(listener, body, JSON, "/events", **{"Content-Encoding": "gzip"}))[0] == 202
    await holding(listener, 1)


async def test_what_holds_no_spans_is_a_success_and_gives_nothing(listener):
    for path, body, type in [
        ("/v1/metrics", b"\n\0", PROTOBUF),
        ("/v1/logs", b'{"resourceLogs":[]}', JSON),
        ("/v1/traces", b"", PROTOBUF),
        ("/v1/traces", jsonl([Agent().ask()]), JSON),
    ]:
        assert (await post(listener, body, type, path))[:2] == (200, type)
    assert (listener.fed, list(listener.notices)) == ([], [])


async def test_the_person_is_told_once_what_a_grpc_client_needs(listener):
    port = listener.feeds[0].name.rpartition(":")[2]
    for _ in range(2):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        assert await reader.read() == b""
        writer.close()
    (notice,) = listener.notices
    assert "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf" in notice
