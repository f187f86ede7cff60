"""Telling the person that an agent needs them. A burst is told once, and a backlog not at all."""

import asyncio
import time
from collections.abc import Callable

from aep_tui.control.session_alerts import SessionAlerts
from aep_tui.control.shell_command import ShellCommand
from aep_tui.feeds.intake import Delivery, Intake
from aep_tui.model.journal import NEVER
from aep_tui.model.session import Kind
from aep_tui.protocol import codec
from aep_tui.protocol.event import Event
from aep_tui.protocol.question import Question
from aep_tui.text import one_line

_GATHER_SECONDS = 0.1
_REST_SECONDS = 3.0
_START_SECONDS = 10
"""A source that says nothing for this long has no backlog: what it says next is news."""
_SKEW_SECONDS = 60


class Alerts:
    def __init__(
        self, intake: Intake, command: str | None = None, sessions: SessionAlerts | None = None
    ) -> None:
        """`command` is run for each new request, with the event on its stdin."""
        self._intake = intake
        self._command = ShellCommand("--on-attention", command, intake.notice) if command else None
        self._sessions = sessions
        self._began = time.time()
        self._is_backlog = False
        self._news: list[tuple[Event, bytes]] = []
        self._arrived = asyncio.Event()
        intake.on_delivery.append(self._note)
        intake.on_change.append(self._track_backlog)

    async def run(self, announce: Callable[[str], None]) -> None:
        """`announce` gets a sentence that names who asks, and never what."""
        async with asyncio.TaskGroup() as tasks:
            if self._sessions:
                tasks.create_task(self._sessions.run(announce))
            while True:
                await self._arrived.wait()
                await asyncio.sleep(_GATHER_SECONDS)
                self._news = [item for item in self._news if self._waits(*item)]
                if self._intake.loading:  # the answer may be further on in the backlog
                    continue
                self._arrived.clear()
                news, self._news = self._news, []
                for _, line in news:
                    if self._command:
                        tasks.create_task(self._command.run(line))
                if news:
                    who = one_line(news[0][0].agent, 40)
                    announce(f"{who} needs you" if len(news) == 1 else f"{len(news)} new requests")
                    await asyncio.sleep(_REST_SECONDS)

    async def finish(self) -> None:
        if self._sessions:
            await self._sessions.finish()

    def _track_backlog(self) -> None:
        is_early = time.time() < self._began + _START_SECONDS
        self._is_backlog = self._intake.starting and (self._is_backlog or is_early)

    def _note(self, delivery: Delivery) -> None:
        events, now = [] if delivery.is_past else delivery.fresh.events, time.time()
        for place in [n for n, event in enumerate(events) if event.type == "attention.requested"]:
            if (
                not self._is_backlog
                or self._began < (events[place].timestamp or 0) < now + _SKEW_SECONDS
            ):
                self._news.append((events[place], delivery.fresh.lines[place]))
                self._arrived.set()

    def _waits(self, event: Event, line: bytes) -> bool:
        session = self._intake.store.session_of(event)
        if session is None or session.has_ended:
            return False
        request = session.requests.get(event.id)
        if request and session.is_cut_off(request):
            return False
        hooks = self._intake.store.named_beside(session.name, session.source, Kind.PROMPT)
        if session.kind is Kind.SESSION and any(not hook.has_ended for hook in hooks):
            return False  # a question in a transcript, which the agent's hook has just asked too
        is_open = request.waits(NEVER) if request else session.is_stale
        return is_open and not Question.of(codec.parse(line)).has_expired(
            session.clock(time.time())
        )
