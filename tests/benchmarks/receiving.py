"""OTLP bodies to lines, beside a bare decoding loop. The format's own time is in `formats`."""

import sys
import time

import orjson
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from support.shared import SHARED

from aep_tui.feeds.listen import spans
from aep_tui.pacing import finish
from benchmarks import harness


def from_protobuf(body):
    return list(finish(spans.from_protobuf(body)).lines())


def from_json(body):
    return list(spans.from_json(body).lines())


def seconds(decode, bodies):
    began = time.process_time()
    for body in bodies:
        decode(body)
    return time.process_time() - began


def main():
    sent = [path.read_bytes() for path in sorted(SHARED.glob("otlp/*/raw/*.pb"))]
    if not sent:
        sys.exit(f"There are no captures in {SHARED}.")
    large = b"".join(sent) * 100  # messages that are run together make one
    lines = [line for body in sent for line in from_protobuf(body)]
    resources = [each for line in lines for each in orjson.loads(line)["resourceSpans"]]
    rows = []
    for name, ours, bare, bodies in [
        ("protobuf", from_protobuf, ExportTraceServiceRequest.FromString, sent * 100),
        ("protobuf", from_protobuf, ExportTraceServiceRequest.FromString, [large]),
        ("JSON", from_json, orjson.loads, lines * 100),
        ("JSON", from_json, orjson.loads, [orjson.dumps({"resourceSpans": resources * 100})]),
    ]:
        took, least = (min(seconds(decode, bodies) for _ in range(3)) for decode in (ours, bare))
        what = f"{len(bodies):,} in {name}, {sum(map(len, bodies)) / 1e6:.0f} MB"
        rows.append(
            [what, f"{took * 1000:.0f} ms", f"{least * 1000:.0f} ms", f"{took / least:.1f}×"]
        )
    harness.print_table(["Requests", "To lines", "Bare loop", ""], rows)
