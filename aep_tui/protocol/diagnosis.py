"""Why some input is not an event, and what to do about it."""

import re
from enum import Enum

from aep_tui.protocol.event import Record


class Reason(Enum):
    """The cause, and its cure for when a whole input is like that."""

    NOT_JSON = "not JSON", "AEP is one JSON object a line"
    TORN = "JSON that is cut short or malformed", "check how the lines are written"
    PREFIX = "other text around an event, which was kept", "write each event alone on its line"
    NOT_AN_EVENT = "JSON, but not an event", "an event has aep, id, type, time, source and agent"
    OTHER_VERSION = "another major version of AEP", "this viewer reads 0.x"
    TOO_LONG = "longer than 64 MiB", "for a large array, pipe it through jq -c '.[]'"
    TOO_DEEP = "nested too deeply", "flatten the payload"
    DAMAGED = "compressed data that is damaged or cut short", "copy the file again"
    UTF_16 = "UTF-16 or UTF-32 text", "convert it to UTF-8, as with iconv -f UTF-16 -t UTF-8"
    ARCHIVE = "an archive that is not gzip or Zstandard", "unpack it first"
    BINARY = "binary data", "AEP is one JSON object a line, in UTF-8"
    HTTP = "an HTTP reply or a web page", "give a relay as http://HOST:PORT"
    JSON_RPC = "JSON-RPC, as MCP, A2A and ACP use", "it needs an AEP adapter"
    OPEN_TELEMETRY = "OpenTelemetry data with no agent's spans", "export traces of GenAI calls"
    AG_UI = "AG-UI events", "they need an AEP adapter"
    CLOUD_EVENTS = "a CloudEvent that does not carry AEP", "its type must begin with dev.aep."
    WRAPPED = "an event wrapped in other JSON", "unwrap it with jq -c"
    OUR_FAULT = "something that aep-tui failed on", "please report it, with the log from --debug"

    def __init__(self, cause: str, cure: str) -> None:
        self.cause = cause
        self.cure = cure


OTLP_SIGNALS = ("resourceSpans", "resourceMetrics", "resourceLogs")
_SIGNS = [
    (re.compile(pattern, re.DOTALL), reason)
    for pattern, reason in [
        (rb"\xff\xfe|\xfe\xff|\0{0,3}([^\0]\0{1,3}){3}", Reason.UTF_16),
        (rb"PK\x03\x04|BZh\d|\xfd7zXZ|.{257}ustar", Reason.ARCHIVE),
        (rb"HTTP/\d|<!(?i:doctype)|<html", Reason.HTTP),
        (rb"\{", Reason.TORN),
        (rb".{0,200}[\0-\x08]", Reason.BINARY),
    ]
]


def is_open_telemetry(record: Record) -> bool:
    return bool(record.keys() & OTLP_SIGNALS)


def diagnose(text: bytes, record: Record | None = None) -> Reason:
    """Name what `text` is. `record` is its parsed form, if it is a JSON object."""
    if record is None:
        return next((reason for sign, reason in _SIGNS if sign.match(text)), Reason.NOT_JSON)
    if "jsonrpc" in record:
        return Reason.JSON_RPC
    if "specversion" in record:
        return Reason.CLOUD_EVENTS
    if is_open_telemetry(record):
        return Reason.OPEN_TELEMETRY
    if re.fullmatch(r"(RUN|STEP|TOOL_CALL|TEXT_MESSAGE|STATE)_[A-Z]+", str(record.get("type"))):
        return Reason.AG_UI
    return Reason.WRAPPED if re.search(rb'"aep\\?":', text) else Reason.NOT_AN_EVENT
