"""A stream of lines from `tcp://HOST:PORT` or `unix://PATH`."""

import asyncio
import os
import socket
from contextlib import closing
from functools import partial
from urllib.parse import urlsplit

from aep_tui.errors import UserError
from aep_tui.feeds.intake import FeedState, Intake
from aep_tui.feeds.lines import CHUNK, LineChannel, pour
from aep_tui.feeds.network import CONNECT_SECONDS, Remote, is_loopback

_KEEPALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}


class Socket(Remote):
    def __init__(self, url: str, label: str = "", *, replies: bool = False) -> None:
        self._path = url.removeprefix("unix://") if url.startswith("unix://") else None
        self._address = address = urlsplit(url)
        super().__init__(url, label or os.path.basename(self._path or address.netloc))
        self._replies = replies
        if not self._path and not (address.hostname and address.port):
            raise UserError(f"{url} needs a host and a port, as in tcp://127.0.0.1:9000.")
        if replies and not self._path and not is_loopback(address.hostname):
            raise UserError(
                f"Answers to {url} would cross the network unprotected: use an SSH tunnel."
            )

    async def read(self, intake: Intake, follow: bool) -> None:
        async with asyncio.timeout(CONNECT_SECONDS):
            reader, writer = await self._connect()

        channel = LineChannel(self.name, writer) if self._replies else None
        stream = intake.open(self.name, channel, self.link)
        intake.report(self, FeedState.LIVE)
        with closing(writer):
            await pour(self, intake, stream, partial(reader.read, CHUNK), only_backlog=not follow)

    async def _connect(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        if self._path:
            return await asyncio.open_unix_connection(self._path)
        reader, writer = await asyncio.open_connection(self._address.hostname, self._address.port)
        # Lines have no ping, so only the kernel can notice that the other side has vanished.
        connection = writer.get_extra_info("socket")
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option, value in _KEEPALIVE.items():
            if hasattr(socket, option):
                connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)
        return reader, writer
