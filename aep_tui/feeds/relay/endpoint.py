"""Finding a relay's socket or stream and opening it, without letting the token go anywhere else."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from http import HTTPStatus

import aiohttp
from yarl import URL

from aep_tui.errors import UserError
from aep_tui.feeds.network import CONNECT_SECONDS, is_loopback
from aep_tui.feeds.relay.link import Link, plain_errors
from aep_tui.feeds.relay.sse import EventStream, terms_for
from aep_tui.protocol import codec
from aep_tui.protocol.event import Record, dig

_HTTP_SCHEMES = {"ws": "http", "wss": "https"}
_CLOSING = aiohttp.ClientWSTimeout(ws_close=0.5)
_READING = aiohttp.ClientTimeout(total=60, connect=CONNECT_SECONDS, sock_read=CONNECT_SECONDS)


class Endpoint:
    def __init__(self, address: str, token: str | None) -> None:
        self._address = address
        self.has_token = bool(token)
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._stack = AsyncExitStack()
        self._link: Link | None = None
        url = URL(address)
        self._base = base = url.with_scheme(_HTTP_SCHEMES.get(url.scheme, url.scheme))
        self._socket: URL | None = None
        self._stream: EventStream | None = None
        self._document: object = None
        self._given = None if url.scheme in _HTTP_SCHEMES or base.name == "socket" else base
        if self._given is None:
            self._socket = base if base.name else base / "socket"
        elif base.name in ("events", "stream"):
            self._base = base.parent
        if token and base.scheme != "https" and not is_loopback(base.host):
            raise UserError(
                f"The token would travel to {address} unencrypted: use https://, or an SSH tunnel."
            )

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Link]:
        """Raises OSError if another try may work, and UserError if not."""
        with plain_errors():
            async with self._client() as client:
                self._socket = self._socket or await self._discover(client)
                try:
                    # No size limit: one large event would otherwise close every connection made.
                    socket = await client.ws_connect(self._socket, max_msg_size=0, timeout=_CLOSING)
                except aiohttp.WSServerHandshakeError as error:
                    raise UserError(
                        f"{self._address} has no WebSocket there (HTTP {error.status})."
                    ) from None
                async with socket:
                    link = Link(socket)
                    await link.greet(self._address)
                    yield link

    async def find_stream(self) -> EventStream | None:
        """For want of a socket, unless that is what was asked for. Questions then go to it."""
        if self._given is None:
            return None
        places = [self._given, self._base / "stream"]
        if isinstance(named := dig(self._document, "endpoints", "stream"), str):
            places.insert(self._given.name not in ("", "events"), self._same_origin(named))
        claims_replay = dig(self._document, "capabilities", "replay", "all") is True
        for url in dict.fromkeys(places):
            with suppress(UserError):
                async with aclosing(stream := EventStream(url, self._client)):
                    await stream.examine(claims_replay=claims_replay)
                self._stream = stream
                return stream
        return None

    async def link(self) -> Link | EventStream:
        """The one for questions, opened again after a relay closed it rather than send so much."""
        if self._stream:
            return self._stream
        if self._link is None or self._link.is_broken:
            await self.hang_up()
            self._link = await self._stack.enter_async_context(self.connect())
        return self._link

    async def hang_up(self) -> None:
        self._link = None
        await self._stack.aclose()
        if self._stream:
            await self._stream.aclose()

    async def count_sessions(self) -> int | None:
        """How many the relay holds. The standard has no way to ask; the reference relay has."""
        try:
            number = dig(codec.parse(await self._get("healthz", {}) or b""), "sessions")
        except ValueError:
            return None
        return number if type(number) is int else None

    async def envelopes(self, start: object, chosen: Record) -> bytes | None:
        """A replay without payloads, as server-sent events."""
        return await self._get("stream", terms_for(start, chosen, capture="none", live="0"))

    async def _get(self, name: str, query: dict[str, str]) -> bytes | None:
        """What lies beside the socket or stream under this name, if a relay has it."""
        beside = self._stream.url if self._stream else self._socket or self._base
        url = beside.parent / name % query
        try:
            async with self._client() as client, client.get(url, timeout=_READING) as response:
                return await response.read() if response.ok else None
        except (aiohttp.ClientError, OSError, UserError):
            return None

    def _client(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            headers=self._headers,
            timeout=aiohttp.ClientTimeout(total=CONNECT_SECONDS),
            middlewares=[self._screen],
        )

    async def _screen(
        self, request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """Every reply passes through here, before a redirect could be followed."""
        try:
            response = await handler(request)
        except aiohttp.ClientConnectorError:
            raise
        except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError):
            # The library would ask again, and so hide a break in a stream that has yet to speak.
            raise ConnectionError("the connection broke") from None
        status = response.status
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            if self.has_token:
                raise UserError(f"{self._address} refused the token.")
            raise UserError(
                f"{self._address} needs a token: AEP_TOKEN or --token-file serves a lone relay or "
                "listener, and the config gives several their own."
            )
        if HTTPStatus.MULTIPLE_CHOICES <= status < HTTPStatus.BAD_REQUEST:
            raise UserError(f"{self._address} redirects elsewhere: give the relay's own address.")
        if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.TOO_MANY_REQUESTS:
            raise ConnectionError(f"HTTP {status}")
        return response

    async def _discover(self, client: aiohttp.ClientSession) -> URL:
        for url in (self._base / "events", self._base.with_path("/.well-known/aep")):
            async with client.get(url) as response:
                if response.status != HTTPStatus.OK or "json" not in response.content_type:
                    continue
                try:
                    self._document = codec.parse(await response.read())
                except ValueError:
                    continue
            endpoints = dig(self._document, "endpoints")
            if isinstance(socket := dig(endpoints, "socket"), str):
                return self._same_origin(socket)
            if isinstance(endpoints, dict):
                raise UserError(f"{self._address} has no WebSocket, and no event stream answers.")
        raise UserError(
            f"{self._address} is not an AEP endpoint: it has no discovery document or event stream."
        )

    def _same_origin(self, reference: str) -> URL:
        try:
            url = (self._base / "events").join(URL(reference))
            url = url.with_scheme(_HTTP_SCHEMES.get(url.scheme, url.scheme))
        except ValueError:
            url = URL()
        base = self._base
        if (url.scheme, url.host, url.port) != (base.scheme, base.host, base.port):
            raise UserError(f"{self._address} points to another origin, which is not followed.")
        # Behind a proxy's prefix, a relay still describes itself from its own root.
        return url if url.path.startswith(base.path) else base / url.path.lstrip("/")
