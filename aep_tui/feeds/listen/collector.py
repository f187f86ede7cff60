"""The emitting half of AEP-0003 over HTTP: discovery, POST and WebSockets. OTLP comes here too."""

import asyncio
import contextlib
import hmac
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from aiohttp import WSCloseCode, WSMsgType, web

from aep_tui.feeds.channel import Channel
from aep_tui.feeds.connection import Connection
from aep_tui.feeds.intake import Intake
from aep_tui.feeds.listen import receiver
from aep_tui.feeds.listen.bodies import Refused, read_body
from aep_tui.feeds.message import Message
from aep_tui.feeds.network import CONNECTION_LIMIT, is_loopback
from aep_tui.formats import cloudevents
from aep_tui.formats.translator import Translator
from aep_tui.pacing import Pacer
from aep_tui.protocol import codec, frames
from aep_tui.protocol.commands import Command
from aep_tui.protocol.event import VERSION, Event, Record, dig, is_foreign
from aep_tui.protocol.faults import refusal
from aep_tui.protocol.frames import Claim
from aep_tui.protocol.framing import LINE_LIMIT
from aep_tui.protocol.reader import Reader
from aep_tui.text import one_line

BODY_LIMIT = LINE_LIMIT

_HELLO_SECONDS = 10
_HEARTBEAT_SECONDS = 30
_HTTP_2 = b"PRI * HTTP/2.0"
_BEARER = re.compile(r"^bearer +", re.IGNORECASE)
_CONTENT_TYPES = {"application/json", "application/x-ndjson", "application/cloudevents+json"}
_CAPABILITIES = {"capture": ["none", "metadata", "redacted", "full"], "control": {"accepts": []}}
_DISCOVERY = {
    "aep": [VERSION],
    "role": "collector",
    "endpoints": {"events": "/events", "socket": "/socket"},
    "capabilities": _CAPABILITIES,
}


@dataclass(eq=False)
class _Emitter:
    socket: web.WebSocketResponse
    claim: Claim
    sessions: set[str] = field(default_factory=set)


class _Handler(web.RequestHandler):
    """One connection. A gRPC client's never gets as far as a request, so it is known here."""

    def __init__(self, server: web.Server, on_grpc: Callable[[], None]) -> None:
        loop = asyncio.get_running_loop()
        super().__init__(server, loop=loop, access_log=None, auto_decompress=False)  # type: ignore[arg-type]
        self._on_grpc, self._is_new = on_grpc, True

    def data_received(self, data: bytes) -> None:
        is_new, self._is_new = self._is_new, False
        if is_new and data.startswith(_HTTP_2):
            self._on_grpc()
            self.force_close()
        else:
            super().data_received(data)


class _Server(web.Server):
    on_grpc: Callable[[], None]

    def __call__(self) -> web.RequestHandler:
        return _Handler(self, self.on_grpc)


