"""Watching an endpoint that has only SSE.

One that takes queries is read as a relay's socket is: a live stream, and replays beside it for
whatever that may have missed. Any other is one stream, which is resumed as well as it allows.
"""

import asyncio
import contextlib
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable
from itertools import islice

from aep_tui.feeds.channel import Channel
from aep_tui.feeds.intake import FeedState, Intake, Stream
from aep_tui.feeds.network import Remote
from aep_tui.feeds.relay import sse
from aep_tui.feeds.relay.history import History, as_sent, naming
from aep_tui.feeds.relay.link import SAFE_BYTES, ReplayRefused, plain_errors
from aep_tui.feeds.relay.track import Position, position_of
from aep_tui.pacing import task_group
from aep_tui.protocol.commands import Command
from aep_tui.protocol.event import Event

_LONGEST_RETRY_SECONDS = 60.0
_REST_SECONDS = 0.1
_FLOOD_SECONDS = 0.25
_AUDIT_SHARE = 1 / 20
_TRICKLE_BYTES = 2**14
_POSITIONS = 50


class NoWayBack(Channel):
    is_read_only = True

    def obstacle(self) -> str:
        return (
            f"{self.name} is read over SSE, which carries no answers: "
            "reach its WebSocket, or use --reply-to."
        )

    async def send(self, command: Command, refused: Callable[[str, str], None]) -> None:
        raise ConnectionError("SSE carries no commands")


class Streaming(ABC):
    def __init__(
        self, feed: Remote, source: sse.EventStream, stream: Stream, intake: Intake
    ) -> None:
        self._feed, self._source, self._intake = feed, source, intake
        self._stream = stream
        self._last_id = ""
        self._retry_seconds = self._ended_at = 0.0

    async def read(self, follow: bool) -> None:
        await asyncio.sleep(self._ended_at + self._retry_seconds - time.monotonic())
        try:
            async with task_group() as group:
                await self._read(group, follow)
        finally:
            self._ended_at = time.monotonic()

    @abstractmethod
    async def _read(self, group: asyncio.TaskGroup, follow: bool) -> None: ...

    @abstractmethod
    def _saw(self, event: Event | None, size: int) -> None: ...

    async def _drain(self, chunks: AsyncIterator[bytes], parser: sse.Parser) -> None:
        """Without waiting for the intake, since a server may drop what we are slow to take."""
        with plain_errors():
            async for chunk in chunks:
                if messages := parser.feed(chunk):
                    self._stream.push(b"".join(line for line, _, _ in messages))
                for _, event, size in messages:
                    self._saw(event, size)
                if parser.last_id is not None:
                    self._last_id = parser.last_id.decode(errors="replace")
                if parser.retry_seconds is not None:
                    self._retry_seconds = min(parser.retry_seconds, _LONGEST_RETRY_SECONDS)


class Queried(Streaming):
    def __init__(
        self,
        feed: Remote,
        source: sse.EventStream,
        stream: Stream,
        intake: Intake,
        history: History,
    ) -> None:
        super().__init__(feed, source, stream, intake)
        self._history = history
        self._needs_survey = self._is_behind = False
        self._unchecked, self._checked_at = 0, 0.0
        self._chores = asyncio.Event()

    async def _read(self, group: asyncio.TaskGroup, follow: bool) -> None:
        if follow:
            group.create_task(self._listen())
        self._is_behind, rested_at = True, 0.0
        while True:
            self._chores.clear()
            began = time.monotonic()
            if self._is_behind or (self._needs_survey and began >= rested_at):
                await self._survey()
                rested_at = began + (time.monotonic() - began) / _AUDIT_SHARE
            await self._history.fetch_wanted()
            if not self._is_behind:
                self._history.admit_losses()
                if not follow:
                    return
                if self._feed.state is FeedState.LOADING:
                    await self._intake.caught_up(self._feed)
            await asyncio.sleep(_REST_SECONDS)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(1 if self._needs_survey else None):
                    await self._chores.wait()

    async def _survey(self) -> None:
        """One that is only a precaution goes unseen, and does not hold up answers."""
        if self._is_behind:
            if self._feed.state is FeedState.RETRYING:  # it is down until it has replied
                async for _ in self._source.replay("all", sse.NOTHING):
                    pass
            self._intake.report(self._feed, FeedState.LOADING)
        self._needs_survey = self._is_behind = False
        await self._history.survey(())

    async def _listen(self) -> None:
        async with self._source.open({}) as chunks:
            # Only now is it sure to be in force, so something may have fallen between.
            self._needs_survey = True
            self._chores.set()
            await self._drain(chunks, sse.Parser())
        raise ConnectionError("the other side closed the connection")

    def _saw(self, event: Event | None, size: int) -> None:
        # We cannot ask how much waits for us. But whatever was dropped, a whole session or the end
        # of one, had `SAFE_BYTES` ahead of it: so a survey after each such amount finds it.
        self._unchecked += size
        if self._unchecked > SAFE_BYTES:
            now = time.monotonic()
            self._is_behind |= now - self._checked_at < _FLOOD_SECONDS
            self._needs_survey, self._unchecked, self._checked_at = True, 0, now
            self._chores.set()
        if event:
            self._history.saw_live(event)
        if self._history.wanted:
            self._chores.set()


