"""A thread's plan: a list that `TodoWrite` replaces, or tasks that are made and changed singly."""

import re
from collections.abc import Iterator

from aep_tui.formats.claude_code.records import Details
from aep_tui.formats.plans import Planning, PlanningCall, Step
from aep_tui.formats.thread import Call
from aep_tui.formats.values import text
from aep_tui.protocol.event import dig

_CREATED = re.compile(r"Task #(\S+) created")


class Tasks:
    def __init__(self) -> None:
        self._unfinished: dict[str, Step] = {}
        """Those of earlier plans too, since the agent may go back to one."""
        self._plan: dict[str, Step] = {}
        self._run: str | None = None

    def after(self, call: Call, result: Details) -> list[Step]:
        """The plan, now that a call of one of the TOOLS has succeeded."""
        given = call.arguments
        if call.name == PLANNING.tool:
            return PLANNING.steps(given)
        name = str(dig(given, "taskId") or dig(result.task, "id") or call.id)
        is_over = call.run != self._run or self._plan.keys().isdisjoint(self._unfinished)
        if call.name == "TaskCreate" and is_over:
            self._plan = {}
        self._run = call.run
        title, status = self._plan.get(name) or self._unfinished.get(name) or ("", "pending")
        title, status = text(dig(given, "subject")) or title, text(dig(given, "status")) or status
        if title:  # else another agent of its team made it
            self._plan[name] = self._unfinished[name] = title, status
        if status in ("completed", "deleted"):
            self._unfinished.pop(name, None)
        return [step for step in self._plan.values() if step[1] != "deleted"]


def _gather(latest_first: Iterator[PlanningCall]) -> list[Step]:
    tasks, steps = Tasks(), list[Step]()
    for number, (name, run, arguments, result) in enumerate(reversed(list(latest_first))):
        made = _CREATED.search(str(result))
        details = Details(task={"id": made and made[1]})
        steps = tasks.after(Call("", f"call {number}", name, run, 0, arguments), details)
    return steps


PLANNING = Planning("TodoWrite", "todos", "content", ("TaskCreate", "TaskUpdate"), _gather)
TOOLS = PLANNING.tool, *PLANNING.singly
