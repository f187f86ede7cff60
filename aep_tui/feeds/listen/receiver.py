"""OTLP over HTTP: traces are taken in, and metrics and logs are thanked for and dropped."""

import asyncio

from aiohttp import web

from aep_tui.feeds.intake import Intake
from aep_tui.feeds.listen import spans
from aep_tui.feeds.listen.bodies import Refused, read_body
from aep_tui.pacing import Pacer, drive

_TRACES = "/v1/traces"
PATHS = (_TRACES, "/v1/metrics", "/v1/logs")

_JSON, _PROTOBUF = "application/json", "application/x-protobuf"
_QUIET_SECONDS = 10.0  # twice as long as exporters keep spans by default


class Receiver:
    """A trace comes in many requests and connections, so they all share one stream."""

    def __init__(self, name: str, intake: Intake) -> None:
        self._name, self._intake = name, intake
        self._stream = intake.open(name)
        self._said: set[str] = set()
        self._quiet: asyncio.TimerHandle | None = None

    async def take(self, request: web.BaseRequest, limit: int) -> web.Response:
        if request.content_type not in (_JSON, _PROTOBUF):
            raise Refused(415, "unsupported-media-type", f"send {_PROTOBUF} or {_JSON}")
        is_json, body = request.content_type == _JSON, await read_body(request, limit)
        if request.path == _TRACES:
            try:
                export = (
                    spans.from_json(body) if is_json else await drive(spans.from_protobuf(body))
                )
            except ValueError as error:
                raise Refused(400, "invalid-event", str(error)) from None
            pacer = Pacer()
            for line in export.lines():
                await self._stream.feed(line)
                await pacer.breathe()
            self._stream.settle()
            if self._quiet:
                self._quiet.cancel()
            self._quiet = asyncio.get_running_loop().call_later(_QUIET_SECONDS, self.conclude)
        return web.Response(body=b"{}" if is_json else b"", content_type=request.content_type)

    def conclude(self) -> None:
        """Read what has come as a whole file, so that no run waits for a span that never will."""
        if self._quiet:
            self._quiet.cancel()
            self._stream.close()
            self._stream, self._quiet = self._intake.open(self._name), None

    def refuse(self, request: web.BaseRequest, why: Refused) -> web.Response:
        """Exporters fail in silence, or in a log that nobody reads, so the person is told too."""
        if why.status == 401:
            self._say(
                "An OpenTelemetry exporter lacks the token:"
                " set OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20TOKEN"
            )
        elif why.status != 403 and request.path == _TRACES:
            self._say(f"OpenTelemetry traces were refused: {why.detail}")
        if request.content_type == _JSON:
            return web.json_response({"message": why.detail}, status=why.status)
        # A google.rpc.Status, whose second field is its message. Ours need one byte of length.
        message = why.detail.encode()[:127]
        status = bytes([2 << 3 | 2, len(message)]) + message
        return web.Response(body=status, status=why.status, content_type=_PROTOBUF)

    def refuse_grpc(self) -> None:
        self._say(
            "An exporter tried gRPC: set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf,"
            " or use the HTTP exporter where your code names one"
        )

    def _say(self, sentence: str) -> None:
        """Once, since an exporter tries again and again."""
        if sentence not in self._said:
            self._said.add(sentence)
            self._intake.notice(sentence)
            self._intake.problem(self._name, sentence)
