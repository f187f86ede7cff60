"""`opencode://HOST:PORT`."""

from aep_tui.feeds.intake import FeedState, Intake
from aep_tui.feeds.network import Remote
from aep_tui.feeds.opencode.api import Api
from aep_tui.feeds.opencode.channel import ServerChannel
from aep_tui.pacing import task_group


class OpenCodeServer(Remote):
    def __init__(self, address: str, password: str | None = None, label: str = "") -> None:
        super().__init__(address, label)
        self._api = Api(address, password)
        self._channel: ServerChannel | None = None

    async def read(self, intake: Intake, follow: bool) -> None:
        self._channel = self._channel or ServerChannel(self.name, self._api, intake, self.link)
        channel, mirror = self._channel, self._channel.mirror
        async with self._api.events() as events, task_group() as tasks:
            await anext(events, None)
            intake.report(self, FeedState.LOADING)
            async with mirror.turn:
                await mirror.survey()
            if not follow:
                return
            await intake.caught_up(self)
            channel.is_up = True
            try:
                async for event in events:
                    async with mirror.turn:
                        await mirror.hear(event, tasks)
            finally:
                channel.is_up = False
            raise ConnectionError("the other side closed the connection")
