"""A program in a real pseudo-terminal, with its screen emulated on demand."""

import contextlib
import fcntl
import os
import queue
import re
import select
import signal
import subprocess
import termios
import threading
import time
from pathlib import Path

import pyte

# pyte prints the ones it does not know, and colours only slow it down.
UNDRAWN = re.compile(
    rb"\x1b\[[<=>?]?[\d;:]*([ $][pq]|[cmnqut])|\x1b[\]P_].*?(\x07|\x1b\\)|\x1b\[\?[\d;]*S",
    re.DOTALL,
)
CUT_OFF = re.compile(rb"\x1b(\[[ -?]*|[\]P_][^\x07\x1b]*\x1b?)?\Z")
ANSWERS = {b"\x1b[c": b"\x1b[?62c", b"\x1b[6n": b"\x1b[1;1R", b"\x1b[5n": b"\x1b[0n"}
KEY_GAP = 0.05
"""Keys closer than a hand can type are treated as a paste, so typing has to take some time."""


class Terminal:
    def __init__(
        self,
        *command,
        size=(120, 40),
        env=None,
        stdin=None,
        controlling=True,
        cwd=None,
        replies=True,
    ):
        self.output = bytearray()
        self.reading = threading.Event()
        """Clear it to stall the link."""
        self.reading.set()
        self._screen = pyte.Screen(*size)
        self._emulator = pyte.ByteStream(self._screen)
        self._arrivals = queue.SimpleQueue()
        self._shown_at = 0.0
        self._closed = False
        self._answers = ANSWERS if replies else {}
        self.master, self.slave = os.openpty()
        termios.tcsetwinsize(self.slave, size[::-1])
        self.modes_before = termios.tcgetattr(self.slave)
        inherited = {k: v for k, v in os.environ.items() if k not in ("TMUX", "COLUMNS", "LINES")}
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            [str(word) for word in command],
            stdin=self.slave if stdin is None else stdin,
            stdout=self.slave,
            stderr=self.slave,
            cwd=cwd,
            env=inherited | {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8"} | (env or {}),
            start_new_session=True,
            preexec_fn=(lambda: fcntl.ioctl(1, termios.TIOCSCTTY, 0)) if controlling else None,
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for number in (signal.SIGTERM, signal.SIGKILL):
            if self.process.poll() is None:
                self.process.send_signal(number)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self.process.wait(5)
        self.hang_up()
        os.close(self.slave)

    def hang_up(self):
        if not self._closed:
            self._closed = True
            self.reading.set()
            self._reader.join()
            os.close(self.master)

    def write(self, data):
        """Send bytes in one piece, and return when."""
        sent = time.perf_counter()
        os.write(self.master, data.encode() if isinstance(data, str) else data)
        return sent

    def type(self, *keys, gap=KEY_GAP):
        for key in keys:
            time.sleep(gap / 2)
            # On a busy machine, keys that lay unread would arrive together, as a paste does.
            deadline = time.monotonic() + 2
            while select.select([self.slave], [], [], 0)[0] and time.monotonic() < deadline:
                time.sleep(0.005)
            time.sleep(gap / 2)
            self.write(key)

    def text(self):
        while not self._arrivals.empty():
            self._emulate(0)
        return self._render()

    def wait_for(self, pattern, timeout=15):
        """Return when the bytes arrived that made the screen match, or satisfy a function."""
        holds = pattern if callable(pattern) else re.compile(pattern, re.MULTILINE).search
        deadline = time.perf_counter() + timeout
        while not holds(self._render()):
            if time.perf_counter() > deadline:
                raise TimeoutError(f"{pattern!r} is not on the screen:\n{self._render()}")
            self._emulate(0.05)
        return self._shown_at

    def wait_gone(self, words):
        self.text()  # or half of an earlier frame could pass for the present
        return self.wait_for(lambda screen: words not in screen)

    def status(self, field):
        """A number from /proc/PID/status, such as VmHWM, in KiB."""
        return int(
            re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1]
        )

    def cpu_seconds(self):
        """Of all its threads, to the nanosecond: this is Linux's clock_getcpuclockid."""
        return time.clock_gettime(~self.process.pid << 3 | 2)

    def _read(self):
        held = b""
        while self.reading.wait() and not self._closed:
            if select.select([self.master], [], [], 0.05)[0]:
                chunk, arrived = os.read(self.master, 2**16), time.perf_counter()
                self.output += chunk
                data = held + chunk
                cut = match.start() if (match := CUT_OFF.search(data)) else len(data)
                held = data[cut:]
                for question, answer in self._answers.items():
                    os.write(self.master, answer * data[:cut].count(question))
                self._arrivals.put((arrived, data[:cut]))

    def _emulate(self, timeout):
        with contextlib.suppress(queue.Empty):
            self._shown_at, data = self._arrivals.get(timeout=timeout)
            self._emulator.feed(UNDRAWN.sub(b"", data))

    def _render(self):
        screen, columns = self._screen, range(self._screen.columns)
        lines = (screen.buffer[row] for row in range(screen.lines))
        return "\n".join("".join([line[column].data for column in columns]) for line in lines)
