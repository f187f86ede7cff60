"""What a server has, kept up to date by its events and passed on to the format.

Its events cannot be replayed, so what they may have missed is asked for. The format takes
whatever it is told twice only once.
"""

import asyncio
import time

from aep_tui.feeds.intake import Intake, Stream
from aep_tui.feeds.opencode.api import Api, Declined
from aep_tui.formats.opencode.placing import moment_of
from aep_tui.formats.opencode.stream import OpenCode, passed_on
from aep_tui.formats.values import objects, text, whole
from aep_tui.model.signs import NOTHING_KNOWN, Known, Link, Sign
from aep_tui.protocol import codec
from aep_tui.protocol.event import Record, dig

_MOST_SESSIONS = 200
_WRITING_SECONDS = 1.0
"""A session may ask, or say that it is idle, before it has written down what led to that."""


def now() -> int:
    return int(time.time() * 1000)


class Mirror:
    def __init__(self, api: Api, intake: Intake, stream: Stream, link: Link) -> None:
        self.directories: dict[str, str] = {}
        """Of each session. The server keeps what is running and waiting apart for each."""
        self.busy: set[str] = set()
        self.waiting: dict[str, Record] = {}
        self.turn = asyncio.Lock()
        """Held from asking the server until its reply is passed on, so no event overtakes that."""
        self._api, self._intake, self._stream, self._link = api, intake, stream, link
        self._read_at: dict[str, object] = {}
        self._unfinished: set[str] = set()
        self._ours: set[str] = set()
        """Seen running here. Any other open run may be another process's, in the same database."""

    def tell(self, kind: str, session: str, at: int = 0, **told: object) -> None:
        self._stream.push(codec.encode(passed_on(kind, session, at or now(), **told)) + b"\n")

    async def survey(self) -> None:
        listed = await self._api.get("experimental", "session", limit=str(_MOST_SESSIONS))
        if len(sessions := objects(listed)) == _MOST_SESSIONS and not self._read_at:
            self._intake.notice(f"{self._stream.name}: reading its last {_MOST_SESSIONS} sessions.")
        for info in reversed(sessions):
            name, updated = self._describe(info), dig(info, "time", "updated")
            if self._read_at.get(name) != updated or name in self._unfinished | self._ours:
                await self._read(name)
                self._read_at[name] = updated
        busy, waiting = set[str](), {}
        unsettled = self._unfinished | self._ours
        for directory in {self.directories[name] for name in unsettled}:
            for kind in "permission", "question":
                for request in objects(await self._get(kind, directory=directory)):
                    waiting[text(request.get("id"))] = request
            statuses = await self._get("session", "status", directory=directory)
            if isinstance(statuses, dict):
                busy.update(name for name in statuses if dig(statuses, name, "type") != "idle")
        self.busy, self.waiting = busy & self.directories.keys(), {}
        for name in self._ours - busy:
            await self._read(name)  # it may have ended well since it was read
            self._stop(name)
        for request in waiting.values():
            self._ask(request)
        for name in unsettled:
            self.tell("waiting", name, requests=list(waiting), is_busy=name in busy)
        self._ours = set(self.busy)
        self._sign(self.busy, Known(Sign.ALIVE, time.time()))

    async def hear(self, event: Record, tasks: asyncio.TaskGroup) -> None:
        kind, told = dig(event, "payload", "type"), dig(event, "payload", "properties")
        if not (isinstance(told, dict) and (name := text(told.get("sessionID")))):
            return
        at, _ = moment_of(text(dig(event, "payload", "id")), now())
        if kind in ("session.created", "session.updated"):
            self._describe(told.get("info"))
        elif kind == "session.status":
            await self._change(name, told.get("status"), at, tasks)
        elif kind in ("permission.asked", "question.asked"):
            self._ask(told, can_wait=True)
            tasks.create_task(self._insist(told))
        elif name not in self.directories:
            return
        elif kind in ("permission.replied", "question.replied", "question.rejected"):
            self.waiting.pop(text(told.get("requestID")), None)
            self.tell("replied", name, at, reply=told)
        elif name not in self._ours:
            return  # it is read whole once it runs
        elif kind == "message.updated":
            self.tell("message", name, at, info=told.get("info"))
        elif kind == "message.part.updated":
            self.tell("part", name, at, part=told.get("part"))

    async def _change(self, name: str, status: object, at: int, tasks: asyncio.TaskGroup) -> None:
        if dig(status, "type") == "idle":
            self.busy.discard(name)
            tasks.create_task(self._settle(name))
            return
        if name not in self.directories and not self._describe(await self._get("session", name)):
            return
        if name not in self._ours:  # another process may have added to it
            await self._read(name)
            self._ours.add(name)
            self._sign({name}, Known(Sign.ALIVE, time.time()))
        self.busy.add(name)
        if dig(status, "type") == "retry":
            self.tell("retry", name, at, message=dig(status, "message"))

    async def _settle(self, name: str) -> None:
        await asyncio.sleep(_WRITING_SECONDS)
        async with self.turn:
            if name in self._ours - self.busy:
                self._stop(name)

    def _stop(self, name: str) -> None:
        self._ours.discard(name)
        self.waiting = {key: one for key, one in self.waiting.items() if one["sessionID"] != name}
        self.tell("stopped", name)
        self._sign({name}, NOTHING_KNOWN)

    async def _insist(self, request: Record) -> None:
        """It is shown even if its call never comes."""
        await asyncio.sleep(_WRITING_SECONDS)
        if request.get("id") in self.waiting:
            self._ask(request)

    def _ask(self, request: Record, *, can_wait: bool = False) -> None:
        if (name := text(request.get("sessionID"))) in self.directories:
            self.waiting[text(request.get("id"))] = request
            self.tell("asked", name, request=request, can_wait=can_wait)

    def _describe(self, info: object) -> str:
        if name := text(dig(info, "id")):
            self.directories[name] = text(dig(info, "directory"))
            self.tell("session", name, whole(dig(info, "time", "created")), info=info)
        return name

    async def _read(self, name: str) -> None:
        messages = objects(await self._get("session", name, "message"))
        for message in messages:
            info = message.get("info")
            at = whole(dig(info, "time", "created"))
            self.tell("message", name, at, info=info, parts=message.get("parts"))
        last = dig(messages[-1], "info") if messages else None
        has_ended = dig(last, "error") or dig(last, "finish") == "stop"
        is_over = not last or (has_ended and dig(last, "time", "completed"))
        (self._unfinished.discard if is_over else self._unfinished.add)(name)
        await self._intake.drained()

    async def _get(self, *path: str, **query: str) -> object:
        """A session or a folder that has gone costs only itself."""
        try:
            return await self._api.get(*path, **query)
        except Declined as error:
            self._intake.problem(self._stream.name, f"/{'/'.join(path)} was not read: {error}")
            return None

    def _sign(self, names: set[str], known: Known) -> None:
        self._intake.signs.tell_of_roster(self._link, {(OpenCode.name, n): known for n in names})
