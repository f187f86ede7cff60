"""What is known of a session's agent, so that its state need not be guessed from silence."""

import math
from bisect import bisect_left

from aep_tui.model.reading.history import History
from aep_tui.model.reading.prompts import DECIDING
from aep_tui.model.reading.rows import rows_of
from aep_tui.model.session import Kind, Session
from aep_tui.model.signs import NOTHING_KNOWN, Known, Link, Sign, Signs, emitters_of
from aep_tui.model.state import State
from aep_tui.protocol.event import Event, dig
from aep_tui.protocol.servers import server_of

_RETURN_SECONDS = 2
"""How long an agent whose connection has closed is given to make another."""
_BLOCKED_SECONDS = 86400
"""How long a prompt that was left to its terminal is believed, with no sign of its agent."""
_BEATS_MISSED = 3
_LATE_SECONDS = 2
_FRESH_SECONDS = 90
"""For word from an emitter that has promised no more."""
_LOOK_BACK = 4
_NO_LINK = Link()


def known_of(history: History, signs: Signs | None, session: Session, now: float) -> Known:
    """`signs` is None in a replay or at a past moment, where only events count."""
    link, known, store = _NO_LINK, NOTHING_KNOWN, history.store
    if signs:
        carrier = signs.link_of(session)
        if signs.processes and (said := _of_process(history, signs, session, carrier or link)):
            return said
        if carrier:
            link, known = carrier, _of_link(history, carrier, session, now)
            if known.sign in (Sign.DEAD, Sign.UNREACHABLE):
                return known
    if "" in store.by_name and (emitter := _emitter_of(history, session)):
        said = _of_emitter(history, emitter, session, link, now, is_live=signs is not None)
        known = said if said.sign or not known.sign else known._replace(until=said.until)
    may_be_hooked = store.commands_and_prompts and len(store.by_name.get(session.name, ())) > 1
    if may_be_hooked and known.sign is not Sign.DEAD:
        return _of_prompts(history, session, now) or known
    return known


def _of_process(history: History, signs: Signs, session: Session, link: Link) -> Known | None:
    known = signs.processes.get((session.source, session.name))
    if known is None and session in history.hierarchy.parents:
        root = history.hierarchy.root(session)
        known = signs.processes.get((root.source, root.name))
        # A subagent may work while its parent is idle, or be left from an earlier process.
        if known and known.sign in (Sign.IDLE, Sign.BLOCKED, Sign.ALIVE):
            is_of_this_turn = (session.last_time or 0) >= _turn_began(history, root)
            known = Known(Sign.ALIVE, known.since) if is_of_this_turn else None
    elif known is None and session.brief and session.brief.parent:
        known = signs.processes.get((session.source, session.brief.parent))
        known = known if known and known.sign is Sign.DEAD else None
    if known is None or known.sign is None:
        return None
    is_cut_off = link.known.sign is Sign.UNREACHABLE and server_of(session.source)
    if is_cut_off and known.sign is not Sign.DEAD:  # word of the process came by that link too
        return None
    # Another process has taken the session up since, or a file lags behind its transcript.
    is_outdated = (session.last_time or 0) - link.skew > (known.since or signs.began)
    if is_outdated and known.sign is Sign.IDLE:
        return known._replace(sign=Sign.ALIVE)
    return None if is_outdated and known.sign is Sign.DEAD else known


def _turn_began(history: History, session: Session) -> float:
    run = next(reversed(session.timeline.runs.values()), None)
    start = history.at(run.start) if run else None
    return (start and start.time) or math.inf


