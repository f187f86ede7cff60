"""Walking from one failure to the next, down the tree or up it."""

from collections.abc import Iterator

from aep_tui.model.reading.moment import Moment, Row
from aep_tui.model.session import Session
from aep_tui.query.finding import causality
from aep_tui.query.tree.outline import Outline


def failures_from(outline: Outline, row: Row | None, *, forwards: bool) -> Iterator[int]:
    """Every failure after a row, or before it, and then round again from the other end."""
    moment, step = outline.moment, 1 if forwards else -1
    hierarchy = moment.hierarchy
    tops = (
        [outline.only] if outline.only else [s for s in outline.order if s not in hierarchy.parents]
    )
    sessions = [
        session
        for top in tops
        for session in (top, *hierarchy.descendants(top))
        if session in moment.failures or (row and session is row.session)
    ][::step]
    passed: list[int] = []
    if row and row.session in sessions:
        place, here = sessions.index(row.session), _failures(moment, row.session)[::step]
        split = _passed(moment, row, here, forwards)
        sessions, passed = sessions[place + 1 :] + sessions[:place], here[:split]
        yield from here[split:]
    for session in sessions:
        yield from _failures(moment, session)[::step]
    yield from passed


def _failures(moment: Moment, session: Session) -> list[int]:
    return moment.timeline(session).failures[: moment.failures.get(session, 0)]


def _passed(moment: Moment, row: Row, failures: list[int], forwards: bool) -> int:
    """How many of its session's failures are at a row or behind it."""
    for index in causality.events_of(moment, row):
        if index in failures:
            return failures.index(index) + 1
    found = moment.resolve(row)
    began = row.head if row.head is not None else found[0].first if found else 0
    return sum((index < began) == forwards for index in failures)
