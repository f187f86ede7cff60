"""Times and positions that do not depend on who is reading.

A stream shows less than a server does, and a request is seen only while it waits. Events that were
counted would so be numbered differently by each reader. Each is placed by its time instead, which
OpenCode's ids hold: twelve hex digits, for the millisecond and a counter within it.
"""

from aep_tui.formats.shared import Shared
from aep_tui.formats.thread import PROMPTED, REPLIED, Thread
from aep_tui.protocol.event import RUN_ENDS, TITLED, USAGE_REPORTED, Record

_COUNTS = 4096
_WRAP = 2**36
"""An id keeps only so much of the time, in milliseconds."""
_TIES = 251
_ORDER = (
    ("session.started",),
    (TITLED,),
    ("run.started",),
    (PROMPTED,),
    (REPLIED, "tool.requested", "progress.status", "session.compacted"),
    ("delegation.subagent.started",),
    ("attention.requested",),
    ("control.accepted", "control.rejected"),
    ("attention.answered",),
    ("attention.resolved",),
    ("tool.completed", "tool.failed", "tool.denied"),
    ("delegation.subagent.stopped",),
    (USAGE_REPORTED,),
    tuple(RUN_ENDS),
)
"""Within one millisecond."""
_RANKS = {kind: rank * _TIES for rank, kinds in enumerate(_ORDER) for kind in kinds}


def moment_of(given: str, near: int) -> tuple[int, int]:
    """When an id was made, and which of that millisecond's it is. A session's counts down."""
    try:
        stamp = int(given[4:16], 16)
    except ValueError:
        return near, 0
    time, count = divmod(~stamp if given.startswith("ses") else stamp, _COUNTS)
    return near + (time - near + _WRAP // 2) % _WRAP - _WRAP // 2, count


class PlacedThread(Thread):
    def __init__(self, agent: str, name: str, near: int, shared: Shared) -> None:
        self.near = near
        """The time of the record being read. Here all are in milliseconds."""
        self.born, self._tie = moment_of(name, near)
        self.now = self.born
        super().__init__(agent, name, self.born / 1000, shared)

    def at_id(self, given: str) -> None:
        self.now, self._tie = moment_of(given, self.near)
        self.time = self.now / 1000

    def at(self, time: int, about: str = "", tie: int = 0) -> None:
        """For what becomes of the thing with the id `about`, and so cannot come before it."""
        made, count = moment_of(about, self.near) if about else (0, tie)
        self.now, self._tie = max(time, made), made * _COUNTS + count
        self.time = self.now / 1000

    def emit(
        self,
        event_id: str,
        event_type: str,
        data: Record,
        run: str | None = "",
        subject: str | None = None,
        cause: str | None = None,
    ) -> None:
        self._writer.epoch = self.now * _COUNTS + _RANKS[event_type] + self._tie % _TIES
        self._writer.seq = 0
        super().emit(event_id, event_type, data, run, subject, cause)
        self._forgot_at = 0  # `seq` cannot tell that there is more to forget
