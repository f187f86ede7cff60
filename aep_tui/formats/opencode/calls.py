"""How a call ended, and what it did to files and to the plan."""

from aep_tui.formats.edits import Edit, with_edits
from aep_tui.formats.plans import Planning, with_plan
from aep_tui.formats.thread import Outcome
from aep_tui.formats.values import objects, text
from aep_tui.protocol.event import Record, dig

PLANNING = Planning("todowrite", "todos", "content")
INTERRUPTED = "interrupted"
ENDS_RUN = (
    "The user rejected permission to use this specific tool call.",
    "The user dismissed this question",
)
"""With words for the model, a rejection lets the run go on."""
_BY_PERSON = ("The user rejected permission", "The user dismissed")
_BY_RULE = "The user has specified a rule"


def outcome_of(tool: str, state: Record) -> Outcome:
    metadata = state.get("metadata")
    if state.get("status") == "error":
        why = text(state.get("error"))
        if why.startswith((*_BY_PERSON, _BY_RULE)):
            return Outcome.denied(why, by_person=why.startswith(_BY_PERSON))
        was_stopped = dig(metadata, INTERRUPTED) or why == "Task cancelled"
        return Outcome.failed(INTERRUPTED if was_stopped else why)
    output, arguments = text(state.get("output")), state.get("input")
    if tool == "bash" and isinstance(metadata, dict):  # a command that failed is `completed`
        if (code := metadata.get("exit", 0)) not in (0, "0", None):
            return Outcome.failed(f"exit code {code}", output)
        if code is None:
            return Outcome.failed(INTERRUPTED if "User aborted" in output else "killed", output)
        return Outcome.completed(output)
    if tool == "invalid":  # it stands in for a call that could not be understood
        return Outcome.failed(output)
    if tool == PLANNING.tool:
        return with_plan(Outcome.completed(output), PLANNING.steps(arguments))
    return with_edits(Outcome.completed(output), _edits(tool, arguments, metadata))


def _edits(tool: str, arguments: object, metadata: object) -> list[Edit]:
    if tool == "apply_patch":
        return list(map(_patched, objects(dig(metadata, "files"))))
    path = text(dig(arguments, "filePath"))
    if tool == "write" and path:
        is_new = dig(metadata, "exists") is False
        return [Edit(path, "add", new_in="content", may_replace=not is_new)]
    # Its own diff may have lost the indentation that the lines share.
    if tool == "edit" and path:
        if old := text(dig(arguments, "oldString")):
            exact = _hunks(dig(metadata, "filediff", "patch"))
            is_exact = exact and old.splitlines()[0] in exact
            return [Edit(path, diff=exact) if is_exact else Edit(path, old=old, new_in="newString")]
        return [Edit(path, "add", new_in="newString", may_replace=True)]
    return []


def _patched(file: Record) -> Edit:
    kind = file.get("type")
    return Edit(
        text(file.get("filePath")),
        kind if kind in ("add", "delete") else "update",
        to=text(file.get("movePath")) or None,
        diff=_hunks(file.get("patch")),
    )


def _hunks(patch: object) -> str | None:
    _, mark, rest = text(patch).partition("\n@@")
    return "@@" + rest if mark else None
