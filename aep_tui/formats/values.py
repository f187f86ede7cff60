"""Reading a foreign record's values, any of which may have any type."""

from contextlib import suppress
from functools import cache
from typing import Any, get_args, get_origin

from msgspec import UNSET, Raw, ValidationError, convert, structs

from aep_tui.protocol import codec
from aep_tui.protocol.event import Record

_fields = cache(structs.fields)


def text(value: object) -> str:
    """A string, or the text of a list of blocks. Anything else has none."""
    if isinstance(value, str):
        return value
    return "\n".join(map(_block_text, objects(value))) if value else ""


def whole(value: object) -> int:
    return value if type(value) is int and value > 0 else 0


def objects(value: object) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _block_text(block: Record) -> str:
    if isinstance(words := block.get("text"), str):
        return words
    return "[" + " ".join(str(block[key]) for key in ("type", "tool_name") if key in block) + "]"


def conform(value: object, kind: Any) -> Any:
    """Parsed JSON as a type, without the parts that do not fit it. UNSET if none does."""
    if kind is Raw:
        return Raw(bytes(memoryview(codec.encode(value))))  # a copy, as each result holds 4 KB
    with suppress(ValidationError, UnicodeError):
        return convert(value, kind)
    for option in (kind, *get_args(kind)) if get_origin(kind) is not list else (kind,):
        if isinstance(value, list) and get_origin(option) is list:
            items = (conform(item, *get_args(option)) for item in value)
            return [item for item in items if item is not UNSET]
        if isinstance(value, dict) and hasattr(option, "__struct_fields__"):
            given = (field for field in _fields(option) if field.encode_name in value)
            parts = ((field.name, conform(value[field.encode_name], field.type)) for field in given)
            return option(**{name: part for name, part in parts if part is not UNSET})
    return UNSET