def _of_link(history: History, link: Link, session: Session, now: float) -> Known:
    known, is_passed_on = link.known, link.agent not in (None, session.agent)
    if known.sign is None:
        known, told_at = link.roster.get((session.agent, session.name), (NOTHING_KNOWN, 0))
        has_spoken = known.sign is Sign.DEAD and session.events[-1] >= told_at
        # A roster names no source, so it cannot tell namesakes apart.
        if has_spoken or (known.sign and len(history.store.named(session.name)) > 1):
            return NOTHING_KNOWN
    elif known.sign is Sign.ALIVE and (is_passed_on or session.skew is None):
        known = NOTHING_KNOWN  # a connection may bring history too
    if known.sign is Sign.DEAD:
        until = math.inf if is_passed_on else (known.since or 0) + _RETURN_SECONDS
        if now < until:
            known = known._replace(sign=Sign.UNREACHABLE, until=until)
    return known


def _of_prompts(history: History, session: Session, now: float) -> Known | None:
    """A hook that gives no decision leaves the agent to prompt, and the call stays open."""
    for prompt in reversed(rows_of(history, session).prompts if session.events else ()):
        if (end := prompt.end) is None or end.time is None or now >= end.time + _BLOCKED_SECONDS:
            continue
        is_left = prompt.state is State.TIMEOUT or prompt.option not in (None, *DECIDING)
        if is_left and (call := prompt.call) and call.state is State.RUNNING:
            asked = history.headline(prompt.asked).time
            return Known(Sign.BLOCKED, asked, end.time + _BLOCKED_SECONDS, "permission prompt")
    return None


def _emitter_of(history: History, session: Session) -> Session | None:
    for source in emitters_of(session) if session.kind is Kind.SESSION else ():
        if emitter := history.store.session_of(Event("0.1", "", "", "", source, "")):
            return emitter
    return None


def _of_emitter(
    history: History, emitter: Session, session: Session, link: Link, now: float, *, is_live: bool
) -> Known:
    """From its `agent.*` events, which are ordered by their time alone."""
    events, beats, upto = emitter.events, emitter.timeline.rowless, history.upto
    seen = bisect_left(events, upto)
    # In the past, the next event is no news, and so nothing else would have us asked again.
    coming = (history.headline(events[seen]).time or now) if seen < len(events) else math.inf
    beat = next((index for index in reversed(beats) if index < upto), None)
    recent = {*events[max(seen - _LOOK_BACK, 0) : seen], *([] if beat is None else [beat])}
    timed = [(history.headline(index).time or 0, index) for index in recent]
    if not timed:
        return Known(None, until=coming)
    ahead = (emitter.skew or 0) if is_live else 0
    (said_at, latest), worked = max(timed), (history.last_time(session) or 0) - ahead
    said, said_at = history.record(latest), said_at - ahead
    if said.get("type") == "agent.presence" and dig(said, "data", "state") == "offline":
        if worked <= said_at:
            return Known(Sign.DEAD, said_at, coming, "said it was offline")
        return Known(None, until=coming)
    heard, patience = max(said_at, worked), None
    if beat is not None and (interval := _number(history, beat, "interval_ms") / 1000):
        beaten, allowed = (history.headline(beat).time or 0) - ahead, interval * _BEATS_MISSED
        # Its counter tells when it began. An older session was another process's.
        if (tick := _number(history, beat, "tick")) and worked < beaten - 2 * (tick + 1) * interval:
            return Known(None, until=coming)
        # One that works on without its heartbeats has stopped promising them.
        patience = allowed + _LATE_SECONDS if heard <= beaten + allowed else None
    if now < (fresh := heard + patience if patience else said_at + _FRESH_SECONDS):
        return Known(Sign.ALIVE, said_at, min(fresh, coming))
    # Heartbeats are not replayed, so they can be missed only while we are listening.
    due = max(heard, link.known.since or 0) + patience if patience else math.inf
    if due < link.closed and due <= now:
        return Known(Sign.DEAD, due, coming, "heartbeats stopped")
    return Known(None, until=min(coming, due if due < link.closed else math.inf))


def _number(history: History, index: int, name: str) -> float:
    value = dig(history.record(index), "data", name)
    return float(value) if type(value) in (int, float) and 0 < value < 2**53 else 0
