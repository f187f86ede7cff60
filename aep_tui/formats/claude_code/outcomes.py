"""What a tool's result says of its call."""

import re

from aep_tui.formats.claude_code import edits
from aep_tui.formats.claude_code.records import Block, Details, Entry, words_of
from aep_tui.formats.edits import with_edits
from aep_tui.formats.thread import Call, Outcome
from aep_tui.formats.values import text
from aep_tui.protocol.event import ALLOWED_BY, dig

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


def of_result(call: Call, block: Block, record: Entry, *, hook_refused: bool) -> Outcome:
    outcome, decided = _outcome(block, record, hook_refused), record.permission_decision
    if dig(decided, "decision") == "accept" and text(dig(decided, "source")).startswith("user"):
        outcome.data[ALLOWED_BY] = "user"
    if call.name in edits.TOOLS and outcome.is_done:
        return with_edits(outcome, edits.of_result(call.arguments, record.result))
    return outcome


def _outcome(block: Block, record: Entry, hook_refused: bool) -> Outcome:
    said = words_of(block.content)
    decision = record.permission_decision and dig(record.permission_decision, "decision")
    kind = record.tool_denial_kind
    if decision == "reject":
        source = text(dig(record.permission_decision, "source"))
        by_person = source.startswith("user") or bool(_BY_PERSON.match(said))
        return Outcome.denied(said, by_person=by_person)
    was_stopped = record.result.interrupted is True or said.startswith(INTERRUPTED)
    if was_stopped or kind in ("interrupted", "cancelled"):
        return Outcome.failed("interrupted", said)
    if not block.is_error:
        return Outcome.completed(said)
    said = said.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
    by_person = kind == "user-rejected" or bool(_BY_PERSON.match(said))
    if by_person and (decision == "accept" or _was_running(record)):
        return Outcome.failed("interrupted", said)
    if kind or hook_refused or by_person or (decision != "accept" and _BY_POLICY.match(said)):
        return Outcome.denied(said, by_person=by_person)
    return Outcome.failed(said)


def _was_running(record: Entry) -> bool:
    """Esc gives the same words at a prompt as during a call. Later versions mark which it was."""
    version = tuple(map(int, re.findall(r"\d{1,9}", record.version)))
    return (
        version >= (2, 1, 328)
        and record.tool_denial_kind == "user-rejected"
        and record.tool_use_result == "User rejected tool use"
        and not record.tool_denial_before_run
    )


def of_server_result(block: Block) -> Outcome:
    """A tool that the API runs, such as an advisor, has its result in the model's own message."""
    said, error = words_of(block.content), block.content
    if isinstance(error, Block) and (block.is_error or error.type.endswith("error")):
        return Outcome.failed(error.error_code or said)
    return Outcome.failed(said) if block.is_error else Outcome.completed(said)


def is_hooks_refusal(attachment: Details) -> bool:
    is_denial = attachment.type == "hook_permission_decision" and attachment.decision == "deny"
    is_block = attachment.type == "hook_blocking_error" and attachment.hook_event == "PreToolUse"
    return is_denial or is_block
