"""The states that a session, a run, a call or a request can be in."""

from enum import StrEnum


class State(StrEnum):
    RUNNING = "running"
    WAITING = "waiting"
    """For a person."""
    ANSWERED = "answered"
    """But not yet resolved."""
    IDLE = "idle"
    """A session between runs."""
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"
    DENIED = "denied"
    TIMEOUT = "timeout"
    CUT_SHORT = "cut-short"
    """Still open when its run or its session ended."""
    NOTE = "note"
    """An event that neither begins nor ends anything."""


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