class Collector(Channel):
    """Takes events in and routes commands back. It serves events to nobody."""

    def __init__(self, name: str, token: str | None, intake: Intake) -> None:
        """With no token, the socket itself must be private."""
        super().__init__(name)
        self._token = token
        self._intake = intake
        self._stream = intake.open(name, self)
        self._emitters: set[_Emitter] = set()
        self._receiver = receiver.Receiver(name, intake)
        self.server = _Server(self._handle)
        self.server.on_grpc = self._receiver.refuse_grpc

    def claims(self, session: str) -> list[Claim]:
        return [emitter.claim for emitter in self._emitters if session in emitter.sessions]

    async def send(self, command: Command, refused: Callable[[str, str], None]) -> None:
        owners = [emitter for emitter in self._emitters if command.session in emitter.sessions]
        if len(owners) == 1:
            await owners[0].socket.send_frame(command.line, WSMsgType.TEXT)
        else:
            refused("ambiguous" if owners else "no-route", "")

    async def close(self) -> None:
        for connection in self.server.connections:
            connection.force_close()
        await self.server.shutdown(0.1)
        self._receiver.conclude()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            return await self._route(request)
        except Refused as why:
            if request.path in receiver.PATHS:
                response = self._receiver.refuse(request, why)
            else:
                body = {"error": why.error, "detail": why.detail}
                response = web.json_response(body, status=why.status)
            response.force_close()
            return response

    async def _route(self, request: web.BaseRequest) -> web.StreamResponse:
        if self._may_be_a_web_page(request):
            raise Refused(403, "forbidden", "requests from a browser are refused")
        if not self._is_authorized(request):
            raise Refused(401, "unauthorized", "a bearer token is required")
        if len(self.server.connections) > CONNECTION_LIMIT:
            raise Refused(503, "limit-exceeded", f"at most {CONNECTION_LIMIT} connections")
        match request.method, request.path:
            case "GET", "/events" | "/.well-known/aep":
                return web.json_response(_DISCOVERY)
            case "POST", "/events":
                return await self._post(request)
            case "GET", "/socket":
                return await self._socket(request)
            case "POST", path if path in receiver.PATHS:
                return await self._receiver.take(request, BODY_LIMIT)
        raise Refused(404, "not-found", "this viewer takes events in and serves none")

    def _may_be_a_web_page(self, request: web.BaseRequest) -> bool:
        """Any page can reach loopback, but its browser names it. Some libraries name us instead.

        We serve no pages, so that is safe, unless a page's own name was rebound to this machine.
        Where there is no token to stand behind this check, it makes no exception.
        """
        if (origin := request.headers.get("Origin")) is None:
            return False
        host = request.headers.get("Host", "").lower()
        is_ours = is_loopback(re.sub(r":\d+$", "", host).strip("[]"))
        return not (self._token and is_ours and origin.lower() == f"http://{host}")

    def _is_authorized(self, request: web.BaseRequest) -> bool:
        header = request.headers.get("Authorization", "")
        given = _BEARER.sub("", header) or request.query.get("access_token", "")
        return self._token is None or hmac.compare_digest(
            given.encode(errors="replace"), self._token.encode()
        )

    async def _post(self, request: web.BaseRequest) -> web.Response:
        if request.headers.get("AEP-Version", "").partition(".")[0] != "0":
            return web.json_response({"versions": [VERSION]}, status=426)
        if request.content_type not in _CONTENT_TYPES:
            raise Refused(415, "unsupported-media-type", "send JSON or NDJSON")
        return await self._take_body(await read_body(request, BODY_LIMIT))

    async def _take_body(self, body: bytes) -> web.Response:
        """A batch is taken whole or refused whole, so that its sender can try it again."""
        reader, pacer = Reader(Translator()), Pacer()
        lines: list[bytes] = []
        for batch in reader.read_all(body):
            faults = [f"line {skip.line} is {skip.reason.cause}" for skip in batch.skips]
            faults += filter(None, map(_fault, batch.lines, batch.events))
            if faults:
                for fault in dict.fromkeys(faults):
                    self._intake.problem(self.name, f"refused a POST: {fault}")
                raise Refused(400, "invalid-event", faults[0])
            lines += batch.lines
            await pacer.breathe()
        if not lines:
            raise Refused(400, "invalid-event", "the body is empty")
        await self._stream.feed(b"\n".join([*lines, b""]))
        return web.Response(status=202)

    async def _socket(self, request: web.BaseRequest) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(max_msg_size=BODY_LIMIT, heartbeat=_HEARTBEAT_SECONDS)
        await socket.prepare(request)
        with contextlib.suppress(OSError):  # it went away, or never said hello
            if emitter := await _greet(socket):
                self._emitters.add(emitter)
                connection = Connection(self._intake.signs, emitter.claim.agent)
                try:
                    await self._serve(emitter, connection)
                finally:
                    connection.close()
                    self._emitters.discard(emitter)
                    self._intake.changed()
        return socket

    async def _serve(self, emitter: _Emitter, connection: Connection) -> None:
        socket, stream = emitter.socket, self._intake.open(self.name, self, connection.link)
        async for received in socket:
            if received.type is not WSMsgType.TEXT:
                await _close(socket, {"code": "binary-unsupported"}, WSCloseCode.UNSUPPORTED_DATA)
                return
            line, event, frame = Message.of(received.data)
            if event and (fault := _fault(line, event)):
                # The standard has no frame for this. It is the reference relay's.
                self._intake.problem(self.name, f"refused an event: {fault}")
                error = {"type": "error", "code": "invalid-event", "cause": event.id}
                await socket.send_json(error | {"detail": fault})
                continue
            if event and event.session is not None and not is_foreign(event.type):
                emitter.sessions.add(event.session)
            if not frame:
                await stream.feed(connection.count(line))
            elif frame["type"] == "ping":
                await socket.send_json({"type": "pong", "t": frame.get("t")})
            elif frame["type"] in ("subscribe", "roster"):
                denial = {"type": "error", "id": frame.get("id"), "code": "unauthorized"}
                await socket.send_json(denial | {"detail": "this viewer serves no events"})


def _fault(line: bytes, event: Event) -> str | None:
    """What is wrong with its envelope. Of the event's words, only names are quoted."""
    if (why := refusal(cloudevents.unwrapped(codec.parse(line)))) is None:
        return None
    return f"{one_line(why, 100)}, in {one_line(event.type, 60)} from {one_line(event.agent, 60)}"


async def _greet(socket: web.WebSocketResponse) -> _Emitter | None:
    first = await socket.receive(_HELLO_SECONDS)
    hello = Message.of(first.data).frame if first.type is WSMsgType.TEXT else {}
    if hello.get("type") != "hello":
        await _close(socket, {"code": "hello-required"})
    elif not isinstance(versions := hello.get("versions"), list) or VERSION not in versions:
        await _close(socket, {"code": "version-unsupported", "versions": [VERSION]})
    else:
        await socket.send_json(frames.hello(_CAPABILITIES))
        agent, control = dig(hello, "identity", "agent"), dig(hello, "capabilities", "control")
        return _Emitter(socket, Claim.of(agent, control))
    return None


async def _close(
    socket: web.WebSocketResponse, error: Record, code: int = WSCloseCode.PROTOCOL_ERROR
) -> None:
    await socket.send_json({"type": "error"} | error)
    await socket.close(code=code)
