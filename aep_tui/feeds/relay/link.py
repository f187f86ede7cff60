"""One WebSocket to a relay: hello, pings, and noticing when it has gone silent."""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from itertools import count

import aiohttp

from aep_tui.errors import UserError
from aep_tui.feeds.message import Message
from aep_tui.protocol import codec, frames
from aep_tui.protocol.event import VERSION, Event, Record, dig
from aep_tui.text import one_line

SILENCE_SECONDS = 15.0
"""After this long with nothing we ping; after as long again, the connection is dead."""
SAFE_BYTES = 1_000_000
"""The reference relay drops `debug` and `info` events once 1 MiB, with framing, waits for us."""

Replayed = tuple[bytes, Event | None, int]
"""A line, its event, and how much it counts towards `SAFE_BYTES`."""


class ReplayRefused(ConnectionError):
    pass


class TooLong(ReplayRefused):
    """The terms do not fit in a URL."""


@contextmanager
def plain_errors() -> Iterator[None]:
    """The library's errors as OSError, without text that can quote the request and so the token."""
    try:
        yield
    except aiohttp.SocketTimeoutError:
        raise ConnectionError("the relay has gone silent") from None
    except aiohttp.ClientError as error:
        if isinstance(error, OSError):
            raise
        raise ConnectionError("the connection broke") from None


class Link:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self._socket = socket
        self._serial = count()
        self.capabilities: object = None
        self.is_broken = False

    async def greet(self, address: str) -> None:
        await self.send(frames.hello({}))
        reply = (await self.receive()).frame
        if reply.get("type") != "hello":
            raise UserError(f"{address} does not speak AEP {VERSION}.")
        self.capabilities = reply.get("capabilities")

    def offers(self, *capability: str) -> bool:
        return dig(self.capabilities, *capability) not in (None, False)

    async def send(self, frame: Record) -> None:
        await self.send_line(codec.encode(frame))

    async def send_line(self, line: bytes) -> None:
        await self._socket.send_frame(line, aiohttp.WSMsgType.TEXT)

    async def receive(self) -> Message:
        """The next message other than a ping. Raises OSError once the connection is gone."""
        pinged = False
        while True:
            try:
                received = await self._socket.receive(SILENCE_SECONDS)
            except TimeoutError:
                if pinged:
                    self.is_broken = True
                    raise ConnectionError("the relay has gone silent") from None
                pinged = True
                await self.send({"type": "ping", "t": 0})
                continue
            if received.type not in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
                self.is_broken = True
                raise ConnectionError("the relay closed the connection")
            message, pinged = Message.of(received.data), False
            if message.frame.get("type") != "ping":
                return message
            await self.send({"type": "pong", "t": message.frame.get("t")})

    async def roster(self) -> list[Record] | None:
        """Only for a link on which nothing else is being read."""
        if not self.offers("roster"):
            return None
        await self.send({"type": "roster", "id": f"roster-{next(self._serial)}"})
        while (frame := (await self.receive()).frame).get("type") not in ("roster", "error"):
            pass
        entries = frame.get("entries")
        listed = entries if isinstance(entries, list) else []
        return [entry for entry in listed if isinstance(dig(entry, "session"), str)]

    async def replay(
        self, start: object, chosen: Record | None = None, **options: str
    ) -> AsyncIterator[Replayed]:
        """A replay has no end marker, but a ping sent after it is answered after it."""
        # Never an id used before: the reference relay would leak the old subscription.
        name = f"replay-{(serial := next(self._serial) + 1)}"
        terms = {"filter": chosen or {}, "from": start, **options}
        await self.send({"type": "subscribe", "id": name, **terms})
        await self.send({"type": "unsubscribe", "id": name})
        await self.send({"type": "ping", "t": serial})
        refusal = None
        while True:
            message = await self.receive()
            kind = message.frame.get("type")
            if kind is None:
                yield message.line, message.event, len(message.line)
            elif kind == "pong" and message.frame.get("t") != 0:
                break
            elif kind == "error" and message.frame.get("id") == name:
                refusal = str(message.frame.get("code"))
        if refusal:
            raise ReplayRefused(f"the relay refused a replay: {one_line(refusal, 40)}")
