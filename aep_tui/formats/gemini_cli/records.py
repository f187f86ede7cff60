"""The parts of a chat's lines that are read. The rest, which is most of it, is never decoded."""

from typing import Any

from msgspec import Raw, Struct, field


class Response(Struct, gc=False):
    output: Any = None
    error: Any = None


class FunctionResponse(Struct, gc=False):
    id: str = ""
    response: Response = field(default_factory=Response)


class Part(Struct, gc=False, rename="camel"):
    text: str = ""
    function_response: FunctionResponse | None = None


Content = str | list[Part] | None


class ToolCall(Struct, gc=False, rename="camel"):
    id: str = ""
    name: str = ""
    args: Any = None
    result: Content = None
    status: str = ""
    timestamp: Any = None
    agent_id: str = ""
    result_display: Any = None


class Thought(Struct, gc=False):
    subject: str = ""
    description: str = ""


class Tokens(Struct, gc=False):
    input: int = 0
    output: int = 0
    cached: int = 0
    thoughts: int = 0
    tool: int = 0


class Update(Struct, gc=False):
    summary: str = ""
    messages: Raw = Raw()
    """All that the model is to be shown from now on."""


class Line(Struct, gc=False, rename="camel"):
    """A header, a message, an update or a rewind."""

    session_id: str = ""
    project_hash: str = ""
    start_time: Any = None
    kind: str = ""
    directories: list[str] | None = None
    summary: str = ""
    messages: Any = None
    """In older versions, whose file is one object."""

    id: str = ""
    type: str = ""
    timestamp: Any = None
    content: Content = None
    display_content: Content = None
    model: str = ""
    thoughts: list[Thought] | None = None
    tokens: Tokens | None = None
    tool_calls: list[ToolCall] | None = None

    update: Update | None = field(default=None, name="$set")
    rewind_to: str = field(default="", name="$rewindTo")


def words_of(content: Content) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part.text for part in content or () if part.text)
