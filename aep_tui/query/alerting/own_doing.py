"""Whether the person has stopped a session's work themselves, and so needs no telling."""

from aep_tui.model.reading.moment import Moment
from aep_tui.model.session import Session
from aep_tui.protocol.event import CANCEL, dig

_LOOK_BACK = 20
_CANCEL_SECONDS = 60
"""An agent that works on for longer has ignored it."""


def is_own_doing(moment: Moment, session: Session, last: float) -> bool:
    """By a cancel, or by a denial with no work done since. `last` is by our clock."""
    rows = moment.rows(session)
    began = next((run.first for run in reversed(rows.runs)), 0)
    commands = (moment.headline(i) for i in moment.hierarchy.commands_to(session) if i > began)
    if any(c.event.type == CANCEL and (c.time or 0) > last - _CANCEL_SECONDS for c in commands):
        return True
    worked, was_denied = began, False
    for index in reversed(session.events[-_LOOK_BACK:]):
        event = moment.record(index)
        kind, by = event["type"], dig(event, "data", "by")
        if kind in ("tool.completed", "run.started"):
            worked = index
            break
        if kind in ("run.cancelled", "tool.denied") and by in ("user", "control", "user_setting"):
            return True
        # Its options may have any names, but what it did next shows what was chosen.
        if kind == "attention.answered" and was_denied:
            return True
        was_denied |= kind == "tool.denied"
    asked = (*rows.requests, *rows.prompts)
    return any(one.replies[0] > worked and one.option == "deny" for one in asked)
