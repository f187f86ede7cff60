"""Which request a tool's end belongs to: by `call_id`, else by `cause`, else by name."""

from collections import deque
from itertools import islice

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

    __slots__ = ("_by_name", "_indexed", "by_call_id", "by_request_id")

    def __init__(self) -> None:
        self.by_call_id: dict[str | None, Call] = {}
        self.by_request_id: dict[str | None, Call] = {}
        self._by_name: dict[tuple[Run, str, bool], deque[Call]] = {}
        self._indexed = 0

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
        """With `anonymous`, only among calls that have no `call_id`."""
        # Most emitters never need this, so it is indexed only now, and only what is new.
        newest = islice(
            reversed(self.by_request_id.values()), len(self.by_request_id) - self._indexed
        )
        for call in reversed([call for call in newest if call.is_open]):
            for is_anonymous in {False, not call.call_id}:
                self._by_name.setdefault((call.run, call.name, is_anonymous), deque()).append(call)
        self._indexed = len(self.by_request_id)
        calls = self._by_name.get((run, name, anonymous), deque())
        while calls and not calls[0].is_open:
            calls.popleft()
        return calls[0] if calls else None
