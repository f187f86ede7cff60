"""An agent's plan, which it keeps by calling tools."""

from aep_tui.formats.values import objects, text
from aep_tui.protocol.event import Record

Step = tuple[str, str]
"""Its title and its status."""


def steps_in(items: object, title_key: str) -> list[Step]:
    return [(text(item.get(title_key)), text(item.get("status"))) for item in objects(items)]


def present_step(steps: list[Step]) -> Record | None:
    """The one in progress, else the first that is still to do."""
    statuses = [status for _, status in steps]
    for wanted in ("in_progress", "pending"):
        if wanted in statuses:
            place = statuses.index(wanted)
            return {"title": steps[place][0], "number": place + 1, "of": len(steps)}
    return None
