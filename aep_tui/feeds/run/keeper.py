"""The command's parent, which outlives the viewer for as long as it takes to end the command.

It is run as a script, with a socket to the viewer. Each byte from that is a signal to pass on, and
its end, which comes however the viewer ends, means stop. The command's status goes back on it.
On Linux it adopts orphans, so that not even a daemon gets away.
"""

import ctypes
import glob
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from threading import Event, Thread

_LINGER_SECONDS = 1.0
"""For what the command leaves running, such as a `tee`, to finish by itself."""
_DYING_SECONDS = 3.0
_POLL_SECONDS = 0.02
_SET_DEATH_SIGNAL, _ADOPT_ORPHANS = 1, 36


def keep(viewer: int, words: list[str]) -> None:
    os.set_inheritable(viewer, False)
    is_over, is_wanted = Event(), True

    def stop(*_: object) -> None:
        nonlocal is_wanted
        is_wanted = False
        is_over.set()

    def reap() -> None:
        with suppress(ChildProcessError):
            while True:
                pid, status = os.wait()
                if pid == command.pid:
                    _report(viewer, os.waitstatus_to_exitcode(status))
                    is_over.set()

    def obey() -> None:
        with suppress(OSError):
            while number := os.read(viewer, 1):
                _send(-command.pid, number[0])
                if number[0] == signal.SIGHUP:
                    is_over.set()
        stop()

    signal.signal(signal.SIGTERM, stop)
    _prctl(_ADOPT_ORPHANS, 1)
    try:
        command = subprocess.Popen(
            words,
            close_fds=False,  # as a shell's `<(…)` needs
            start_new_session=True,
            preexec_fn=lambda: _prctl(_SET_DEATH_SIGNAL, signal.SIGKILL),
        )
    except OSError as error:
        print(f"aep-tui: Cannot run {words[0]}: {error.strerror}.", file=sys.stderr)
        _report(viewer, 127 if isinstance(error, FileNotFoundError) else 126)
        return
    os.close(0)  # or whoever writes the input would not learn that the command has closed it
    (reaper := Thread(target=reap, daemon=True)).start()
    Thread(target=obey, daemon=True).start()
    is_over.wait()
    _end(command.pid, _LINGER_SECONDS * is_wanted)
    reaper.join(_LINGER_SECONDS)


def _end(group: int, patience: float) -> None:
    for number, seconds in (0, patience), (signal.SIGTERM, _DYING_SECONDS), (signal.SIGKILL, 1):
        deadline = time.monotonic() + seconds
        while _send_to_all(group, number):
            if time.monotonic() > deadline:
                break
            time.sleep(_POLL_SECONDS)
            number = 0 if number == signal.SIGTERM else number  # a second would cut a flush short
        else:
            return


def _send_to_all(group: int, number: int) -> bool:
    """Whether anybody was there."""
    return sum(_send(target, number) for target in (-group, *_strays(group))) > 0


def _strays(group: int) -> list[int]:
    """Our descendants that have left the group."""
    children: dict[int, list[tuple[int, int]]] = {}
    for path in glob.glob("/proc/[0-9]*/stat"):
        with suppress(OSError, ValueError), open(path, "rb") as file:
            parent, its_group = map(int, file.read().rpartition(b")")[2].split()[1:3])
            children.setdefault(parent, []).append((int(path.split("/")[2]), its_group))
    family = children.pop(os.getpid(), [])
    for pid, _ in family:
        family += children.pop(pid, [])
    return [pid for pid, its_group in family if its_group != group]


def _send(target: int, number: int) -> bool:
    with suppress(OSError):
        os.kill(target, number)
        return True
    return False


def _report(viewer: int, status: int) -> None:
    with suppress(OSError):
        os.write(viewer, b"%d" % status)


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


if __name__ == "__main__":
    keep(int(sys.argv[1]), sys.argv[2:])
