"""What a session's events say in passing: its model, branch, title, plan, context and state."""

from array import array
from bisect import bisect_left, insort
from collections import defaultdict
from functools import partial
from operator import attrgetter
from typing import Any

from msgspec import Struct, field

from aep_tui.model.storage.ledger import Ledger, charge_of
from aep_tui.model.usage import Usage
from aep_tui.protocol.event import (
    BRANCH_CHANGED,
    CONTEXT_MEASURED,
    TITLED,
    Event,
    Task,
)

BOOKKEEPING = (BRANCH_CHANGED, CONTEXT_MEASURED, TITLED)
TELLING = ("session.compacted", "progress.task.planned", "progress.task.completed")
"""These have rows too."""
STATES = ("state.snapshot", "state.delta")
_index = attrgetter("index")


class Mark(Struct, gc=False):
    index: int
    value: Any
    about: Any = None
    """For a step, its run. For the size of the context, the window that was stated."""


def task_of(event: Event) -> Task:
    given = event.data.task
    return given if isinstance(given, Task) else Task(title=given)


class Plan(Struct, gc=False):
    """The standard has no word for the task in hand, so that is the first one still open."""

    open: dict[str | None, str] = {}
    done: int = 0
    run: str | None = None

    def take(self, event: Event) -> Task | None:
        task = task_of(event)
        key = task.id or event.subject or task.title
        if event.type == "progress.task.planned":
            if event.run != self.run or not self.open:
                self.open, self.done = {}, 0
            self.open[key or event.id] = task.title or self.open.get(key, "")
        elif self.open.pop(key, None) is not None:
            self.done += 1
        self.run = event.run
        title = next(iter(self.open.values()), None)
        return (
            None if title is None else Task(None, title, self.done + 1, self.done + len(self.open))
        )


class StateLog(Struct, gc=False):
    """No patch is read, let alone applied, until somebody looks: see `reading/agent_state.py`."""

    events: "array[int]" = field(default_factory=array("q").__copy__)
    reader: Any = None
    """What has been worked out of them, which lasts as long as their order does."""


class Circumstances(Ledger, gc=False):
    """Values are kept rather than the events that gave them, so that they outlast eviction."""

    marks: defaultdict[str, list[Mark]] = field(default_factory=partial(defaultdict, list))
    """For each fact, the values that it has had."""
    model: str | None = None
    plan: Plan | None = None
    states: StateLog | None = None
    kept: dict[str, Mark] = {}
    """The value of each when events were last evicted."""

    def at(self, fact: str, upto: int) -> Mark | None:
        if not (marks := self.marks.get(fact)) or marks[-1].index < upto:
            return marks[-1] if marks else None
        return marks[count - 1] if (count := bisect_left(marks, upto, key=_index)) else None

    def name_model(self, event: Event, index: int) -> str | None:
        """Returns the one that its tokens went to."""
        data = event.data
        named = data.response_model or data.model
        if named and named != self.model:
            if data.request and data.request.is_aside:
                return named
            self.model = named
            self._mark("model", index, named)
        return self.model

    def spend(self, event: Event, index: int, usage: Usage) -> None:
        data = event.data
        is_same = data.model == self.model and not data.response_model
        model = self.model if is_same else self.name_model(event, index)
        charge = charge_of(event, index, usage, model)
        self.accounts[event.run].charges.append(charge)
        self.entries += 1
        if (request := charge.request) and charge.input and not request.is_aside:
            self.marks["context"].append(Mark(index, request.size or charge.input, request.window))

    def end(self, event: Event, index: int, usage: Usage, run: str | None) -> None:
        model = self.name_model(event, index)
        if run is None and len({mark.value for mark in self.marks.get("model", ())}) > 1:
            model = None  # the session's total does not say how much went to each
        self.accounts[run].ends += (charge_of(event, index, usage, model),)
        self.entries += 1

    def start(self, event: Event, index: int) -> None:
        if event.data.model:
            self.name_model(event, index)
        if event.data.branch:
            self._mark("branch", index, event.data.branch)

    def follow_plan(self, event: Event, index: int) -> None:
        if isinstance(task := event.data.task, Task) and task.of is not None:
            self._mark("step", index, task if task.number else None, event.run)

    def note(self, event: Event, index: int) -> None:
        """One of BOOKKEEPING or TELLING."""
        kind, data = event.type, event.data
        if kind == TITLED:
            self._mark("title", index, data.label)
        elif kind == BRANCH_CHANGED:
            self._mark("branch", index, data.branch)
        elif kind.startswith("progress."):
            self.plan = self.plan or Plan()
            self._mark("step", index, self.plan.take(event), event.run)
        elif sizes := self.marks.get("context"):
            # Where a compaction does not say what is left, that is much as when the session began.
            first, last = sizes[0], sizes[-1]
            guess = first.value if (first.value or 0) < (last.value or 0) else None
            self._mark("context", index, (data.request and data.request.size) or guess, last.about)

    def note_state(self, index: int) -> None:
        self.states = self.states or StateLog()
        self.states.events.append(index)

    def inherit(self, earlier: "Circumstances") -> None:
        for name, account in earlier.accounts.items():
            self.accounts[name].carried = account.carried
        self.recall_models(earlier)
        self.gone, self.kept = earlier.gone, earlier.kept
        for fact, mark in self.kept.items():
            insort(self.marks[fact], mark, key=_index)
        if models := self.marks.get("model"):
            self.model = models[-1].value

    def recall_models(self, earlier: "Circumstances") -> None:
        """The event that named a charge's model may have been evicted."""
        for name, account in self.accounts.items() if earlier.kept else ():
            if known := earlier.accounts.get(name):
                models = {charge.index: charge.model for charge in (*known.charges, *known.ends)}
                for charge in (*account.charges, *account.ends):
                    if not charge.names_model:
                        charge.model = models.get(charge.index, earlier.model)

    def _mark(self, fact: str, index: int, value: object, about: object = None) -> None:
        self.marks[fact].append(Mark(index, value, about))


class Unbilled(Circumstances, gc=False):
    """For where nobody asks what anything cost."""

    def spend(self, event: Event, index: int, usage: Usage) -> None:
        pass

    def end(self, event: Event, index: int, usage: Usage, run: str | None) -> None:
        pass
