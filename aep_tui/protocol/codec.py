"""One line of JSON to an event, and back. Strict first, since that is fast; then generous."""

import hashlib
import json
import math
from typing import Any

import msgspec
import orjson

from aep_tui.protocol import nesting
from aep_tui.protocol.event import (
    BRANCH,
    CACHE_READ_TOKENS,
    CACHE_WRITE_TOKENS,
    INPUT_TOKENS,
    MODEL,
    OUTPUT_TOKENS,
    REQUEST,
    Cost,
    Data,
    Event,
    ModelRequest,
    Record,
    Relative,
    Task,
    Tool,
    format_time,
)

decode_strictly = msgspec.json.Decoder(Event).decode
REFUSALS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
"""What `decode_strictly` raises."""

_decode_anything = msgspec.json.Decoder().decode  # unlike orjson, it rounds no integer


def parse(line: bytes) -> Any:
    """Parse JSON as Python programs write it, NaN and half a surrogate pair included.

    What lies deeper than `nesting.LIMIT` is cut off, so the result is safe to recurse into.
    """
    try:
        value = _load(line)
    except RecursionError:
        return _load(nesting.cut(line))
    return _load(nesting.cut(line)) if nesting.is_too_deep(value, line) else value


def _load(line: bytes) -> Any:
    try:
        return _decode_anything(line)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return json.loads(line.decode(errors="replace"), strict=False, parse_int=_whole_number)


def _whole_number(digits: str) -> int | str:
    try:
        return int(digits)
    except ValueError:  # Python converts no more than 4,300 digits
        return digits


def encode(record: object) -> bytes:
    """One line, without its line feed. Whatever `parse` returned can be written again."""
    try:
        return orjson.dumps(record)
    except orjson.JSONEncodeError:
        return json.dumps(record, separators=(",", ":")).encode()


def decode(line: bytes) -> Event:
    """The event on a line that is known to hold one."""
    try:
        return decode_strictly(line)
    except REFUSALS:
        return coerce(parse(line))


def claims_to_be_event(record: Record) -> bool:
    """Whether there is enough here to place, however many required attributes are missing."""
    if not isinstance(record.get("type"), str):
        return False
    return "aep" in record or ("." in record["type"] and {"id", "source", "agent"} <= record.keys())


def major_version(record: Record) -> str:
    return str(record.get("aep") or "0").partition(".")[0]


def coerce(record: Record) -> Event:
    """Keep whatever can be placed from a malformed event. `faults` says what was wrong."""
    agent = _text(record.get("agent")) or ""
    time = record.get("time")
    if (seconds := _number(time)) is not None and 0 < seconds < 1e14:
        time = format_time(seconds / 1000 if seconds > 1e11 else seconds)
    return Event(
        aep="0.1",
        id=_text(record.get("id")) or hashlib.sha256(encode(record)).hexdigest()[:26],
        type=record["type"],
        time=_text(time) or "",
        source=_text(record.get("source")) or agent,
        agent=agent,
        seq=_integer(record.get("seq")),
        epoch=_integer(record.get("epoch")) or 0,
        **_texts(record, "session", "run", "step", "subject", "cause"),
        data=_data(record["data"]) if isinstance(record.get("data"), dict) else Data(),
    )


def _data(data: Record) -> Data:
    tool, cost = _object(data.get("tool"), "name"), _object(data.get("cost"), "total")
    task = _object(data.get("task"), "title")
    amounts = (_number(cost.get(part)) for part in Cost.__struct_fields__[1:])
    return Data(
        tool=Tool(_text(tool.get("name")), _text(tool.get("call_id"))) if tool else None,
        duration_ms=_number(data.get("duration_ms")),
        input_tokens=_integer(data.get(INPUT_TOKENS)),
        output_tokens=_integer(data.get(OUTPUT_TOKENS)),
        cost=Cost(_text(cost.get("currency")), *amounts) if cost else None,
        parent=_relative(data.get("parent")),
        child=_relative(data.get("child")),
        failed=data.get("failed") is True,
        **_texts(data, "kind", "reason", "cwd", "status", "agent_type", "label"),
        cache_read_tokens=_integer(data.get(CACHE_READ_TOKENS)),
        cache_write_tokens=_integer(data.get(CACHE_WRITE_TOKENS)),
        model=_text(data.get(MODEL)),
        response_model=_text(data.get("gen_ai.response.model")),
        request=_fitted(data.get(REQUEST), ModelRequest),
        branch=_text(data.get(BRANCH)),
        task=_fitted(task, Task) or Task(**_texts(task, "id", "title")) if task else None,
    )


def _fitted(value: object, kind: type) -> Any:
    try:
        return None if value is None else msgspec.convert(value, kind)
    except (msgspec.ValidationError, UnicodeError):
        return None


def _relative(value: object) -> Relative | None:
    names = _object(value, "session")
    return Relative(**_texts(names, *Relative.__struct_fields__)) if names else None


def _object(value: object, main_key: str) -> Record:
    """A bare value where an object belongs is taken as that object's main field."""
    if value is None:
        return {}
    return value if isinstance(value, dict) else {main_key: value}


def _texts(record: Record, *keys: str) -> Record:
    return {key: _text(record[key]) for key in keys if key in record}


def _text(value: object) -> str | None:
    return str(value) if type(value) in (str, int, float) else None


def _number(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) and not isinstance(value, bool) else None


def _integer(value: object) -> int | None:
    if type(value) is int:
        return value
    number = _number(value)
    return int(number) if number is not None and number.is_integer() else None
