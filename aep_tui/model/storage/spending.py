"""What each event adds to the spending, where one of the standard's adapters repeats itself."""

from collections.abc import Hashable

from msgspec import Struct

from aep_tui.formats.emitters import REVISIONS, RUNNING_TOTALS, TWINS
from aep_tui.model.usage import NOTHING, Usage
from aep_tui.protocol.event import Event

_CONTEXT_SIZE = "session.compacted"
"""Its tokens are the size of what is compacted, which has been paid for."""
_REPEATING = frozenset({_CONTEXT_SIZE, *RUNNING_TOTALS, *TWINS, *REVISIONS})


class Spending(Struct, gc=False):
    """The usage of one session, told in `(epoch, seq)` order."""

    _counted: dict[Hashable, Usage] = {}
    _message: tuple[str | None, int | None] = None, None

    def spent_by(self, event: Event) -> Usage:
        usage, kind = Usage.of(event.data), event.type
        if kind not in _REPEATING:
            return usage
        if kind == _CONTEXT_SIZE:
            return Usage(costs=usage.costs)
        if kind in TWINS:
            self._counted[kind] = self._counted.get(kind, NOTHING) + usage
            return self._rise(TWINS, self._counted[kind])
        if kind in REVISIONS and event.subject is None:
            # The message is not named, but the next one has another input, or another run.
            message = event.run or self._message[0], usage.input_tokens
            if message != self._message:
                self._message, self._counted[kind, None] = message, NOTHING
        return self._rise((kind, event.subject), usage)

    def _rise(self, key: Hashable, total: Usage) -> Usage:
        counted = self._counted.get(key, NOTHING)
        rise = total.beyond(counted)
        self._counted[key] = counted + rise
        return rise
