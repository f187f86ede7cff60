"""A POST's body, unpacked under a limit. aiohttp would unpack all of one that we have refused."""

import zlib

from aiohttp import web

from aep_tui.pacing import Pacer
from aep_tui.protocol.compression import Damaged, Inflater

_ENCODINGS = ("identity", "gzip", "zstd", "deflate")
_MAGIC_BYTES = 4


class Refused(Exception):
    """A request that is not taken. `error` is AEP's name for why."""

    def __init__(self, status: int, error: str, detail: str) -> None:
        super().__init__(detail)
        self.status, self.error, self.detail = status, error, detail


async def read_body(request: web.BaseRequest, limit: int) -> bytes:
    """The limit holds both before it is unpacked and after."""
    encoding = request.headers.get("Content-Encoding", "").lower() or "identity"
    if encoding not in _ENCODINGS:
        raise Refused(415, "unsupported-media-type", "compress with gzip, or not at all")
    _hold_to(limit, request.content_length or 0)
    body = bytearray()
    try:
        async for chunk in request.content.iter_any():
            body += chunk
            _hold_to(limit, len(body))
        if encoding == "deflate":  # it has no magic number to be known by
            return await _unpack(_deflated(body, limit), limit)
        return await _unpack(bytes(body), limit)
    except (Damaged, zlib.error, web.RequestPayloadError, ConnectionError):
        raise Refused(400, "invalid-event", "the body is damaged or cut short") from None


def _deflated(packed: bytearray, limit: int) -> bytes:
    plain = (member := zlib.decompressobj()).decompress(packed, limit + 1)
    _hold_to(limit, len(plain))
    if not member.eof:
        raise Damaged
    return plain


async def _unpack(packed: bytes, limit: int) -> bytes:
    if not _is_packed(packed):
        return packed
    inflater, pacer, body = Inflater(), Pacer(), bytearray()
    for plain in inflater.feed(packed):
        body += plain
        _hold_to(limit, len(body))
        await pacer.breathe()
    # Whoever reads the body would unpack a second layer, with no limit.
    if inflater.cut_short or _is_packed(body):
        raise Damaged
    return bytes(body)


def _is_packed(body: bytes | bytearray) -> bool:
    head = bytes(body[:_MAGIC_BYTES])
    return b"".join(Inflater().feed(head)) != head


def _hold_to(limit: int, size: int) -> None:
    if size > limit:
        raise Refused(413, "payload-too-large", f"at most {limit} bytes")
