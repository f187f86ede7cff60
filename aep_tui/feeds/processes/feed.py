"""Following the agents' status files. They are few and small, so they are polled."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterable, Sequence

from aep_tui.errors import UserError
from aep_tui.feeds.intake import Feed, Intake
from aep_tui.feeds.processes.statuses import Statuses
from aep_tui.model.session import Session
from aep_tui.model.signs import Signs

_POLL_SECONDS = 0.5


class Processes(Feed):
    def __init__(self, agents: Sequence[Statuses]) -> None:
        super().__init__("agents' processes")
        self.recall: Callable[[Iterable[Session]], Awaitable[None]] | None = None
        """Reads sessions that are only listed."""
        self._agents = agents

    def look(self, signs: Signs) -> None:
        """Once, and without adding any event."""
        for agent in self._agents:
            agent.look(signs)

    def stand_in(self, intake: Intake) -> None:
        """Once, after a look: queue a request for each that is blocked at its own terminal."""
        from aep_tui.feeds.processes.stand_in import StandIn

        for agent in self._agents:
            StandIn(intake, agent.agent, agent.source).review(agent.blocked)

    async def run(self, intake: Intake, *, follow: bool) -> None:
        from aep_tui.feeds.processes.stand_in import StandIn  # a single look starts without it

        stand_ins = [(agent, StandIn(intake, agent.agent, agent.source)) for agent in self._agents]
        self.look(intake.signs)
        while follow and stand_ins:
            await asyncio.sleep(_POLL_SECONDS)
            await self._read_the_blocked(intake)
            self.look(intake.signs)
            # The rest of a backlog may hold the call, or a question that says it better.
            if not intake.starting:
                for agent, stand_in in stand_ins:
                    stand_in.review(agent.blocked)

    async def _read_the_blocked(self, intake: Intake) -> None:
        names = ((agent.source, name) for agent in self._agents for name in agent.blocked)
        listed = filter(None, map(intake.store.listed.get, names))
        if self.recall and (unread := [s for s in listed if s.brief and not s.events]):
            with contextlib.suppress(UserError):  # the person has been told
                await self.recall(unread)
