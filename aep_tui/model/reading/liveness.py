"""What is known of a session's agent, so that its state need not be guessed from silence."""

from aep_tui.model.reading.history import History
from aep_tui.model.session import Session
from aep_tui.model.signs import NOTHING_KNOWN, Known, Sign, Signs

__all__ = ["Known", "known_of"]


def known_of(history: History, signs: Signs | None, session: Session, now: float) -> Known:
    """`signs` is None in a replay or at a past moment, where only events count."""
    if signs and signs.processes and (known := _of_process(history, signs, session)):
        return known
    return NOTHING_KNOWN


def _of_process(history: History, signs: Signs, session: Session) -> Known | None:
    known = signs.processes.get((session.source, session.name))
    if known is None or known.sign is None:
        return None
    # Some other process has taken the session up since, or its file lags the transcript.
    is_outdated = (session.last_time or 0) > (known.since or 0)
    if is_outdated and known.sign in (Sign.DEAD, Sign.IDLE):
        return None
    return known
