"""Walking from one failure to the next, down the tree or up it."""

from collections.abc import Iterator

from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.rows import Row, Run
from aep_tui.model.reading.summary import Summary
from aep_tui.query.tree.outline import Outline


def failures_from(outline: Outline, row: Row | None, *, forwards: bool) -> Iterator[int]:
    """Every failure after a row, or before it, and then round again from the other end."""
    moment, step = outline.moment, 1 if forwards else -1
    hierarchy, only = moment.hierarchy, outline.only
    tops = [only] if only else [s for s in outline.order if s not in hierarchy.parents]
    sessions = [
        session
        for top in tops
        for session in (top, *hierarchy.descendants(top))
        if session in moment.failures or (row and session is row.session)
    ][::step]
    passed: list[int] = []
    if row and row.session in sessions:
        place, here = sessions.index(row.session), moment.rows(row.session).failures[::step]
        split = _passed(moment, row, here, forwards)
        sessions, passed = sessions[place + 1 :] + sessions[:place], here[:split]
        yield from here[split:]
    for session in sessions:
        yield from moment.rows(session).failures[::step]
    yield from passed


def _passed(moment: Moment, row: Row, failures: list[int], forwards: bool) -> int:
    """How many of its session's failures are at a row or behind it."""
    for index in moment.events_of(row):
        if index in failures:
            return failures.index(index) + 1
    item = moment.item(row)
    began = item.first if isinstance(item, Summary | Run) else row.head or 0
    return sum((index < began) == forwards for index in failures)
