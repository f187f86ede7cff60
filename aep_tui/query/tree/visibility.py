"""Whether the filter and the narrowing leave an event's row in the tree."""

from array import array
from collections.abc import Callable

from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.rows import Leaf, Run
from aep_tui.model.session import Session
from aep_tui.pacing import Job, finish
from aep_tui.query.finding.search import Matches
from aep_tui.query.states import States
from aep_tui.query.tree.outline import Outline
from aep_tui.query.tree.row_filter import RowFilter


def is_shown(
    moment: Moment, row_filter: RowFilter | None, only: Session | None, index: int
) -> bool:
    if only and not moment.hierarchy.is_within(moment.headline(index).event, only):
        return False
    if row_filter is None:
        return True
    row = moment.row_of(index)
    if row is None or (item := moment.item(row)) is None:
        return False
    if not row_filter.admits(row.session):
        return False
    if row_filter.filter.picks_sessions:
        return row_filter.keeps_session(row.session)
    if isinstance(item, Leaf):
        return row_filter.keeps(item)
    if row.run is None and row_filter.keeps_session(row.session):
        return True
    rows = moment.rows(row.session)
    runs = [item] if isinstance(item, Run) else [rows.outside, *rows.runs]
    return any(row_filter.keeps_run(run) or row_filter.positions(run) for run in runs)


def shown_on_arrival(outline: Outline) -> Callable[[int], bool]:
    """A test for events that may lie ahead of the playhead. A state is the one just after it."""
    store, row_filter, only = outline.moment.store, outline.layout.row_filter, outline.only
    if not (row_filter or only):
        return lambda index: True
    moment = Moment(store)
    moment.update(store.sessions)
    states = States(moment, None, outline.states.thresholds)
    if row_filter:
        finish(row_filter.scan())
        row_filter = RowFilter(row_filter.filter, states, row_filter.verdicts)

    def test(index: int) -> bool:
        if row_filter and (row_filter.filter.picks_states or row_filter.filter.of_sessions):
            moment.upto, states.now = index + 1, moment.headline(index).time or states.now
            moment.update(filter(None, [store.session_of(moment.headline(index).event)]))
        return is_shown(moment, row_filter, only, index)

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
