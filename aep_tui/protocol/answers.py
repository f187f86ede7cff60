"""Where an answer's words can stand in an event, and the event without them."""

import re
from collections.abc import Container

from aep_tui.protocol.commands import MASK
from aep_tui.protocol.event import INPUT_TOKENS, OUTPUT_TOKENS, RESPOND, Cost, Event, Record, dig

ACKS = frozenset({"control.accepted", "control.rejected"})
"""These name the command in `cause`. The other carriers name the request."""
CARRIERS = ACKS | {RESPOND, "attention.answered", "attention.resolved", "attention.timeout"}
"""The types that hold an answer, or in which an agent may echo one."""

_ENVELOPE = {*Event.__struct_fields__, "severity", "capture", "traceparent"}
_FIGURES = {"latency_ms", "after_ms", "duration_ms", INPUT_TOKENS, OUTPUT_TOKENS, "cost"}
_FIGURES |= {*Cost.__struct_fields__}
_VOCABULARY = {
    "by": ("aep-tui",),
    "via": ("control", "oob"),
    "resolution": ("answered", "auto", "dismissed"),
    "reason": ("unsupported", "unauthorized", "busy", "refused", "invalid"),
}
_KEYS = {*_FIGURES, *_VOCABULARY, "answer", "option", "text", "values", "detail"}
_EXCERPT_BYTES = 200
_WORDS_MAY_FOLLOW = re.compile(
    rb"""["'](data|answer|text|values|detail)\\*["']\s*:|"""
    + "|".join(map(re.escape, sorted(CARRIERS))).encode()
)


def without_words(record: Record, options: Container[str] | None = None) -> Record:
    """Mask all but the protocol's own words. Equal to `record` if there was nothing else.

    `options` are the ids that the request offered, if it is known.
    """
    masked = {key: value for key, value in record.items() if key in _ENVELOPE}
    if "data" in record:
        data = record["data"]
        masked["data"] = _payload(data, options) if isinstance(data, dict) else _hide(data)
    return masked


def has_own_option(record: Record) -> bool:
    """Whether it picks an option that only its request can tell from words."""
    return dig(record, "data", "answer", "option") not in (None, "allow", "deny")


def excerpt(text: bytes) -> bytes:
    """The start of some text that could not be read, as far as no answer can be in it."""
    start = text[:_EXCERPT_BYTES]
    if is_fragment(text):
        return b""
    mark = _WORDS_MAY_FOLLOW.search(start)
    return start[: mark.end()] + "…".encode() if mark else start


def is_fragment(text: bytes) -> bool:
    """Whether it is from inside some JSON, where nothing tells an answer from other words."""
    return text.startswith(b'"') or (b'"' in text and text.count(b"}") > text.count(b"{"))


def _payload(data: Record, options: Container[str] | None) -> Record:
    masked = _fields(data)
    if isinstance(answer := data.get("answer"), dict):
        option = answer.get("option")
        is_offered = isinstance(option, str) and (options is None or option in options)
        kept = {"option": option} if is_offered else {}
        has_words = _fields(answer) | kept != answer
        masked["answer"] = kept | {"text": MASK} if has_words else answer
        if options is None and kept and not has_words and isinstance(data.get("by"), str):
            masked["by"] = data["by"]  # nothing suggests that there were words to repeat
    return masked


def _fields(fields: Record) -> Record:
    """A key that is not the protocol's is words too."""
    known = {k: v if _is_plain(k, v) else _hide(v) for k, v in fields.items() if k in _KEYS}
    return known if len(known) == len(fields) else known | {MASK: MASK}


def _is_plain(key: str, value: object) -> bool:
    if key == "cost" and isinstance(value, dict):
        return _fields(value) == value
    if key == "currency":
        return isinstance(value, str) and bool(re.fullmatch("[A-Z]{3}", value))
    return isinstance(value, int | float) if key in _FIGURES else value in _VOCABULARY.get(key, ())


def _hide(value: object) -> object:
    """A number is hidden too, as it may be a PIN."""
    return value if isinstance(value, bool) or value in (None, "", [], {}) else MASK
