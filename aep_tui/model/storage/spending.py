"""What each event adds to the spending, where one of the standard's adapters repeats itself."""

from collections.abc import Hashable

from msgspec import Struct

from aep_tui.model.usage import NOTHING, Usage
from aep_tui.protocol.event import Event

_CONTEXT_SIZE = "session.compacted"
"""Its tokens are the size of what is compacted, which has been paid for."""
_RUNNING_TOTAL = "x.acp.usage.updated"
_TWINS = ("x.vscode.otel.inference_details", "x.vscode.otel.agent.turn")
"""Each tells of every response, and either may be missing."""
_REVISIONS = ("x.opencode.message.updated", "x.kilocode.message.updated")
"""Sent whenever a message changes, with its figures so far."""
_REPEATING = frozenset({_CONTEXT_SIZE, _RUNNING_TOTAL, *_TWINS, *_REVISIONS})


class Spending(Struct):
    """The usage of one session, told in `(epoch, seq)` order."""

    _counted: dict[Hashable, Usage] = {}
    _message: tuple[str | None, int | None] = None, None

    def spent_by(self, event: Event) -> Usage:
        usage, kind = Usage.of(event.data), event.type
        if kind not in _REPEATING:
            return usage
        if kind == _CONTEXT_SIZE:
            return Usage(costs=usage.costs)
        if kind in _TWINS:
            self._counted[kind] = self._counted.get(kind, NOTHING) + usage
            return self._rise(_TWINS, self._counted[kind])
        if kind in _REVISIONS and event.subject is None:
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
