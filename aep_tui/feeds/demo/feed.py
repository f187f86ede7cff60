"""The demo in real time. It is a feed like any other, and takes commands like any agent."""

import asyncio
import contextlib
import random
import time
from collections.abc import Callable
from itertools import cycle

from aep_tui.feeds.channel import Channel
from aep_tui.feeds.demo import cast
from aep_tui.feeds.demo.actor import Actor
from aep_tui.feeds.intake import Feed, FeedState, Intake
from aep_tui.model.signs import Link
from aep_tui.protocol import codec
from aep_tui.protocol.commands import Command
from aep_tui.protocol.event import CANCEL, INSTRUCT, PAUSE, RESPOND, RESUME, Record
from aep_tui.protocol.frames import Claim

_ACCEPTS = frozenset({RESPOND, CANCEL, PAUSE, RESUME})
_STEERABLE = ("claude-code", "codex")


class _Agent:
    """Plays one story, on a connection of its own."""

    def __init__(self, part: cast.Part, session: str, intake: Intake, channel: Channel) -> None:
        self.actor = Actor(part.role, session, time.time() - part.head_start)
        self.commands: asyncio.Queue[Record] = asyncio.Queue()
        self._story = part.story(self.actor)
        self._until: float | None = None
        """When its next step is due, unless the story is over."""
        self._link, self._signs = Link(), intake.signs
        self._stream = intake.open("a simulated fleet", channel, self._link)

    def catch_up(self) -> None:
        """Do all that it would have done by now."""
        self.actor.begin()
        self._step(None)
        while self._until and self._until <= time.time() and not self.actor.is_paused:
            self.actor.clock = self._until
            self._step(None)

    async def play(self) -> None:
        while self._until:
            self.flush()
            command = await self._wait(self._until)
            if command and command["type"] == CANCEL:
                self.actor.cancel(command)
                break
            self._step(command)
        self.flush()

    def flush(self, most: int | None = None) -> None:
        events, self.actor.outbox[:most] = self.actor.outbox[:most], []
        self._stream.push(b"".join(codec.encode(event) + b"\n" for event in events))
        self._signs.tell_of_link(self._link, self.actor.link)

    def _step(self, command: Record | None) -> None:
        self._until = None
        with contextlib.suppress(StopIteration):
            self._until = self._story.send(command) + self.actor.clock

    async def _wait(self, until: float) -> Record | None:
        """Let time pass. Returns the command that cut it short, if one did."""
        actor = self.actor
        while actor.is_paused or until > time.time():
            try:
                async with asyncio.timeout(None if actor.is_paused else until - time.time()):
                    command = await self.commands.get()
            except TimeoutError:
                break
            actor.clock = time.time()
            actor.accept(command)
            self.flush()
            if command["type"] == CANCEL or command.get("subject", "") == actor.asking:
                return command
        actor.clock = max(until, actor.clock)
        return None


class _Switchboard(Channel):
    lossy = False

    def __init__(self) -> None:
        super().__init__("the demo")
        self.agents: dict[str, _Agent] = {}

    def claims(self, session: str) -> list[Claim]:
        if (agent := self.agents.get(session)) is None:
            return []
        name = agent.actor.role.agent
        return [
            Claim(name, _ACCEPTS | {agent.actor.own(INSTRUCT)} if name in _STEERABLE else _ACCEPTS)
        ]

    async def send(self, command: Command, refused: Callable[[str, str], None]) -> None:
        self.agents[command.session].commands.put_nowait(codec.parse(command.line))


class Demo(Feed):
    def __init__(self) -> None:
        super().__init__("a simulated fleet", "demo")
        self._switchboard = _Switchboard()
        self._random = random.Random(7)

    async def run(self, intake: Intake, *, follow: bool) -> None:
        intake.report(self, FeedState.LOADING)
        agents = [self._cast(part, intake) for part in cast.OPENING]
        past = [(event["time"], agent) for agent in agents for event in agent.actor.outbox]
        for _, agent in sorted(past, key=lambda item: item[0]):
            agent.flush(1)
        await intake.caught_up(self)
        async with asyncio.TaskGroup() as group:
            for agent in agents:
                group.create_task(self._play(agent))
            for wait, part in cycle(cast.LATER):
                await asyncio.sleep(wait)
                if all(one.actor.role != part.role for one in self._switchboard.agents.values()):
                    group.create_task(self._play(self._cast(part, intake)))

    def _cast(self, part: cast.Part, intake: Intake) -> _Agent:
        session = f"s_{self._random.getrandbits(32):08x}"
        agent = self._switchboard.agents[session] = _Agent(part, session, intake, self._switchboard)
        agent.catch_up()
        return agent

    async def _play(self, agent: _Agent) -> None:
        await agent.play()
        del self._switchboard.agents[agent.actor.writer.session]
