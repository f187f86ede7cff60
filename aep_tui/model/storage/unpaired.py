"""A timeline for where nobody reads rows."""

from msgspec import field

from aep_tui.model.storage.circumstances import Circumstances, Unbilled
from aep_tui.model.storage.timeline import Timeline
from aep_tui.protocol.event import Event

_CALLS = {"tool.requested", "tool.completed", "tool.failed", "tool.denied"}


class Unpaired(Timeline):
    """A call's events are only listed, so that they can be evicted."""

    circumstances: Circumstances = field(default_factory=Unbilled)

    def take(self, event: Event, index: int) -> None:
        if event.type in _CALLS:
            self.rowless.append(index)
        else:
            super().take(event, index)
