"""What a patch did to files. Its item has the hunks; the patch itself has no line numbers.

Neither says whether "Add File" wrote over a file, which it will.
"""

import posixpath
import re

from aep_tui.formats.edits import Edit, reads
from aep_tui.formats.values import objects, text
from aep_tui.protocol.event import Record, dig

_KINDS = ("add", "delete", "update")
_BEGIN = "*** Begin Patch"
_FILE = re.compile(r"^\*\*\* (Add|Delete|Update) File: (.+)\n(?:\*\*\* Move to: (.+)\n)?", re.M)
# Codex applies a patch itself when a command is nothing else.
PATCH_COMMAND = re.compile(
    r"""\s*(?:cd +['"]?([^'"&\n]*[^'"&\s])['"]? *&& *)?apply_?patch\s+(?:<<-? *['"]?\w+['"]?\s+)?"""
)


def of_changes(changes: object) -> list[Edit]:
    """By path; or, in a stream, a list that names them and no more."""
    listed = {text(change.get("path")): change for change in objects(changes)}
    edits = []
    for path, change in (changes if isinstance(changes, dict) else listed).items():
        named = dig(change, "type") or dig(change, "kind")
        kind = next((kind for kind in _KINDS if kind == named or dig(change, kind)), "update")
        about = dig(change, kind) or change  # older versions nest it under its kind
        content, diff, to = (
            value if isinstance(value := dig(about, key), str) else None
            for key in ("content", "unified_diff", "move_path")
        )
        old, new = (content if kind == side else None for side in ("delete", "add"))
        edits.append(Edit(path, kind, to, diff, old, new, may_replace=kind == "add"))
    return edits


@reads("apply_patch")
def _patch(arguments: Record, result: str) -> list[Edit]:
    return of_changes(arguments.get("changes")) or _of_patch(text(arguments.get("input")), "")


@reads("shell", "shell_command", "exec_command", "container.exec")
def _command(arguments: Record, result: str) -> list[Edit]:
    command = arguments.get("cmd") or arguments.get("command")
    if isinstance(command, list):
        is_script = command[1:2] in (["-lc"], ["-c"])
        command = " ".join(map(text, command[2:] if is_script else command))
    match = PATCH_COMMAND.match(command := text(command))
    if not (match and command.startswith(_BEGIN, match.end())):
        return []
    folder = posixpath.join(text(arguments.get("workdir")), match[1] or "")
    return _of_patch(command[match.end() :], folder)


def _of_patch(patch: str, folder: str) -> list[Edit]:
    parts = _FILE.split(patch.partition("\n*** End Patch")[0] + "\n")[1:]
    edits = []
    for kind, path, to, body in zip(*(parts[n::4] for n in range(4)), strict=True):
        path, to = (name and posixpath.join(folder, name.strip()) for name in (path, to))
        lines = [line for line in body.split("\n")[:-1] if not line.startswith("***")]
        if kind == "Add":
            content = "".join(f"{line[1:]}\n" for line in lines)
            edits.append(Edit(path, "add", new=content, may_replace=True))
        elif kind == "Delete":
            edits.append(Edit(path, "delete"))
        else:
            bare = ("@@" if line.startswith("@@") else line for line in lines)
            edits.append(Edit(path, to=to, diff="\n".join(["@@", *bare, ""])))
    return edits
