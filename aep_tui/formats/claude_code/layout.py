"""Where a session's side files lie: its subagents', and those of side jobs such as `/btw`.

They are under `SESSION/subagents`, or in version 2.0 beside `SESSION.jsonl`.
"""

import os
import re

from aep_tui.formats.registry import Home

HOME = Home("claude", "CLAUDE_CONFIG_DIR", "~/.claude", ("projects",))
SIBLINGS = "agent-*.jsonl"

_SESSION_ID = re.compile(rb'"sessionId": ?"([\w-]+)"')
_IN_SIDE_FOLDER = re.compile(r"(.*)/subagents(?:/|$)")


def side_folder(transcript: str) -> str | None:
    stem = transcript.removesuffix(".jsonl")
    return None if stem == transcript else f"{stem}/subagents"


def is_side_file(path: str) -> bool:
    return path.rpartition("/")[2].startswith("agent-") and path.endswith(".jsonl")


def parent_by_path(path: str) -> str | None:
    """The transcript in whose side folder this lies."""
    return f"{match[1]}.jsonl" if (match := _IN_SIDE_FOLDER.match(path)) else None


def parent_by_content(sibling: str, first_line: bytes) -> str | None:
    match = _SESSION_ID.search(first_line)
    return os.path.join(os.path.dirname(sibling), f"{match[1].decode()}.jsonl") if match else None
