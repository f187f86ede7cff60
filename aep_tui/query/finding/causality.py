"""From an event to its row and back, and along the chain of `cause`."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from aep_tui.model.reading.moment import Moment, Row
from aep_tui.model.session import Kind, Session

_EFFECTS_WITHIN = 2000
"""How many of a session's next events are searched for effects."""
_LONGEST_CHAIN = 50
_NEARBY = 64
_ROWLESS_SHOWN = 20


def row_of(moment: Moment, index: int) -> Row | None:
    row = _own_row(moment, index)
    return row and moment.row_for(row)


def _own_row(moment: Moment, index: int) -> Row | None:
    event = moment.headline(index).event
    session = moment.store.session_of(event)
    if session is None:
        return None
    if session.kind is Kind.COMMANDS and (target := moment.hierarchy.target(event)):
        session = target
    timeline = moment.timeline(session)
    for name in (event.id, event.subject, event.cause):
        request = timeline.requests.get(name or "")
        if request and (index in request.events or event.source != session.source):
            return Row(session, request.run.name, request.head)
    named = timeline.runs.get(event.run, timeline.own)
    if (
        index in (timeline.own.start, timeline.period(moment.upto).end)
        or event.source != session.source
    ):
        return Row(session)
    if index in (named.start, named.end):
        return Row(session, named.name)
    # Most events begin a row, or end one that began a little earlier.
    stop = named.rows(index + 1)
    for slot in range(stop - 1, max(stop - _NEARBY, 0) - 1, -1):
        if index in (named.heads[slot], named.ends[slot]):
            return Row(session, named.name, named.heads[slot])
    for run in (named, timeline.own, *timeline.runs.values()):
        for column in (run.heads, run.ends):
            if index in column:
                return Row(session, run.name, run.heads[column.index(index)])
    return Row(session)


def events_of(moment: Moment, row: Row) -> list[int]:
    """A row's own events, without those of the rows under it."""
    if (found := moment.resolve(row)) is None:
        return []
    (run, slot), session = found, row.session
    if slot is None and run.name is not None:
        indices = [run.start, run.end]
    elif slot is None:
        rowless = [index for index in moment.timeline(session).rowless if index < moment.upto]
        others = sorted([*rowless, *moment.hierarchy.commands_to(session)])[-_ROWLESS_SHOWN:]
        indices = [run.start, *others, moment.timeline(session).period(moment.upto).end]
    elif request := moment.request_at(session, run, slot):
        sent = moment.commands_about(session, request.id)
        indices = [request.events[0], *sent, *request.events[1:]]
    else:
        prompts = (Row(p.hook, None, p.request.head) for p in moment.prompts.on(session, run, slot))
        asked = (index for prompt in prompts for index in events_of(moment, prompt))
        indices = [run.heads[slot], *asked, run.ends[slot]]
    return [index for index in dict.fromkeys(indices) if index < moment.upto]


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
    commands_and_prompts = store.named(session.name, Kind.COMMANDS)
    return [session, *commands_and_prompts, *parent, *hierarchy.children.get(session, ())]
