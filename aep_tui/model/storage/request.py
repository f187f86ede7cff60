"""An attention request: requested, then answered and resolved, or timed out."""

from msgspec import Struct

from aep_tui.model.journal import NEVER
from aep_tui.model.state import State
from aep_tui.model.storage.run import StoredRun


class StoredRequest(Struct, eq=False, gc=False):
    id: str
    run: StoredRun
    slot: int
    head: int
    """The first event about it, which need not be the request: that may have been missed."""
    events: list[int]
    asked: int = NEVER
    answered: int = NEVER
    closed: int = NEVER
    outcome: State = State.WAITING
    cause: str | None = None
    call: tuple[StoredRun, int] | None = None
    """The run and slot of the tool call that it is about."""

    def state(self, upto: int) -> State:
        if self.closed < upto:
            return self.outcome
        return State.ANSWERED if self.answered < upto else State.WAITING

    def waits(self, upto: int) -> bool:
        return self.asked < upto <= self.answered and upto <= self.closed
