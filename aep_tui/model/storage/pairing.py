"""Which request a tool's end belongs to: by `call_id`, else by `cause`, else by name."""

from collections import deque
from itertools import islice

from msgspec import Struct

from aep_tui.model.storage.run import OPEN_CALL, StoredRun
from aep_tui.protocol.event import Event


class StoredCall(Struct, eq=False, gc=False):
    run: StoredRun
    slot: int
    name: str
    call_id: str | None
    earlier: "StoredCall | None" = None
    """A call with the same `call_id` that was still open when this one began."""
    lone_end: Event | None = None
    """Its end, while it has no request."""

    @property
    def is_open(self) -> bool:
        return self.run.marks[self.slot] == OPEN_CALL

    def is_named(self, name: str) -> bool:
        return self.name == name or not (self.name and name)

    def may_adopt(self, request: Event) -> bool:
        """Whether it is an end that an emitter numbered before this, its own request."""
        if (end := self.lone_end) is None or end.cause:
            return end is not None and end.cause == request.id
        return end.type != "tool.denied" and self.is_named(request.tool_name)


class Pairing(Struct):
    """The calls of one session, told in `(epoch, seq)` order."""

    by_call_id: dict[str | None, StoredCall] = {}
    by_request_id: dict[str | None, StoredCall] = {}
    _by_name: dict[tuple[StoredRun, str, bool], deque[StoredCall]] = {}
    _indexed: int = 0

    def find(self, end: Event, run: StoredRun) -> StoredCall | None:
        """The call that `end` belongs to, which may have ended already."""
        call_id = end.data.tool and end.data.tool.call_id
        if call_id and (call := self._with_call_id(call_id, end, run)):
            # Policy may refuse a call that was never requested, under an id that has been used.
            is_its_own = call.is_open or call is self.by_request_id.get(end.cause)
            return call if is_its_own or end.type != "tool.denied" else None
        # Two different call ids are two different calls, whatever else they share.
        call = self.by_request_id.get(end.cause)
        if call and not (call_id and call.call_id):
            return call
        return self._oldest_open(run, end.tool_name, anonymous=bool(call_id))

    def _with_call_id(self, call_id: str, end: Event, run: StoredRun) -> StoredCall | None:
        """Emitters reuse ids such as `call-1`. Of the open calls with one, `cause` decides, then
        the run, then the name, and then the oldest is taken."""
        latest = call = self.by_call_id.get(call_id)
        caused, name, sharing = self.by_request_id.get(end.cause), end.tool_name, []
        if caused and caused.call_id == call_id and caused.is_open:
            return caused
        is_denial = end.type == "tool.denied"
        while call:
            if call.is_open and (call.is_named(name) or not is_denial):
                sharing.append(call)
            call = call.earlier
        best = max(reversed(sharing), key=lambda c: (c.run is run, c.name == name), default=None)
        if best and best.run is run:
            return best
        if latest is None or not latest.is_named(name) or (is_denial and latest.lone_end):
            return best
        return latest if latest.run is run else best or (latest if run.name is None else None)

    def _oldest_open(self, run: StoredRun, name: str, *, anonymous: bool) -> StoredCall | None:
        """With `anonymous`, only among calls that have no `call_id`."""
        # Most emitters never need this, so it is indexed only now, and only what is new.
        new = len(self.by_request_id) - self._indexed
        newest = islice(reversed(self.by_request_id.values()), new)
        for call in reversed([call for call in newest if call.is_open]):
            for is_anonymous in {False, not call.call_id}:
                self._by_name.setdefault((call.run, call.name, is_anonymous), deque()).append(call)
        self._indexed = len(self.by_request_id)
        calls = self._by_name.get((run, name, anonymous), deque())
        while calls and not calls[0].is_open:
            calls.popleft()
        return calls[0] if calls else None
