"""What is remembered of evicted events, so that the totals stay right."""

import marshal
from array import array
from collections import Counter
from collections.abc import Iterable

from aep_tui.formats.emitters import is_traced
from aep_tui.model.journal import NEVER
from aep_tui.model.session import Kind, Session
from aep_tui.model.state import State
from aep_tui.model.storage import run as marks
from aep_tui.protocol.event import Event

RUNS = {
    State.RUNNING: "runs.open",
    State.DONE: "runs.finished",
    State.FAILED: "runs.failed",
    State.CANCELLED: "runs.cancelled",
}
_TOOLS = {
    marks.OPEN_CALL: "tools.open",
    marks.COMPLETED: "tools.completed",
    marks.FAILED: "tools.failed",
    marks.DENIED: "tools.denied",
}
_ATTENTION = {
    State.WAITING: "attention.pending",
    State.ANSWERED: "attention.answered",
    State.DONE: "attention.resolved",
    State.TIMEOUT: "attention.timeout",
}
TALLIES = [*RUNS.values(), *_TOOLS.values(), *_ATTENTION.values()]

_UNNUMBERED_KEPT = 200_000
_FAILURES_KEPT = 50_000

Span = tuple[int, int, int]
"""An epoch, and the first and last of some consecutive `seq`."""


class Evicted:
    def __init__(self) -> None:
        self.events = 0
        self.put_back = 0
        """Those among them that can be read again, since the index lists their sessions."""
        self._failures = array("q")
        self._failure_count = 0
        self.totals: Counter[str] = Counter()
        self.sessions: dict[int, bytes] = {}
        """The latest time and the positions that have gone, by the hash of `(source, session)`."""
        self._unnumbered: dict[int, None] = {}

    def __contains__(self, event: Event) -> bool:
        if event.seq is None or is_traced(event.source):
            return hash((event.source, event.id)) in self._unnumbered
        latest, spans = self._recall(hash((event.source, event.session)))
        # A later event on an old position is new: an emitter has restarted in the same epoch.
        return (event.timestamp or 0) <= latest and any(
            epoch == event.epoch and low <= event.seq <= high for epoch, low, high in spans
        )

    def failures(self, upto: int) -> int:
        later = 0 if upto == NEVER else sum(index >= upto for index in self._failures)
        return self._failure_count - later

    def add_failures(self, before: list[int], after: list[int]) -> None:
        self._failure_count += len(before) - len(after)
        self._failures.extend(set(before).difference(after))
        del self._failures[:-_FAILURES_KEPT]

    def knows(self, session: Session) -> bool:
        """Whether some of this session has gone."""
        return _key(session) in self.sessions

    def add(self, session: Session, events: Iterable[Event]) -> None:
        key = _key(session)
        if session.kind is Kind.SESSION and key not in self.sessions:
            self.totals["sessions"] += 1
        latest, known = self._recall(key)
        spans = list(known)
        for event in events:
            self.events, latest = self.events + 1, max(latest, event.timestamp or 0)
            if event.seq is None or is_traced(event.source):  # its positions would never merge
                self._unnumbered[hash((event.source, event.id))] = None
            else:
                spans.append((event.epoch, event.seq, event.seq))
        self.sessions[key] = marshal.dumps((latest, _merged(spans)))
        if len(self._unnumbered) > 2 * _UNNUMBERED_KEPT:
            self._unnumbered = dict.fromkeys(list(self._unnumbered)[-_UNNUMBERED_KEPT:])

    def _recall(self, key: int) -> tuple[float, tuple[Span, ...]]:
        """These are kept for good, and packed they take a third of the room."""
        return marshal.loads(self.sessions[key]) if key in self.sessions else (0, ())

    def tally(self, sessions: Iterable[Session]) -> Counter[str]:
        """What sessions add to the totals, beyond what was counted when parts of them went."""
        rows, new_sessions = bytearray(), 0
        runs: list[State] = []
        requests: list[State] = []
        for session in sessions:
            timeline = session.timeline
            if timeline.requests and session.kind in (Kind.SESSION, Kind.PROMPT):
                requests += [request.state(NEVER) for request in timeline.requests.values()]
            if session.kind is not Kind.SESSION:
                continue
            known = bool(self.sessions) and self.knows(session)
            new_sessions += not known
            rows += timeline.own.marks
            for run in timeline.runs.values():
                rows += run.marks
                # A straggler that merely names a run which has gone does not make a new one.
                if not (known and run.start == run.end == NEVER):
                    runs.append(run.outcome)
        return Counter(
            {"sessions": new_sessions}
            | {name: rows.count(mark) for mark, name in _TOOLS.items()}
            | {name: runs.count(state) for state, name in RUNS.items()}
            | {name: requests.count(state) for state, name in _ATTENTION.items()}
        )


def _key(session: Session) -> int:
    return hash((session.source, session.name if session.kind is Kind.SESSION else None))


def _merged(spans: list[Span]) -> tuple[Span, ...]:
    merged: list[Span] = []
    for epoch, low, high in sorted(spans):
        if merged and merged[-1][0] == epoch and low <= merged[-1][2] + 1:
            merged[-1] = epoch, merged[-1][1], max(high, merged[-1][2])
        else:
            merged.append((epoch, low, high))
    return tuple(merged)
