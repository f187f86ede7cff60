"""`--listen [HOST:]PORT`: on loopback only, and always with a token."""

import asyncio
import secrets
from pathlib import Path

from aep_tui import private
from aep_tui.errors import UserError
from aep_tui.feeds.intake import Feed, FeedState, Intake
from aep_tui.feeds.listen.collector import Collector
from aep_tui.feeds.network import is_loopback, reason


class PortListener(Feed):
    def __init__(self, address: str, token: str | None) -> None:
        host, _, port = address.rpartition(":")
        self._host = host.strip("[]") or "127.0.0.1"
        if not (port.isdecimal() and 0 < int(port) < 2**16):
            raise UserError(f"--listen takes [HOST:]PORT or unix://PATH, not {address}.")
        if not is_loopback(self._host):
            raise UserError("--listen is for loopback only: reach it through an SSH tunnel.")
        super().__init__(f"http://{host or self._host}:{port}", f"listen:{port}")
        self._port = int(port)
        self._token = token

    async def run(self, intake: Intake, *, follow: bool) -> None:
        token = self._token or secrets.token_urlsafe(32)
        collector = Collector(self.name, token, intake)
        loop = asyncio.get_running_loop()
        try:
            server = await loop.create_server(collector.server, self._host, self._port)
        except OSError as error:
            raise UserError(f"Cannot listen on {self.name}: {reason(error)}.") from None
        # Only now that the port is ours, or another viewer's token would be replaced.
        path = None if self._token else self._write_token(token)
        try:
            intake.report(self, FeedState.LIVE, f"the token is in {path}" if path else "listening")
            if path:
                intake.notice(f"Agents that connect to {self.name} need the token in {path}")
            await loop.create_future()
        finally:
            server.close()
            if path:
                path.unlink(missing_ok=True)
            await collector.close()

    def _write_token(self, token: str) -> Path:
        path = private.runtime_folder() / f"token-{self._port}"
        path.unlink(missing_ok=True)
        with private.create(path) as file:
            file.write(token.encode() + b"\n")
        return path
