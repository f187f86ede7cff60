"""A run, and the rows under it.

Rows are columns of journal indices, not objects: a million events then fit in a few megabytes.
Each index also says when something happened, so every reader takes the moment `upto`.
"""

from array import array
from bisect import bisect_left

from msgspec import Struct, field

from aep_tui.model.journal import NEVER
from aep_tui.model.state import State
from aep_tui.model.usage import NOTHING, Usage

# What a row is: a byte, so as to be counted and searched at C speed. Calls come first.
OPEN_CALL, COMPLETED, FAILED, DENIED, SPAN, REQUEST, ERROR, NOTE = range(8)

_ENDED = {COMPLETED: State.DONE, FAILED: State.FAILED, DENIED: State.DENIED, SPAN: State.DONE}


class StoredRun(Struct, eq=False, gc=False):
    """One run; or, with no name, whatever a session did outside its runs."""

    name: str | None
    first: int
    """The first event that named it."""
    number: int = 0
    place: int = 0
    start: int = NEVER
    end: int = NEVER
    abandoned: int = NEVER
    """The end of the period that its session was in, once that session has been resumed."""
    outcome: State = State.RUNNING
    is_end_presumed: bool = False
    end_usage: Usage = NOTHING
    carried: Usage = NOTHING
    """What events spent that have since been evicted."""
    is_itemised: bool = False
    """Whether its end only repeats the figures of its last reply."""
    heads: "array[int]" = field(default_factory=array("q").__copy__)
    """For each row, the event that began it."""
    ends: "array[int]" = field(default_factory=array("q").__copy__)
    marks: bytearray = bytearray()
    _span_outcomes: dict[int, State] | None = None
    """By slot, for the steps and subagents that did not end well."""
    _before: Usage = NOTHING
    cuts: tuple[tuple[int, int], ...] = ()
    """Each end that cut it short, after how many rows it had then."""
    _spent: list[tuple[int, Usage]] | None = None

    def add(self, mark: int, head: int, end: int = NEVER) -> int:
        """Add a row, and return its slot."""
        self.heads.append(head)
        self.ends.append(end)
        self.marks.append(mark)
        return len(self.marks) - 1

    def set_outcome(self, slot: int, outcome: State) -> None:
        self._span_outcomes = self._span_outcomes or {}
        self._span_outcomes[slot] = outcome

    def cut(self, end: int) -> None:
        """The event `end` cuts short whatever is open among the rows so far."""
        if len(self.marks) > (self.cuts[-1][0] if self.cuts else 0):
            self.cuts += ((len(self.marks), end),)

    def reopen(self, index: int) -> None:
        """Its session has been resumed, and works on. A later end tells only of what follows."""
        self._before = self.usage(NEVER)
        self.spend(index, self._before.beyond(self.spent(NEVER)))
        self.end, self.abandoned, self.outcome = NEVER, NEVER, State.RUNNING

    def take_back_end(self, rowless: "array[int]") -> bool:
        """Only one that was presumed, which then joins `rowless`. Whether there was one."""
        if not self.is_end_presumed or self.end == NEVER:
            return False
        rowless.append(self.end)
        self.end, self.outcome, self.is_end_presumed = NEVER, State.RUNNING, False
        return True

    def spend(self, index: int, usage: Usage) -> None:
        """Keep a running total, so that any past total is one lookup."""
        if self._spent is None:
            self._spent = [(-1, NOTHING)]
        self._spent.append((index, self._spent[-1][1] + usage))

    def rows(self, upto: int) -> int:
        return bisect_left(self.heads, upto)

    def slot_of(self, head: int) -> int | None:
        slot = bisect_left(self.heads, head)
        if slot < len(self.heads) and self.heads[slot] == head:
            return slot
        return self.heads.index(head) if head in self.heads else None  # out of order

    def failures(self, upto: int) -> int:
        rows = self.rows(upto)
        failed, slot = self.marks.count(ERROR, 0, rows), -1
        for span, outcome in self._span_outcomes.items() if self._span_outcomes else ():
            failed += outcome is State.FAILED and self.ends[span] < upto
        if upto == NEVER:
            return failed + self.marks.count(FAILED)
        while (slot := self.marks.find(FAILED, slot + 1, rows)) >= 0:
            failed += self.ends[slot] < upto
        return failed

    def row_state(self, slot: int, upto: int) -> State:
        """A row's own state. Its session knows about requests, and about being cut short."""
        mark = self.marks[slot]
        if mark > SPAN:
            return State.FAILED if mark == ERROR else State.NOTE
        if self.ends[slot] >= upto:
            return State.RUNNING
        return self._span_outcomes.get(slot, _ENDED[mark]) if self._span_outcomes else _ENDED[mark]

    def spent(self, upto: int) -> Usage:
        """The sum over its events other than its end."""
        if self._spent is None:
            return self.carried
        return self.carried + self._spent[bisect_left(self._spent, (upto,)) - 1][1]

    def usage(self, upto: int) -> Usage:
        """The end event's figures where it has them, else the sum of the others; never both."""
        spent = self.spent(upto)
        stated = self.end_usage if self.end < upto else NOTHING
        if self.is_itemised or stated is NOTHING:
            return spent.otherwise(stated)
        if self._before is NOTHING:
            return stated.otherwise(spent)
        return self._before + stated.otherwise(spent.beyond(self._before))


class StoredRequest(Struct, eq=False, gc=False):
    """An attention request: requested, then answered and resolved, or timed out."""

    id: str
    run: StoredRun
    slot: int
    head: int
    """The first event about it, which need not be the request: that may have been missed."""
    events: list[int]
    asked: int = NEVER
    answered: int = NEVER
    closed: int = NEVER
    outcome: State = State.WAITING
    cause: str | None = None
    call: tuple[StoredRun, int] | None = None
    """The run and slot of the tool call that it is about."""

    def state(self, upto: int) -> State:
        if self.closed < upto:
            return self.outcome
        return State.ANSWERED if self.answered < upto else State.WAITING

    def waits(self, upto: int) -> bool:
        return self.asked < upto <= self.answered and upto <= self.closed
