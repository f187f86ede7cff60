"""Watching a relay.

There are two connections. One is subscribed to everything and carries commands. The other asks
for history and the roster, so that a flood of live events can never make those incomplete.
Where there is no socket, `streaming` takes over.
"""

import asyncio
import contextlib
from urllib.parse import urlsplit

from aep_tui.errors import UserError
from aep_tui.feeds.intake import FeedState, Intake
from aep_tui.feeds.network import Remote
from aep_tui.feeds.relay.channel import RelayChannel
from aep_tui.feeds.relay.endpoint import Endpoint
from aep_tui.feeds.relay.history import History
from aep_tui.feeds.relay.link import SAFE_BYTES, Link
from aep_tui.feeds.relay.streaming import NoWayBack, Plain, Queried, Streaming
from aep_tui.pacing import task_group

_PROBE_BYTES = 2**17
# What waits at the relay can lie on both sides of a pong, and partly between two probes.
_BEHIND_BYTES = (SAFE_BYTES - _PROBE_BYTES) // 2
_PROBE = -1
_ROSTER_SECONDS = 5.0
_REST_SECONDS = 0.1
_ROSTER_CHANGERS = {"session.started", "attention.requested"}


class Relay(Remote):
    def __init__(self, address: str, token: str | None, label: str = "") -> None:
        super().__init__(address, label or urlsplit(address).netloc)
        self._endpoint = Endpoint(address, token)
        self._chores = asyncio.Event()
        self._needs_survey = True
        self._has_connected = False
        self._streaming: Streaming | None = None

    async def run(self, intake: Intake, *, follow: bool) -> None:
        self._channel = RelayChannel(self.name, self._endpoint, intake, self.link)
        await super().run(intake, follow=follow)

    async def read(self, intake: Intake, follow: bool) -> None:
        try:
            if self._streaming is None:
                await self._read_socket(intake, follow)
            if self._streaming:
                await self._streaming.read(follow)
        except UserError as error:
            if not self._has_connected:
                raise
            raise ConnectionError(error) from None  # a proxy may say anything in an outage
        finally:
            await self._endpoint.hang_up()

    async def _read_socket(self, intake: Intake, follow: bool) -> None:
        """Or find that there is only SSE. A proxy may bar a socket that discovery names."""
        try:
            await (self._watch if follow else self._read_once)(intake)
        except UserError:
            if self._has_connected or not (source := await self._endpoint.find_stream()):
                raise
            self._has_connected = follow
            stream = intake.open(self.name, NoWayBack(self.label), self.link, again=True)
            if source.takes_queries:
                history = History(self._endpoint, stream, intake)
                self._streaming = Queried(self, source, stream, intake, history)
            else:
                self._streaming = Plain(self, source, stream, intake)

    async def _read_once(self, intake: Intake) -> None:
        await self._survey(intake)
        await self._channel.history.fetch_wanted()
        self._channel.history.admit_losses()

    async def _survey(self, intake: Intake) -> None:
        self._needs_survey = False
        intake.report(self, FeedState.LOADING)
        await self._channel.history.survey(await self._channel.read_roster())

    async def _watch(self, intake: Intake) -> None:
        async with self._endpoint.connect() as live:
            intake.report(self, FeedState.LOADING)
            await live.send({"type": "subscribe", "id": "live", "filter": {}})
            # The backlog is asked for only once this is in force, so nothing falls between.
            reply = (await live.receive()).frame
            if reply.get("type") == "error":
                raise UserError(f"{self.name} refused to be watched: {reply.get('code')}.")
            self._channel.live = live
            self._needs_survey = self._has_connected = True
            try:
                async with task_group() as group:
                    group.create_task(self._listen(live, intake))
                    group.create_task(self._keep_whole(intake))
            finally:
                self._channel.live = None

    async def _listen(self, live: Link, intake: Intake) -> None:
        """Drain the socket, whatever else is going on."""
        stream = intake.open(self.name, self._channel, self.link, again=True)
        history, unprobed, probing = self._channel.history, 0, False
        while True:
            line, event, frame = await live.receive()
            if not frame:
                stream.push(line)
                # What arrives between a ping and its pong was waiting at the relay. Too much of
                # that means it may have dropped something, perhaps a whole session.
                unprobed += len(line)
                if probing and unprobed > _BEHIND_BYTES:
                    self._needs_survey = True
                    intake.report(self, FeedState.LOADING)
                elif not probing and unprobed > _PROBE_BYTES:
                    unprobed, probing = len(line), True
                    await live.send({"type": "ping", "t": _PROBE})
            elif frame["type"] == "pong" and frame.get("t") == _PROBE:
                self._needs_survey |= unprobed > _BEHIND_BYTES
                unprobed, probing = 0, False
            elif frame["type"] == "error" and (
                refused := self._channel.refusals.pop(str(frame.get("cause")), None)
            ):
                refused(str(frame.get("code")), str(frame.get("detail") or ""))
            if event:
                history.saw_live(event)
            if self._needs_survey or history.wanted or (event and event.type in _ROSTER_CHANGERS):
                self._chores.set()

    async def _keep_whole(self, intake: Intake) -> None:
        while True:
            self._chores.clear()
            async with self._channel.one_query:
                if self._needs_survey:
                    await self._survey(intake)
                await self._channel.history.fetch_wanted()
                await self._channel.read_roster()
            if not self._needs_survey:  # or the next one may yet find what seems lost
                self._channel.history.admit_losses()
                if self.state is FeedState.LOADING:
                    await intake.caught_up(self)
            intake.changed()
            await asyncio.sleep(_REST_SECONDS)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_ROSTER_SECONDS):
                    await self._chores.wait()
