"""Which request a tool's end belongs to: by `call_id`, else by `cause`, else by name."""

from collections import deque
from collections.abc import Hashable
from itertools import islice, product

from msgspec import Struct

from aep_tui.model.storage.run import OPEN_CALL, StoredRun
from aep_tui.protocol.event import Event


class StoredCall(Struct, eq=False, gc=False):
    run: StoredRun
    slot: int
    name: str
    call_id: str | None
    is_shared: bool = False
    """Whether its `call_id` has been used again while a call with it was open."""
    lone_end: Event | None = None
    """Its end, while it has no request."""

    @property
    def is_open(self) -> bool:
        return self.run.marks[self.slot] == OPEN_CALL

    def is_named(self, name: str) -> bool:
        return self.name == name or not (self.name and name)

    def may_adopt(self, request: Event, run: StoredRun) -> bool:
        """Whether it is an end that an emitter numbered before this, its own request."""
        if (end := self.lone_end) is None or self.run is not run:
            return False
        if end.cause:
            return end.cause == request.id
        return end.type != "tool.denied" and self.is_named(request.tool_name)


class Pairing(Struct, gc=False):
    """The calls of one session, told in `(epoch, seq)` order."""

    by_call_id: dict[str | None, StoredCall] = {}
    by_request_id: dict[str | None, StoredCall] = {}
    _queues: dict[Hashable, deque[StoredCall]] = {}
    """Calls that were open, oldest first, under each description that may find them."""
    _indexed: int = 0

    def reuse(self, earlier: StoredCall, call: StoredCall) -> None:
        """`call` follows `earlier` under one id: emitters reuse those such as `call-1`."""
        if earlier.is_shared or earlier.is_open:
            for one in [call] if earlier.is_shared else [earlier, call]:
                one.is_shared = True
                for key in product([one.call_id], (one.run, None), (one.name, None)):
                    self._queues.setdefault(key, deque()).append(one)

    def find(self, end: Event, run: StoredRun) -> StoredCall | None:
        """The call that `end` belongs to, which may have ended already."""
        call_id = end.data.tool.call_id if end.data.tool else None
        latest = self.by_call_id.get(call_id)
        if latest and (call := self._with_id_of(latest, end, run)):
            # Policy may refuse a call that was never requested, under an id that has been used.
            is_its_own = call.is_open or call is self.by_request_id.get(end.cause)
            return call if is_its_own or end.type != "tool.denied" else None
        # Two different call ids are two different calls, whatever else they share.
        call = self.by_request_id.get(end.cause)
        if call and not (call_id and call.call_id):
            return call
        return self._with_name(run, end.tool_name, anonymous=bool(call_id))

    def _with_id_of(self, latest: StoredCall, end: Event, run: StoredRun) -> StoredCall | None:
        """Of the open calls, `cause` decides, then the run, then the name, and then age."""
        caused, name = self.by_request_id.get(end.cause), end.tool_name
        if caused and caused.call_id == latest.call_id and caused.is_open:
            return caused
        is_denial = end.type == "tool.denied"
        best = latest if latest.is_open and (latest.is_named(name) or not is_denial) else None
        if latest.is_shared:  # None is any, and a denial never takes a call of another name
            names = name, "" if is_denial and name else None
            best = self._oldest_open(*product([latest.call_id], (run, None), names))
        if best and best.run is run:
            return best
        if not latest.is_named(name) or (is_denial and latest.lone_end):
            return best
        return latest if latest.run is run else best or (latest if run.name is None else None)

    def _with_name(self, run: StoredRun, name: str, *, anonymous: bool) -> StoredCall | None:
        """With `anonymous`, only among calls that have no `call_id`."""
        # Most emitters never need this, so it is indexed only now, and only what is new.
        new = len(self.by_request_id) - self._indexed
        newest = islice(reversed(self.by_request_id.values()), new)
        for call in reversed([call for call in newest if call.is_open]):
            for is_anonymous in {False, not call.call_id}:
                self._queues.setdefault((call.run, call.name, is_anonymous), deque()).append(call)
        self._indexed = len(self.by_request_id)
        return self._oldest_open((run, name, anonymous))

    def _oldest_open(self, *keys: Hashable) -> StoredCall | None:
        """Under the first of these descriptions that has one."""
        for calls in map(self._queues.get, keys):
            while calls:
                if calls[0].is_open:
                    return calls[0]
                calls.popleft()
        return None
