"""Telling whether two calls, or two results, are the same."""

import re

import orjson

from aep_tui.protocol.event import Record, dig

_PLACEHOLDER = re.compile(r"redacted|withheld|\*\*\*", re.IGNORECASE)


def fingerprint(event: Record) -> int | None:
    """None where the content is withheld: two such events may be anything."""
    is_request = event["type"] == "tool.requested"
    name, data = "args" if is_request else "result", event.get("data")
    content = dig(data, name)
    if isinstance(content, dict) and "command" in content:  # a model words this anew each time
        content = content | {"description": None}
    if content is None:
        content = dig(data, f"{name}_digest") or (None if is_request else dig(data, "error"))
    if content is None:
        content = dig(data, f"{name}_redacted")
        if not content or _PLACEHOLDER.search(str(content)):
            return None
    tool = dig(data, "tool", "name") or event.get("subject")
    return hash((event["type"], str(tool), _spelled(content)))


def _spelled(content: object) -> bytes | str:
    try:
        return orjson.dumps(content, option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError:  # half a surrogate pair, or a huge integer
        return repr(content)
