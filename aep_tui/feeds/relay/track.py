"""How far one session name has been read from a relay, and where to ask for more."""

from dataclasses import dataclass, field

from aep_tui.protocol.event import Event

Position = tuple[int, int]
BEGINNING = (0, -1)

# The reference relay compares `epoch * 2**40 + seq` as a float. From this epoch on `seq` is
# rounded away, and resuming inside the epoch silently skips the rest of it.
_COARSE_EPOCH = 2**13


def position_of(event: Event) -> Position:
    return event.epoch, event.seq or 0


def before(position: Position) -> Position:
    """A start whose replay has this position in it, unless the relay rounds `seq`."""
    return max((position[0], position[1] - 1), BEGINNING)


def resumable(start: Position) -> Position:
    """The same start or, where a relay might round it, one just ahead of its epoch."""
    epoch = start[0]
    return start if epoch < _COARSE_EPOCH else (epoch - 1 - (epoch >> 50), 2**39)


@dataclass
class Track:
    sources: set[str] = field(default_factory=set)
    held: Position = BEGINNING
    """Up to here, we have had all that the relay had."""
    unbroken: Position = BEGINNING
    """Up to here there is no gap, so nothing can come late."""
    has_ended: bool = False
    ids: dict[str, set[str]] = field(default_factory=dict)
    """For each source, those of the relay's events that we have fetched by id."""

    @property
    def is_shared(self) -> bool:
        return len(self.sources) > 1

    @property
    def restart(self) -> Position:
        """Where to ask from when anything may have been missed. Namesakes each have their own."""
        return BEGINNING if self.is_shared else resumable(before(self.unbroken))

    def follows(self, event: Event, last: Position) -> bool:
        """Whether there can be nothing between `last` and this event."""
        if self.is_shared:
            return False
        if last == BEGINNING:
            return position_of(event) == (0, 0) and event.type == "session.started"
        return position_of(event) == (last[0], last[1] + 1)

    def advance(self, event: Event) -> None:
        if self.unbroken == BEGINNING or self.follows(event, self.unbroken):
            self.unbroken = position_of(event)
        self.held = max(self.held, position_of(event))

    def has_lost(self, start: Position, first: Event) -> bool:
        """Whether a replay from `start` that begins with `first` shows history to be gone."""
        if start == self.held != self.unbroken:
            return False  # this emitter leaves gaps of its own
        epoch, seq = position_of(first)
        if (epoch, seq) <= self.held:
            return False
        if epoch == self.held[0] and self.held != BEGINNING:
            return seq > self.held[1] + 1
        return seq > 1 and first.type != "session.started"  # some emitters count from 1
