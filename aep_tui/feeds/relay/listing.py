"""Finding out what a relay holds, when a replay of it is too large to arrive whole.

A filter cannot say "all but these". So envelopes are asked for without their payloads, then one
kind at a time, and then by values that other events have had.
"""

from collections.abc import Awaitable, Callable, Sequence

from aep_tui.feeds.relay.endpoint import Endpoint
from aep_tui.feeds.relay.link import SAFE_BYTES, TooLong
from aep_tui.pacing import Pacer
from aep_tui.protocol.event import Event, Record
from aep_tui.protocol.reader import Reader

# Every type that a relay holds is of one of these. Those that name most sessions come first.
_KINDS = [
    *(f"{category}.*" for category in ("session", "run", "attention", "error", "delegation")),
    *(f"{category}.*" for category in ("control", "assessment", "resource", "state", "progress")),
    *(f"tool.{outcome}" for outcome in ("denied", "failed", "completed", "requested")),
    *("message.*", "stream.*", "x.*"),
]


class Listing:
    """Hands the envelopes after `start` to `take`, some of them more than once."""

    def __init__(
        self, endpoint: Endpoint, start: object, take: Callable[[Event], object], by: Sequence[str]
    ) -> None:
        self._endpoint = endpoint
        self._start = start
        self._take = take
        self._values: dict[str, dict[object, None]] = {attribute: {} for attribute in by}

    async def run(self, is_enough: Callable[[], Awaitable[bool]], tries: int) -> bool:
        """True if nothing can have been missed. `tries` limits the values for each attribute."""
        if await self.ask({}):
            return True
        cut = []
        for kind in _KINDS:
            if not await self.ask({"type": kind}):
                cut.append(kind)
            if await is_enough():
                return True
        for attribute, seen in self._values.items():
            for value in list(seen)[:tries] if cut and len(seen) > 1 else ():
                if not await self.ask({"type": cut, attribute: value}) and len(cut) > 1:
                    for kind in cut:
                        await self.ask({"type": kind, attribute: value})
                if await is_enough():
                    return True
        return not cut

    async def ask(self, chosen: Record) -> bool:
        """True if the reply was whole."""
        link, size, has_payloads = await self._endpoint.link(), 0, False
        try:
            async for line, event, weight in link.replay(self._start, chosen, capture="none"):
                size += weight
                has_payloads = has_payloads or b'"data"' in line
                self._see(event)
        except TooLong:
            return False
        except ConnectionError:
            if size <= SAFE_BYTES:  # beyond that, a relay may hang up rather than send so much
                raise
        # The reference relay leaves payloads out of a replay only on its other binding.
        if size > SAFE_BYTES and has_payloads:
            body = await self._endpoint.envelopes(self._start, chosen)
            if body is None:
                return False
            pacer, size = Pacer(), len(body)
            for batch in Reader().read_all(body):
                for event in batch.events:
                    self._see(event)
                await pacer.breathe()
        return size <= SAFE_BYTES

    def _see(self, event: Event | None) -> None:
        if event:
            self._take(event)
            for attribute, seen in self._values.items():
                if (value := getattr(event, attribute)) is not None:
                    seen[value] = None
