"""Sending commands through a relay, and asking it who would get them."""

import asyncio
from collections.abc import Callable

from aep_tui.feeds.channel import Channel
from aep_tui.feeds.intake import Intake
from aep_tui.feeds.relay.endpoint import Endpoint
from aep_tui.feeds.relay.history import History
from aep_tui.feeds.relay.link import Link
from aep_tui.protocol.commands import Command
from aep_tui.protocol.frames import Claim


class RelayChannel(Channel):
    def __init__(self, name: str, endpoint: Endpoint, intake: Intake) -> None:
        super().__init__(name)
        self.live: Link | None = None
        self.history = History(endpoint, intake.open(name, self, again=True), intake)
        self._endpoint = endpoint
        self.one_query = asyncio.Lock()
        self.refusals: dict[object, Callable[[str, str], None]] = {}
        self._roster: dict[str, list[Claim]] | None = None

    def obstacle(self) -> str | None:
        if not self._endpoint.has_token:
            return f"Commands need a token: start {self.name} with one, and set AEP_TOKEN."
        return None if self.live else f"{self.name} is not connected just now."

    def claims(self, session: str) -> list[Claim] | None:
        return None if self._roster is None else self._roster.get(session, [])

    async def read_roster(self) -> list[str]:
        entries = await (await self._endpoint.link()).roster()
        roster: dict[str, list[Claim]] = {}
        for entry in entries or ():
            claim = Claim.of(entry.get("agent"), entry.get("control"))
            roster.setdefault(entry["session"], []).append(claim)
        self._roster = None if entries is None else roster
        return list(roster)

    async def refresh(self, session: str) -> None:
        # Shielded, because a reply left half read would be taken for the next one's.
        await asyncio.shield(self._refresh(session))

    async def _refresh(self, session: str) -> None:
        async with self.one_query:
            if self.live is None:
                raise ConnectionError("the relay is not connected")
            # In this order, whoever is in the roster has had their events seen.
            await self.read_roster()
            await self.history.fetch_whole(session)

    async def send(self, command: Command, refused: Callable[[str, str], None]) -> None:
        if self.live is None:
            raise ConnectionError("the relay is not connected")
        self.refusals[command.id] = refused
        await self.live.send_line(command.line)
