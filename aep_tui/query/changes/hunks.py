"""Hunks: read from an edit, made from two texts, and written out. Their text is not yet safe."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from aep_tui.formats.edits import Edit
from aep_tui.model.reading.rows import Row
from aep_tui.query.changes.matching import shared

CONTEXT = 3
NO_NEWLINE = "\\ No newline at end of file"
_HEADER = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")


class Line(NamedTuple):
    sign: str
    """A plus, a minus or a space."""
    text: str
    """With its line feed, unless it ends a file that has none."""
    row: Row | None = None
    """The call that added or removed it."""


class Hunk(NamedTuple):
    lines: list[Line]
    start: tuple[int, int] | None = None
    """How many lines come before it in the old file and in the new, if that is known."""

    @property
    def row(self) -> Row | None:
        return next((line.row for line in self.lines if line.row), None)

    @property
    def sizes(self) -> tuple[int, int]:
        added, removed = tally([self])
        return len(self.lines) - added, len(self.lines) - removed

    @property
    def header(self) -> str:
        if self.start is None:
            return "@@"
        old, new = (
            f"{before + 1}" if size == 1 else f"{before + bool(size)},{size}"
            for before, size in zip(self.start, self.sizes, strict=True)
        )
        return f"@@ -{old} +{new} @@"


def tally(hunks: Iterable[Hunk]) -> tuple[int, int]:
    """Lines added, and removed."""
    signs = [line.sign for hunk in hunks for line in hunk.lines]
    return signs.count("+"), signs.count("-")


def figures(added: int, removed: int) -> tuple[str, str]:
    return f"+{added:,}" if added else "", f"\N{MINUS SIGN}{removed:,}" if removed else ""


def unified(hunks: Iterable[Hunk]) -> str:
    """As `diff -u` writes them, below its two names."""
    parts = []
    for hunk in hunks:
        parts.append(f"{hunk.header}\n")
        for sign, text, _ in hunk.lines:
            parts.append(sign + text if text.endswith("\n") else f"{sign}{text}\n{NO_NEWLINE}\n")
    return "".join(parts)


def hunks_of(edit: Edit, row: Row | None) -> list[Hunk]:
    if edit.diff is not None:
        return list(_parsed(edit.diff, row))
    old, new, is_whole = _split(edit.old or ""), _split(edit.new or ""), edit.kind != "update"
    if not is_whole:  # a part of a file may end anywhere
        old, new = ([line.removesuffix("\n") + "\n" for line in side] for side in (old, new))
    lines = compared([Line("-", text, row) for text in old], [Line("+", text, row) for text in new])
    return list(grouped(lines, (0, 0) if is_whole else None))


def compared(old: Sequence[Line], new: Sequence[Line]) -> list[Line]:
    """All of `old` as removed and of `new` as added, but for what they share."""
    lines: list[Line] = []
    low = high = 0
    for in_old, in_new in shared([line.text for line in old], [line.text for line in new]):
        lines += *old[low:in_old], *new[high:in_new], Line(" ", old[in_old].text)
        low, high = in_old + 1, in_new + 1
    return [*lines, *old[low:], *new[high:]]


def grouped(lines: list[Line], start: tuple[int, int] | None) -> Iterator[Hunk]:
    """Changes that lie close together, each with the lines around them."""
    spans: list[list[int]] = []
    for number, line in enumerate(lines):
        if line.sign != " ":
            if not spans or number - CONTEXT > spans[-1][1]:
                spans.append([max(number - CONTEXT, 0), 0])
            spans[-1][1] = number + 1 + CONTEXT
    passed = 0
    for low, high in spans:
        old, new = Hunk(lines[passed:low]).sizes
        start, passed = start and (start[0] + old, start[1] + new), low
        yield Hunk(lines[low:high], start)


def _split(text: str) -> list[str]:
    """At line feeds only, as `diff` does."""
    *whole, rest = text.split("\n")
    return [f"{line}\n" for line in whole] + [rest] * bool(rest)


def _parsed(diff: str, row: Row | None) -> Iterator[Hunk]:
    for part in f"\n{diff}".removesuffix("\n").split("\n@@")[1:]:
        head, *body = part.split("\n")
        lines: list[Line] = []
        for text in body:
            if (sign := text[:1] or " ") in "+- ":
                lines.append(Line(sign, f"{text[1:]}\n", None if sign == " " else row))
            elif sign == "\\" and lines:
                lines[-1] = lines[-1]._replace(text=lines[-1].text.removesuffix("\n"))
        start = None
        if match := _HEADER.match(f"@@{head}"):
            old, old_size, new, new_size = map(int, match.groups("1"))
            if (old_size, new_size) == Hunk(lines).sizes:  # or else it has been cut short
                start = max(old - bool(old_size), 0), max(new - bool(new_size), 0)
        if lines:
            yield Hunk(lines, start)
