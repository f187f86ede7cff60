"""Untrusted event text made safe to show, and figures made short to read."""

import json
import re
from datetime import UTC, datetime

# Everything that can move the cursor, reorder a line or hide in one: controls, direction marks,
# invisible spaces and fillers, tag characters, and halves of surrogate pairs.
_UNSAFE = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\xad\u061c\u115f\u1160\u180e\u200b\u200e\u200f\u2028-\u202e"
    "\u2060-\u206f\u3164\ud800-\udfff\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e007f]"
)


def _spell(match: re.Match[str]) -> str:
    return "    " if match[0] == "\t" else match[0].encode("unicode_escape").decode()


def safe(text: str) -> str:
    """Spell out every character that a terminal would act on. Line feeds stay."""
    return _UNSAFE.sub(_spell, text)


def one_line(text: str, limit: int = 400) -> str:
    """Safe text for a row: on one line, and cut before a megabyte of it costs anything."""
    if len(text) <= limit and text.isascii() and text.isprintable():
        return text
    line = safe(text[:limit].strip("\n")).replace("\n", " ↵ ")
    return line + "…" if len(text) > limit else line


def safe_json(line: bytes) -> bytes:
    """The same JSON, with those characters escaped. Outside a string they can only be spacing."""

    def escape(match: re.Match[str]) -> str:
        return " " if match[0] in "\t\r" else json.dumps(match[0])[1:-1]

    return _UNSAFE.sub(escape, line.decode(errors="replace")).encode()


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
