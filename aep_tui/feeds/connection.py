"""What the end of a pipe or a connection says of the sessions that came by it.

An agent holds its own for as long as it lives. But `cat` has one too, and so has a script that
connects for each event, and their ends say nothing. They differ in not staying.
"""

import asyncio
import time

from aep_tui.model.signs import NOTHING_KNOWN, Known, Link, Sign, Signs

HELD_SECONDS = 1.0
_COPY_RATE = 2**20
"""In bytes a second. The time that a copy would take is not time for which it stayed."""
_NEWS_SECONDS = 5
_TICKS = 5


class Connection:
    def __init__(self, signs: Signs, agent: str | None = None, *, is_pipe: bool = False) -> None:
        """An agent is told to connect to us, but a pipe's writer may be anything."""
        self.link = Link(agent=agent)
        self._signs = signs
        self._is_pipe = is_pipe
        self._opened = time.time()
        self._timer: asyncio.TimerHandle | None = None
        self._size = 0
        self._has_stayed = False

    def count(self, chunk: bytes) -> bytes:
        """An empty one is the end, though what came before may take long to be taken in."""
        self._size += len(chunk)
        if not chunk:
            self._stop()
        elif self._timer is None:
            self._tick(0)
        return chunk

    def close(self, *, is_broken: bool = False, is_tunnel: bool = False) -> None:
        """`is_broken` if its writer did not mean to end it. `is_tunnel` if that was no agent."""
        now = self.link.closed = time.time()
        self._stop()
        if not (self._has_stayed or is_broken):
            known = NOTHING_KNOWN
        elif is_tunnel or (self._is_pipe and self.link.oldest < self._opened - _NEWS_SECONDS):
            # What brings events from before its own time, as `tail -F` does, is not their author.
            known = Known(Sign.UNREACHABLE, now, detail="its source has ended")
        else:
            known = Known(Sign.DEAD, now, detail="its connection closed")
        self._signs.tell_of_link(self.link, known)

    def _tick(self, stayed: float) -> None:
        """By ticks and not by the clock, or a pause of our own would pass for its staying."""
        self._has_stayed = stayed >= HELD_SECONDS + self._size / _COPY_RATE
        if not self._has_stayed:
            step = HELD_SECONDS / _TICKS
            self._timer = asyncio.get_running_loop().call_later(step, self._tick, stayed + step)
        elif not self._is_pipe:
            self._signs.tell_of_link(self.link, Known(Sign.ALIVE, self._opened))

    def _stop(self) -> None:
        if self._timer:
            self._timer.cancel()
