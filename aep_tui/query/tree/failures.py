"""Walking from one failure to the next, down the tree or up it."""

from collections.abc import Iterator
from itertools import chain

from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.rows import Row, Run
from aep_tui.model.reading.summary import Summary
from aep_tui.model.session import Session
from aep_tui.query.tree.outline import Outline


def failures_from(outline: Outline, row: Row | None, *, forwards: bool) -> Iterator[int | Session]:
    """Every failure after a row, or before it, and then round again from the other end.

    A session among them is one to be read before going on.
    """
    moment, step = outline.moment, 1 if forwards else -1
    tops = outline.tops()[::step]
    if row is None and not forwards:  # back from the present
        tops.sort(key=lambda top: outline.states.last(top) or 0, reverse=True)
    here = outline.only or (moment.hierarchy.root(row.session) if row else None)

    def family(top: Session) -> list[Session]:
        return [top, *moment.hierarchy.descendants(top)][::step]

    def within(sessions: list[Session]) -> Iterator[int]:
        return (index for s in sessions for index in moment.rows(s).failures[::step])

    passed: list[int] = []
    if row and here in tops:
        tops = tops[(first := tops.index(here)) :] + tops[:first]
        if moment.exists(here) and row.session in (kin := family(here)):
            place, own = kin.index(row.session), list(within([row.session]))
            split = _passed(moment, row, own, forwards)
            yield from chain(own[split:], within(kin[place + 1 :]))
            tops, passed = tops[1:], [*within(kin[:place]), *own[:split]]
    for top in tops:
        if (brief := moment.unread.get(top)) and any(one.failures for one in brief.family()):
            yield top
        yield from within(family(top))
    yield from passed


def _passed(moment: Moment, row: Row, failures: list[int], forwards: bool) -> int:
    """How many of its session's failures are at a row or behind it."""
    for index in moment.events_of(row):
        if index in failures:
            return failures.index(index) + 1
    item = moment.item(row)
    began = item.first if isinstance(item, Summary | Run) else row.head or 0
    return sum((index < began) == forwards for index in failures)
