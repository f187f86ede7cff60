"""A JetStream subject: `nats://HOST/SUBJECT`."""

import asyncio
import re
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import unquote, urlsplit

import nats.errors
from nats.aio.client import Client
from nats.js.api import ConsumerConfig, DeliverPolicy
from nats.js.client import JetStreamContext
from nats.js.errors import APIError

from aep_tui.errors import UserError
from aep_tui.feeds.intake import FeedState, Intake
from aep_tui.feeds.message import Message
from aep_tui.feeds.network import CONNECT_SECONDS, Remote, is_loopback
from aep_tui.pacing import task_group
from aep_tui.protocol import codec
from aep_tui.protocol.event import Record

_POLL_SECONDS = 1.0
_PING_SECONDS = 15
_FILTER_REFUSED = 10093
_WRAPPED_REQUEST = b'"dev.aep.attention.requested"'
_WILDCARDS = {"*": r"[^.]+", ">": ".+"}


@dataclass
class _Place:
    """How far one stream has been read."""

    created: str
    next: int = 0
    """The stream sequence to go on from; 0 before anything has been read."""


class Broker(Remote):
    """A subject on a NATS server."""

    def __init__(self, url: str, token: str | None, label: str = "") -> None:
        self._address = address = urlsplit(url)
        self._subject = unquote(address.path.lstrip("/"))
        if not (address.hostname and self._subject):
            raise UserError(f"{url} needs a host and a subject, as in nats://127.0.0.1/aep.events")
        super().__init__(url, label or address.netloc)
        self._token = token

    @asynccontextmanager
    async def _connect(self, **options: Any) -> AsyncIterator[Client]:
        client = Client()
        with plain_errors():
            try:
                await client.connect(f"nats://{self._address.netloc}", **self._options() | options)
                yield client
            except nats.errors.Error as error:
                if "authorization" in str(error).lower():
                    raise UserError(f"{self.name} refused the token, or needs one.") from None
                raise
            finally:
                if client.is_connected:
                    await client.close()

    def _options(self) -> dict[str, Any]:
        async def quietly(error: Exception) -> None:
            """The client would log it over our screen. It is raised or retried anyway."""

        options = {
            "token": self._token,
            # Reconnecting is ours, so that we choose where to resume.
            "allow_reconnect": False,
            "max_reconnect_attempts": 1,
            "reconnect_time_wait": 0,
            "connect_timeout": CONNECT_SECONDS,
            "ping_interval": _PING_SECONDS,
            "error_cb": quietly,
        }
        if self._token and not is_loopback(self._address.hostname):
            # Otherwise the server chooses, in the clear, whether the token is encrypted.
            return options | {"tls": ssl.create_default_context(), "tls_handshake_first": True}
        return options


class Nats(Broker):
    def __init__(self, url: str, token: str | None, label: str = "") -> None:
        super().__init__(url, token, label)
        words = (_WILDCARDS.get(word) or re.escape(word) for word in self._subject.split("."))
        self._matches = re.compile(r"\.".join(words)).fullmatch
        self._places: dict[str, _Place] = {}
        self.wrapped: set[str] = set()
        """The sessions whose requests came as CloudEvents, so that their answers go as such."""

    async def read(self, intake: Intake, follow: bool) -> None:
        async with self._connect() as client, task_group() as group:
            await self._read_streams(client, group, intake, follow)

    async def _read_streams(
        self, client: Client, group: asyncio.TaskGroup, intake: Intake, follow: bool
    ) -> None:
        """A wildcard can span streams, and streams come and go."""
        reading: set[str] = set()
        while True:
            streams = await self._find_streams(client)
            if not streams:
                if follow:
                    raise ConnectionError("no JetStream stream holds that subject just now")
                raise UserError(f"No JetStream stream on {self.name} holds that subject.")
            for name in reading:
                if name not in streams or self._is_made_anew(name, streams[name]):
                    raise ConnectionError("one of its streams has gone")
            if backlogs := {name: asyncio.Event() for name in streams if name not in reading}:
                intake.report(self, FeedState.LOADING)
                for name, taken in backlogs.items():
                    self._find_place(name, streams[name], intake)
                    group.create_task(self._consume(client, name, intake, taken, follow))
                reading.update(backlogs)
                for taken in backlogs.values():
                    await taken.wait()
                await intake.caught_up(self)
            if not follow:
                return
            await asyncio.sleep(_POLL_SECONDS)

    async def _find_streams(self, client: Client) -> dict[str, Record]:
        """The library would name only the first, and its older versions leave `created` out."""
        names = await streams_holding(client, self._subject)
        return {name: await _ask(client, f"INFO.{name}", {}) for name in names}

    def _is_made_anew(self, name: str, info: Record) -> bool:
        return bool(self._places[name].created != info["created"])

    def _find_place(self, name: str, info: Record, intake: Intake) -> None:
        place, state = self._places.setdefault(name, _Place(info["created"])), info["state"]
        made_anew = self._is_made_anew(name, info) or state["last_seq"] < place.next - 1
        if place.next and (made_anew or state["first_seq"] > place.next):
            intake.notice(
                f"{self.name} dropped messages while we were away; they are gone for good."
            )
        if made_anew:
            self._places[name] = _Place(info["created"])

    async def _consume(
        self, client: Client, name: str, intake: Intake, taken: asyncio.Event, follow: bool
    ) -> None:
        """Sets `taken` once the stream's backlog is queued."""
        place, stream = self._places[name], intake.open(self.name, link=self.link)
        subscription = await self._subscribe(client, name, max(place.next, 1))
        consumer = await subscription.consumer_info()
        if not (consumer.num_pending or (consumer.delivered and consumer.delivered.consumer_seq)):
            taken.set()
        while follow or not taken.is_set():
            if not client.is_connected:
                raise ConnectionError("the server closed the connection")
            try:
                message = await subscription.next_msg(_POLL_SECONDS)
            except TimeoutError:
                continue
            place.next = message.metadata.sequence.stream + 1
            if self._matches(message.subject):
                if _WRAPPED_REQUEST in message.data and (event := Message.of(message.data).event):
                    self.wrapped.add(str(event.session))
                await stream.feed(message.data + b"\n")
            if not message.metadata.num_pending:
                taken.set()

    async def _subscribe(
        self, client: Client, name: str, start: int
    ) -> JetStreamContext.PushSubscription:
        subscribe = partial(
            client.jetstream().subscribe,
            stream=name,
            ordered_consumer=True,
            deliver_policy=DeliverPolicy.BY_START_SEQUENCE,
        )
        try:
            return await subscribe(self._subject, config=ConsumerConfig(opt_start_seq=start))
        except APIError as error:
            if error.err_code != _FILTER_REFUSED:
                raise
        # An older server refuses a wildcard that only overlaps the stream's own.
        return await subscribe(">", config=ConsumerConfig(opt_start_seq=start))


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except nats.errors.Error as error:
        raise ConnectionError(str(error).removeprefix("nats: ") or "no reply") from None


async def streams_holding(client: Client, subject: str) -> list[str]:
    return (await _ask(client, "NAMES", {"subject": subject}))["streams"] or []


async def _ask(client: Client, verb: str, request: Record) -> Record:
    message = await client.request(f"$JS.API.STREAM.{verb}", codec.encode(request), CONNECT_SECONDS)
    reply: Record = codec.parse(message.data)
    if "error" in reply:
        raise APIError(description=reply["error"].get("description"))
    return reply
