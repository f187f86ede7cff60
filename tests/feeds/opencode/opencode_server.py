"""The real OpenCode, sealed off, with its server brought out to a port of ours."""

import asyncio
import contextlib
import json
import subprocess
import sys
from base64 import b64encode
from pathlib import Path

import aiohttp
from support.agents import START_SECONDS
from support.shared import TOOLS

from aep_tui.feeds.opencode.feed import OpenCodeServer

sys.path.append(str(TOOLS))
from bridge import bridge

PASSWORD = "open-sesame"


def sealed(home, steps, *options):
    """The command, up to OpenCode's own arguments."""
    (script := home.with_name(f"steps-{len(steps)}.json")).write_text(json.dumps(steps))
    return [sys.executable, TOOLS / "real_agent.py", "opencode", home, script, *options, "--"]


class Server:
    def __init__(self, home, steps, environment):
        self.home, self.project, self._environment = home, home / "project", environment
        self.project.mkdir(parents=True, exist_ok=True)
        (self.project / "opencode.json").write_text('{"permission": {"bash": "ask"}}')
        self._socket = str(home / "run/server")
        inner = f"{Path(sys.executable).resolve()} {TOOLS}/bridge.py {self._socket} 4096"
        options = "--beside", inner, "--env", f"OPENCODE_SERVER_PASSWORD={PASSWORD}"
        self._command = [*sealed(home, steps, *options), "serve", "--port", "4096"]

    def start(self):
        self._process = subprocess.Popen(
            self._command, env=self._environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
        )
        assert any(b"listening" in line for line in self._process.stdout)

    def kill(self):
        self._process.kill()
        self._process.communicate(timeout=START_SECONDS)

    @contextlib.asynccontextmanager
    async def reached(self):
        door = await bridge("0", self._socket)
        self.port = door.sockets[0].getsockname()[1]
        self.address = f"opencode://127.0.0.1:{self.port}"
        with contextlib.closing(door):
            yield self

    def feed(self, password=PASSWORD):
        return OpenCodeServer(self.address, password)

    async def call(self, path, body=None):
        """As another client would."""
        headers = {"Authorization": f"Basic {b64encode(f'opencode:{PASSWORD}'.encode()).decode()}"}
        method, url = "GET" if body is None else "POST", f"http://127.0.0.1:{self.port}{path}"
        async with aiohttp.request(method, url, json=body, headers=headers) as response:
            assert response.ok
            return json.loads(await response.read() or "null")

    async def prompt(self, words="tidy up"):
        session = (await self.call("/session", {"title": words}))["id"]
        parts = [{"type": "text", "text": words}]
        await self.call(f"/session/{session}/prompt_async", {"parts": parts})
        return session

    async def waiting(self, session, kind="permission"):
        async with asyncio.timeout(60):
            while not (
                found := [r for r in await self.call(f"/{kind}") if r["sessionID"] == session]
            ):
                await asyncio.sleep(0.05)
        return found[0]["id"]

    @property
    def last_shown(self):
        """The last result of a tool that the model was given."""
        lines = map(json.loads, (self.home / "model.jsonl").read_text().splitlines())
        return [shown["content"] for line in lines for shown in line["shown"]][-1]
