"""Telling the person that a session is in trouble, or has handed the turn back."""

import asyncio
import contextlib
import math
import time
from collections import Counter
from collections.abc import Callable

from aep_tui.config import Config
from aep_tui.control.shell_command import ShellCommand
from aep_tui.feeds.intake import Intake
from aep_tui.masking import mask_json, mask_text
from aep_tui.pacing import drive
from aep_tui.protocol import codec
from aep_tui.query.alerting.lookout import Alert, Lookout
from aep_tui.query.alerting.wishes import Reason
from aep_tui.query.roll import records_of
from aep_tui.text import one_line

_SHARE_OF_CPU = 0.005
_SHORTEST_REST, _LONGEST_REST = 0.5, 5.0
_LONGEST_WAIT = 30
"""Timers stand still while the machine sleeps."""
_BURST_SECONDS = 3.0
_LINGER_SECONDS = 3
"""Long enough to learn that an agent whose stream has ended is not coming back."""
_WORDS = {
    # For one session, and after a number of them.
    Reason.GONE: ("has gone", "gone"),
    Reason.FAILED: ("has failed", "failed"),
    Reason.LOOPING: ("is looping", "looping"),
    Reason.STUCK: ("is stuck", "stuck"),
    Reason.COST: ("is over budget", "over budget"),
    Reason.CONTEXT: ("is short of context", "short of context"),
    Reason.IDLE: ("has finished its turn", "finished"),
}


class SessionAlerts:
    def __init__(self, intake: Intake, config: Config, command: str | None = None) -> None:
        """`command` is run for each alert, with the session's facts on its stdin."""
        self._intake = intake
        self._lookout = Lookout(intake.store, intake.signs, config.thresholds, config.alerts)
        self._command = ShellCommand("--on-alert", command, intake.notice) if command else None
        self._changed = asyncio.Event()
        self._unannounced: list[Alert] = []
        self._quiet_until = 0.0
        self._is_ending = False
        self._ended = asyncio.Event()
        intake.on_change.append(self._changed.set)

    async def run(self, announce: Callable[[str], None]) -> None:
        """`announce` gets a sentence that says who and why, and nothing of their work."""
        async with asyncio.TaskGroup() as commands:
            while await self._wait():
                began = time.thread_time()
                try:
                    for alert in await drive(self._lookout.look(time.time())):
                        self._unannounced.append(alert)
                        if self._command:
                            commands.create_task(self._command.run(self._line(alert)))
                    self._announce(announce)
                except Exception as error:
                    self._intake.mishap("alerts", error)
                rest = (time.thread_time() - began) / _SHARE_OF_CPU
                await asyncio.sleep(min(max(rest, _SHORTEST_REST), _LONGEST_REST))
        self._ended.set()

    async def finish(self) -> None:
        """The sources have ended. Wait until their last events have been told of."""
        self._is_ending = True
        self._changed.set()
        await self._ended.wait()

    async def _wait(self) -> bool:
        """Until there is something to look at, and no backlog is half read. False at the end."""
        while (seconds := self._due() - time.time()) > 0 or self._intake.loading:
            if self._is_ending and seconds > _LINGER_SECONDS:
                return False
            is_timed = not self._intake.loading and seconds < math.inf
            self._changed.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(min(seconds, _LONGEST_WAIT) if is_timed else None):
                    await self._changed.wait()
        if self._intake.behind:
            await self._intake.drained()
        return True

    def _due(self) -> float:
        return min(self._lookout.due, self._quiet_until if self._unannounced else math.inf)

    def _announce(self, announce: Callable[[str], None]) -> None:
        if self._unannounced and time.time() >= self._quiet_until:
            alerts, self._unannounced = self._unannounced, []
            self._quiet_until = time.time() + _BURST_SECONDS
            announce(self._sentence(alerts))

    def _sentence(self, alerts: list[Alert]) -> str:
        if (total := len(alerts) + sum(alert.others for alert in alerts)) > len(alerts):
            return f"{total} alerts during sleep"
        if total > 1:
            counts = Counter(alert.reason for alert in alerts)
            return ", ".join(f"{counts[one]} {_WORDS[one][1]}" for one in Reason if counts[one])
        session, reason, _ = alerts[0]
        project = self._lookout.states.about(session).project
        who = " in ".join(one_line(mask_text(n)[0], 30) for n in (session.agent, project) if n)
        return f"{who} {_WORDS[reason][0]}"

    def _line(self, alert: Alert) -> bytes:
        facts = next(records_of(self._lookout.states, alert.session, None))
        return mask_json(codec.encode({"alert": alert.reason, "others": alert.others, **facts}))[0]
