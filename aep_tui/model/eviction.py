"""Bounded history: the oldest finished work goes first, and a pending request never goes."""

from array import array
from collections.abc import Callable, Container, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass

from aep_tui.model.cost import bills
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

_Victims = Iterator[tuple[Session, set[int]]]


@dataclass
class Keep:
    events: int = 2_000_000
    size: int = 2 * 2**30
    lent_events: int = 0
    lent_size: int = 0
    """What listed sessions hold. They make room for each other, and never at others' cost."""
    _not_before: int = 0

    def exceeded_by(self, journal: Journal) -> bool:
        if journal.end < self._not_before:
            return False
        is_too_many = journal.end > self.events and len(journal) - self.lent_events > self.events
        return is_too_many or journal.size - self.lent_size > self.size

    def surplus(self, journal: Journal) -> int:
        """How many events should go. If they cannot, the next try waits for more to arrive."""
        held = len(journal) - self.lent_events
        fitting = min(self.events, held * self.size // max(journal.size - self.lent_size, 1))
        self._not_before = journal.end + fitting // 10
        return held - int(fitting * _SHARE_KEPT)


def evict(store: Store, keep: Keep) -> Job:
    """No session may be stale, and no event may be taken in, until this is done."""
    surplus = keep.surplus(store.journal)
    dropped: set[int] = set()
    for session, going in _victims(store, dropped, surplus):
        yield from _remove(store, session, going)
        dropped |= going
    yield from _drop(store, dropped)


def put_back(store: Store, sessions: Iterable[Session], paths: Container[str]) -> Job:
    """Leave listed sessions as if their files had never been read. No event may be taken in
    meanwhile."""
    skips = list(store.skipped.latest)
    store.skipped.count -= sum(skip.lines for path, skip in skips if path in paths)
    store.skipped.latest.clear()
    store.skipped.latest.extend((path, skip) for path, skip in skips if path not in paths)
    dropped: set[int] = set()
    for session in sessions:
        if (brief := session.brief) and (indices := session.events):
            events = yield from _read(store.journal, indices)
            dropped.update(indices)
            store.evicted.events += len(indices)
            store.evicted.put_back += len(indices)
            session.clear(brief)
            store.forget(session, events)
    yield from _drop(store, dropped)


def _drop(store: Store, dropped: set[int]) -> Job:
    store.sessions = [session for session in store.sessions if session.events]
    store.collisions -= dropped
    yield from store.journal.drop(dropped)


def _read(journal: Journal, indices: Sequence[int]) -> Generator[float, None, list[Event]]:
    events: list[Event] = []
    for start in range(0, len(indices), _STEP):
        events += map(journal.event, indices[start : start + _STEP])
        yield 0.0
    return events


def _victims(store: Store, dropped: set[int], surplus: int) -> _Victims:
    """From the older half: ended sessions, finished work, idle sessions, and then work that was
    left open. Only after that, recent finished work. Each kind goes oldest first."""
    journal = store.journal
    old = journal.nth(max(surplus, len(journal) // 2))
    by_age = sorted(
        (s for s in store.sessions if not s.brief), key=lambda session: session.events[-1]
    )
    quiet = [session for session in by_age if session.events[-1] < old]
    asking = {session.name for session in by_age if _is_asking(session.timeline)}

    def is_needed(session: Session) -> bool:
        """A hook's request is about a call of its namesake, or of that one's subagent. And a
        namesake is what shows that an answer could reach the wrong agent."""
        parent = session.timeline.parent
        return session.name in asking or bool(parent and parent.session in asking)

    def whole(may_go: Callable[[Session], bool]) -> _Victims:
        for session in quiet:
            if len(dropped) >= surplus:
                break
            if session.events and may_go(session) and not _awaited(store, session.timeline):
                yield session, set(session.events)

    def parts(before: int, *, open_too: bool = False) -> _Victims:
        sessions = [s for s in by_age if s.events] if len(dropped) < surplus else []
        spare = [
            (s, _spare(store, s, before, open_too=open_too and not is_needed(s)))
            for s in sessions
            if s.events[0] < before
        ]
        if lasts := sorted(max(group) for _, groups in spare for group in groups for _ in group):
            cut = lasts[min(surplus - len(dropped), len(lasts)) - 1]
            for session, groups in spare:
                if going := {index for group in groups if max(group) <= cut for index in group}:
                    yield session, going

    yield from whole(lambda s: s.has_ended and _is_idle(s.timeline))
    yield from parts(old)
    yield from whole(lambda s: not is_needed(s) and _is_idle(s.timeline))
    yield from whole(lambda s: not is_needed(s))
    yield from parts(old, open_too=True)
    yield from parts(NEVER)


def _is_idle(timeline: Timeline) -> bool:
    return (
        OPEN_CALL not in timeline.own.marks
        and all(run.end != NEVER and OPEN_CALL not in run.marks for run in timeline.runs.values())
        and all(request.closed != NEVER for request in timeline.requests.values())
    )


def _is_asking(timeline: Timeline) -> bool:
    """Whether it has an open request that the session's end has not put an end to."""
    end = timeline.own.end
    return any(
        request.closed == NEVER and (end == NEVER or request.events[-1] > end)
        for request in timeline.requests.values()
    )


def _awaited(store: Store, timeline: Timeline) -> set[int]:
    """The ends whose start may yet come, or is in another session."""
    lone = {index for index, oddity in timeline.oddities if oddity is Oddity.NO_START}
    lone.update(request.head for request in timeline.requests.values() if request.asked == NEVER)
    return lone | _last_words(store, timeline)


def _last_words(store: Store, timeline: Timeline) -> set[int]:
    """The events without which a subagent's run would look open again."""
    return {
        stops[-1].event
        for name, stops in timeline.stops.items()
        for child in store.named(name)
        if any(run.end == NEVER for run in child.timeline.runs.values())
    }


def _spare(store: Store, session: Session, before: int, *, open_too: bool) -> list[list[int]]:
    """Groups of events that can go, each whole or not at all.

    An end stays while its start may yet come, or that start would look open for ever. Only as a
    last resort, with `before` NEVER, does it go.
    """
    timeline, is_last_resort = session.timeline, before == NEVER
    asking = [request for request in timeline.requests.values() if request.closed == NEVER]
    if is_last_resort and session.has_ended and not _is_asking(timeline):
        return [list(session.events)]
    pinned = {request.call for request in asking}  # what a pending request is about
    resumptions = set(timeline.resumptions)
    lone = _awaited(store, timeline)
    groups = [[index] for index in timeline.rowless if index not in resumptions]
    for run in (timeline.own, *timeline.runs.values()):
        rows: list[list[int]] = []
        for slot, head in enumerate(run.heads):
            if request := timeline.asks.get(head):
                rows += [request.events] if request.closed != NEVER else []
            elif (run, slot) not in pinned and (
                open_too or run.row_state(slot, NEVER) is not State.RUNNING
            ):
                rows.append(list({head, run.ends[slot]} - {NEVER}))
        rows = list(filter(resumptions.isdisjoint, rows))
        is_left = open_too and run.end == NEVER and max([run.start, *map(max, rows)]) < before
        is_whole = len(rows) == len(run.heads) and run.start not in resumptions
        # The first run stays, since its prompt may be all the name that the session has.
        if run.number > 1 and is_whole and (run.end < before or is_left):
            rows = [[*{run.start, run.end} - {NEVER}, *(index for row in rows for index in row)]]
        groups += rows
    return [g for g in groups if max(g) < before and (is_last_resort or lone.isdisjoint(g))]


def _carry(earlier: Timeline, timeline: Timeline) -> None:
    """Leave in the earlier timeline, for the new one to inherit, what the evicted events spent."""
    bills.carry(earlier, timeline)
    for run in (timeline.own, *timeline.runs.values()):
        before = earlier.runs.get(run.name, earlier.own)
        before.carried = before.spent(NEVER).beyond(run.spent(NEVER))
    for name in earlier.runs.keys() - timeline.runs.keys():
        earlier.own.carried += earlier.runs[name].usage(NEVER)
        earlier.runs_evicted += 1


def _remove(store: Store, session: Session, going: set[int]) -> Job:
    journal, evicted = store.journal, store.evicted
    events = yield from _read(journal, sorted(going))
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
