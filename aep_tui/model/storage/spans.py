"""Steps and subagents: which start an end belongs to, and what came of it."""

from typing import NamedTuple

from msgspec import Struct

from aep_tui.model.state import State
from aep_tui.model.storage.run import StoredRun
from aep_tui.protocol.event import Event


class Stop(NamedTuple):
    """A parent's word that a child session has stopped."""

    event: int
    time: float | None
    outcome: State


class OpenSpan(NamedTuple):
    run: StoredRun
    slot: int
    names: tuple[str | None, ...]


class Spans(Struct):
    """The open steps and subagents of one session, told in `(epoch, seq)` order."""

    _open: dict[StoredRun | None, dict[str | None, OpenSpan]] = {}

    def begin(self, start: Event, run: StoredRun, slot: int) -> None:
        self._open.setdefault(_scope(start, run), {})[start.id] = OpenSpan(run, slot, _names(start))

    def finish(self, end: Event, run: StoredRun) -> OpenSpan | None:
        """Take out the oldest of those that `end` names best. `cause` decides between equals."""
        spans, names = self._open.get(_scope(end, run), {}), _names(end)
        if end.cause in spans and _likeness(spans[end.cause].names[:1], names[:1]) is not None:
            return spans.pop(end.cause)
        best: tuple[list[bool], str | None] = [], None
        for start, span in spans.items():
            if span.names == names:
                return spans.pop(start)
            if (likeness := _likeness(span.names, names)) and likeness > best[0]:
                best = likeness, start
        return spans.pop(best[1], None)


def _scope(event: Event, run: StoredRun) -> StoredRun | None:
    """A step is known only in its run; a subagent may outlive the run that began it."""
    return run if event.type.startswith("run.step.") else None


def _names(event: Event) -> tuple[str | None, ...]:
    """The most telling first."""
    if event.type.startswith("run.step."):
        return event.step, event.subject
    child = event.data.child
    return child.session if child else None, event.subject, event.data.agent_type


def _likeness(ours: tuple[str | None, ...], theirs: tuple[str | None, ...]) -> list[bool] | None:
    """Which names they share; None if the most telling one that both state differs."""
    pairs = list(zip(ours, theirs, strict=True))
    if next((a != b for a, b in pairs if a and b), False):
        return None
    return [bool(a) and a == b for a, b in pairs]
