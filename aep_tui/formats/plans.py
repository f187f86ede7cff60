"""An agent's plan, which it keeps by calling tools."""

from aep_tui.formats.thread import Outcome
from aep_tui.formats.values import objects, text

Step = tuple[str, str]
"""Its title and its status."""


def steps_in(items: object, title_key: str) -> list[Step]:
    return [(text(item.get(title_key)), text(item.get("status"))) for item in objects(items)]


def with_plan(outcome: Outcome, steps: list[Step]) -> Outcome:
    """It names the step in progress, else the first that is still to do."""
    statuses = [status for _, status in steps]
    wanted = "in_progress" if "in_progress" in statuses else "pending"
    task: dict[str, object] = {"of": len(steps)}
    if wanted in statuses:
        place = statuses.index(wanted)
        task |= {"number": place + 1, "title": steps[place][0]}
    return Outcome(outcome.type, outcome.data | {"task": task})
