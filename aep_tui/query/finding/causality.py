"""The chain of `cause`, in both directions."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from aep_tui.model.reading.moment import Moment
from aep_tui.model.session import Kind, Session

_EFFECTS_WITHIN = 2000
"""How many of a session's next events are searched for effects."""
_LONGEST_CHAIN = 50


def causes(moment: Moment, index: int) -> list[int]:
    """What led to this event, nearest first."""
    chain = [index]
    while len(chain) < _LONGEST_CHAIN:
        cause = _cause(moment, chain[-1])
        if cause is None or cause in chain:
            break
        chain.append(cause)
    return chain[1:]


def effects(moment: Moment, index: int) -> Iterator[int]:
    """The events that name this one as their cause."""
    event = moment.headline(index).event
    clue = event.id.encode() if re.fullmatch(r"[\w.-]+", event.id, re.ASCII) else b""
    for session in _circle(moment, index):
        start = bisect_right(session.events, index) if session.in_order else 0
        stop = min(start + _EFFECTS_WITHIN, bisect_left(session.events, moment.upto))
        for other in session.events[start:stop]:
            if clue in moment.journal.line(other) and _cause(moment, other, event.id) == index:
                yield other


def _cause(moment: Moment, index: int, only: str | None = None) -> int | None:
    event = moment.journal.event(index)
    if event.cause is None or only not in (None, event.cause):
        return None
    for session in _circle(moment, index):
        cause = moment.store.index_of(session.source, event.cause)
        if cause is not None and cause < moment.upto:
            return cause
    return None


def _circle(moment: Moment, index: int) -> list[Session]:
    """An id is unique only to its emitter. These are the ones that an event may be speaking of."""
    store, hierarchy, event = moment.store, moment.hierarchy, moment.headline(index).event
    session = store.session_of(event)
    if session is None:
        return []
    if session.kind is Kind.COMMANDS:
        return [session, *filter(None, [hierarchy.target(event)])]
    parent = [hierarchy.parents[session][0]] if session in hierarchy.parents else []
    commands_and_prompts = store.named_beside(session.name, session.source, Kind.COMMANDS)
    return [session, *commands_and_prompts, *parent, *hierarchy.children.get(session, ())]
