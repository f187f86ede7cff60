"""How much a feed brings, how fast, and how late. It does a little for each batch, and no more."""

from collections import deque

from aep_tui.protocol.event import Event

_WINDOW_SECONDS = 5
_SAMPLE_SECONDS = 0.25
_EMITTERS = 2000


class Meter:
    """An event's age on arrival holds the difference between two clocks, which we cannot know.
    So lag is how much older it is than the youngest that its emitter has brought live."""

    def __init__(self) -> None:
        self.events = 0
        """Those that were new to us."""
        self.heard: float | None = None
        """When the last one came live."""
        self.age: float | None = None
        """Of the last live one that was looked at: our clock less its time."""
        self._seconds: deque[tuple[int, int]] = deque(maxlen=_WINDOW_SECONDS + 1)
        self._least_ages: dict[str, float] = {}
        self._lag = self._sampled_at = 0.0

    def count(self, events: list[Event], now: float | None) -> None:
        """Without `now` they are a backlog, which has neither a rate nor a lag."""
        self.events += len(events)
        if now is None or not events:
            return
        self.heard, second, number = now, int(now), len(events)
        if self._seconds and self._seconds[-1][0] == second:
            number += self._seconds.pop()[1]
        self._seconds.append((second, number))
        if abs(now - self._sampled_at) >= _SAMPLE_SECONDS and (sent := events[-1].timestamp):
            self._sample(events[-1].source, now - sent)
            self._sampled_at = now

    def rate(self, now: float) -> float:
        """Events a second, over the last few whole seconds."""
        recent = (n for second, n in self._seconds if 0 < int(now) - second <= _WINDOW_SECONDS)
        return sum(recent) / _WINDOW_SECONDS

    def lag(self, now: float) -> float | None:
        """None while it is quiet."""
        return self._lag if now - self._sampled_at <= _WINDOW_SECONDS else None

    def _sample(self, emitter: str, age: float) -> None:
        least = min(self._least_ages.pop(emitter, age), age)
        self._least_ages[emitter], self.age, self._lag = least, age, age - least
        if len(self._least_ages) > _EMITTERS:
            del self._least_ages[next(iter(self._least_ages))]
