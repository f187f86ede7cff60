"""What the screen needs of a history that is only listed."""

from typing import NamedTuple

from aep_tui.model.session import Session


class Wanted(NamedTuple):
    """Each kind makes way for those before it."""

    in_hand: frozenset[Session] = frozenset()
    """Those that the person is looking into. They are read whatever room there is."""
    opened: frozenset[Session] = frozenset()
    text: str = ""
    """Those whose events hold this."""
    everything: bool = False
    shown: frozenset[Session] = frozenset()
    """Those that a filter leaves, which have their turn before the newest."""
