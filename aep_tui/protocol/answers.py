"""Where an answer's words can stand in an event, and the event without them."""

import re
from collections.abc import Container

from aep_tui.protocol.commands import MASK
from aep_tui.protocol.event import INPUT_TOKENS, OUTPUT_TOKENS, RESPOND, Event, Record, dig

ACKS = frozenset({"control.accepted", "control.rejected"})
"""These name the command in `cause`. The other carriers name the request."""
CARRIERS = ACKS | {RESPOND, "attention.answered", "attention.resolved", "attention.timeout"}
"""The types that hold an answer, or in which an agent may echo one."""

_ENVELOPE = {*Event.__struct_fields__, "severity", "capture", "traceparent"}
_FIGURES = {"latency_ms", "after_ms", "duration_ms", INPUT_TOKENS, OUTPUT_TOKENS, "cost"}
_VOCABULARY = {
    "via": ("control", "oob"),
    "resolution": ("answered", "auto", "dismissed"),
    "reason": ("unsupported", "unauthorized", "busy", "refused", "invalid"),
}
_EXCERPT_BYTES = 200
_WORDS_MAY_FOLLOW = re.compile(
    rb"""["'](data|answer|text|values|detail)\\*["']\s*:|"""
    + "|".join(map(re.escape, sorted(CARRIERS))).encode()
)


def without_words(record: Record, options: Container[str] | None = None) -> Record:
    """Mask all but the protocol's own words. Equal to `record` if there was nothing else.

    `options` are the ids that the request offered, if it is known.
    """
    masked = {key: value if key in _ENVELOPE else _hide(value) for key, value in record.items()}
    if isinstance(data := record.get("data"), dict):
        masked["data"] = _payload(data, options)
    elif "data" in record:
        masked["data"] = _hide(data)
    return masked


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
    masked = {key: value if _is_plain(key, value) else _hide(value) for key, value in data.items()}
    if isinstance(answer := data.get("answer"), dict):
        option = answer.get("option")
        is_offered = isinstance(option, str) and (options is None or option in options)
        kept = {"option": option} if is_offered else {}
        has_words = any(_hide(value) != value for key, value in answer.items() if key not in kept)
        masked["answer"] = kept | {"text": MASK} if has_words else answer
    if isinstance(by := data.get("by"), str):  # who answered stays, unless it repeats the answer
        values = dig(answer, "values")
        words = [
            answer,
            dig(answer, "text"),
            *(values.values() if isinstance(values, dict) else ()),
        ]
        if not any(word and str(word) in by for word in words):
            masked["by"] = by
    return masked


def _is_plain(key: str, value: object) -> bool:
    return not isinstance(value, str) if key in _FIGURES else value in _VOCABULARY.get(key, ())


def _hide(value: object) -> object:
    """A number is hidden too, as it may be a PIN."""
    return value if isinstance(value, bool) or value in (None, "", [], {}) else MASK
