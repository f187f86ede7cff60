"""How a call ended. A command that failed is a `success`, so its words must say."""

import re

from aep_tui.formats.edits import Edit, digest, with_edits
from aep_tui.formats.gemini_cli.records import ToolCall, words_of
from aep_tui.formats.plans import Planning, with_plan
from aep_tui.formats.thread import Outcome
from aep_tui.formats.values import text
from aep_tui.protocol.event import Record, dig

PLANNING = Planning("write_todos", "todos", "description")

SHELL = "run_shell_command"
_TRAILER = ("Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: ", "[Exit Code: ")
"""What follows a command's output, from the last line back."""
_FAILURE = re.compile(r"\[?(Exit Code|Signal): (-?[1-9]\d*|SIG\w+)")
_SILENT_FAILURE = re.compile(r"Command (?:exited with code|terminated by signal): (\S+)")
_TIMED_OUT = "Command was automatically cancelled"
_BY_RULE = re.compile(r"Tool execution (?:blocked|(?:for .* )?denied by policy|for .* requires )")
_BY_PERSON = re.compile(r"User (?:denied execution|did not allow tool call)")
_STOPPED = re.compile(r"Subagent '.*' finished\.\nTermination Reason: (?!GOAL)(\w+)")


def of_chat(call: ToolCall) -> Outcome | None:
    """None while it runs."""
    said, error = _response(call)
    if call.status == "cancelled":
        if refusal := _BY_PERSON.search(error):
            return Outcome.denied(refusal[0], by_person=True)
        return Outcome.failed("interrupted", said)
    if call.status == "error":
        return _error(error or text(call.result_display))
    if call.status != "success":
        return None
    if call.name == SHELL:
        return _of_command(said, text(call.result_display))
    if call.agent_id and (stopped := _STOPPED.match(said)):
        return Outcome.failed(stopped[1], said)
    return _done(call.name, call.args, said, _shown_edits(call))


def of_stream(name: str, arguments: object, result: Record) -> Outcome:
    """It has only what a person would be shown, and so an exit code only if there was no output."""
    said = text(result.get("output"))
    if result.get("status") == "error":
        message = text(dig(result, "error", "message")) or said
        is_refused = dig(result, "error", "type") == "policy_violation"
        return Outcome.denied(message, by_person=False) if is_refused else _error(message)
    if name == SHELL and (failure := _SILENT_FAILURE.fullmatch(said)):
        return Outcome.failed(f"{'Signal' if 'signal' in said else 'Exit code'}: {failure[1]}")
    if name == SHELL and said.startswith(_TIMED_OUT):
        return Outcome.failed("timed out", said)
    return _done(name, arguments, said, _asked_edits(name, arguments))


def _response(call: ToolCall) -> tuple[str, str]:
    """Its output and its error. A result may hold those of the calls that were made with it."""
    parts = call.result if isinstance(call.result, list) else ()
    for part in parts:
        if (given := part.function_response) and given.id in (call.id, ""):
            said = text(given.response.output).removeprefix("<untrusted_context>\n")
            return said.removesuffix("\n</untrusted_context>"), text(given.response.error)
    return words_of(call.result), ""


def _error(message: str) -> Outcome:
    if _BY_RULE.match(message):
        return Outcome.denied(message, by_person=False)
    return Outcome.failed(message or "failed")


def _of_command(said: str, shown: str) -> Outcome:
    """`shown` is the output alone, which may itself end like a trailer."""
    if said.startswith(_TIMED_OUT):
        return Outcome.failed("timed out", said)
    failure, own_end = None, shown.rstrip().rpartition("\n")[2]
    for label in _TRAILER:
        rest, _, last = said.rpartition("\n")
        if last.startswith(label) and (last != own_end or rest.rstrip().endswith(last)):
            said, failure = rest, _FAILURE.match(last) or failure
    said = "" if said == "Output: (empty)" else said.removeprefix("Output: ")
    if failure:
        return Outcome.failed(f"{failure[1].capitalize()}: {failure[2]}", said)
    return Outcome.completed(said)


def _done(name: str, arguments: object, said: str, edits: list[Edit]) -> Outcome:
    done = with_edits(Outcome.completed(said), edits)
    return with_plan(done, PLANNING.steps(arguments)) if name == PLANNING.tool else done


def _shown_edits(call: ToolCall) -> list[Edit]:
    shown = call.result_display
    if not (isinstance(shown, dict) and isinstance(diff := shown.get("fileDiff"), str)):
        return _asked_edits(call.name, call.args)
    path = text(shown.get("filePath") or dig(call.args, "file_path") or shown.get("fileName"))
    before, after = (
        content if isinstance(content := shown.get(key), str) else None
        for key in ("originalContent", "newContent")
    )
    edit = Edit(
        path,
        "add" if shown.get("isNewFile", not before) else "update",
        diff="".join(diff.partition("\n@@")[1:])[1:],
        before=digest(before or None),
        after=digest(after),
        hides_cr=call.name == "replace",
    )
    return [edit] if path else []


def _asked_edits(name: str, arguments: object) -> list[Edit]:
    if name not in ("write_file", "replace") or not (path := text(dig(arguments, "file_path"))):
        return []
    if name == "write_file":
        return [Edit(path, "add", new_in="content", may_replace=True)]
    old = text(dig(arguments, "old_string"))
    return [Edit(path, "update" if old else "add", old=old or None, new_in="new_string")]
