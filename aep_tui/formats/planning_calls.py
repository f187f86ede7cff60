"""A whole plan, read back from the calls that made it. Their ends name only the step in hand."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from aep_tui.formats.claude_code.records import Details
from aep_tui.formats.claude_code.tasks import Tasks
from aep_tui.formats.plans import Step, steps_in
from aep_tui.formats.thread import Call
from aep_tui.protocol.event import dig

_CREATED = re.compile(r"Task #(\S+) created")


class PlanningCall(NamedTuple):
    name: str
    run: str | None
    arguments: object
    result: object


def steps_after(latest_first: Iterable[PlanningCall]) -> list[Step]:
    """Most tools give the whole plan each time, and then only the latest call is read."""
    calls: list[PlanningCall] = []
    for call in latest_first:
        if not calls and call.name == "update_plan":
            return steps_in(dig(call.arguments, "plan"), "step")
        calls.append(call)
        if calls[0].name == "TodoWrite":
            break
    tasks, steps = Tasks(), list[Step]()
    for number, (name, run, arguments, result) in enumerate(reversed(calls)):
        made = _CREATED.search(str(result))
        details = Details(task={"id": made and made[1]})
        steps = tasks.after(Call("", f"call {number}", name, run, 0, arguments), details)
    return steps
