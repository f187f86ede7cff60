"""Standard input, FIFOs and process substitution."""

import asyncio
import os

from aep_tui.errors import UserError
from aep_tui.feeds.connection import Connection
from aep_tui.feeds.intake import Feed, Intake
from aep_tui.feeds.lines import CHUNK, pour


class Stdin(Feed):
    def __init__(self, label: str = "") -> None:
        super().__init__("stdin", label)
        # A copy, because the screen will put the keyboard on descriptor 0.
        self._descriptor = os.dup(0)

    async def run(self, intake: Intake, *, follow: bool) -> None:
        await _pour(self, intake, self._descriptor)


class Fifo(Feed):
    def __init__(self, path: str, label: str = "") -> None:
        super().__init__(path, label or os.path.basename(path))

    async def run(self, intake: Intake, *, follow: bool) -> None:
        # A named FIFO outlives its writers; the pipe behind `<(command)` does not.
        reopens = follow and not self.name.startswith(("/dev/", "/proc/"))
        descriptor = self._open()
        try:
            while True:
                await _pour(self, intake, descriptor)
                if not reopens:
                    return
                # Opened before the old one closes, so that a writer never finds nobody reading.
                descriptor, finished = self._open(), descriptor
                os.close(finished)
                await intake.drained(settled=True)
        finally:
            os.close(descriptor)

    def _open(self) -> int:
        try:
            return os.open(self.name, os.O_RDONLY | os.O_NONBLOCK)
        except OSError as error:
            raise UserError(f"Cannot read {self.name}: {error.strerror}.") from None


async def _pour(feed: Feed, intake: Intake, descriptor: int) -> None:
    connection = Connection(intake.signs, is_pipe=True)

    async def read() -> bytes:
        return connection.count(await read_from(descriptor))

    await pour(feed, intake, intake.open(feed.name, link=connection.link), read)
    connection.close()


async def read_from(descriptor: int) -> bytes:
    """Read without a thread, which an idle pipe would keep from ever ending."""
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    while True:
        try:
            loop.add_reader(descriptor, ready.set)
        except PermissionError:  # a redirected file is always ready, and cannot be waited for
            await asyncio.sleep(0)
        else:
            try:
                await ready.wait()
            finally:
                loop.remove_reader(descriptor)
        try:
            return os.read(descriptor, CHUNK)
        except BlockingIOError:
            ready.clear()
        except OSError as error:
            raise UserError(f"Cannot read the input: {error.strerror}.") from None
