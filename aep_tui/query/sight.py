"""Whether the filter and the narrowing leave an event's row in the tree."""

from array import array
from collections.abc import Callable

from aep_tui.model.session import Session
from aep_tui.pacing import Job, finish
from aep_tui.query import trail
from aep_tui.query.moment import Moment
from aep_tui.query.outline import Outline
from aep_tui.query.search import Matches
from aep_tui.query.sieve import Sieve


def is_shown(moment: Moment, sieve: Sieve | None, only: Session | None, index: int) -> bool:
    if only and not moment.family.is_within(moment.gist(index).event, only):
        return False
    if sieve is None:
        return True
    row = trail.row_of(moment, index)
    if row is None or (found := moment.resolve(row)) is None:
        return False
    session, (run, slot) = row.session, found
    if sieve.filter.picks_sessions:
        return sieve.keeps_session(session)
    if slot is not None:
        return bool(sieve.slots(session, run, range(slot, slot + 1)))
    if run.name is None and sieve.keeps_session(session):
        return True
    runs = [run] if run.name is not None else [run, *moment.runs(session)]
    return any(sieve.keeps_run(session, r) or sieve.slots(session, r) for r in runs)


def shown_on_arrival(outline: Outline) -> Callable[[int], bool]:
    """A test for events that may lie ahead of the playhead. A state is the one just after it."""
    store, sieve, only = outline.moment.store, outline.layout.sieve, outline.only
    if not (sieve or only):
        return lambda index: True
    moment = Moment(store)
    moment.update(store.sessions)
    if sieve:
        finish(sieve.scan())
        sieve = sieve.at(moment)

    def test(index: int) -> bool:
        if sieve and sieve.filter.picks_states:
            moment.upto = index + 1
            moment.update(filter(None, [store.session_of(moment.gist(index).event)]))
        return is_shown(moment, sieve, only, index)

    return test


class ShownMatches:
    """Those of a search's matches that are in view. They are judged anew when it changes."""

    def __init__(self) -> None:
        self.indices = array("q")
        self._view: object = None
        self._judged = 0

    def update(self, search: Matches, upto: int, view: object, shows: Callable[[int], bool]) -> Job:
        if view != self._view:
            self.indices, self._view, self._judged = array("q"), view, 0
        matches = search.indices[: search.count(upto)]
        for index in matches[self._judged :]:
            self._judged += 1
            if shows(index):
                self.indices.append(index)
            yield self._judged / len(matches)
