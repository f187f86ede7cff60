"""Whether somebody is at this viewer, and so whether it is worth keeping an agent waiting."""

import math
from time import monotonic

_RECENT_SECONDS = 60
"""How long a key, a click or the focus shows that somebody is here."""
UNATTENDED_SECONDS = 10


class Presence:
    def __init__(self, patience: float = UNATTENDED_SECONDS) -> None:
        """`patience` is how long a person who is not here is given to come."""
        self.patience = patience
        self._here_until = -math.inf

    @property
    def seconds_here(self) -> float:
        """For how much longer somebody counts as here. Negative once they have gone."""
        return self._here_until - monotonic()

    @seconds_here.setter
    def seconds_here(self, seconds: float) -> None:
        self._here_until = monotonic() + seconds

    def notice(self) -> None:
        self._here_until = monotonic() + _RECENT_SECONDS

    def leave(self) -> None:
        self._here_until = min(self._here_until, monotonic())

    def may_answer(self, asked_at: float) -> bool:
        return monotonic() < max(asked_at, self._here_until) + self.patience
