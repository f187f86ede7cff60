"""What a span is, by the names of GenAI, OpenInference, OpenLLMetry and the Vercel AI SDK."""

from enum import Enum, auto

from msgspec import Struct

from aep_tui.formats.otlp.records import Attributes, RawSpan, natural
from aep_tui.formats.thread import Tokens

NO_TOKENS: Tokens = (0, 0, 0, 0)


class Role(Enum):
    AGENT = auto()
    STEP = auto()
    TOOL = auto()
    MODEL = auto()
    EMBEDDING = auto()
    OTHER = auto()
    """Not an agent's work, though it may hold some."""


_ROLES = {
    name: role
    for role, names in {
        Role.AGENT: "invoke_agent invoke_workflow agent workflow"
        " ai.generatetext ai.streamtext ai.generateobject ai.streamobject",
        Role.STEP: "agent_step execute_task execute_event_loop_cycle retrieval chain task"
        " retriever reranker rerank guardrail ai.embed ai.embedmany",
        Role.TOOL: "execute_tool tool ai.toolcall",
        Role.MODEL: "chat generate_content text_completion llm completion dogenerate dostream",
        Role.EMBEDDING: "embeddings embedding doembed",
        Role.OTHER: "create_agent",
    }.items()
    for name in names.split()
}
_KINDS = (
    "ai.operationId",
    "gen_ai.operation.name",
    "openinference.span.kind",
    "llm.request.type",
    "traceloop.span.kind",
)
_CONVERSATION = (
    "gen_ai.conversation.id",
    "session.id",
    "traceloop.association.properties.thread_id",
    "traceloop.association.properties.session_id",
    "ai.telemetry.metadata.sessionId",
)
_AGENT = ("gen_ai.agent.name", "agent.name", "agent_name", "ai.telemetry.functionId")
_TOOL = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
CALL_ID = (
    "gen_ai.tool.call.id",
    "tool.id",
    "ai.toolCall.id",
    "traceloop.association.properties.lc_tool_call_id",
)
_MODEL = (
    "gen_ai.response.model",
    "llm.model_name",
    "ai.response.model",
    "gen_ai.request.model",
    "ai.model.id",
    "embedding.model_name",
)
_INPUT = (
    "gen_ai.usage.input_tokens",
    "gen_ai.usage.prompt_tokens",
    "llm.token_count.prompt",
    "ai.usage.inputTokens",
    "ai.usage.promptTokens",
    "ai.usage.tokens",
)
_OUTPUT = (
    "gen_ai.usage.output_tokens",
    "gen_ai.usage.completion_tokens",
    "llm.token_count.completion",
    "ai.usage.outputTokens",
    "ai.usage.completionTokens",
)
_CACHE_READ = (
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_read_input_tokens",
    "gen_ai.usage.details.cache_read_tokens",
    "llm.token_count.prompt_details.cache_read",
    "ai.usage.cachedInputTokens",
    "ai.usage.inputTokenDetails.cacheReadTokens",
)
_CACHE_WRITE = (
    "gen_ai.usage.cache_write.input_tokens",
    "gen_ai.usage.cache_creation.input_tokens",
    "gen_ai.usage.cache_creation_input_tokens",
    "gen_ai.usage.details.cache_write_tokens",
    "llm.token_count.prompt_details.cache_write",
    "ai.usage.inputTokenDetails.cacheWriteTokens",
)
COST = ("operation.cost", "gen_ai.usage.cost", "llm.cost.total")
"""In dollars."""

_KNOWS_PARENT, _REMOTE_PARENT = 0x100, 0x200
_SERVING = (2, 5, "2", "5", "SPAN_KIND_SERVER", "SPAN_KIND_CONSUMER")
_FAILED = (2, "2", "STATUS_CODE_ERROR")


class Failure(Struct, frozen=True, gc=False):
    type: str
    message: str


class Span(Struct, gc=False):
    """What is remembered of one. Its times are in microseconds."""

    id: str
    parent: str
    role: Role
    start: int
    end: int
    scope: str
    """The instrumentation that made it."""
    conversation: str
    is_root: bool
    """Of what its process did."""
    has_local_parent: bool
    """For certain: older exporters do not say."""
    failure: Failure | None = None
    name: str = ""
    """Of its agent, tool or model."""
    tokens: Tokens = NO_TOKENS


def span_of(raw: RawSpan, given: Attributes, scope: str) -> Span:
    role, parent = _role(raw, given), raw.parent_span_id.lower()
    start, end = natural(raw.start) // 1000, natural(raw.end) // 1000
    flags = natural(raw.flags)
    is_local = flags & (_KNOWS_PARENT | _REMOTE_PARENT) == _KNOWS_PARENT
    is_remote = flags & _REMOTE_PARENT or (raw.kind in _SERVING and role is Role.OTHER)
    span = Span(
        raw.span_id.lower(),
        parent,
        role,
        start or end,
        max(start, end),
        scope,
        given.text(*_CONVERSATION),
        bool(is_remote) or not parent.strip("0"),
        is_local,
    )
    if raw.status.code in _FAILED or "error.type" in given.raw:
        span.failure = _failure(raw, given)
    if role is Role.TOOL:
        span.name = given.text(*_TOOL) or raw.name.removeprefix("execute_tool ") or "tool"
    elif role is Role.AGENT:
        span.name, span.tokens = agent_of(given), _tokens(given)
    elif role is Role.MODEL or role is Role.EMBEDDING:
        span.name, span.tokens = model_of(given), _tokens(given)
    return span


def model_of(given: Attributes) -> str:
    return given.text(*_MODEL)


def agent_of(given: Attributes) -> str:
    return given.text(*_AGENT)


def _role(raw: RawSpan, given: Attributes) -> Role:
    for name in _KINDS:
        if name in given.raw:
            kind = given.text(name).lower()
            if role := _ROLES.get(kind) or _ROLES.get(kind.rpartition(".")[2]):
                return role
    # Early instrumentations do not name the operation.
    if raw.name.startswith("ai."):
        kind = raw.name.lower()
        return _ROLES.get(kind) or _ROLES.get(kind.rpartition(".")[2], Role.OTHER)
    if "gen_ai.tool.name" in given.raw:
        return Role.TOOL
    if "gen_ai.agent.name" in given.raw and "gen_ai.request.model" not in given.raw:
        return Role.AGENT if raw.name.startswith(("invoke_agent", "agent run")) else Role.STEP
    if "agent_name" in given.raw and "model_name" in given.raw:
        return Role.AGENT
    return Role.MODEL if "gen_ai.request.model" in given.raw else Role.OTHER


def _tokens(given: Attributes) -> Tokens:
    asked, written = given.count(*_INPUT), given.count(*_OUTPUT)
    if not (asked or written):
        return NO_TOKENS
    read, kept = given.count(*_CACHE_READ), given.count(*_CACHE_WRITE)
    # Input should include the cache, and evidently does not if it is the smaller.
    return asked if asked >= read + kept else asked + read + kept, written, read, kept


def _failure(raw: RawSpan, given: Attributes) -> Failure:
    raised = [event.attributes for event in raw.events if event.name == "exception"]
    exception = Attributes(raised[-1] if raised else [])
    kind = exception.text("exception.type") or given.text("error.type")
    return Failure(kind, raw.status.message or exception.text("exception.message") or kind)
