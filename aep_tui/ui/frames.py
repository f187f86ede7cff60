"""When to paint: at once after a quiet spell, and less often the more that painting costs."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from time import monotonic

from aep_tui.ui.driver import Traffic

_SHARE_OF_CPU = 0.04
_BYTES_PER_SECOND = 10_000
_BURST_BYTES = 40_000
_SHORTEST, _LONGEST = 0.03, 1.0
_ANIMATION = 0.1


class Frames:
    def __init__(self, traffic: Traffic) -> None:
        self.count = 0
        self._traffic = traffic
        self._wanted = asyncio.Event()
        self._urgent = asyncio.Event()

    def request(self) -> None:
        self._wanted.set()

    def hurry(self) -> None:
        """For what the person did or must see, whatever it costs."""
        self._wanted.set()
        self._urgent.set()

    async def run(
        self,
        paint: Callable[[], Awaitable[float]],
        is_ticking: Callable[[], bool],
        is_animating: Callable[[], bool],
    ) -> None:
        """`paint` returns the processor time that it took."""
        traffic, allowance, written, then = self._traffic, _BURST_BYTES, 0, monotonic()
        while True:
            self._wanted.clear()
            self._urgent.clear()
            if traffic.is_stalled:  # frames would only pile up; events are still taken in
                await asyncio.sleep(_ANIMATION)
                continue
            cost = await paint()
            self.count += 1
            await _wait(self._urgent, _SHORTEST)
            earned = (monotonic() - then) * _BYTES_PER_SECOND
            allowance = min(allowance + int(earned), _BURST_BYTES) - (traffic.written - written)
            allowance, written, then = (
                max(allowance, -_BURST_BYTES // 2),
                traffic.written,
                monotonic(),
            )
            if is_animating():
                await _wait(self._urgent, max(_ANIMATION, cost * 8) - _SHORTEST)
                continue
            rest = max(min(cost / _SHARE_OF_CPU, _LONGEST), -allowance / _BYTES_PER_SECOND)
            await _wait(self._urgent, rest - _SHORTEST)
            await _wait(self._wanted, 1.0 if is_ticking() else None)


async def _wait(event: asyncio.Event, seconds: float | None) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
