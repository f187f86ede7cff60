"""What pipes, sockets and children share: a stream of lines, and perhaps a way to write back."""

import asyncio
from collections.abc import Awaitable, Callable
from time import monotonic

from aep_tui.feeds.channel import Channel
from aep_tui.feeds.intake import Feed, FeedState, Intake, Stream
from aep_tui.protocol.commands import Command

CHUNK = 2**18

_IDLE_SECONDS = 0.2
_FINAL_IDLE_SECONDS = 1.5
_PAUSE_SECONDS = 0.02
_TRICKLE_BYTES = 8192

Read = Callable[[], Awaitable[bytes]]


async def pour(
    feed: Feed, intake: Intake, stream: Stream, read: Read, *, only_backlog: bool = False
) -> None:
    """Deliver a stream to its end or, with `only_backlog`, as far as the present."""
    intake.report(feed, FeedState.LOADING if only_backlog else FeedState.LIVE, feed.detail)
    try:
        if only_backlog:
            await _backlog(intake, stream, read, _FINAL_IDLE_SECONDS)
        elif first := await read():
            intake.report(feed, FeedState.LOADING, feed.detail)
            stream.push(first)
            is_open = await _backlog(intake, stream, read, _IDLE_SECONDS)
            stream.settle()
            await intake.caught_up(feed)
            while is_open and (chunk := await read()):
                await stream.feed(chunk)
                stream.settle()
    finally:
        stream.close()


async def _backlog(intake: Intake, stream: Stream, read: Read, patience: float) -> bool:
    """Read until the sender has kept us waiting that long in all. False if the stream ended.

    Nothing marks the end of a backlog, but a backlog comes as fast as it can be read.
    """
    while patience > 0:
        began = monotonic()
        try:
            async with asyncio.timeout(patience):
                chunk = await read()
        except TimeoutError:
            break
        if not chunk:
            return False
        waited = monotonic() - began
        is_rushing = waited < _PAUSE_SECONDS and len(chunk) >= _TRICKLE_BYTES
        # A rush counts for little, and for nothing while we are the slower side.
        patience -= (waited / 20 if not intake.behind else 0) if is_rushing else waited
        await stream.feed(chunk)
    return True


class LineChannel(Channel):
    """Answers written back on one connection. Whoever connects next gets a channel of their own."""

    lossy = False

    def __init__(self, name: str, writer: asyncio.StreamWriter) -> None:
        super().__init__(name)
        self._writer = writer

    def obstacle(self) -> str | None:
        if self._writer.is_closing():
            return f"The connection that this came on, {self.name}, has closed."
        return None

    async def send(self, command: Command, refused: Callable[[str, str], None]) -> None:
        self._writer.write(command.line + b"\n")
        await self._writer.drain()
