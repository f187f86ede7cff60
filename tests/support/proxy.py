"""HTTP servers on loopback: any handler, and a proxy that shows only part of a relay."""

import contextlib

import aiohttp
from aiohttp import web

from support.servers import free_port


@contextlib.asynccontextmanager
async def serving(handle):
    """Yields its port."""
    runner = web.ServerRunner(web.Server(handle, handler_cancellation=True), shutdown_timeout=0.01)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port := free_port()).start()
    try:
        yield port
    finally:
        await runner.cleanup()


@contextlib.asynccontextmanager
async def sse_only(relay, paths=None, names_socket=False, ignores=()):
    """`paths` maps ours to the relay's, and `ignores` are terms that it leaves out of a query."""
    paths = paths or {path: path for path in ("/events", "/stream", "/healthz")}

    async def handle(request):
        if request.path not in paths:
            return web.Response(status=404)
        query = {key: value for key, value in request.query.items() if key not in ignores}
        passed = {
            k: v for k, v in request.headers.items() if k in ("Authorization", "Last-Event-ID")
        }
        url = relay.url + paths[request.path]
        async with client.get(url, params=query, headers=passed) as reply:
            if reply.ok and request.path == "/events" and not names_socket:
                del (document := await reply.json())["endpoints"]["socket"]
                return web.json_response(document)
            response = web.StreamResponse(status=reply.status)
            response.content_type = reply.content_type
            with contextlib.suppress(OSError, aiohttp.ClientError):
                await response.prepare(request)
                async for chunk in reply.content.iter_any():
                    await response.write(chunk)
            return response

    async with aiohttp.ClientSession() as client, serving(handle) as port:
        yield port
