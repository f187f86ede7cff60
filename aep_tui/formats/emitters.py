"""The habits of the standard's own adapters, by the types of event that show them, and of spans."""

from functools import lru_cache

from aep_tui.protocol.event import host_of
from aep_tui.protocol.servers import own_source

RUNNING_TOTALS = ("x.acp.usage.updated",)
TWINS = ("x.vscode.otel.inference_details", "x.vscode.otel.agent.turn")
"""Each tells of every response, and either may be missing."""
REVISIONS = ("x.opencode.message.updated", "x.kilocode.message.updated")
"""Sent whenever a message changes, with its figures so far."""
ITEMS = ("x.pi.message.replied",)
"""A reply's own figures. The end of its run only repeats those of the last."""
VERDICTS = ("x.antigravity.step.completed",)
"""`data.failed` says whether it is an error."""
TRACE_HOST = "otel"


@lru_cache
def is_traced(source: str) -> bool:
    """Such events were made from spans, which come in any order. Their `seq` is a time, a run's
    end may be corrected by one that is placed before it, and a session may join another."""
    return host_of(own_source(source)) == TRACE_HOST
