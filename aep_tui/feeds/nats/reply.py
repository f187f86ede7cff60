"""`--reply-to nats://HOST/SUBJECT`: commands published to whoever subscribes to a subject."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress

import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js.errors import APIError

from aep_tui.errors import UsageError, UserError
from aep_tui.feeds.channel import Channel
from aep_tui.feeds.intake import Feed, FeedState, Intake
from aep_tui.feeds.message import Message
from aep_tui.feeds.nats.feed import Broker, Nats, plain_errors, streams_holding
from aep_tui.feeds.network import is_loopback
from aep_tui.formats import cloudevents
from aep_tui.protocol import codec
from aep_tui.protocol.commands import Command
from aep_tui.protocol.event import RESPOND

_WORD = re.compile(r"[^\s.*>]+")
_STORAGE_SECONDS = 2.0
_NO_RESPONDERS = "503"


class NatsReply(Broker, Channel):
    """It runs as a background feed, which keeps a connection and hears other viewers' answers."""

    lossy = False

    def __init__(self, url: str, token: str | None) -> None:
        super().__init__(url, token)
        if not all(map(_WORD.fullmatch, self._subject.split("."))):
            raise UsageError("--reply-to needs one subject, with no wildcard, as in aep.commands.")
        if not (token or is_loopback(self._address.hostname)):
            raise UserError(f"Commands need a token off this machine: give {url} one.")
        self._client: Client | None = None
        self._has_tried = asyncio.Event()
        self._violations: list[str] = []
        self._is_stored: bool | None = None
        self._feeds: list[Feed] = []

    async def read(self, intake: Intake, follow: bool) -> None:
        self._feeds = intake.feeds
        stream, closed = intake.open(self.name, again=True), asyncio.Event()

        async def hear(message: Msg) -> None:
            line, event, _ = Message.of(message.data)
            if event and event.type == RESPOND:  # it was not named as a source
                stream.push(line)

        async def on_error(error: Exception) -> None:
            if "permissions violation" in (words := str(error).lower()):
                self._violations.append(words)

        async def on_close() -> None:
            closed.set()

        self._violations.clear()
        try:
            # With no echo, our own subscription does not count as somebody listening.
            async with self._connect(no_echo=True, error_cb=on_error, closed_cb=on_close) as client:
                await client.subscribe(self._subject, cb=hear)
                await self._ask_about_storage(client)
                self._client = client
                intake.report(self, FeedState.LIVE)
                self._has_tried.set()
                await closed.wait()
        finally:
            self._client = None
            self._has_tried.set()

    def obstacle(self) -> str | None:
        if self.state is FeedState.FAILED:
            return self.detail
        return f"Cannot reach {self.name}: {self.detail}." if self.state.is_down else None

    def obstacle_to_secrets(self) -> str | None:
        if self._is_stored is False or self._client is None:
            return None
        stores = "stores" if self._is_stored else "may store"
        return (
            f"JetStream {stores} what is sent to {self.name}, so no secret goes there: "
            "use a subject that no stream holds, or answer in the agent itself."
        )

    async def refresh(self, session: str) -> None:
        """A round trip, so that a broker that is down is known before anything is written."""
        await self._has_tried.wait()
        with plain_errors():
            await (client := self._connected()).flush()
            await self._ask_about_storage(client)

    async def send(self, command: Command, refused: Callable[[str, str], None]) -> None:
        """The client never reconnects, so it cannot hold a command back for later."""
        client, known = self._connected(), len(self._violations)
        line, headers = command.line, None
        if any(isinstance(f, Nats) and command.session in f.wrapped for f in self._feeds):
            line = codec.encode(cloudevents.wrapped(codec.parse(line)))
            headers = {"Content-Type": "application/cloudevents+json"}
        statuses: list[str | None] = []
        with plain_errors():
            inbox = await client.subscribe(client.new_inbox())
            try:
                await client.publish(self._subject, line, inbox.subject, headers)
            except nats.errors.MaxPayloadError:
                refused(f"it is more than {self.label} takes in one message", "")
            else:
                for _ in range(2):  # the library's first ping can overtake what is queued
                    await client.flush()
            while inbox.pending_msgs:
                statuses.append(((await inbox.next_msg()).headers or {}).get("Status"))
            await inbox.unsubscribe()
        denial = f'publish to "{self._subject}"'.lower()
        if any(denial in violation for violation in self._violations[known:]):
            refused(f"{self.label} does not permit us to publish to {self._subject}", "")
        elif _NO_RESPONDERS in statuses:
            refused(f"nobody is subscribed to {self.name}", "")

    def _connected(self) -> Client:
        if self._client is None or not self._client.is_connected:
            raise ConnectionError(f"cannot reach {self.name}")
        return self._client

    async def _ask_about_storage(self, client: Client) -> None:
        is_stored = None
        is_barred = any("$js.api" in words or "_inbox" in words for words in self._violations)
        with suppress(TimeoutError, APIError):
            try:
                async with asyncio.timeout(_STORAGE_SECONDS):
                    if not is_barred:
                        is_stored = bool(await streams_holding(client, self._subject))
            except nats.errors.NoRespondersError:  # there is no JetStream
                is_stored = False
        self._is_stored = is_stored
