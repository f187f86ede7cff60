"""The parts of a record that are read. The rest, which is most of it, is never built."""

from typing import Annotated, Any

from msgspec import Meta, Raw, Struct, field

Count = Annotated[int, Meta(ge=0)] | None


class Block(Struct, gc=False):
    type: str = ""
    text: str | None = None
    thinking: str | None = None
    id: str = ""
    name: str = ""
    input: Raw = Raw(b"null")
    tool_use_id: str = ""
    content: "str | list[Block] | Block | None" = None
    is_error: Any = None
    error_code: str = ""
    tool_name: str = ""


class CacheWrites(Struct, gc=False):
    ephemeral_1h_input_tokens: Count = 0


class Usage(Struct, gc=False):
    input_tokens: Count = 0
    output_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    cache_creation: CacheWrites | None = None
    speed: Any = None
    iterations: "list[Usage] | None" = None
    type: Any = None
    model: Any = None
    """Of an iteration that went to another."""


class Message(Struct, frozen=True, gc=False):
    id: str = ""
    model: str = ""
    content: str | list[Block] | None = None
    stop_reason: str | None = None
    usage: Usage | None = None


class Details(Struct, frozen=True, gc=False, rename="camel"):
    """What is said beside a message: of a tool's result, in an attachment, or as progress."""

    type: Any = None
    status: Any = None
    interrupted: Any = None
    agent_id: str = ""
    agent_type: str = ""
    task: Any = None
    task_id: Any = field(default=None, name="task_id")
    prompt: str | list[Block] | None = None
    decision: Any = None
    hook_event: str = ""
    call_id: str = field(default="", name="toolUseID")
    # Of a tool that changes a file:
    file_path: Any = None
    structured_patch: Any = None
    original_file: Any = None
    original_file_contents: Any = None
    old_string: Any = None
    new_string: Any = None
    replace_all: Any = None
    edits: Any = None
    old_source: Any = field(default=None, name="old_source")
    content: Raw = Raw(b"null")


_NO_DETAILS = Details()


class Original(Struct, gc=False, rename="camel"):
    session_id: str = ""
    message_uuid: str = ""


class Entry(Struct, gc=False, rename="camel"):
    type: str = ""
    subtype: str = ""
    uuid: str = ""
    parent_uuid: str | None = ""
    session_id: str = ""
    agent_id: str = ""
    forked_from: Original | None = None
    timestamp: Any = None
    version: str = ""
    cwd: str = ""
    git_branch: Any = None
    request_id: Any = None
    request_ref: Any = None
    is_sidechain: Any = None
    is_meta: Any = None
    is_compact_summary: Any = None
    is_api_error_message: Any = None
    message: Message = Message()
    content: str | list[Block] | None = None
    attachment: Details = _NO_DETAILS
    data: Details = _NO_DETAILS
    parent_call_id: str = field(default="", name="parentToolUseID")
    tool_use_result: Details | str | list[Raw] | None = None
    permission_decision: Any = None
    tool_denial_kind: Any = None
    tool_denial_before_run: Any = None
    compact_metadata: Any = None
    error: Any = None
    retry_attempt: Any = None
    max_retries: Any = None
    custom_title: str = ""
    ai_title: str = ""
    summary: str = ""
    leaf_uuid: str = ""

    @property
    def result(self) -> Details:
        return self.tool_use_result if isinstance(self.tool_use_result, Details) else _NO_DETAILS


def words_of(content: str | list[Block] | Block | None) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(
        f"[{block.type} {block.tool_name}".rstrip() + "]" if block.text is None else block.text
        for block in ([content] if isinstance(content, Block) else content or ())
    )
