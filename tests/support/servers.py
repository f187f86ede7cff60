"""Real counterparts on loopback: the reference relay, NATS, and a link that can be cut."""

import asyncio
import contextlib
import json
import socket
import subprocess
import sys
import time
import urllib.request

import aiohttp
import nats

from support.events import jsonl
from support.shared import TOOLS

TOKEN = "s3cret-t0ken"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Group(contextlib.ExitStack):
    def add(self, server):
        self.callback(server.stop)
        server.start()
        return server


class Server:
    def __init__(self, command, port, env=None):
        self.port = port
        self._command, self._env = [str(word) for word in command], env

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(self._command, env=self._env, **quiet)
        deadline = time.monotonic() + 180  # the relay installs itself the first time
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.02)
        raise RuntimeError(f"{self._command} did not start")

    def stop(self):
        self.process.terminate()
        self.process.wait()


class Relay(Server):
    def __init__(self, env, token=TOKEN, **limits):
        port = free_port()
        command = [sys.executable, "-B", TOOLS / "reference_relay.py", port, token or ""]
        super().__init__(command, port, env | {k: str(v) for k, v in limits.items()})
        self.url, self.token = f"http://127.0.0.1:{port}", token

    def post(self, events):
        for start in range(0, len(events), 5000):
            assert post(self.url, self.token, jsonl(events[start : start + 5000])) == 202


class Nats(Server):
    def __init__(self, program, folder, token=None):
        port = free_port()
        command = [program, "-js", "-a", "127.0.0.1", "-p", port, "-sd", folder]
        super().__init__(command + (["--auth", token] if token else []), port)
        self.url, self._token = f"nats://127.0.0.1:{port}", token

    @contextlib.asynccontextmanager
    async def jetstream(self):
        async with await nats.connect(self.url, token=self._token) as client:
            yield client.jetstream()

    async def publish(self, events, stream="AEP", holds="aep.>", subject="aep.events"):
        async with self.jetstream() as jetstream:
            await jetstream.add_stream(name=stream, subjects=[holds])
            for event in events:
                await jetstream.publish(subject, json.dumps(event).encode())


def post(url, token, body):
    headers = {"AEP-Version": "0.1", "Content-Type": "application/x-ndjson"}
    request = urllib.request.Request(f"{url}/events", body, headers | bearer(token))
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        return reply.status


def bearer(token):
    return {"Authorization": f"Bearer {token}"} if token else {}


class Emitter:
    """An agent on a WebSocket, whose every move the test makes."""

    def __init__(self, url, agent, token=TOKEN, accepts=("control.attention.respond",), window=10):
        self.commands = []
        self._url, self._token = url, token
        self._hello = {
            "type": "hello",
            "versions": ["0.1"],
            "role": "emitter",
            "identity": {"agent": agent.agent},
            "capabilities": {"control": {"accepts": accepts, "ack_window_ms": window * 1000}},
        }

    async def __aenter__(self):
        self._client = aiohttp.ClientSession(headers=bearer(self._token))
        self.socket = await self._client.ws_connect(f"{self._url}/socket")
        await self.socket.send_json(self._hello)
        assert (await self.socket.receive_json())["type"] == "hello"
        self._pongs = asyncio.Queue()
        self._listening = asyncio.create_task(self._listen())
        return self

    async def __aexit__(self, *_):
        await self.socket.close()
        await self._listening
        await self._client.close()

    async def send(self, *events):
        """Returns once the other side has taken them."""
        for event in (*events, {"type": "ping"}):
            await self.socket.send_json(event)
        await self._pongs.get()

    async def _listen(self):
        async for message in self.socket:
            received = json.loads(message.data)
            if received["type"] == "pong":
                self._pongs.put_nowait(None)
            elif "." in received["type"]:
                self.commands.append(received)


class Cable:
    """A TCP link to a port, which a test can cut or freeze, of `rate` bytes a second."""

    def __init__(self, port, rate=None):
        self._rate, self.moved = rate, 0
        self._target, self.port = port, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.flowing = asyncio.Event()
        self._writers = []

    async def __aenter__(self):
        await self.plug()
        return self

    async def __aexit__(self, *_):
        self.cut()

    async def plug(self):
        self.flowing.set()
        self._server = await asyncio.start_server(self._join, "127.0.0.1", self.port)

    def cut(self):
        self._server.close()
        self.flowing.set()
        while self._writers:
            self._writers.pop().transport.abort()

    async def _join(self, reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._target)
        if self._rate:  # or the kernel's buffer grows until it holds a whole backlog
            far_writer.get_extra_info("socket").setsockopt(
                socket.SOL_SOCKET, socket.SO_RCVBUF, 2**17
            )
        self._writers += [writer, far_writer]
        await asyncio.gather(self._carry(reader, far_writer), self._carry(far_reader, writer))

    async def _carry(self, reader, writer):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while chunk := await reader.read(2**16):
                await self.flowing.wait()
                writer.write(chunk)
                self.moved += len(chunk)
                await writer.drain()
                if self._rate:
                    await asyncio.sleep(len(chunk) / self._rate)
