"""An agent's plan, step by step, from its planning calls or from `progress.task.*`."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain, islice
from operator import attrgetter
from typing import NamedTuple

from aep_tui.formats import plans
from aep_tui.formats.plans import PlanningCall
from aep_tui.formats.registry import plannings
from aep_tui.model.reading.headline import content
from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.rows import Call, Run
from aep_tui.model.session import Session
from aep_tui.model.storage.circumstances import Mark, task_of
from aep_tui.protocol.event import Record, Task, dig

_CALLS_READ = 200
_DEEPEST = 4
_PLANNED, _COMPLETED = "progress.task.planned", "progress.task.completed"


class Step(NamedTuple):
    title: str
    status: str
    """`pending`, `in_progress`, `completed`, or the agent's own word for how it ended."""
    depth: int = 0


class Plan(NamedTuple):
    run: Run | None
    """The one that last worked on it."""
    steps: list[Step]
    """Empty if they cannot all be told."""
    in_hand: Task | None


def plan_of(moment: Moment, session: Session, within: Run | Call | None = None) -> Plan | None:
    """As it stands, or as a run or a call left it."""
    marks = moment.timeline(session).circumstances.marks.get("step", [])
    marks = marks[: bisect_left(marks, moment.upto, key=attrgetter("index"))]
    end = within.events[-1] if isinstance(within, Call) and marks else None
    while marks and within:
        if marks[-1].about == within.name if isinstance(within, Run) else marks[-1].index == end:
            break
        marks.pop()
    if not marks:
        return None
    last = moment.headline(marks[-1].index).event
    if last.type in (_PLANNED, _COMPLETED):
        # An evicted task would be left out of the count.
        steps = [] if moment.store.evicted.knows(session) else _from_progress(moment, marks)
    else:
        steps = [Step(*step) for step in _after(islice(_calls(moment, marks), _CALLS_READ))]
        steps = steps if len(steps) == task_of(last).of else []
    return Plan(moment.rows(session).run(marks[-1].about), steps, marks[-1].value)


def _after(latest_first: Iterator[PlanningCall]) -> list[plans.Step]:
    """A whole plan, read back from the calls that made it, whose ends name only one step."""
    last = next(latest_first, None)
    if not (last and (planning := plannings().get(last.name))):
        return []
    if planning.gather and last.name in planning.singly:
        return planning.gather(chain([last], latest_first))
    return planning.steps(last.arguments)


def _calls(moment: Moment, marks: list[Mark]) -> Iterator[PlanningCall]:
    for mark in reversed(marks):
        if (row := moment.row_of(mark.index)) and row.head is not None:
            request, end = map(moment.journal.record, (row.head, mark.index))
            name = moment.headline(mark.index).event.tool_name
            yield PlanningCall(name, mark.about, content(request, "args"), content(end, "result"))


def _from_progress(moment: Moment, marks: list[Mark]) -> list[Step]:
    """A plan begins where a run's first word of one is a new task."""
    start = len(marks) - 1
    while start and (
        marks[start - 1].about == marks[start].about
        or moment.headline(marks[start].index).event.type != _PLANNED
    ):
        start -= 1
    steps: dict[str, Step] = {}
    for mark in marks[start:]:
        event = moment.journal.event(mark.index)
        if event.type in (_PLANNED, _COMPLETED):
            task = task_of(event)
            key = task.id or event.subject or task.title or event.id
            steps[key] = _step(steps, key, task, moment.journal.record(mark.index))
    return list(steps.values())


def _step(steps: dict[str, Step], key: str, task: Task, event: Record) -> Step:
    known = steps.get(key) or Step(f"task {key}", "pending")
    title, parent = task.title or known.title, dig(event, "data", "parent")
    if event["type"] == _COMPLETED:
        return Step(title, str(dig(event, "data", "status") or "completed"), known.depth)
    above = steps.get(parent) if isinstance(parent, str) else None
    return Step(title, "pending", min(above.depth + 1, _DEEPEST) if above else 0)
