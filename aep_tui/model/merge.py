"""A replay's order: by time, while each session keeps its `(epoch, seq)` order."""

from array import array
from collections.abc import Generator

from aep_tui.model.session import sort_by_position
from aep_tui.model.store import Store
from aep_tui.protocol import codec
from aep_tui.protocol.reader import Batch

_STEP = 500


def merge_by_time(store: Store) -> Generator[float, None, Store]:
    """A store of the same events in that order: this one, if they already are."""
    journal, times = store.journal, array("d")
    for block in journal.blocks(0, journal.end):
        times.extend([codec.decode(line).timestamp or 0 for line in block.lines()])
        yield len(times) / journal.end / 2

    order = array("q")
    for session in store.sessions:
        ordered = list(session.events)
        if not session.in_order:
            ordered = yield from sort_by_position(journal, ordered)
        # A clock that goes back, or a missing time, must not move an event ahead of its turn.
        latest = next((times[index] for index in ordered if times[index]), 0)
        for index in ordered:
            latest = times[index] = max(latest, times[index])
        order.extend(ordered)
        yield 0.5
    if all(session.in_order for session in store.sessions) and times == array("d", sorted(times)):
        return store

    order = array("q", sorted(order, key=times.__getitem__))
    merged = Store()
    for start in range(0, len(order), _STEP):
        lines = journal.lines(order[start : start + _STEP])
        merged.take(Batch(lines, list(map(codec.decode, lines))))
        yield 0.5 + start / len(order) / 2
    yield from merged.settle()
    merged.duplicates, merged.skipped = store.duplicates, store.skipped
    merged.collisions = {new for new, old in enumerate(order) if old in store.collisions}
    journal.close()
    return merged
