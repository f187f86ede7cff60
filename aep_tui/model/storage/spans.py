"""Steps and subagents: which start an end belongs to, and what came of it."""

from collections import deque
from collections.abc import Hashable, Iterator
from itertools import product
from typing import NamedTuple

from msgspec import Struct

from aep_tui.model.state import State
from aep_tui.model.storage.run import StoredRun
from aep_tui.protocol.event import Event

Names = tuple[str | None, ...]


class Stop(NamedTuple):
    """A parent's word that a child session has stopped."""

    event: int
    time: float | None
    outcome: State


class OpenSpan(NamedTuple):
    run: StoredRun
    slot: int
    names: Names


class _Scope(Struct):
    spans: dict[str | None, OpenSpan] = {}
    unindexed: dict[str | None, OpenSpan] = {}
    queues: dict[Hashable, deque[str | None]] = {}
    """Spans that were open, oldest first, under each description that may find them."""

    def best_named(self, end: Event) -> str | None:
        """The id of the oldest of those that `end` names best. `cause` decides between equals."""
        spans, names = self.spans, _names(end)
        if end.cause in spans and _may_be(spans[end.cause].names[:1], names[:1]):
            return end.cause
        if len(spans) == 1:
            return next((id for id, span in spans.items() if _may_be(span.names, names)), None)
        for id, span in self.unindexed.items():
            for key in ((span.names,), *product(*((name or None, ...) for name in span.names))):
                self.queues.setdefault(key, deque()).append(id)
        self.unindexed.clear()
        for queue in map(self.queues.get, ((names,), *_descriptions(names))):
            while queue:
                if queue[0] in spans:
                    return queue[0]
                queue.popleft()
        return None


class Spans(Struct, gc=False):
    """The open steps and subagents of one session, told in `(epoch, seq)` order."""

    _open: dict[StoredRun | None, _Scope] = {}

    def begin(self, start: Event, run: StoredRun, slot: int) -> None:
        scope = self._open.setdefault(_scope(start, run), _Scope())
        scope.spans[start.id] = scope.unindexed[start.id] = OpenSpan(run, slot, _names(start))

    def finish(self, end: Event, run: StoredRun) -> OpenSpan | None:
        """Take out the one that `end` belongs to."""
        if (scope := self._open.get(key := _scope(end, run))) is None:
            return None
        span = scope.spans.pop(id := scope.best_named(end), None)
        scope.unindexed.pop(id, None)
        if not scope.spans:
            del self._open[key]
        return span


def _scope(event: Event, run: StoredRun) -> StoredRun | None:
    """A step is known only in its run; a subagent may outlive the run that began it."""
    return run if event.type.startswith("run.step.") else None


def _names(event: Event) -> Names:
    """The most telling first."""
    if event.type.startswith("run.step."):
        return event.step, event.subject
    child = event.data.child
    return child.session if child else None, event.subject, event.data.agent_type


def _may_be(ours: Names, theirs: Names) -> bool:
    """Not if the most telling name that both state differs."""
    return next((a == b for a, b in zip(ours, theirs, strict=True) if a and b), True)


def _descriptions(names: Names) -> Iterator[tuple[object, ...]]:
    """Of the spans that `_may_be` so named, best first. None is no name, and `...` is any."""
    for key in product(*((name, None) if name else (...,) for name in names)):
        shared = next((i for i, name in enumerate(key) if isinstance(name, str)), len(key))
        yield *key[:shared], *(name or ... for name in key[shared:])
