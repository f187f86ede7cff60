"""The input that was not events."""

from collections import Counter, deque

from aep_tui.mishaps import describe
from aep_tui.protocol.diagnosis import Reason
from aep_tui.protocol.reader import Skip

_KEPT = 10_000
_ONCE = {Reason.OTHER_VERSION, Reason.PREFIX}
_VAGUE = {Reason.NOT_JSON, Reason.TORN, Reason.BINARY}


class Skipped:
    def __init__(self) -> None:
        self.count = 0
        self.latest: deque[tuple[str, Skip]] = deque(maxlen=_KEPT)
        """Each with the name of the file or stream that it was in."""
        self.mishaps: deque[tuple[str, str]] = deque(maxlen=_KEPT)
        """Where and what, of whatever else kept events from being taken in or shown."""
        self.faults: dict[str, str] = {}
        """Each fault of our own, and where it was first met."""
        self._reasons: Counter[Reason] = Counter()

    def add(self, origin: str, skips: list[Skip]) -> None:
        for skip in skips:
            self.count += skip.lines
            if skip.is_fault and not (skip.reason in _ONCE and self._reasons[skip.reason]):
                self.latest.append((origin, skip))
            self._reasons[skip.reason] += 1

    def mishap(self, where: str, error: Exception) -> bool:
        """Log a fault of our own, and list it unless it has been. True if it is new."""
        fault = describe(error)
        if is_new := fault not in self.faults:
            self.faults[fault] = where
            self.mishaps.append((where, f"{Reason.OUR_FAULT.cause}: {fault}"))
        return is_new

    def likely_cause(self) -> str:
        """What to tell somebody whose input held no events at all."""
        if not self._reasons:
            return "The input is empty, or no file matched."
        # One line that names a format says more than a thousand lines of its contents.
        reason = max(self._reasons, key=lambda r: (r not in _VAGUE, self._reasons[r]))
        return f"What was read is {reason.cause}: {reason.cure}."
