"""A filter's terms about sessions, applied to a stream of events."""

import time
from collections.abc import Iterator
from functools import cache, partial

from aep_tui.model.reading.moment import Moment
from aep_tui.model.session import Kind
from aep_tui.model.signs import Signs
from aep_tui.model.standing import Thresholds
from aep_tui.model.store import Store
from aep_tui.protocol import codec
from aep_tui.protocol.reader import Batch
from aep_tui.query.finding.filter import Filter
from aep_tui.query.states import States
from aep_tui.query.tree.table import is_admitted


class Sieve:
    def __init__(self, store: Store, signs: Signs, limits: Thresholds, chosen: Filter) -> None:
        self._store, self._chosen, self._changes = store, chosen, store.changes()
        self._states = States(Moment(store), signs, limits)
        self._upto = 0

    def sift(self) -> Iterator[Batch]:
        """Of the events since the last time, those whose sessions match as they now stand."""
        store, states, changed = self._store, self._states, self._changes.take()
        start, self._upto = self._upto, store.journal.end
        states.update(changed | states.moment.update(changed), time.time())
        admits = cache(partial(is_admitted, states, self._chosen))
        for block in store.journal.blocks(start, self._upto):
            batch = Batch()
            for line in block.lines():
                event = codec.decode(line)
                session = store.session_of(event)
                if session and session.kind is Kind.COMMANDS:
                    session = states.moment.hierarchy.target(event) or session
                if session and admits(session):
                    batch.add(line, event)
            yield batch
