"""Textual's terminal driver, made to survive what happens to terminals on servers."""

import codecs
import math
import os
import queue
import re
import select
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from textual.app import App
from textual.drivers.linux_driver import LinuxDriver

from aep_tui.control.sight import Receipt
from aep_tui.ui.terminal.internals import XTermParser

# An X10 mouse report is three raw bytes. As text they are not UTF-8, and as keys they are commands.
_OLD_MOUSE = re.compile(rb"\x1b\[M...", re.DOTALL)
_CUT_SHORT = re.compile(rb"\x1b\[(M.{0,2}|0?)\Z", re.DOTALL)
_STATUS_QUERY, _STATUS_REPLY = "\x1b[5n", b"\x1b[0n"
_LAST_REPLY_SECONDS = 1.5
_STALLED_BYTES = 64 * 1024
_FLUSH_SECONDS = 2
_PUSH_TITLE, _POP_TITLE = "\x1b[22;2t", "\x1b[23;2t"


@dataclass
class Traffic:
    """Bytes on their way to the terminal."""

    written: int = 0
    delivered: int = 0

    @property
    def is_stalled(self) -> bool:
        return self.written - self.delivered > _STALLED_BYTES


@dataclass
class _Query:
    written_at: float | None = None
    answered_at: float | None = None
    is_lost: bool = False


class Driver(LinuxDriver):
    """Textual's own blocks the event loop on a stalled link, and spins once the terminal goes."""

    def __init__(self, app: App[Any], **options: Any) -> None:
        super().__init__(app, **options)
        self.traffic: Traffic = getattr(app, "traffic", Traffic())
        self._output: queue.SimpleQueue[bytes | Callable[[], None]] = queue.SimpleQueue()
        self._queries: deque[_Query] = deque()
        self._has_replied = self._is_started = False
        threading.Thread(target=self._write_output, name="output", daemon=True).start()

    def write(self, data: str) -> None:
        encoded = data.encode(errors="replace")
        self.traffic.written += len(encoded)
        self._output.put(encoded)

    def receipt(self) -> Receipt:
        """Input is ordered, so a key that follows this query's reply was typed after it arrived."""
        self._queries.append(query := _Query())
        self.write(_STATUS_QUERY)
        self._output.put(lambda: setattr(query, "written_at", time.monotonic()))
        return lambda: query.answered_at if self._has_replied else query.written_at

    def start_application_mode(self) -> None:
        for query in self._queries:  # we were suspended, and the shell has read their replies
            query.is_lost = True
        self._is_started = True
        self.write(_PUSH_TITLE)
        super().start_application_mode()  # type: ignore[no-untyped-call]
        self.receipt()  # to learn whether this terminal replies at all

    def resume_application_mode(self) -> None:
        if self._is_started:  # a SIGSTOP from outside gave us no chance to stop
            self.suspend_application_mode()
        super().resume_application_mode()

    def disable_input(self) -> None:
        """A reply that came after we had gone would be typed at the shell."""
        deadline = time.monotonic() + _LAST_REPLY_SECONDS
        while self._has_replied and self._queries and time.monotonic() < deadline:
            time.sleep(0.005)
        super().disable_input()

    def stop_application_mode(self) -> None:
        super().stop_application_mode()
        self.write(_POP_TITLE)
        self._is_started = False

    def close(self) -> None:
        super().close()
        self._output.put((flushed := threading.Event()).set)
        flushed.wait(_FLUSH_SECONDS)

    def run_input_thread(self) -> None:
        parser, held = XTermParser(), b""
        decode = codecs.getincrementaldecoder("utf-8")(errors="replace").decode
        while not self.exit_event.is_set():
            if select.select([self.fileno], [], [], 0.1)[0]:
                try:
                    data = os.read(self.fileno, 65536)
                except OSError:
                    data = b""
                if not data:  # the terminal has gone, and not every way of going sends this
                    os.kill(os.getpid(), signal.SIGHUP)
                    return
                data, read_at = _OLD_MOUSE.sub(b"", held + data), time.monotonic()
                cut = part.start() if (part := _CUT_SHORT.search(data)) else len(data)
                held = data[cut:]
                for number, text in enumerate(map(decode, data[:cut].split(_STATUS_REPLY))):
                    # What came in one piece keeps one time, however long it takes to parse.
                    read_at = math.nextafter(read_at, math.inf)
                    while number and self._queries:
                        query = self._queries.popleft()
                        query.answered_at, self._has_replied = read_at, True
                        if not query.is_lost:
                            break
                    for event in parser.feed(text) if text else ():
                        event.time = read_at
                        self.process_message(event)
            for event in parser.tick():
                self.process_message(event)

    def _write_output(self) -> None:
        assert sys.__stdout__
        descriptor = sys.__stdout__.fileno()
        while True:
            if callable(item := self._output.get()):
                item()
                continue
            unwritten = memoryview(item)
            try:
                while unwritten:
                    select.select([], [descriptor], [])
                    unwritten = unwritten[os.write(descriptor, unwritten) :]
            except OSError:  # the terminal has gone, which the input thread deals with
                pass
            self.traffic.delivered += len(item)
