"""The SSE binding (AEP-0003 §3.3): its framing, and a replay as one request."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus

import aiohttp
from yarl import URL

from aep_tui.errors import UserError
from aep_tui.feeds.message import Message
from aep_tui.feeds.network import CONNECT_SECONDS
from aep_tui.feeds.relay.link import SAFE_BYTES, Replayed, ReplayRefused, TooLong, plain_errors
from aep_tui.protocol import codec
from aep_tui.protocol.event import Record
from aep_tui.protocol.framing import BOM

SILENCE_SECONDS = 45.0
"""We cannot ping, but a server should send a comment at least every 30 s."""
IDLE_SECONDS = 1.5
"""Where nothing marks the end of a replay, a pause this long does."""
NOTHING: Record = {"id": "no-such-event"}
"""A filter for a request that only tries the server out."""

_TYPE = "text/event-stream"
_REFUSALS = {
    HTTPStatus.BAD_REQUEST.value: ReplayRefused,
    HTTPStatus.REQUEST_URI_TOO_LONG.value: TooLong,
    HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE.value: TooLong,
}
_LONGEST_URL = 7000  # many proxies take 8 KiB, and not all say why they refuse more
_CHUNK_FRAMING = 8


class Parser:
    """One response. A message that is cut off is dropped whole, and its id does not count."""

    def __init__(self) -> None:
        self.last_id: bytes | None = None
        self.retry_seconds: float | None = None
        self.is_complete = False
        """Whether the server has said that its replay is over, as the reference relay does."""
        self.exhausted: set[str] = set()
        self._rest = bytearray()
        self._after_return = False
        self._data: list[bytes] = []
        self._id: bytes | None = None
        self._size = 0

    @property
    def held(self) -> int:
        """The size of a line that is still arriving."""
        return len(self._rest)

    def feed(self, chunk: bytes) -> list[Replayed]:
        if self._after_return:
            chunk = chunk.removeprefix(b"\n")
        self._after_return = chunk.endswith(b"\r")
        end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
        if not end:
            self._rest += chunk
            return []
        text, self._rest = bytes(self._rest) + chunk[:end], bytearray(chunk[end:])
        found = []
        for line in text.removeprefix(BOM).splitlines():
            self._size += len(line) + 1
            if line:
                name, _, value = line.partition(b":")
                self._take(name, value.removeprefix(b" "))
                continue
            self.last_id = self._id
            if data := b"\n".join(self._data):
                line, event, _frame = Message.of(data)
                found.append((line, event, self._size + _CHUNK_FRAMING))
                self._size = 0
            self._data.clear()
        return found

    def _take(self, name: bytes, value: bytes) -> None:
        if name == b"data":
            self._data.append(value)
        elif name == b"id":
            self._id = value
        elif name == b"retry" and value.isdigit():
            self.retry_seconds = float(value) / 1000
        elif not name:
            word, _, rest = value.decode(errors="replace").partition(" ")
            self.is_complete |= word == "replay-complete"
            if word == "replay-exhausted":
                self.exhausted.add(rest.rpartition(" ")[0])


class EventStream:
    """An endpoint's stream. Where it `takes_queries`, it stands in for a `Link` that asks."""

    def __init__(self, url: URL, make_client: Callable[[], aiohttp.ClientSession]) -> None:
        self.url = url
        self.takes_queries = False
        self._marks_the_end = False
        self._make_client = make_client
        self._client: aiohttp.ClientSession | None = None

    async def examine(self, *, claims_replay: bool) -> None:
        """Ask for a replay of nothing. Many a server ignores the terms, and just streams."""
        try:
            parser = await self._try(terms_for("all", NOTHING, live="0"))
        except ReplayRefused:
            await self._try({})  # whether it is a stream at all
            return
        if parser:
            self._marks_the_end = parser.is_complete
            self.takes_queries = parser.is_complete or claims_replay

    async def _try(self, terms: dict[str, str]) -> Parser | None:
        """None unless the reply ends, with no event in it."""
        parser = Parser()
        with suppress(TimeoutError):
            async with asyncio.timeout(CONNECT_SECONDS) as limit, self.open(terms) as chunks:
                limit.reschedule(asyncio.get_running_loop().time() + IDLE_SECONDS)
                async for chunk in chunks:
                    if parser.feed(chunk):
                        return None
                return parser
        return None

    def offers(self, *capability: str) -> bool:
        return self.takes_queries and capability[0] == "replay"

    async def roster(self) -> None:
        """Only a WebSocket has one."""

    async def replay(
        self, start: object, chosen: Record | None = None, **options: str
    ) -> AsyncIterator[Replayed]:
        parser, size = Parser(), 0
        async with self.open(terms_for(start, chosen, live="0", **options)) as chunks:
            async for chunk in chunks:
                for replayed in parser.feed(chunk):
                    size += replayed[2]
                    yield replayed
        # A proxy may round off a broken reply. A long one is not taken for whole in any case.
        if self._marks_the_end and not parser.is_complete and size <= SAFE_BYTES:
            raise ConnectionError("a replay was cut short")

    @asynccontextmanager
    async def open(
        self, terms: dict[str, str], last_id: str = ""
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        """The reference relay sends no headers until it has something to say."""
        url, headers = self.url % terms, {"Accept": _TYPE, "Cache-Control": "no-cache"}
        if len(str(url)) > _LONGEST_URL:
            raise TooLong("a request for a replay is too long")
        if last_id and last_id.isprintable():
            headers["Last-Event-ID"] = last_id
        self._client = self._client or self._make_client()
        patience = aiohttp.ClientTimeout(connect=CONNECT_SECONDS, sock_read=SILENCE_SECONDS)
        with plain_errors():
            async with self._client.get(url, headers=headers, timeout=patience) as response:
                if terms and (refusal := _REFUSALS.get(response.status)):
                    raise refusal(f"the relay refused a replay (HTTP {response.status})")
                if response.status != HTTPStatus.OK or response.content_type != _TYPE:
                    raise UserError(f"{self.url} is not an event stream (HTTP {response.status}).")
                yield response.content.iter_any()

    async def aclose(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.close()


def terms_for(start: object, chosen: Record | None = None, **options: str) -> dict[str, str]:
    since = start if isinstance(start, str) else codec.encode(start).decode()
    return {"from": since, **options} | (
        {"filter": codec.encode(chosen).decode()} if chosen else {}
    )
