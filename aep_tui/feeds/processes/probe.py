"""Whether a process is still there. Its pid may have been used again, or be a container's."""

import contextlib
import os
import subprocess
import time
from pathlib import Path

from aep_tui.formats.registry import Process

PROC = "/proc"
_OUTERMOST = "pid:[4026531836]"
"""The namespace that Linux begins with. All others are inside it."""
_START_SECONDS = 30
"""How long an agent may take to note the time of its start."""


class Probe:
    def __init__(self, process: Process) -> None:
        self._process = process
        self._pid: int | None = None
        """As we know it, for as long as it is there."""
        self._is_dead = False
        """Without either, nothing can be known."""
        is_beside_us = (process.machine, process.namespace) == (_machine(), _namespace())
        if not process.start.isdecimal():
            if is_beside_us:
                self._ask_ps()
        elif is_beside_us:
            self._pid = process.pid
        else:
            self._pid = next(filter(self._is_it, _pids()), None)
            self._is_dead = self._pid is None and self._would_be_seen()

    def is_alive(self) -> bool | None:
        if self._pid is not None:
            start = self._process.start
            if _start_of(self._pid) == start if start.isdecimal() else _exists(self._pid):
                return True
            self._pid, self._is_dead = None, True
        return False if self._is_dead else None

    def _ask_ps(self) -> None:
        """With no /proc, a start is in words. Asking is slow, so it is done once."""
        pid, start = self._process.pid, self._process.start.split()
        command = ["ps", "-o", "lstart=", "-p", str(pid)]
        plain = os.environ | {"LC_ALL": "C", "TZ": "UTC"}
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            said = subprocess.run(command, capture_output=True, text=True, env=plain, timeout=2)
            self._is_dead = bool(start and said.stdout) and said.stdout.split() != start
            self._pid = None if self._is_dead else pid

    def _is_it(self, pid: int) -> bool:
        """A process has a pid in each namespace around it. The last is the one that it knows."""
        if _start_of(pid) != self._process.start:
            return False
        lines = _text(f"{PROC}/{pid}/status").splitlines()
        pids = next((line for line in lines if line.startswith("NSpid:")), str(pid))
        return pids.split()[-1] == str(self._process.pid)

    def _would_be_seen(self) -> bool:
        """Whether we see every process, and it began on this machine since that last started."""
        if _namespace() != _OUTERMOST or not _start_of(1):
            return False
        booted = time.time() - float(_text(f"{PROC}/uptime").partition(" ")[0] or 0)
        began = booted + float(self._process.start) / os.sysconf("SC_CLK_TCK")
        return abs(self._process.began - began) < _START_SECONDS


def _start_of(pid: int) -> str | None:
    """None for a zombie too."""
    fields = _text(f"{PROC}/{pid}/stat").rpartition(")")[2].split()
    return fields[19] if fields and fields[0] not in "ZX" else None


def _exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


def _pids() -> list[int]:
    return [int(path.name) for path in Path(PROC).glob("[0-9]*")]


def _machine() -> str:
    return _text("/etc/machine-id").strip() if _namespace() else ""


def _namespace() -> str:
    try:
        return os.readlink(f"{PROC}/self/ns/pid")
    except OSError:
        return ""


def _text(path: str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall().decode(errors="replace")
    except OSError:
        return ""
