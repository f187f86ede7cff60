"""Reading a foreign record's values, any of which may have any type."""

from aep_tui.protocol.event import Record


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
