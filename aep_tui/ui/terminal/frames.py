"""When to paint: at once after a quiet spell, and less often the more that painting costs."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Awaitable, Callable
from enum import Enum, auto
from time import monotonic

from aep_tui.ui.terminal.driver import Traffic

_SHARE_OF_CPU = 0.03
_BYTES_PER_SECOND = 8_000
_SHORTEST, _ANIMATION, _LULL, _TICK, _LONGEST = 0.06, 0.1, 0.15, 1.0, 2.0
_NEWS_SECONDS, _NEWS_IN_A_ROW = 5.0, 3
"""News gets an early frame so often, and at first so many times. Constant change is no news."""
_ASKED_SECONDS, _MOST_ASKED = 30.0, 20
"""More requests than this, in that time, are more than a person could answer."""
SLOW_TICK = 30.0
"""For how long each session has been quiet."""


class Tempo(Enum):
    STILL = auto()
    TICKING = auto()
    """Clocks on the screen are running."""
    PLAYING = auto()
    LOADING = auto()
    FLOODED = auto()
    """More is arriving than anyone can read, so frames are rationed for the sake of SSH."""


class Frames:
    def __init__(self, traffic: Traffic) -> None:
        self.count = 0
        self.tempo = Tempo.STILL
        self._traffic = traffic
        self._news_paid_until = 0.0
        self._asked_at = deque[float](maxlen=_MOST_ASKED)
        self._wanted = asyncio.Event()
        self._urgent = asyncio.Event()

    def request(self) -> None:
        self._wanted.set()

    def hurry(self) -> None:
        """For what the person did or must see, whatever it costs."""
        self._wanted.set()
        self._urgent.set()

    def hurry_for_request(self) -> None:
        """Somebody waits for the person. A flood of requests is not painted one by one."""
        now, earlier = monotonic(), self._asked_at
        if len(earlier) < _MOST_ASKED or earlier[0] < now - _ASKED_SECONDS:
            self.hurry()
        earlier.append(now)

    async def run(
        self,
        paint: Callable[[], Awaitable[float]],
        tempo: Callable[[], Tempo],
        has_news: Callable[[], bool],
    ) -> None:
        """`paint` returns the processor time that it took. News cuts a rest short."""
        written = 0
        while True:
            if self._traffic.is_stalled:  # frames would only pile up; events are still taken in
                await asyncio.sleep(_ANIMATION)
                continue
            self._wanted.clear()
            self._urgent.clear()
            cost = await paint()
            self.count += 1
            await _wait(self._urgent, _SHORTEST)
            spent, written = self._traffic.written - written, self._traffic.written
            now = self.tempo = tempo()
            if now in (Tempo.LOADING, Tempo.PLAYING):
                interval = _ANIMATION if now is Tempo.PLAYING else _ANIMATION * 2.5
                await _wait(self._urgent, max(interval, cost * 8) - _SHORTEST)
                continue
            rest = cost / _SHARE_OF_CPU
            if now is Tempo.FLOODED:
                rest = max(rest, _TICK / 2, spent / _BYTES_PER_SECOND)
            await self._rest(min(rest, _LONGEST) - _SHORTEST, has_news)
            await _wait(self._wanted, SLOW_TICK if now is Tempo.STILL else _TICK - _SHORTEST)

    async def _rest(self, seconds: float, has_news: Callable[[], bool]) -> None:
        """Cut short once the changes stop, so that the last of them is never kept waiting."""
        while seconds > 0 and self._wanted.is_set() and not self._urgent.is_set():
            self._wanted.clear()
            await _wait(self._urgent, min(seconds, _LULL))
            seconds -= _LULL
            if seconds <= 0 or not self._wanted.is_set() or self._hears(has_news):
                self._wanted.set()
                return

    def _hears(self, has_news: Callable[[], bool]) -> bool:
        now = monotonic()
        if self._news_paid_until > now + _NEWS_SECONDS * (_NEWS_IN_A_ROW - 1) or not has_news():
            return False
        self._news_paid_until = max(self._news_paid_until, now) + _NEWS_SECONDS
        return True


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
