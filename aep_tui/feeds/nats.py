"""A JetStream subject: `nats://HOST/SUBJECT`. It is read only."""

import ssl
from functools import partial
from typing import Any
from urllib.parse import unquote, urlsplit

import nats.errors
from nats.aio.client import Client
from nats.js.api import ConsumerConfig, DeliverPolicy
from nats.js.client import JetStreamContext
from nats.js.errors import NotFoundError

from aep_tui.errors import UserError
from aep_tui.feeds.feed import Feed, FeedState
from aep_tui.feeds.intake import Intake
from aep_tui.feeds.network import CONNECT_SECONDS, is_loopback, stay_connected

_POLL_SECONDS = 0.5
_PING_SECONDS = 15


class Nats(Feed):
    def __init__(self, url: str, token: str | None, label: str = "") -> None:
        self._address = address = urlsplit(url)
        self._subject = unquote(address.path.lstrip("/"))
        if not (address.hostname and self._subject):
            raise UserError(f"{url} needs a host and a subject, as in nats://127.0.0.1/aep.>")
        super().__init__(url, label or address.netloc)
        self._token = token
        self._next = 0
        """The stream sequence to go on from; 0 before anything has been read."""
        self._created: object = None
        self._has_connected = False

    async def run(self, intake: Intake, *, follow: bool) -> None:
        await stay_connected(self, intake, partial(self._read, intake, follow), follow=follow)

    async def _read(self, intake: Intake, follow: bool) -> None:
        client = Client()
        try:
            await client.connect(f"nats://{self._address.netloc}", **self._options())
            await self._consume(client, intake, follow)
        except NotFoundError:
            if self._has_connected:  # it may be on its way back
                raise ConnectionError("its stream has gone") from None
            raise UserError(f"No JetStream stream on {self.name} holds that subject.") from None
        except nats.errors.Error as error:
            if "authorization" in str(error).lower():
                raise UserError(f"{self.name} refused the token, or needs one.") from None
            raise ConnectionError(str(error).removeprefix("nats: ") or "no reply") from None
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

    async def _consume(self, client: Client, intake: Intake, follow: bool) -> None:
        jetstream = client.jetstream()
        name = await jetstream.find_stream_name_by_subject(self._subject)
        await self._find_place(jetstream, name, intake)
        self._has_connected = True
        start = ConsumerConfig(opt_start_seq=max(self._next, 1))
        subscription = await jetstream.subscribe(
            self._subject,
            stream=name,
            ordered_consumer=True,
            deliver_policy=DeliverPolicy.BY_START_SEQUENCE,
            config=start,
        )
        intake.report(self, FeedState.LOADING)
        stream = intake.open(self.name)
        consumer = await subscription.consumer_info()
        has_backlog = bool(
            consumer.num_pending or (consumer.delivered and consumer.delivered.consumer_seq)
        )
        while client.is_connected:
            if not has_backlog and self.state is FeedState.LOADING:
                await intake.caught_up(self)
                if not follow:
                    return
            try:
                message = await subscription.next_msg(_POLL_SECONDS)
            except TimeoutError:
                continue
            await stream.feed(message.data + b"\n")
            self._next = message.metadata.sequence.stream + 1
            has_backlog = message.metadata.num_pending > 0
        raise ConnectionError("the server closed the connection")

    async def _find_place(self, jetstream: JetStreamContext, name: str, intake: Intake) -> None:
        info = await jetstream.stream_info(name)
        made_anew = info.state.last_seq < self._next - 1 or self._created not in (
            None,
            info.created,
        )
        if self._next and (made_anew or info.state.first_seq > self._next):
            intake.notice(
                f"{self.name} dropped messages while we were away; they are gone for good."
            )
        self._next, self._created = 0 if made_anew else self._next, info.created
