"""What a tool's result says of its call."""

import re

from aep_tui.formats.thread import Outcome
from aep_tui.formats.values import text
from aep_tui.protocol.event import Record, dig

INTERRUPTED = "[Request interrupted by user"

# Older versions have only the words. These are anchored, so that a command whose output merely
# mentions approval has still failed.
_BY_PERSON = re.compile(r"The user doesn't want to|User rejected|Denied in aep-tui")
_BY_POLICY = re.compile(
    r"Claude requested permissions to |Permission (to use|for this action|denied by (\w+ )?hook)"
    r"|Execution stopped by PreToolUse hook|Blocked by hook"
    r"|This (Bash )?command [^\n]{0,200}requires? approval|[^\n]{0,300} was blocked\. For security"
    r"|(Hook )?PreToolUse:\S+ (hook (blocking )?error|denied)|\S+ operation blocked by hook"
)


def of_result(block: Record, record: Record, *, hook_refused: bool) -> Outcome:
    said = text(block.get("content"))
    decision, kind = dig(record, "permissionDecision", "decision"), record.get("toolDenialKind")
    if decision == "reject":
        source = text(dig(record, "permissionDecision", "source"))
        by_person = source.startswith("user") or bool(_BY_PERSON.match(said))
        return Outcome.denied(said, by_person=by_person)
    was_stopped = dig(record, "toolUseResult", "interrupted") is True or said.startswith(
        INTERRUPTED
    )
    if was_stopped or kind in ("interrupted", "cancelled"):
        return Outcome.failed("interrupted", said)
    if not block.get("is_error"):
        return Outcome.completed(said)
    said = said.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
    by_person = kind == "user-rejected" or bool(_BY_PERSON.match(said))
    if by_person and (decision == "accept" or _was_running(record)):
        return Outcome.failed("interrupted", said)
    if kind or hook_refused or by_person or (decision != "accept" and _BY_POLICY.match(said)):
        return Outcome.denied(said, by_person=by_person)
    return Outcome.failed(said)


def _was_running(record: Record) -> bool:
    """Esc gives the same words at a prompt as during a call. Later versions mark which it was."""
    version = tuple(map(int, re.findall(r"\d{1,9}", text(record.get("version")))))
    return (
        version >= (2, 1, 328)
        and record.get("toolDenialKind") == "user-rejected"
        and record.get("toolUseResult") == "User rejected tool use"
        and not record.get("toolDenialBeforeRun")
    )


def of_server_result(block: Record) -> Outcome:
    """A tool that the API runs, such as an advisor, has its result in the model's own message."""
    content = block.get("content")
    said = text([content] if isinstance(content, dict) else content)
    if block.get("is_error") or text(dig(content, "type")).endswith("error"):
        return Outcome.failed(text(dig(content, "error_code")) or said)
    return Outcome.completed(said)


def refused_by_hook(attachment: object) -> str | None:
    """The id of the call, if this attachment says that a hook refused one."""
    kind = dig(attachment, "type")
    is_denial = kind == "hook_permission_decision" and dig(attachment, "decision") == "deny"
    is_block = kind == "hook_blocking_error" and dig(attachment, "hookEvent") == "PreToolUse"
    return text(dig(attachment, "toolUseID")) if is_denial or is_block else None
