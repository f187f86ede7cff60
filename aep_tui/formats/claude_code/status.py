"""`sessions/PID.json`, where a running process says what it is doing.

The `.key` files beside it are secrets, and the socket that it names is private: we use neither.
"""

import re

import msgspec

from aep_tui.formats.registry import Doing, Process, Status

FOLDER = "sessions"
NAME = re.compile(r"\d+\.json")

_QUESTIONS = ("input needed", "goal proposal")
_PERMISSIONS = ("permission prompt", "sandbox request")
_OWN_MENU = "dialog open"
"""Such as `/model`, which the person has opened."""


class _File(msgspec.Struct, rename="camel"):
    pid: int
    session_id: str
    started_at: float = 0
    cwd: str | None = None
    proc_start: str | None = None
    pid_domain: str | None = None
    """`linux:MACHINE-ID:NAMESPACE`, or else only a platform."""
    status: str | None = None
    waiting_for: str | None = None
    status_updated_at: float | None = None


def read(content: bytes) -> Status | None:
    try:
        file = msgspec.json.decode(content, type=_File)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    machine, _, namespace = (file.pid_domain or "").partition(":")[2].partition(":")
    process = Process(file.pid, file.proc_start or "", file.started_at / 1000, machine, namespace)
    since = (file.status_updated_at or file.started_at) / 1000
    if not (0 < file.pid < 2**31 and 0 <= since < 2**37):
        return None
    doing, detail = Doing.IDLE if file.status == "idle" else Doing.WORK, ""
    if file.status == "waiting" and (what := file.waiting_for) != _OWN_MENU:
        doing = Doing.PERMISSION if what in _PERMISSIONS else Doing.QUESTION
        detail = what if what and what in _QUESTIONS + _PERMISSIONS else ""
    return Status(process, file.session_id, file.cwd, doing, since, detail)
