"""What its tools did to files. A result has the hunks, and the whole file if that is small."""

from aep_tui.formats.claude_code.records import Details
from aep_tui.formats.edits import Edit, digest, reads, with_spaces
from aep_tui.formats.values import objects, text, whole
from aep_tui.protocol import codec
from aep_tui.protocol.event import Record, dig

TOOLS = frozenset(("Write", "Edit", "MultiEdit", "NotebookEdit"))
_TABS = 2
"""Its hunks have this many spaces for each tab that begins a line."""


def of_result(arguments: object, result: Details) -> list[Edit]:
    """Empty where the result says no more than the arguments do, as a subagent's may not."""
    if isinstance(result.old_source, str) and isinstance(arguments, dict):
        return _cell(arguments, result.old_source)
    if not (path := text(result.file_path)):
        return []
    written = codec.parse(bytes(result.content))
    if result.type == "create" and isinstance(written, str):
        if written == dig(arguments, "content"):
            return [Edit(path, "add", new_in="content", after=digest(written))]
        return [Edit(path, "add", new=written, after=digest(written))]  # the person changed it
    before = result.original_file_contents or result.original_file
    hunks = objects(result.structured_patch)
    if not isinstance(before, str) or (not before and any(hunk.get("oldLines") for hunk in hunks)):
        before = None  # it was left out, or emptied
    is_whole = isinstance(written, str)
    after = written if is_whole else None if before is None else _replaced(before, result)
    if not hunks and (before is None or before != after):
        return []
    diff = None if before is None or after is None else _unified_exactly(hunks, before, after)
    return [
        Edit(
            path,
            "add" if before == "" and not is_whole else "update",
            diff=_unified(hunks) if diff is None else diff,
            before=digest(before),
            after=digest(after),
            tabs=_TABS if diff is None else 0,
            hides_cr=not is_whole,
        )
    ]


def _replaced(content: str, result: Details) -> str:
    one = {"old_string": result.old_string, "new_string": result.new_string}
    for edit in objects(result.edits) or [one | {"replace_all": result.replace_all}]:
        old, new = text(edit.get("old_string")), text(edit.get("new_string"))
        if not new and not old.endswith("\n") and old + "\n" in content:
            old += "\n"  # what is deleted takes the end of its line along
        content = content.replace(old, new, -1 if old and edit.get("replace_all") else 1)
    return content


def _unified(hunks: list[Record]) -> str:
    return "".join(
        f"@@ -{_span(hunk, 'old')} +{_span(hunk, 'new')} @@\n" + "\n".join([*_lines(hunk), ""])
        for hunk in hunks
    )


def _unified_exactly(hunks: list[Record], before: str, after: str) -> str | None:
    """With their tabs put back. None if the file's text does not bear the hunks out."""
    if "\t" not in before and "\t" not in after:
        return _unified(hunks)
    old, new, mended = before.split("\n"), after.split("\n"), []
    for hunk in hunks:
        low, high, lines = whole(hunk.get("oldStart")), whole(hunk.get("newStart")), []
        for line in _lines(hunk):
            if (sign := line[:1]) != "\\":
                real = "".join(new[high - 1 : high] if sign == "+" else old[low - 1 : low])
                if line[1:] not in (real, with_spaces(real, _TABS)):
                    return None
                line, low, high = sign + real, low + (sign != "+"), high + (sign != "-")
            lines.append(line)
        mended.append(hunk | {"lines": lines})
    return _unified(mended)


def _lines(hunk: Record) -> list[str]:
    lines = hunk.get("lines")
    return [line for line in lines if type(line) is str] if type(lines) is list else []


def _span(hunk: Record, side: str) -> str:
    """A unified diff names an empty span by the line before it."""
    start, size = whole(hunk.get(f"{side}Start")), whole(hunk.get(f"{side}Lines"))
    return f"{start if size else max(start - 1, 0)},{size}"


@reads("Write")
def _write(arguments: Record, result: str) -> list[Edit]:
    kind = "add" if result.startswith("File created successfully") else "update"
    note = "written whole, over text that was not recorded" if kind == "update" else ""
    return [Edit(text(arguments.get("file_path")), kind, new_in="content", note=note)]


@reads("Edit", "MultiEdit")
def _edit(arguments: Record, result: str) -> list[Edit]:
    return [
        Edit(
            text(arguments.get("file_path")),
            old=text(edit.get("old_string")),
            new=text(edit.get("new_string")),
            note="wherever it occurred" if edit.get("replace_all") else "",
        )
        for edit in objects(arguments.get("edits")) or [arguments]
    ]


@reads("NotebookEdit")
def _notebook(arguments: Record, result: str) -> list[Edit]:
    return _cell(arguments, None)


def _cell(arguments: Record, old: str | None) -> list[Edit]:
    """A cell's source says more than the notebook's JSON, which is all written anew."""
    mode, cell = arguments.get("edit_mode"), text(arguments.get("cell_id"))
    note = "a new cell" if mode == "insert" else f"cell {cell}".strip()
    note += ", deleted" if mode == "delete" else ""
    path, source = text(arguments.get("notebook_path")), None if mode == "delete" else "new_source"
    return [Edit(path, old=None if mode == "insert" else old, new_in=source, note=note)]
