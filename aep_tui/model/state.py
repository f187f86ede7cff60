"""The states that a session, a run, a call or a request can be in."""

from enum import Enum, StrEnum

from aep_tui.protocol.event import Event


class State(StrEnum):
    RUNNING = "running"
    WAITING = "waiting"
    """For a person."""
    ANSWERED = "answered"
    """But not yet resolved."""
    IDLE = "idle"
    """A session between runs."""
    PAUSED = "paused"
    LOOPING = "looping"
    STUCK = "stuck"
    GONE = "gone"
    UNKNOWN = "unknown"
    """These too are only a session's."""
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"
    DENIED = "denied"
    TIMEOUT = "timeout"
    CUT_SHORT = "cut-short"
    """Still open when its run or its session ended."""
    NOTE = "note"
    """An event that neither begins nor ends anything."""


OPEN = {State.RUNNING, State.WAITING, State.ANSWERED}
OF_SESSIONS = {State.IDLE, State.PAUSED, State.LOOPING, State.STUCK, State.GONE, State.UNKNOWN}


class Oddity(Enum):
    SECOND_END = "a second end"
    NO_START = "an end with no start"


DECLARED = {
    "session.started": State.RUNNING,
    "session.ended": State.DONE,
    "run.started": State.RUNNING,
    "run.finished": State.DONE,
    "run.failed": State.FAILED,
    "run.cancelled": State.CANCELLED,
    "tool.requested": State.RUNNING,
    "tool.completed": State.DONE,
    "tool.failed": State.FAILED,
    "tool.denied": State.DENIED,
    "attention.requested": State.WAITING,
    "attention.answered": State.ANSWERED,
    "attention.resolved": State.DONE,
    "attention.timeout": State.TIMEOUT,
    "error.raised": State.FAILED,
}
"""The state that an event of each type announces."""

# The standard leaves the `status` of a step or a subagent to the emitter.
_FAILED = ("error", "errored", "fail", "failed", "failure", "crashed", "timeout", "timed_out")
_CANCELLED = ("cancelled", "canceled", "aborted", "interrupted", "killed")
_OUTCOMES = dict.fromkeys(_FAILED, State.FAILED) | dict.fromkeys(_CANCELLED, State.CANCELLED)


def outcome_of(end: Event) -> State:
    return _OUTCOMES.get(str(end.data.status).lower(), State.DONE)


def announced(event: Event) -> State:
    """The state that an event tells of by itself."""
    is_end = event.type in ("run.step.finished", "delegation.subagent.stopped")
    if is_end and (outcome := outcome_of(event)) is not State.DONE:
        return outcome
    return DECLARED.get(event.type, State.NOTE)
