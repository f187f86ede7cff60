"""Rebuilding and eviction. They happen between batches, so they never overlap."""

from collections.abc import Callable
from time import monotonic

from aep_tui.model.eviction import Keep, evict
from aep_tui.model.store import Store
from aep_tui.pacing import drive, spare_the_collector

_FREEZE_EVERY = 20_000


class Upkeep:
    def __init__(self, store: Store, changed: Callable[[], None]) -> None:
        self._store, self._changed = store, changed
        self._settle_after = 0.0
        self._frozen_at = 0

    @property
    def due_in(self) -> float | None:
        """Seconds until late events are put in their places, if there are any."""
        return self._settle_after - monotonic() if self._store.stale else None

    def settle_in(self, seconds: float) -> None:
        self._settle_after = monotonic() + seconds

    async def tidy(self, keep: Keep | None, *, is_loading: Callable[[], bool]) -> bool:
        """Whether history was dropped."""
        store = self._store
        is_over = keep is not None and keep.exceeded_by(store.journal)
        if store.stale and (is_over or monotonic() >= self._settle_after):
            began = monotonic()
            self.settle_in(1)  # should it fail, it must not be tried without pause
            await drive(store.settle())
            # A shuffled input makes sessions stale again at once: bound the share of time spent.
            self.settle_in((monotonic() - began) * (20 if is_loading() else 2))
            self._changed()
        if keep and is_over:
            await drive(evict(store, keep))
            self._changed()
        if store.journal.end - self._frozen_at > _FREEZE_EVERY:
            self._frozen_at = store.journal.end
            spare_the_collector()
        return is_over
