"""Calling the server, without letting its password go anywhere else."""

import os
from base64 import b64encode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Any

import aiohttp
from yarl import URL

from aep_tui.errors import UserError
from aep_tui.feeds.network import CONNECT_SECONDS, is_loopback
from aep_tui.feeds.relay import sse
from aep_tui.feeds.relay.link import plain_errors
from aep_tui.protocol import codec
from aep_tui.protocol.event import Record

_USUAL_PORT = 4096
_PATIENCE = aiohttp.ClientTimeout(connect=CONNECT_SECONDS, sock_read=sse.SILENCE_SECONDS)


class Declined(ConnectionError):
    """The server was reached, and said no."""

    def __init__(self, status: int) -> None:
        super().__init__(f"HTTP {status}")
        self.status = status


class Api:
    def __init__(self, address: str, password: str | None) -> None:
        url = URL(address)
        if url.scheme.endswith("https"):
            self._base = url.with_scheme("https")
        elif is_loopback(url.host):
            self._base = url.with_scheme("http").with_port(url.port or _USUAL_PORT)
        else:
            raise UserError(
                f"{address} is not on this machine: use opencode+https://, or an SSH tunnel."
            )
        self._address = address
        user = os.environ.get("OPENCODE_SERVER_USERNAME") or "opencode"
        basic = b64encode(f"{user}:{password}".encode()).decode()
        self._headers = {"Authorization": f"Basic {basic}"} if password else {}

    async def get(self, *path: str, **query: str) -> Any:
        async with self._call("GET", path, query) as response:
            body = await response.read()
        try:
            return codec.parse(body)
        except ValueError:
            raise self._stranger() from None

    async def post(self, *path: str, body: Record, directory: str) -> None:
        async with self._call("POST", path, {"directory": directory}, body) as response:
            if response.content_type != "application/json":  # any unknown path gives its web page
                raise Declined(HTTPStatus.NOT_IMPLEMENTED)

    @asynccontextmanager
    async def events(self) -> AsyncIterator[AsyncIterator[Record]]:
        """Those of all its projects. The first says that nothing will be missed from then on."""

        async def read(response: aiohttp.ClientResponse) -> AsyncIterator[Record]:
            parser = sse.Parser()
            async for chunk in response.content.iter_any():
                for line, _, _ in parser.feed(chunk):
                    try:
                        event = codec.parse(line)
                    except ValueError:
                        raise self._stranger() from None
                    if isinstance(event, dict):
                        yield event

        async with self._call("GET", ("global", "event"), {}) as response:
            if response.content_type != "text/event-stream":
                raise self._stranger()
            yield read(response)

    @asynccontextmanager
    async def _call(
        self, method: str, path: tuple[str, ...], query: dict[str, str], body: Record | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Each on a connection of its own, so that no answer is written to one that has died."""
        url = self._base.joinpath(*path) % query
        with plain_errors():
            async with aiohttp.request(
                method,
                url,
                json=body,
                headers=self._headers,
                timeout=_PATIENCE,
                allow_redirects=False,
            ) as response:
                if response.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                    wants = "refused the password" if self._headers else "needs its password"
                    raise UserError(f"{self._address} {wants}: use AEP_TOKEN or --token-file.")
                if response.status != HTTPStatus.OK:
                    raise Declined(response.status)
                yield response

    def _stranger(self) -> UserError:
        return UserError(f"{self._address} does not reply as an OpenCode server does.")
