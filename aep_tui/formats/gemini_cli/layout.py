"""Where chats lie: `chats/session-TIME-ID.jsonl`, and its subagents' in `chats/SESSION/`.

A file's name has only the first eight characters of its session's id.
"""

import glob
import re

from aep_tui.formats.registry import Home

HOME = Home("gemini", "GEMINI_CLI_HOME", "~", ("tmp/*/chats",), inside=".gemini")
SIBLINGS = ""

_UUID = r"([0-9a-f]{8})-[0-9a-f-]{27}"
_CHAT = re.compile(r"(.*/|)session-[\dT-]+-([0-9a-f]{8})\.jsonl")
_SIDE_FILE = re.compile(rf"(.*/|)({_UUID})/{_UUID}\.jsonl")


def side_folder(transcript: str) -> str | None:
    match = _CHAT.fullmatch(transcript)
    return _first(match[1], f"{match[2]}-*") if match else None


def is_side_file(path: str) -> bool:
    return parent_session(path) is not None


def parent_session(path: str) -> str | None:
    return match[2] if (match := _side_file(path)) else None


def parent_by_path(path: str) -> str | None:
    """Resuming leaves later files of the same session, which are empty."""
    match = _side_file(path)
    return _first(match[1], f"session-*-{match[3]}.jsonl") if match else None


def parent_by_content(sibling: str, first_line: bytes) -> None:
    """None lies beside its parent."""


def _side_file(path: str) -> re.Match[str] | None:
    return _SIDE_FILE.fullmatch(path) if "chats/" in path else None


def _first(folder: str, pattern: str) -> str | None:
    return min(glob.iglob(glob.escape(folder) + pattern), default=None)
