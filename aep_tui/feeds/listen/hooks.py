"""Where a coding agent's permission hook, or a script that asks, finds this viewer."""

import asyncio
import contextlib
import os
import time
from asyncio import StreamReader, StreamWriter
from collections.abc import Callable

from aep_tui import private
from aep_tui.errors import UserError
from aep_tui.feeds.intake import Feed, Intake
from aep_tui.feeds.lines import LineChannel
from aep_tui.feeds.listen.presence import Presence
from aep_tui.feeds.listen.unix import UnixListener
from aep_tui.model.journal import NEVER
from aep_tui.protocol import codec
from aep_tui.protocol.emit import SessionWriter
from aep_tui.protocol.event import Event, format_time
from aep_tui.text import safe

_PING_SECONDS = 0.5


class HookListener(Feed):
    """Each viewer has a socket of its own in each runtime folder, and a hook asks all of them."""

    def __init__(self, presence: Presence, is_covered: Callable[[], bool] = lambda: False) -> None:
        """`is_covered` says that they reach this viewer another way just now."""
        super().__init__("permission hooks")
        self._presence, self._is_covered = presence, is_covered

    async def run(self, intake: Intake, *, follow: bool) -> None:
        paths = [folder / f"viewer-{os.getpid()}.sock" for folder in private.runtime_folders()]
        sockets = [_Socket(str(path), self._presence, self._is_covered) for path in paths]
        # One is enough: the other's path may be too long, or its disk full.
        runs = (one.run(intake, follow=follow) for one in sockets)
        for failure in await asyncio.gather(*runs, return_exceptions=True):
            if failure:
                raise failure


class _HookChannel(LineChannel):
    is_shared = False

    def give_up(self) -> None:
        """Or the agent would go on waiting for a card that nobody can see."""
        if not self._writer.is_closing():
            self._writer.write(b'{"type":"dismissed"}\n')
        self._writer.close()


class _Socket(UnixListener):
    channel_type = _HookChannel

    def __init__(self, path: str, presence: Presence, is_covered: Callable[[], bool]) -> None:
        super().__init__(path)
        self._presence, self._is_covered = presence, is_covered

    async def take_lines(self, first: bytes, reader: StreamReader, writer: StreamWriter) -> None:
        if self._is_covered():
            return
        reading = asyncio.create_task(super().take_lines(first, reader, writer))
        asked_at, event = time.monotonic(), None
        with contextlib.suppress(*codec.REFUSALS):
            event = codec.decode_strictly(first.partition(b"\n")[0])
        if event and event.timestamp:  # it may have waited for other viewers before we started
            asked_at -= max(time.time() - event.timestamp, 0)
        try:
            # A viewer that has been suspended still accepts connections, but falls silent.
            while not (reading.done() or writer.is_closing()):
                ping = {"type": "ping", "attended": self._presence.may_answer(asked_at)}
                writer.write(codec.encode(ping) + b"\n")
                await asyncio.wait([reading], timeout=_PING_SECONDS)
        finally:
            reading.cancel()
        await self._intake.drained(settled=True)
        if event:
            close_prompt(self._intake, event, "killed", time.time())


def close_prompt(intake: Intake, event: Event, reason: str, now: float) -> None:
    """The hook that wrote this event can no longer say that its request is over, so we say it."""
    session = intake.store.session_of(event)
    if session is None or session.has_ended:
        return
    writer, at = SessionWriter("", session.agent, session.name), format_time(now)
    writer.source, writer.seq = session.source, len(session.events)
    resolved = {"resolution": "dismissed", "reason": reason}
    events = [
        writer.event("attention.resolved", at, resolved, subject=request.id)
        for request in session.requests.values()
        if request.closed == NEVER
    ]
    events.append(writer.event("session.ended", at, {"reason": reason}))
    intake.open("permission hooks").push(b"".join(codec.encode(one) + b"\n" for one in events))


def identity() -> str:
    """The same for every viewer that the same hooks can reach, and not to be guessed elsewhere."""
    try:
        link = private.runtime_folders()[-1] / "identity"
        with contextlib.suppress(FileExistsError):
            link.symlink_to(os.urandom(16).hex())  # made whole or not at all
        # Machines that were cloned from one image may have the same link.
        return f"{link.readlink()} {link.lstat().st_ctime_ns} {safe(os.uname().nodename)}"
    except (OSError, UserError):
        return os.urandom(16).hex()