class Plain(Streaming):
    def __init__(
        self, feed: Remote, source: sse.EventStream, stream: Stream, intake: Intake
    ) -> None:
        super().__init__(feed, source, stream, intake)
        self._reached: dict[tuple[str, str], Position] = {}
        """By source and session, the most recent last."""
        self._resumed: set[tuple[str, str]] = set()
        """Those with nothing new since the link came back."""
        self._gapped: set[str] = set()
        self._admitted: set[str] = set()
        self._size, self._newest = 0, 0.0
        self._is_first, self._has_repeated = True, False

    async def _read(self, group: asyncio.TaskGroup, follow: bool) -> None:
        async with contextlib.AsyncExitStack() as stack:
            parser, chunks = sse.Parser(), await self._open(stack)
            self._intake.report(self._feed, FeedState.LOADING)
            self._size, self._resumed, self._has_repeated = 0, set(self._reached), False
            can_resume, self._is_first = self._is_first or self._last_id, False
            draining = group.create_task(self._drain(chunks, parser))
            try:
                await self._await_backlog(draining, parser)
                if not (can_resume or self._has_repeated):
                    self._admit("what it sent while the link was down")
                if follow and not draining.done():
                    await self._intake.caught_up(self._feed)
                while follow and not draining.done():
                    self._admit_gaps(parser)
                    await asyncio.wait([draining], timeout=sse.IDLE_SECONDS)
            finally:
                draining.cancel()
                self._admit_gaps(parser)

    async def _open(self, stack: contextlib.AsyncExitStack) -> AsyncIterator[bytes]:
        """To an AEP server `Last-Event-ID` resumes one session, and `from` overrides it."""

        async def ask(terms: dict[str, str]) -> AsyncIterator[bytes]:
            return await stack.enter_async_context(self._source.open(terms, self._last_id))

        with contextlib.suppress(ReplayRefused):
            return await ask(sse.terms_for("all"))
        self._admit("sessions that began while we were not connected")
        recent = islice(reversed(self._reached.items()), _POSITIONS)
        starts = {name: at for (_, name), at in sorted(recent, key=lambda i: i[1], reverse=True)}
        if starts:
            with contextlib.suppress(ReplayRefused):
                return await ask(sse.terms_for(as_sent(starts)))
        return await ask({})

    async def _await_backlog(self, draining: "asyncio.Task[None]", parser: sse.Parser) -> None:
        """A busy stream never pauses: it is over too once it trickles, or has reached our time."""
        began = time.time()
        while True:
            size, self._newest = self._size + parser.held, 0.0
            await asyncio.wait([draining], timeout=sse.IDLE_SECONDS)
            is_now = began <= self._newest <= time.time() + sse.IDLE_SECONDS
            is_slack = self._size + parser.held - size < _TRICKLE_BYTES
            if draining.done() or parser.is_complete or is_now or is_slack:
                return

    def _saw(self, event: Event | None, size: int) -> None:
        self._size += size
        if event is None or event.session is None or event.seq is None:
            return
        self._newest = event.timestamp or 0.0
        key, at = (event.source, event.session), position_of(event)
        last = self._reached.pop(key, None)
        self._reached[key] = max(at, last or at)
        if last and at <= last:
            self._has_repeated = True
        elif last:
            # A gap is the emitter's own, unless it spans an outage or follows a flood.
            is_gap = at[1] > (last[1] + 1 if at[0] == last[0] else 1)
            if is_gap and (key in self._resumed or self._size > SAFE_BYTES):
                self._gapped.add(event.session)
            self._resumed.discard(key)

    def _admit_gaps(self, parser: sse.Parser) -> None:
        if names := self._gapped | parser.exhausted:
            self._admit(f"events of {naming(names)}")
        self._gapped.clear()
        parser.exhausted.clear()

    def _admit(self, loss: str) -> None:
        if loss not in self._admitted:
            self._admitted.add(loss)
            what = f"cannot replay everything, so {loss} may be missing"
            self._intake.notice(f"{self._feed.name} {what}.")
            self._intake.problem(self._feed.name, f"the stream {what}")
