"""The demo in real time. It is a feed like any other, and takes commands like any agent."""

import asyncio
import contextlib
import random
import time
from collections.abc import Callable, Iterator
from itertools import count

from aep_tui.feeds.channel import Channel
from aep_tui.feeds.demo import stories
from aep_tui.feeds.demo.actor import Actor, Story
from aep_tui.feeds.intake import Feed, FeedState, Intake, Stream
from aep_tui.protocol import codec
from aep_tui.protocol.commands import Command
from aep_tui.protocol.event import CANCEL, PAUSE, RESPOND, RESUME, Record
from aep_tui.protocol.frames import Claim

_ACCEPTS = frozenset({RESPOND, CANCEL, PAUSE, RESUME})


class _Agent:
    """Plays one story in real time."""

    def __init__(self, actor: Actor, story: Story, stream: Stream) -> None:
        self.actor = actor
        self._story = story
        self._stream = stream
        self.commands: asyncio.Queue[Record] = asyncio.Queue()
        self._is_paused = False

    async def play(self, head_start: float) -> None:
        """The first `head_start` seconds of the story have already happened."""
        actor, command = self.actor, None
        actor.clock = time.time() - head_start
        with contextlib.suppress(StopIteration):
            while True:
                seconds = self._story.send(command)
                self._flush()
                command = await self._wait(actor.clock + seconds)
                if command and command["type"] == CANCEL:
                    actor.cancel(command)
                    break
        self._flush()

    async def _wait(self, until: float) -> Record | None:
        """Let time pass. Returns the command that cut it short, if one did."""
        actor = self.actor
        while self._is_paused or until > time.time():
            try:
                async with asyncio.timeout(None if self._is_paused else until - time.time()):
                    command = await self.commands.get()
            except TimeoutError:
                break
            actor.clock = time.time()
            actor.emit("control.accepted", {}, cause=command["id"])
            if command["type"] in (PAUSE, RESUME):
                self._is_paused = command["type"] == PAUSE
                status = {"message": "paused" if self._is_paused else "resumed"}
                actor.emit("progress.status", status, cause=command["id"])
            self._flush()
            if command["type"] == CANCEL or command.get("subject", "") == actor.asking:
                return command
        actor.clock = max(until, actor.clock)
        return None

    def _flush(self) -> None:
        events, self.actor.outbox[:] = self.actor.outbox[:], []
        self._stream.push(b"".join(codec.encode(event) + b"\n" for event in events))


class _Switchboard(Channel):
    lossy = False

    def __init__(self) -> None:
        super().__init__("the demo")
        self.agents: dict[str, _Agent] = {}

    def claims(self, session: str) -> list[Claim]:
        agent = self.agents.get(session)
        return [Claim(agent.actor.writer.agent, _ACCEPTS)] if agent else []

    async def send(self, command: Command, refused: Callable[[str, str], None]) -> None:
        self.agents[command.session].commands.put_nowait(codec.parse(command.line))


class Demo(Feed):
    def __init__(self) -> None:
        super().__init__("a simulated fleet", "demo")
        self._switchboard = _Switchboard()
        self._random = random.Random(7)

    async def run(self, intake: Intake, *, follow: bool) -> None:
        stream = intake.open(self.name, self._switchboard)
        intake.report(self, FeedState.LIVE)
        async with asyncio.TaskGroup() as group:
            for delay, head_start, (host, agent, story) in self._schedule():
                await asyncio.sleep(delay)
                actor = Actor(host, agent, f"s_{self._random.getrandbits(16):04x}")
                group.create_task(self._play(_Agent(actor, story(actor), stream), head_start))

    def _schedule(self) -> Iterator[tuple[float, float, stories.Casting]]:
        yield from stories.OPENING
        for turn in count():
            yield self._random.uniform(30, 50), 0, stories.LATER[turn % len(stories.LATER)]

    async def _play(self, agent: _Agent, head_start: float) -> None:
        self._switchboard.agents[agent.actor.writer.session] = agent
        await agent.play(head_start)
        del self._switchboard.agents[agent.actor.writer.session]
