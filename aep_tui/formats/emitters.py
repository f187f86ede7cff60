"""The habits of the standard's own adapters, by the types of event that show them."""

RUNNING_TOTALS = ("x.acp.usage.updated",)
TWINS = ("x.vscode.otel.inference_details", "x.vscode.otel.agent.turn")
"""Each tells of every response, and either may be missing."""
REVISIONS = ("x.opencode.message.updated", "x.kilocode.message.updated")
"""Sent whenever a message changes, with its figures so far."""
ITEMS = ("x.pi.message.replied",)
"""A reply's own figures. The end of its run only repeats those of the last."""
VERDICTS = ("x.antigravity.step.completed",)
"""`data.failed` says whether it is an error."""
