"""Untrusted event text made safe to show, and figures made short to read."""

import json
import re
from datetime import UTC, datetime
from functools import cache

import orjson

# Everything that can move the cursor, reorder a line or hide in one: controls, direction marks,
# invisible spaces and fillers, tag characters, and halves of surrogate pairs.
_ACTIVE = (
    "\x00-\x09\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b\u200e"
    "\u200f\u2028-\u202e\u2060-\u206f\u3164\ud800-\udfff\ufeff\uffa0\ufff9-\ufffb"
    "\U000e0000-\U000e007f"
)
# What terminals give different widths: joiners, keycaps, variation selectors, flags, skin tones.
_DISPUTED = (
    "\u200c\u200d\u20e3\ufe00-\ufe0f\U0001f1e6-\U0001f1ff\U0001f3fb-\U0001f3ff\U000e0100-\U000e01ef"
)
# The Arabic and Indic scripts, where a joiner or a non-joiner is part of the spelling.
_JOINING = "[\u0620-\u08ff\u0900-\u0dff]"
_EMOJI = "[\xa9\xae\u203c\u2049\u2122-\u2bff\u3030\u303d\u3297\u3299\U0001f000-\U0001faff]"

# These are slow to compile, so that is left until they are needed.
_UNSAFE = f"[{_ACTIVE}{_DISPUTED}](?!(?<={_JOINING}\u200c){_JOINING})"
_NOT_PLAIN = f"[\n{_ACTIVE}{_DISPUTED}]"
_ORNAMENT = (
    f"(?<={_EMOJI})[\U0001f3fb-\U0001f3ff\ufe0e\ufe0f\u200d\U000e0020-\U000e007f]++"
    f"|(?<=[0-9#*])\ufe0f?\u20e3|(?<={_JOINING})\u200d"
)
_FLAG_LETTERS = {0x1F1E6 + place: ord("A") + place for place in range(26)}
_STRING_OR_NO_NUMBER = re.compile(r'("(?:[^"\\]++|\\.)*+")|NaN|-?Infinity')


@cache
def _not_plain() -> re.Pattern[str]:
    return re.compile(_NOT_PLAIN)


def _spell(match: re.Match[str]) -> str:
    return "    " if match[0] == "\t" else match[0].encode("unicode_escape").decode()


def safe(text: str) -> str:
    """Spell out every character that a terminal would act on, hide, or give a width of its own.

    Nothing is dropped, so this is for what a person approves. Line feeds stay.
    """
    return re.sub(_UNSAFE, _spell, text)


def one_line(text: str, limit: int = 400) -> str:
    """Safe text for a row: on one line, and cut before a megabyte of it costs anything.

    An emoji is reduced to its plain parts, and a flag to its letters.
    """
    is_short = len(text) <= limit
    if is_short and (text.isprintable() if text.isascii() else not _not_plain().search(text)):
        return text
    plain = text[:limit].strip("\n")
    if not plain.isascii():
        plain = re.sub(_ORNAMENT, "", plain).translate(_FLAG_LETTERS)
    line = safe(plain).replace("\n", " ↵ ")
    return line + "…" if len(text) > limit else line


def valid_json(line: bytes) -> bytes:
    """The very bytes, unless they hold what only a lenient reader takes. NaN becomes null."""

    def mend(match: re.Match[str]) -> str:
        return re.sub("[\x00-\x1f]", lambda raw: json.dumps(raw[0])[1:-1], match[1] or "null")

    try:
        orjson.loads(line)
    except orjson.JSONDecodeError:
        return _STRING_OR_NO_NUMBER.sub(mend, line.decode(errors="replace")).encode()
    return line


def safe_json(line: bytes) -> bytes:
    """The same JSON, with those characters escaped. Outside a string they can only be spacing."""

    def escape(match: re.Match[str]) -> str:
        return " " if match[0] in "\t\r" else json.dumps(match[0])[1:-1]

    return re.sub(_UNSAFE, escape, valid_json(line).decode()).encode()


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    """At most two units: 12ms, 2.1s, 48s, 4m12s, 3h05m, 2d04h."""
    if seconds < 0.9995:
        return f"{max(seconds, 0) * 1000:.0f}ms"
    if seconds < 9.95:
        return f"{seconds:.1f}s"
    return age(round(seconds))


def age(seconds: float) -> str:
    """A duration that is still growing, in whole seconds so that it ticks calmly."""
    minutes, secs = divmod(int(max(seconds, 0)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d{hours:02}h" if days < 100 else f"{days}d"
    if hours:
        return f"{hours}h{minutes:02}m"
    return f"{minutes}m{secs:02}s" if minutes else f"{secs}s"


def compact(number: float) -> str:
    """Three or four characters: 950, 9.2k, 31k, 1.4M."""
    for unit in ("", "k", "M", "G"):
        if number < 999.5:
            return f"{number:.1f}{unit}" if unit and number < 9.95 else f"{number:.0f}{unit}"
        number /= 1000
    return f"{number:.3g}T"


def money(currency: str, amount: float) -> str:
    figure = f"{amount:.3f}" if 0 < amount < 0.01 else f"{amount:,.2f}"
    symbol = {"USD": "$", "EUR": "€", "GBP": "£"}.get(currency)
    return symbol + figure if symbol else f"{figure} {one_line(currency, 8)}".rstrip()


def clock(seconds: float | None, *, utc: bool = False, date: bool = False) -> str:
    """A time of day to the millisecond, local unless `utc`."""
    if seconds is None:
        return "--:--:--.---"
    moment = datetime.fromtimestamp(seconds, UTC if utc else None)
    text = moment.isoformat(" ", "milliseconds")[0 if date else 11 : 23]
    return text + "Z" if utc else text
