"""How a feed waits before it tries again, and what it remembers of being down."""

import asyncio
import random
from contextlib import suppress
from time import monotonic, time

_FIRST_DELAY, _LONGEST_DELAY = 0.25, 10.0


class Backoff:
    def __init__(self, first: float = _FIRST_DELAY, longest: float = _LONGEST_DELAY) -> None:
        self.error = ""
        """The last one, which is kept when the feed comes back."""
        self.error_at = 0.0
        self.down_since: float | None = None
        self.due: float | None = None
        """When the next try begins, while it is waited for."""
        self._first = self._delay = first
        self._longest = longest
        self._up_since: float | None = None
        self._woken = asyncio.Event()

    def went_down(self, why: str) -> None:
        self.error, self.error_at = why, time()
        self.down_since = self.down_since or self.error_at
        # A try that is slow to fail, or that works for only a moment, earns no shorter wait.
        if self._up_since is not None and monotonic() - self._up_since > _LONGEST_DELAY:
            self._delay = self._first
        self._up_since = None

    def came_up(self) -> None:
        self.down_since, self._up_since = None, self._up_since or monotonic()
        self._woken.clear()

    async def wait(self) -> None:
        # The jitter keeps a fleet's viewers from all coming back in the same instant.
        seconds = self._delay * random.uniform(0.7, 1)
        self._delay, self.due = min(self._delay * 2, self._longest), time() + seconds
        with suppress(TimeoutError):
            await asyncio.wait_for(self._woken.wait(), seconds)
        self._woken.clear()
        self.due = None

    def wake(self) -> None:
        """End the wait or, during a try, do without the next one."""
        self._delay = self._first
        self._woken.set()
