"""An agent's plan, which it keeps by calling tools."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from aep_tui.formats.thread import Outcome
from aep_tui.formats.values import objects, text
from aep_tui.protocol.event import dig

Step = tuple[str, str]
"""Its title and its status."""


class PlanningCall(NamedTuple):
    name: str
    run: str | None
    arguments: object
    result: object


class Planning(NamedTuple):
    """The tool that gives a whole plan each time, the argument that lists the steps, and the key
    of a step's title."""

    tool: str
    items: str
    title: str
    singly: tuple[str, ...] = ()
    """Tools that make or change one step."""
    gather: Callable[[Iterator[PlanningCall]], list[Step]] | None = None
    """The plan that calls of those have left, given the latest first."""

    def steps(self, arguments: object) -> list[Step]:
        items = objects(dig(arguments, self.items))
        return [(text(item.get(self.title)), text(item.get("status"))) for item in items]


def with_plan(outcome: Outcome, steps: list[Step]) -> Outcome:
    """It names the step in progress, else the first that is still to do."""
    statuses = [status for _, status in steps]
    wanted = "in_progress" if "in_progress" in statuses else "pending"
    task: dict[str, object] = {"of": len(steps)}
    if wanted in statuses:
        place = statuses.index(wanted)
        task |= {"number": place + 1, "title": steps[place][0]}
    return Outcome(outcome.type, outcome.data | {"task": task})
