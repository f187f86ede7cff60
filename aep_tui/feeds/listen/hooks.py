"""Where a coding agent's permission hook finds this viewer."""

import asyncio
import os
import time
from asyncio import StreamReader, StreamWriter

from aep_tui import private
from aep_tui.errors import UserError
from aep_tui.feeds.intake import Feed, Intake
from aep_tui.feeds.lines import LineChannel
from aep_tui.feeds.listen.presence import Presence
from aep_tui.feeds.listen.unix import UnixListener
from aep_tui.model.journal import NEVER
from aep_tui.protocol import codec
from aep_tui.protocol.emit import SessionWriter
from aep_tui.protocol.event import format_time

_PING_SECONDS = 0.5


class HookListener(Feed):
    """Each viewer has a socket of its own, and a hook asks all of them."""

    def __init__(self, presence: Presence) -> None:
        super().__init__("permission hooks")
        self._presence = presence

    async def run(self, intake: Intake, *, follow: bool) -> None:
        try:
            path = private.runtime_folder() / f"viewer-{os.getpid()}.sock"
        except OSError as error:
            raise UserError(f"Permission hooks cannot reach this viewer: {error}.") from None
        await _Socket(str(path), self._presence).run(intake, follow=follow)


class _HookChannel(LineChannel):
    is_shared = False

    def give_up(self) -> None:
        """Or the agent would go on waiting for a card that nobody can see."""
        self._writer.close()


class _Socket(UnixListener):
    channel_type = _HookChannel

    def __init__(self, path: str, presence: Presence) -> None:
        super().__init__(path)
        self._presence = presence

    async def take_lines(self, first: bytes, reader: StreamReader, writer: StreamWriter) -> None:
        reading = asyncio.create_task(super().take_lines(first, reader, writer))
        asked_at = time.monotonic()
        try:
            # A viewer that has been suspended still accepts connections, but falls silent.
            while not (reading.done() or writer.is_closing()):
                ping = {"type": "ping", "attended": self._presence.may_answer(asked_at)}
                writer.write(codec.encode(ping) + b"\n")
                await asyncio.wait([reading], timeout=_PING_SECONDS)
        finally:
            reading.cancel()
        await self._close_request(self._intake, first)

    async def _close_request(self, intake: Intake, first: bytes) -> None:
        """A hook that was killed cannot say that its request is over, so we say it."""
        await intake.drained(settled=True)
        try:
            session = intake.store.session_of(codec.decode_strictly(first.partition(b"\n")[0]))
        except codec.REFUSALS:
            return
        if session is None or session.has_ended:
            return
        writer, now = SessionWriter("", session.agent, session.name), format_time(time.time())
        writer.source, writer.seq = session.source, len(session.events)
        events = [
            writer.event("attention.resolved", now, {"resolution": "dismissed"}, subject=request.id)
            for request in session.requests.values()
            if request.closed == NEVER
        ]
        events.append(writer.event("session.ended", now, {"reason": "killed"}))
        intake.open(self.name).push(b"".join(codec.encode(event) + b"\n" for event in events))
