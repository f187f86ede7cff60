"""The plan as a checklist, and the agent's latest word on its progress."""

from collections.abc import Iterator

from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.plan import Plan, Step, plan_of
from aep_tui.model.reading.rows import Call, Note, Run
from aep_tui.model.reading.summary import Summary
from aep_tui.model.state import OPEN
from aep_tui.protocol.event import dig
from aep_tui.query.inspecting.blocks import Block, Labelled, Meter
from aep_tui.query.inspecting.details import Passage, heading

_SHOWN = 12
_LOOK_BACK = 50
_OPEN_STEPS = ("pending", "in_progress")
_LOOKS = {
    # The mark, its role, and that of the title.
    "completed": ("✓", "done", "dim"),
    "in_progress": ("●", "running", "bold"),
    "pending": ("○", "dim", "text"),
}
_OTHERWISE = "■", "stopped", "dim"


def of(moment: Moment, item: Summary | Run | Call) -> Iterator[Block]:
    session, within = item.key.session, None if isinstance(item, Summary) else item
    plan = plan_of(moment, session, within)
    current = within or next(moment.rows(session).latest_runs(), None)
    if plan and (plan.steps or plan.in_hand):
        run, title = plan.run, "Plan"
        if not within and run and run.name and current and run.key != current.key:
            title = f"Plan, as run {run.number} left it"
        yield from heading(title)
        yield from _checklist(plan, is_whole=within is not None)
    if isinstance(current, Run) and current.state in OPEN:
        yield from _status(moment, current)


def _checklist(plan: Plan, *, is_whole: bool) -> Iterator[Block]:
    steps, task = plan.steps, plan.in_hand
    if task and not steps:
        yield Passage(f"Step {task.number} of {task.of}: {task.title or 'untitled'}")
        return
    done = sum(step.status == "completed" for step in steps)
    yield Meter("", done / len(steps), f"{done:,} of {len(steps):,} done")
    # A session has more to show below, so a long plan is cut to the part in hand.
    in_hand = next((n for n, step in enumerate(steps) if step.status in _OPEN_STEPS), len(steps))
    start = 0 if is_whole else max(min(in_hand - 2, len(steps) - _SHOWN), 0)
    stop = len(steps) if is_whole else start + _SHOWN
    if start:
        yield Passage(f"… {start:,} earlier", "dim")
    yield from map(_line, steps[start:stop])
    if stop < len(steps):
        yield Passage(f"… {len(steps) - stop:,} more", "dim")


def _line(step: Step) -> Labelled:
    mark, mark_role, role = _LOOKS.get(step.status, _OTHERWISE)
    is_plain = step.status in _LOOKS or not step.status
    title = step.title if is_plain else f"{step.title} ({step.status})"
    return Labelled(f"{'  ' * step.depth}{mark} ", title, role, mark_role)


def _status(moment: Moment, run: Run) -> Iterator[Block]:
    """Only one that gives a percentage: the others are soon out of date."""
    for row in map(run.row, reversed(range(run.size)[-_LOOK_BACK:])):
        if isinstance(row, Note) and row.head.event.type == "progress.status":
            data = moment.journal.record(row.events[0]).get("data")
            if type(percent := dig(data, "percent")) in (int, float) and 0 <= percent <= 100:
                yield from heading("Progress")
                yield Meter("", percent / 100, f"{percent:.0f}%")
                words = [str(said) for key in ("phase", "message") if (said := dig(data, key))]
                yield from [Passage(": ".join(words))] * bool(words)
            return
