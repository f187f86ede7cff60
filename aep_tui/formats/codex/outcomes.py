"""How a call ended. An output has no error flag, so its words or an item beside it must say."""

import re
from typing import Any

from aep_tui.formats.codex.edits import of_changes
from aep_tui.formats.edits import with_edits
from aep_tui.formats.thread import Outcome
from aep_tui.formats.values import text
from aep_tui.protocol import codec
from aep_tui.protocol.event import Record, dig

_HEADER_START = ("Chunk ID:", "Wall time", "Exit code:", "Process ", "Script ", "Total output")
_FAILURE = re.compile(
    r"^(?:(?:Exit code:|Process exited with code) -?[1-9]\d*|Script (?:failed|terminated)"
    r"|aborted by user)$",
    re.MULTILINE,
)
_RUNNING = re.compile(r"^(?:Process|Script) running with (session|cell) ID (\S+)$", re.MULTILINE)
_REFUSAL = re.compile(
    r"(?:[\w ]+ failed[^\n]*?: |execution error: )[^\n]*?\b(?:Rejected\(|Sandbox\(?Denied)"
    r"|(?:exec command |patch |write_stdin )?rejected(?: by |: )|`[^\n]*` rejected: "
    r"|user (?:rejected|cancelled) MCP tool call|MCP tool call (?:blocked|requires approval)"
    r"|approval policy is |[\w ]+ blocked by PreToolUse hook|This action was rejected"
    r"|(?:failed in sandbox|sandbox error: command was denied|(?:sandbox error: )?sandbox denied)"
)
_BY_PERSON = re.compile(r"rejected by user(?! approval)|^user |Denied in aep-tui")
_REASON = re.compile(r'Rejected\(\\?"(.*?)\\?"\)(?:" \})?$', re.DOTALL)
# What a tool says may be anything, such as a file's text. These are what Codex says in its place.
_NOT_RUN = re.compile(
    r"unsupported (?:custom tool )?call|aborted(?: by |$)|err: |execution error"
    r"|tool call (?:error|failed)|failed to parse (?:function|tool call) arguments"
    r"|dynamic tool (?:call was cancelled|request failed)|[\w.]+ handler received"
)
_CANNOT = re.compile(r"(?:failed|unable) to [^\n]{0,300}: ")
_ERROR = re.compile(
    r"(?:failed|unable) to |aborted\b|invalid |[\w.]+(?: \w+)? failed\b|update_plan is a "
    r"|[\w.]+ (?:is (?:unavailable|not allowed|not supported)|was cancelled|only supports)"
    r"|image path `"
)
_IN_CODEXS_WORDS = {"shell", "container.exec", "update_plan", "view_image", "tool_search", "tool"}
# Whatever these tools say in bare words, with no header and no JSON, is an error.
_NEVER_IN_BARE_WORDS = {
    *("exec_command", "write_stdin", "shell_command", "apply_patch", "exec", "wait"),
    *("spawn_agent", "send_input", "wait_agent", "resume_agent", "close_agent", "list_agents"),
    *("send_message", "followup_task", "assign_task", "interrupt_agent"),
    *("request_user_input", "request_permissions", "create_goal", "update_goal", "get_goal"),
    *("list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"),
}
_SUCCESS_START = ("{", "[", "Success", "Done")
_INNER_EXIT = re.compile(r'[{,]\s*"exit_code": ?(-?[1-9]\d*)')


def parsed(value: object) -> Any:
    """Arguments, and some outputs, are JSON inside a string."""
    try:
        return codec.parse(text(value).encode(errors="replace"))
    except (ValueError, RecursionError):
        return value


def still_running(said: str) -> tuple[str, str] | None:
    """The argument by which a later call will ask after this process or script, and its value."""
    match = _RUNNING.search(_header(said))
    return (f"{match[1]}_id", match[2]) if match else None


def of_output(name: str, output: object, verdict: Outcome | None) -> Outcome:
    """`verdict` is what the call's item said, if it had one."""
    said = text(output) or text(dig(output, "content"))
    wrapped = parsed(said) if said.startswith("{") else None
    if (code := dig(wrapped, "metadata", "exit_code")) is not None:
        said = text(dig(wrapped, "output"))
        outcome = _failure(f"Exit code: {code}", said) if code else None
    elif header := _header(said):
        outcome = _failure(match[0], said) if (match := _FAILURE.search(header)) else None
    elif verdict and verdict.is_done and not said.startswith("aborted"):
        outcome = None
    else:
        is_bare = name in _NEVER_IN_BARE_WORDS and said and not said.startswith(_SUCCESS_START)
        is_flagged = dig(output, "success") is False or dig(wrapped, "isError") is True
        is_error = is_bare or is_flagged or _is_error(name, said)
        outcome = _refusal(said) or (Outcome.failed(said) if is_error else None)
    if not verdict or verdict.is_done:
        done = verdict or Outcome.completed(said)  # an item may have listed edits
        return outcome or Outcome(done.type, done.data | {"result": said})
    if verdict.type == "tool.denied":
        return _refusal(said) or Outcome.denied(said or verdict.data["rule"], by_person=False)
    return outcome or _failure(verdict.data["error"]["message"], said)


def of_script(outcome: Outcome) -> Outcome:
    """Where its commands have no items, a script's output may still show that one failed."""
    said = outcome.data["result"] if outcome.is_done else ""
    match = '"wall_time_seconds"' in said and _INNER_EXIT.search(said)
    return Outcome.failed(f"Exit code: {match[1]}", said) if match else outcome


def of_item(item: Record) -> Outcome | None:
    """For any kind of item, or of the `*_end` events that came before them. None while it runs."""
    status, result, code = item.get("status"), item.get("result"), item.get("exit_code")
    if status in ("in_progress", "inProgress", "searching"):
        return None
    result = dig(result, "Ok") or result
    error = text(dig(item, "error", "message") or item.get("error") or dig(result, "Err"))
    said = text(
        item.get("aggregated_output")
        or dig(result, "content")
        or item.get("content_items")
        or item.get("stderr")
        or item.get("stdout")
    )
    if status == "declined":
        return _refusal(said) or Outcome.denied(said or "declined", by_person=False)
    if code:
        return Outcome.failed(f"Exit code: {code}", said)
    if (
        error
        or status in ("failed", "incomplete", "interrupted", "cancelled", "not_found")
        or dig(status, "errored")
        or item.get("success") is False
        or dig(result, "isError")
    ):
        message = error or said or text(status) or "failed"
        return _refusal(error) or Outcome.failed(message)
    done = Outcome.completed(said)
    return with_edits(done, of_changes(item["changes"])) if "changes" in item else done


def _is_error(name: str, said: str) -> bool:
    is_own = name in _IN_CODEXS_WORDS or said.startswith(f"{name} ")
    is_mcp = "__" in name
    return bool(
        _NOT_RUN.match(said) or (not is_mcp and (_ERROR if is_own else _CANNOT).match(said))
    )


def _header(said: str) -> str:
    """What Codex wrote before the command's own output, which could say anything."""
    return said[:500].partition("Output:")[0] if said.startswith(_HEADER_START) else ""


def _failure(message: str, said: str) -> Outcome:
    cause = said.rpartition("Script error:\n")[2] if message == "Script failed" else said
    return _refusal(cause) or Outcome.failed(message, said)


def _refusal(said: str) -> Outcome | None:
    if not _REFUSAL.match(said[:2000]):
        return None
    rule = reason[1] if (reason := _REASON.search(said[:2000])) else said
    return Outcome.denied(rule, by_person=bool(_BY_PERSON.search(rule)))
