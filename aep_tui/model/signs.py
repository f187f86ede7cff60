"""What is known of a session's agent other than from its events. It holds only for the present."""

from enum import Enum, auto


class Sign(Enum):
    ALIVE = auto()
    """Its process or its connection is there."""
    IDLE = auto()
    """And it says that it is between runs, whatever its events have left open."""
    BLOCKED = auto()
    """And it waits for a person at its own terminal."""
    DEAD = auto()
    UNREACHABLE = auto()
    """The link that its events came by is down."""
