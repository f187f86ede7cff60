"""Sending commands through a relay, and asking it who would get them."""

import asyncio
import time
from collections.abc import Callable

from aep_tui.feeds.channel import Channel
from aep_tui.feeds.connection import HELD_SECONDS
from aep_tui.feeds.intake import Intake
from aep_tui.feeds.relay.endpoint import Endpoint
from aep_tui.feeds.relay.history import History
from aep_tui.feeds.relay.link import Link
from aep_tui.model import signs
from aep_tui.model.signs import NOTHING_KNOWN, Known, Sign
from aep_tui.protocol.commands import Command
from aep_tui.protocol.frames import Claim

_REFUSAL_SECONDS = 60.0
"""A relay refuses at once or never, and a link that is silent for half of this is replaced."""


class RelayChannel(Channel):
    def __init__(self, name: str, endpoint: Endpoint, intake: Intake, link: signs.Link) -> None:
        super().__init__(name)
        self.live: Link | None = None
        self.history = History(endpoint, intake.open(name, self, link, again=True), intake)
        self._signs, self._link = intake.signs, link
        self._listed_at = 0.0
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
        self._tell_who_is_there(roster)
        return list(roster)

    def _tell_who_is_there(self, roster: dict[str, list[Claim]]) -> None:
        """One that was there only for a moment may be a script that connects for each event."""
        now = time.time()
        before = {key: known for key, (known, _) in self._link.roster.items()}
        there = {(claim.agent, name) for name, claims in roster.items() for claim in claims}
        were = {key for key, known in before.items() if known.sign is Sign.ALIVE}
        news = dict.fromkeys(there - were, Known(Sign.ALIVE, now))
        for key in were - there:
            has_stayed = self._listed_at - (before[key].since or 0) >= HELD_SECONDS
            left = Known(Sign.DEAD, now, detail="it left the relay")
            news[key] = left if has_stayed and self._roster is not None else NOTHING_KNOWN
        self._listed_at = now
        self._signs.tell_of_roster(self._link, news)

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
        asyncio.get_running_loop().call_later(_REFUSAL_SECONDS, self.refusals.pop, command.id, None)
        await self.live.send_line(command.line)
