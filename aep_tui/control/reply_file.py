"""`--reply-to PATH`: commands appended to a file or a FIFO that the agent reads."""

import asyncio
import errno
import os
from collections.abc import Callable
from pathlib import Path

from aep_tui import private
from aep_tui.errors import UserError
from aep_tui.feeds.channel import Channel
from aep_tui.protocol.commands import Command


class ReplyFile(Channel):
    lossy = False

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        if path.is_dir() or not path.absolute().parent.is_dir():
            raise UserError(f"--reply-to needs a file or a FIFO in a folder that exists: {path}")
        self.path = path
        self._one_writer = asyncio.Lock()

    async def send(self, command: Command, refused: Callable[[str, str], None]) -> None:
        async with self._one_writer:
            try:
                descriptor = private.open_for_append(self.path)
            except OSError as error:
                unread = error.errno == errno.ENXIO
                refused(f"nobody is reading {self.name}" if unread else str(error.strerror), "")
                return
            try:
                mend = b"\n" if private.ends_mid_line(self.path) else b""
                unwritten = mend + command.line + b"\n"
                while unwritten:
                    try:
                        unwritten = unwritten[os.write(descriptor, unwritten) :]
                    except BlockingIOError:  # the FIFO is full
                        await asyncio.sleep(0.05)
            finally:
                os.close(descriptor)
