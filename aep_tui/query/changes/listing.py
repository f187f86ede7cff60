"""A changed file's diff as numbered lines, for a person to read."""

from collections.abc import Iterator
from typing import NamedTuple

from aep_tui.model.reading.rows import Row
from aep_tui.query.changes.files import File
from aep_tui.query.changes.hunks import NO_NEWLINE, Hunk
from aep_tui.query.changes.steps import Step


class Entry(NamedTuple):
    sign: str
    """That of a line of the file. Empty for a remark."""
    text: str
    """Not yet safe to show."""
    row: Row
    """The call that made it, or else the nearest change."""
    old: int | None = None
    new: int | None = None


def listing(file: File) -> Iterator[Entry]:
    """The net diff, or else each edit in turn."""
    yield from (Entry("", remark, file.steps[0].row) for remark in file.remarks)
    if file.net is not None:
        yield from _hunks(file.net, file.steps[-1].row)
        return
    total = len(file.steps)
    for number, step in enumerate(file.steps, 1):
        place = f"{number} of {total} · " * (total > 1)
        yield Entry("", place + _about(step), step.row)
        yield from _hunks(step.hunks, step.row)


def _about(step: Step) -> str:
    edit = step.edit
    what = edit.fate or (edit.to and "moved")
    untold = "" if edit.is_told else "its lines were not recorded"
    return " · ".join(filter(None, (step.tool, what, edit.note, untold)))


def _hunks(hunks: list[Hunk], last: Row) -> Iterator[Entry]:
    for hunk in hunks:
        row, (old, new) = hunk.row or last, hunk.start or (0, 0)
        if hunk is not hunks[0]:
            yield Entry("", "…", row)
        # A CR that every line has is no news.
        ending = "\r\n" if all(line.text[-2:] == "\r\n" for line in hunk.lines) else "\n"
        for sign, text, made_by in hunk.lines:
            row, old, new = made_by or row, old + (sign != "+"), new + (sign != "-")
            in_old, in_new = (bool(hunk.start) and sign != other for other in "+-")
            numbers = old if in_old else None, new if in_new else None
            yield Entry(sign, text.removesuffix(ending), row, *numbers)
            if not text.endswith("\n"):
                yield Entry("", NO_NEWLINE, row)
