"""A Unix socket that only its owner can use. It takes plain lines, and HTTP as a port does."""

import asyncio
import contextlib
import os
import re
import socket
import stat
from asyncio import StreamReader, StreamWriter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from aep_tui.errors import UserError
from aep_tui.feeds.connection import Connection
from aep_tui.feeds.intake import Feed, FeedState, Intake
from aep_tui.feeds.lines import CHUNK, LineChannel
from aep_tui.feeds.network import CONNECTION_LIMIT, reason

if TYPE_CHECKING:
    from aep_tui.feeds.listen.collector import Collector

_HTTP_REQUEST = re.compile(rb"(GET|POST) /")


class UnixListener(Feed):
    channel_type = LineChannel
    _intake: Intake

    def __init__(self, path: str) -> None:
        super().__init__(f"unix://{path}", f"listen:{os.path.basename(path)}")
        self._path = path
        self._collector: Collector | None = None
        self._writers: set[StreamWriter] = set()

    async def run(self, intake: Intake, *, follow: bool) -> None:
        self._intake = intake
        with self._bound() as listener:
            server = await asyncio.start_unix_server(self._accept, sock=listener)
            intake.report(self, FeedState.LIVE, "listening")
            try:
                await asyncio.get_running_loop().create_future()
            finally:
                server.close()
                for writer in self._writers:
                    writer.close()
                if self._collector:
                    await self._collector.close()

    async def take_lines(self, first: bytes, reader: StreamReader, writer: StreamWriter) -> None:
        connection, chunk = Connection(self._intake.signs), first
        stream = self._intake.open(self.name, self.channel_type(self.name, writer), connection.link)
        with (
            contextlib.closing(connection),
            contextlib.closing(stream),
            contextlib.suppress(OSError),
        ):
            while chunk:
                await stream.feed(connection.count(chunk))
                stream.settle()
                chunk = await reader.read(CHUNK)

    async def _accept(self, reader: StreamReader, writer: StreamWriter) -> None:
        self._writers.add(writer)
        with contextlib.suppress(OSError), contextlib.closing(writer):
            if len(self._writers) > CONNECTION_LIMIT:
                writer.write(b'{"type":"error","code":"limit-exceeded"}\n')
            elif _HTTP_REQUEST.match(first := await reader.read(CHUNK)):
                await self._take_http(first, reader, writer)
            else:
                await self.take_lines(first, reader, writer)
        self._writers.discard(writer)

    async def _take_http(self, first: bytes, reader: StreamReader, writer: StreamWriter) -> None:
        from aep_tui.feeds.listen.collector import Collector  # aiohttp is slow to import

        self._collector = self._collector or Collector(self.name, None, self._intake)
        ours, theirs = socket.socketpair()
        await asyncio.get_running_loop().connect_accepted_socket(self._collector.server, theirs)
        replies, requests = await asyncio.open_unix_connection(sock=ours)
        requests.write(first)
        await asyncio.gather(_copy(reader, requests), _copy(replies, writer))

    @contextlib.contextmanager
    def _bound(self) -> Iterator[socket.socket]:
        with socket.socket(socket.AF_UNIX) as listener:
            try:
                _remove_if_abandoned(self._path)
                listener.bind(self._path)
                os.chmod(self._path, 0o600)  # nobody can connect before `listen`
            except OSError as error:
                raise UserError(f"Cannot listen on {self.name}: {reason(error)}.") from None
            try:
                yield listener
            finally:
                with contextlib.suppress(OSError):
                    os.unlink(self._path)


async def _copy(reader: StreamReader, writer: StreamWriter) -> None:
    with contextlib.closing(writer):
        while chunk := await reader.read(CHUNK):
            writer.write(chunk)
            await writer.drain()


def _remove_if_abandoned(path: str) -> None:
    with contextlib.suppress(FileNotFoundError), socket.socket(socket.AF_UNIX) as probe:
        if stat.S_ISSOCK(os.lstat(path).st_mode):
            try:
                probe.connect(path)
            except ConnectionRefusedError:
                os.unlink(path)
