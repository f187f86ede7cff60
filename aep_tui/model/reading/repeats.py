"""One call, made again and again."""

from collections.abc import Iterator
from itertools import groupby, islice, takewhile

from aep_tui.model.brief import Loop
from aep_tui.model.reading.history import History
from aep_tui.model.storage.run import FAILED, OPEN_CALL, SPAN, StoredRun

_MOST_ROWS = 2000
"""Only so many of a run's latest rows are compared, since that means reading them."""
_MOST_RESULTS = 100
_FEWEST = 3


def loop_in(history: History, run: StoredRun) -> Loop | None:
    """A call that is still open goes on with a loop, but has not yet added to it."""
    upto, size = history.upto, run.rows(history.upto)
    slots = (slot for slot in reversed(range(size)[-_MOST_ROWS:]) if run.marks[slot] < SPAN)
    latest = list(islice(slots, _FEWEST))
    if len(latest) < _FEWEST:
        return None
    call = _call(history, run, latest[0])
    if call is None or any(_call(history, run, slot) != call for slot in latest):
        return None
    same = latest + list(takewhile(lambda slot: _call(history, run, slot) == call, slots))
    ended = [slot for slot in same if run.ends[slot] < upto]
    failed = takewhile(lambda slot: run.marks[slot] == FAILED, ended)
    results = groupby(history.fingerprint(run.ends[slot]) for slot in ended[:_MOST_RESULTS])
    result, alike = next(results, (None, ()))
    return Loop(len(same), len(list(failed)), 0 if result is None else len(list(alike)))


def repeats_in(history: History, run: StoredRun) -> Iterator[range]:
    """The positions of each row of calls that are the same, and ended the same way."""

    def kind(slot: int) -> object:
        is_ended_call = OPEN_CALL < run.marks[slot] < SPAN and run.ends[slot] < history.upto
        call = _call(history, run, slot) if is_ended_call else None
        return slot if call is None else (call, run.marks[slot])

    slots = range(run.rows(history.upto))[-_MOST_ROWS:]
    for _, group in groupby(slots if len(slots) >= _FEWEST else (), kind):
        if len(members := list(group)) >= _FEWEST:
            yield range(members[0], members[-1] + 1)


def _call(history: History, run: StoredRun, slot: int) -> int | None:
    """An end with no request does not say what was asked."""
    return None if (head := run.heads[slot]) == run.ends[slot] else history.fingerprint(head)
