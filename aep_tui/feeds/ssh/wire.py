"""Messages on a stream of bytes, each after its length, and the silence that ends a link."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, NoReturn

import msgspec

from aep_tui.feeds.lines import Read
from aep_tui.pacing import task_group

_SILENCE_SECONDS = 10
_LENGTH = 4
_LARGEST = 2**28
_UNREADABLE = "the other end said something that is not understood"


class Wire:
    def __init__(self, read: Read, write: Callable[[bytes], None], expected: Any) -> None:
        """`expected` is the type of what may be received."""
        self.silence = 0
        """In heartbeats rather than by the clock, or a pause of our own would count."""
        self._read, self._write = read, write
        self._decode = msgspec.msgpack.Decoder(expected).decode
        self._held = bytearray()

    def send(self, *messages: object) -> None:
        bodies = map(msgspec.msgpack.encode, messages)
        self._write(b"".join(len(body).to_bytes(_LENGTH) + body for body in bodies))

    async def receive(self) -> Any:
        """Raises EOFError at the end, and ConnectionError for nonsense."""
        if (size := int.from_bytes(await self.take(_LENGTH))) > _LARGEST:
            raise ConnectionError(_UNREADABLE)
        try:
            return self._decode(await self.take(size))
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            raise ConnectionError(_UNREADABLE) from None

    async def take(self, size: int) -> bytearray:
        while len(self._held) < size:
            await self._fill()
        taken = self._held[:size]
        del self._held[:size]
        return taken

    async def skip_past(self, mark: bytes) -> None:
        while (at := self._held.find(mark)) < 0:
            del self._held[: -len(mark)]
            await self._fill()
        del self._held[: at + len(mark)]

    @asynccontextmanager
    async def kept_alive(self, beat: Callable[[], None]) -> AsyncIterator[asyncio.TaskGroup]:
        """Calls `beat` each second, and raises ConnectionError if the other end falls silent."""
        async with task_group() as tasks:
            beating = tasks.create_task(self._beat(beat))
            yield tasks
            beating.cancel()

    async def _beat(self, beat: Callable[[], None]) -> NoReturn:
        """Any byte is a sign of life, so a long message on a slow link is not silence."""
        while self.silence <= _SILENCE_SECONDS:
            beat()
            await asyncio.sleep(1)
            self.silence += 1
        raise ConnectionError(f"nothing was heard for {_SILENCE_SECONDS} s")

    async def _fill(self) -> None:
        if not (chunk := await self._read()):
            raise EOFError
        self._held += chunk
        self.silence = 0
