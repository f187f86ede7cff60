"""Many edits of one file as one diff, where they prove it.

The file need not be known whole: each hunk shows a few more of its lines, and must agree with
those that have been seen.
"""

from collections.abc import Generator, Iterator
from itertools import groupby

from aep_tui.formats.edits import with_spaces
from aep_tui.query.changes.hunks import Hunk, Line, compared, grouped
from aep_tui.query.changes.steps import Step

_MOST_LINES = 1_000_000


class Unproved(Exception):
    """Its message says why, for a person."""


_UNPLACED = "line numbers were not recorded"
_DISTURBED = "something else changed it between them"


def net(steps: list[Step]) -> Generator[float, None, list[Hunk]]:
    """Raises Unproved."""
    file = _File(steps[0].edit.kind == "add", min(max(step.edit.tabs for step in steps), 8))
    for number, step in enumerate(steps):
        file.take(step)
        yield number / len(steps)
    return list(file.hunks())


def _is_placed(step: Step) -> bool:
    if step.hunks:
        return all(hunk.start for hunk in step.hunks)
    edit = step.edit  # that there are no hunks must mean that nothing changed
    return edit.diff == "" or (edit.kind != "update" and "" in (edit.old, edit.new))


class _File:
    def __init__(self, is_new: bool, tabs: int) -> None:
        self._lines: list[int | Line] = []
        """As far down as edits have reached: each has been added, or is its original's number."""
        self._originals: dict[int, Line] = {}
        """Those that have been seen, as they are shown if they prove to be gone."""
        self._reach = 0
        """How many originals have had a place in `_lines`."""
        self._is_whole = is_new
        self._exists = not is_new
        self._digest: str | None = None
        self._tabs = tabs

    def take(self, step: Step) -> None:
        edit, hunks = step.edit, step.hunks
        if self._exists and edit.may_replace:
            raise Unproved("one wrote over it")
        is_changed = self._digest and edit.before and self._digest != edit.before
        if is_changed or self._exists == (edit.kind == "add"):
            raise Unproved(_DISTURBED)
        if edit.kind == "delete" and self._is_whole and not edit.is_told and not self._originals:
            self._lines = []
        elif not _is_placed(step):
            raise Unproved(_UNPLACED)
        first = self._lines[0] if self._lines else None
        has_cr = edit.hides_cr and isinstance(first, Line) and first.text.endswith("\r\n")
        for hunk in reversed(hunks):  # so that each leaves the places of the others alone
            self._apply(hunk, has_cr)
        self._exists, self._digest = edit.kind != "delete", edit.after
        if not self._exists and self._lines:
            raise Unproved(_DISTURBED)
        self._is_whole |= not self._exists

    def hunks(self) -> Iterator[Hunk]:
        """Lines that were never seen are unchanged, so each stretch between them stands alone."""
        originals, old, new = self._originals, 0, 0
        unseen = groupby(self._lines, lambda line: type(line) is int and line not in originals)
        stretch: list[int | Line] = []
        for is_unseen, group in unseen:
            if not is_unseen:
                stretch = list(group)
                continue
            for number in group:
                assert isinstance(number, int)
                if stretch or number > old:
                    yield from self._stretch(range(old, number), stretch, new)
                old, new, stretch = number + 1, new + len(stretch) + 1, []
        yield from self._stretch(range(old, self._reach), stretch, new)

    def _stretch(self, old: range, new: list[int | Line], new_start: int) -> Iterator[Hunk]:
        was = [self._originals[number] for number in old]
        now = [Line("+", self._originals[n].text) if isinstance(n, int) else n for n in new]
        return grouped(compared(was, now), (old.start, new_start))

    def _apply(self, hunk: Hunk, has_cr: bool) -> None:
        assert hunk.start
        start, stop = hunk.start[0], hunk.start[0] + hunk.sizes[0]
        if (more := stop - len(self._lines)) > 0:
            if self._is_whole or stop > _MOST_LINES:
                raise Unproved(_DISTURBED if self._is_whole else "it is too long to add them up")
            self._lines += range(self._reach, self._reach + more)
            self._reach += more
        present = iter(self._lines[start:stop])
        result: list[int | Line] = []
        for sign, text, row in hunk.lines:
            text = with_spaces(text, self._tabs) if self._tabs else text
            line = Line(sign, text.replace("\n", "\r\n") if has_cr else text, row)
            if sign == "+":
                result.append(line)
                continue
            known = held = next(present)
            if isinstance(held, int):
                known = self._originals.get(held, line)
                self._originals[held] = line._replace(sign="-")
            if isinstance(known, Line) and known.text != line.text:
                raise Unproved(_DISTURBED)
            result += [held] * (sign == " ")
        self._lines[start:stop] = result
