"""Which request a tool's end belongs to: by `call_id`, else by `cause`, else by name."""

from msgspec import Struct

from aep_tui.model.run import OPEN_CALL, Run
from aep_tui.protocol.event import Event


class Call(Struct, eq=False, gc=False):
    run: Run
    slot: int
    name: str
    call_id: str | None
    earlier: "Call | None" = None
    """A call with the same `call_id` that was still open when this one began."""

    @property
    def is_open(self) -> bool:
        return self.run.marks[self.slot] == OPEN_CALL


class Pairing:
    """The calls of one session, told in `(epoch, seq)` order."""

    __slots__ = ("_cursors", "by_call_id", "by_request_id", "by_run")

    def __init__(self) -> None:
        self.by_call_id: dict[str | None, Call] = {}
        self.by_request_id: dict[str | None, Call] = {}
        self.by_run: dict[Run, list[Call]] = {}
        self._cursors: dict[tuple[Run, str], int] = {}

    def find(self, end: Event, run: Run) -> Call | None:
        """The call that `end` belongs to, which may have ended already."""
        call_id = end.data.tool and end.data.tool.call_id
        if call_id and (call := self._with_call_id(call_id, run)):
            return call
        # Two different call ids are two different calls, whatever else they share.
        call = self.by_request_id.get(end.cause)
        if call and not (call_id and call.call_id):
            return call
        return self._oldest_open(run, end.tool_name, anonymous=bool(call_id))

    def _with_call_id(self, call_id: str, run: Run) -> Call | None:
        """Emitters reuse ids such as `call-1`, so the same run and an open call are preferred."""
        latest = call = self.by_call_id.get(call_id)
        same_run = elsewhere = None
        while call:
            if call.is_open and call.run is run:
                same_run = call
            elif call.is_open:
                elsewhere = call
            call = call.earlier
        if same_run is None and latest and latest.run is run:
            return latest
        return same_run or elsewhere or (latest if run.name is None else None)

    def _oldest_open(self, run: Run, name: str, *, anonymous: bool) -> Call | None:
        calls = self.by_run.get(run, [])
        # Calls never reopen, so each search goes on from where the last one stopped.
        key = run, f"{anonymous:d}{name}"
        for cursor in range(self._cursors.get(key, 0), len(calls)):
            call = calls[cursor]
            if call.name == name and call.is_open and not (anonymous and call.call_id):
                self._cursors[key] = cursor
                return call
        self._cursors[key] = len(calls)
        return None
