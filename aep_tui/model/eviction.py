"""Bounded history: the oldest finished work goes first, and a pending request never goes."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass

from aep_tui.model.journal import NEVER, Journal
from aep_tui.model.session import Session, build, sort_by_position
from aep_tui.model.state import Oddity, State
from aep_tui.model.storage.run import OPEN_CALL
from aep_tui.model.storage.timeline import Timeline
from aep_tui.model.store import Store
from aep_tui.pacing import Job
from aep_tui.protocol.event import Event

# Going well below the limit makes eviction, which rewrites files, rare.
_SHARE_KEPT = 0.8
_STEP = 500


@dataclass
class Keep:
    events: int = 2_000_000
    size: int = 2 * 2**30
    _not_before: int = 0

    def exceeded_by(self, journal: Journal) -> bool:
        if journal.end < self._not_before:
            return False
        is_too_many = journal.end > self.events and len(journal) > self.events
        return is_too_many or journal.size > self.size

    def surplus(self, journal: Journal) -> int:
        """How many events should go. If they cannot, the next try waits for more to arrive."""
        held = len(journal)
        fitting = min(self.events, held * self.size // max(journal.size, 1))
        self._not_before = journal.end + fitting // 10
        return held - int(fitting * _SHARE_KEPT)


def evict(store: Store, keep: Keep) -> Job:
    """No session may be stale, and no event may be taken in, until this is done."""
    surplus = keep.surplus(store.journal)
    dropped: set[int] = set()
    for session, going in _victims(store, dropped, surplus):
        yield from _remove(store, session, going)
        dropped |= going
    store.sessions = [session for session in store.sessions if session.events]
    store.collisions -= dropped
    yield from store.journal.drop(dropped)


def _victims(store: Store, dropped: set[int], surplus: int) -> Iterator[tuple[Session, set[int]]]:
    """Ended sessions that are old; then the finished parts of the others, oldest first."""
    journal = store.journal
    old = journal.nth(max(surplus, len(journal) // 2))
    for session in sorted(store.sessions, key=lambda session: session.events[-1]):
        if len(dropped) >= surplus or session.events[-1] >= old:
            break
        if _is_complete(session.timeline) and not _last_words(store, session.timeline):
            yield session, set(session.events)
    for horizon in (old, NEVER):
        sessions = [s for s in store.sessions if s.events] if len(dropped) < surplus else []
        spare = [(s, _finished(store, s, horizon)) for s in sessions if s.events[0] < horizon]
        if lasts := sorted(max(group) for _, groups in spare for group in groups for _ in group):
            cut = lasts[min(surplus - len(dropped), len(lasts)) - 1]
            for session, groups in spare:
                if going := {index for group in groups if max(group) <= cut for index in group}:
                    yield session, going


def _is_complete(timeline: Timeline) -> bool:
    """Whether it has ended, and everything in it has both of its halves."""
    return (
        timeline.own.end != NEVER
        and all(oddity is not Oddity.NO_START for _, oddity in timeline.oddities)
        and all(run.end != NEVER and OPEN_CALL not in run.marks for run in timeline.runs.values())
        and all(NEVER not in (r.asked, r.closed) for r in timeline.requests.values())
    )


def _last_words(store: Store, timeline: Timeline) -> set[int]:
    """The events without which a subagent's run would look open again."""
    return {
        stops[-1].event
        for name, stops in timeline.stops.items()
        for child in store.named(name)
        if any(run.end == NEVER for run in child.timeline.runs.values())
    }


def _finished(store: Store, session: Session, before: int) -> list[list[int]]:
    """Groups of events that can go, each whole or not at all.

    An end stays while its start may yet come, or that start would look open for ever. Only as a
    last resort, with `before` NEVER, does it go.
    """
    timeline, is_last_resort = session.timeline, before == NEVER
    asking = [request for request in timeline.requests.values() if request.closed == NEVER]
    is_asking_still = any(request.events[-1] > timeline.own.end for request in asking)
    if is_last_resort and session.has_ended and not is_asking_still:
        return [list(session.events)]
    pinned = {request.call for request in asking}  # what a pending request is about
    resumptions = set(timeline.resumptions)
    lone = {index for index, oddity in timeline.oddities if oddity is Oddity.NO_START}
    lone.update(request.head for request in timeline.requests.values() if request.asked == NEVER)
    lone |= _last_words(store, timeline)
    groups = [[index] for index in timeline.rowless if index not in resumptions]
    for run in (timeline.own, *timeline.runs.values()):
        rows: list[list[int]] = []
        for slot, head in enumerate(run.heads):
            if request := timeline.asks.get(head):
                rows += [request.events] if request.closed != NEVER else []
            elif run.row_state(slot, NEVER) is not State.RUNNING and (run, slot) not in pinned:
                rows.append(list({head, run.ends[slot]} - {NEVER}))
        rows = list(filter(resumptions.isdisjoint, rows))
        is_over = run.end < before and len(rows) == len(run.heads) and run.start not in resumptions
        # The first run stays, since its prompt may be all the name that the session has.
        if run.number > 1 and is_over:
            rows = [[*{run.start, run.end} - {NEVER}, *(index for row in rows for index in row)]]
        groups += rows
    return [g for g in groups if max(g) < before and (is_last_resort or lone.isdisjoint(g))]


def _carry(earlier: Timeline, timeline: Timeline) -> None:
    """Leave in the earlier timeline, for the new one to inherit, what the evicted events spent."""
    for run in (timeline.own, *timeline.runs.values()):
        before = earlier.runs.get(run.name, earlier.own)
        before.carried = before.spent(NEVER).beyond(run.spent(NEVER))
    for name in earlier.runs.keys() - timeline.runs.keys():
        earlier.own.carried += earlier.runs[name].usage(NEVER)
        earlier.runs_evicted += 1


def _remove(store: Store, session: Session, going: set[int]) -> Job:
    journal, evicted = store.journal, store.evicted
    events: list[Event] = []
    indices = sorted(going)
    for start in range(0, len(indices), _STEP):
        events += map(journal.event, indices[start : start + _STEP])
        yield 0.0
    staying = array("q", (index for index in session.events if index not in going))
    order = yield from sort_by_position(journal, staying)
    timeline = (yield from build(journal, order, staying[0])) if staying else None

    before = evicted.tally([session])
    del before["sessions"]
    evicted.add(session, events)
    evicted.add_failures(session.timeline.failures, timeline.failures if timeline else [])
    if timeline:
        _carry(session.timeline, timeline)
        session.adopt(timeline, staying, order, journal)
        before.subtract(evicted.tally([session]))
    else:
        session.events = staying
    evicted.totals.update(before)
    store.forget(session, events)
