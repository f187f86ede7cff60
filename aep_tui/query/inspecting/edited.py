"""What a call did to files, for the inspector."""

from collections.abc import Iterator

from aep_tui.protocol.event import Record, dig
from aep_tui.query.changes.hunks import hunks_of, unified
from aep_tui.query.changes.steps import edits_in
from aep_tui.query.inspecting.details import Passage, heading


def diffs(request: Record, end: Record) -> Iterator[Passage]:
    """To go above its arguments, unless those show as much: a whole file, or a replacement."""
    if end["type"] != "tool.completed":
        return
    edits = edits_in(request, end, str(dig(request, "data", "tool", "name")))
    telling = [e for e in edits if e.diff or (e.old if e.new_in else e.kind != "update")]
    for edit in telling:
        fate = edit.fate and f"  ({edit.fate})"
        yield Passage(edit.path + (f" → {edit.to}" if edit.to else fate), "bold")
        if hunks := hunks_of(edit, None):
            yield Passage(unified(hunks).removesuffix("\n"), syntax="diff")
    if telling:
        yield from heading("Arguments")
