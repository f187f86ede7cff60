"""The words in a span: a prompt, a reply and its thinking, a tool's arguments and its result."""

import re
from typing import Any

from aep_tui.formats.otlp.records import Attributes, RawSpan, unpacked
from aep_tui.formats.values import objects, text
from aep_tui.protocol import codec
from aep_tui.protocol.event import Record, dig

_ARGUMENTS = (
    "gen_ai.tool.call.arguments",
    "ai.toolCall.args",
    "ai.toolCall.input",
    "tool_arguments",
    "traceloop.entity.input",
    "input.value",
)
_RESULT = (
    "gen_ai.tool.call.result",
    "ai.toolCall.result",
    "ai.toolCall.output",
    "tool_response",
    "traceloop.entity.output",
    "output.value",
)
_WORDS, _THINKING = ("text", "input_text", "output_text"), ("reasoning", "thinking")
_CUT_ARGUMENTS = re.compile(r'^\{"input_str": ("(?:[^"\\]|\\.)*")')


def prompt_of(raw: RawSpan, given: Attributes) -> str:
    """What the person has just said, if a model is now asked about it for the first time."""
    last = _last(given.json("gen_ai.input.messages", "ai.prompt.messages"))
    last = last or _flattened(given, "llm.input_messages.{}.message.")
    last = last or _flattened(given, "gen_ai.prompt.{}.") or _last(_told(raw, is_reply=False))
    return _said(last, _WORDS) if last.get("role") in ("user", "human") else ""


def agents_prompt(raw: RawSpan, given: Attributes) -> str:
    stated = given.json("ai.prompt", "input.value")
    plain = stated.get("prompt") if isinstance(stated, dict) else stated
    return prompt_of(raw, given) or (plain if isinstance(plain, str) else "")


def reply_of(raw: RawSpan, given: Attributes) -> tuple[str, str]:
    """What a model said, and what it thought first."""
    if words := given.text("ai.response.text", "ai.response.object", "ai.result.text"):
        return words, given.text("ai.response.reasoning")
    messages = (
        objects(given.json("gen_ai.output.messages"))
        or _each_flattened(given, "llm.output_messages.{}.message.")
        or _each_flattened(given, "gen_ai.completion.{}.")
        or _told(raw, is_reply=True)
    )
    said = [words for message in messages if (words := _said(message, _WORDS))]
    thought = [words for message in messages if (words := _said(message, _THINKING))]
    return "\n".join(said), "\n".join(thought)


def calls_of(given: Attributes) -> list[Record]:
    """Those that a model asks for, if each is sure to have a span with its id. Only pydantic-ai
    tells: a call of any other kind than these is an answer, or is for someone else to run."""
    if "model_request_parameters" not in given.raw:
        return []
    parts = objects(_last(given.json("gen_ai.output.messages")).get("parts"))
    calls = [part for part in parts if part.get("type") == "tool_call"]
    if not calls:
        return []
    tools = objects(dig(given.json("model_request_parameters"), "function_tools"))
    names = [text(tool.get("name")) for tool in tools if tool.get("kind") == "function"]
    are_run = all(call.get("name") in names and type(call.get("id")) is str for call in calls)
    return calls if are_run else []


def arguments_of(raw: RawSpan, given: Attributes) -> Record:
    value = given.json(*_ARGUMENTS)
    if value is None and raw.events:
        value = unpacked(_last(_told(raw, is_reply=False)).get("content"))
    if isinstance(value, dict) and "input_str" in value:  # LangChain's wrapping
        value = value.get("inputs") or value["input_str"]
    elif isinstance(value, dict) and value.keys() == {"args", "kwargs"} and not value["args"]:
        value = value["kwargs"]
    elif isinstance(value, str) and (cut := _CUT_ARGUMENTS.match(value)):
        value = unpacked(cut[1])
    return as_arguments(value)


def as_arguments(value: object) -> Record:
    return value if isinstance(value, dict) else {} if value is None else {"input": value}


def result_of(raw: RawSpan, given: Attributes) -> str | None:
    if (stated := given.value(*_RESULT)) is None:
        return _said(_last(_told(raw, is_reply=True)), _WORDS) or None
    value = unpacked(stated)
    if isinstance(value, dict) and "output" in value and "kwargs" in value:  # LangChain's again
        value = stated = dig(value, "output", "kwargs", "content") or value["output"]
    if value is None or isinstance(value, str):
        return value
    return stated if isinstance(stated, str) else codec.encode(value).decode()


def _last(messages: object) -> Record:
    last = messages[-1] if isinstance(messages, list) and messages else None
    return last if isinstance(last, dict) else {}


def _said(message: Record, kinds: tuple[str, ...]) -> str:
    content: Any = message.get("parts") or message.get("content")
    if isinstance(content, str):
        parts = objects(unpacked(content)) if content.startswith("[{") else []
        if not (parts and all(map(_is_part, parts))):
            return content if kinds is _WORDS else ""
        content = parts
    said = ""
    for part in objects(content):
        words = part.get("content") or part.get("text")
        if part.get("type", "text") in kinds and isinstance(words, str):
            said = f"{said}\n{words}" if said else words
    return said


def _is_part(part: Record) -> bool:
    """Of a message that was written as JSON, rather than of a model's own JSON."""
    is_alone = len(part) == 1 and part.keys() <= {"text", "toolUse", "toolResult"}
    return is_alone or part.get("type") in (*_WORDS, *_THINKING, "image_url", "tool_result")


def _length(given: Attributes, pattern: str) -> int:
    """Of a list of messages that is spread over numbered attributes."""
    count, role = 0, pattern + "role"
    while role.format(count) in given.raw:
        count += 1
    return count or int(pattern.format(0) + "content" in given.raw)


def _flattened(given: Attributes, pattern: str) -> Record:
    count = _length(given, pattern)
    return _message(given, pattern.format(count - 1)) if count else {}


def _each_flattened(given: Attributes, pattern: str) -> list[Record]:
    return [_message(given, pattern.format(n)) for n in range(_length(given, pattern))]


def _message(given: Attributes, prefix: str) -> Record:
    parts: list[Record] = []
    while (part := f"{prefix}contents.{len(parts)}.message_content.") + "type" in given.raw:
        parts.append({"type": given.text(part + "type"), "text": given.text(part + "text")})
    return {"role": given.text(prefix + "role"), "content": parts or given.text(prefix + "content")}


def _told(raw: RawSpan, *, is_reply: bool) -> list[Record]:
    """Messages as the span's events, which is how GenAI had them before."""
    whole = ("gen_ai.output.messages", "gen_ai.completion")
    whole = whole if is_reply else ("gen_ai.input.messages", "gen_ai.prompt")
    messages: list[Record] = []
    for event in raw.events:
        given = Attributes(event.attributes)
        if (listed := given.json(*whole)) is not None:
            messages += objects(listed) or [{"role": "user", "content": listed}]
        elif event.name == "gen_ai.choice" if is_reply else event.name.endswith(".message"):
            body = given.json("gen_ai.event.content")
            body = body if isinstance(body, dict) else {"content": given.value("content")}
            said = body.get("message") or unpacked(given.value("message"))
            message = said if isinstance(said, dict) else {"content": said} if said else body
            messages.append(message | {"role": event.name.split(".")[-2]})
    return messages
