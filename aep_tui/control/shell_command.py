"""A command of the person's own, which is given one line on its stdin each time."""

import asyncio
import contextlib
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Callable

from aep_tui.text import one_line

_AT_ONCE = 4
_SECONDS = 60


class ShellCommand:
    def __init__(self, option: str, command: str, complain: Callable[[str], None]) -> None:
        self._option = option
        self._command = command
        self._complain = complain
        self._turns = asyncio.Semaphore(_AT_ONCE)

    async def run(self, line: bytes) -> None:
        async with self._turns:
            try:
                child = await asyncio.create_subprocess_shell(
                    self._command, stdin=PIPE, stdout=DEVNULL, stderr=PIPE, start_new_session=True
                )
            except OSError as error:
                self._complain(f"{self._option} could not be run: {error.strerror}.")
                return
            with contextlib.suppress(TimeoutError):  # a slow one carries on, but gives up its turn
                _, said = await asyncio.wait_for(child.communicate(line + b"\n"), _SECONDS)
                if child.returncode:
                    last_words = one_line(said.decode(errors="replace")[-200:])
                    self._complain(f"{self._option} exited with {child.returncode}. {last_words}")
