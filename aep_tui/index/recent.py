"""As little of a history as tells which sessions are going on, or need a person."""

import math
import time
from collections.abc import Collection, Iterator

from aep_tui.feeds.files.feed import Files
from aep_tui.feeds.files.found import Found
from aep_tui.formats.shared import Shared
from aep_tui.index.abridged import LARGE_BYTES, Abridger
from aep_tui.index.history import History
from aep_tui.index.part import Part, read
from aep_tui.index.reading import size_of, take
from aep_tui.model.standing import Thresholds
from aep_tui.model.store import Store


class Recent(History):
    """Only the `work` of its briefs can be relied on, so it has a cache of its own."""

    _KIND = "recent"

    def __init__(
        self,
        feeds: list[Files],
        limits: Thresholds,
        running: Collection[str],
        back_to: float = math.inf,
    ) -> None:
        """`running` names the sessions that have a process, which count however old they are.
        A failure that nobody has looked at may be as old as `back_to`."""
        silence = max(limits.gone_asking_seconds, limits.gone_seconds, limits.stuck_seconds)
        oldest = min(time.time() - silence - limits.earlier_seconds, back_to)

        def may_count(file: Found) -> bool:
            return file.status.st_mtime >= oldest or any(map(file.path.__contains__, running))

        super().__init__(feeds, is_wanted=may_count)
        self._abridger = Abridger(list(self.files.values()), self._cache.version)

    def read_into(self, store: Store, stamp: bytes, shared: Shared) -> None:
        file = self.files[stamp]
        if (cut := self._abridger.cut_of(file)).offset < file.status.st_size:
            take(store, file, shared, cut)

    def _read(self, groups: list[list[Found]]) -> Iterator[Part]:
        yield from super()._read([files for files in groups if size_of(files, {}) <= LARGE_BYTES])
        for files in groups:
            if size_of(files, {}) > LARGE_BYTES:
                try:
                    yield self._abridger.read(files)
                except OSError:
                    yield read(files)

    def _of_older_files(self, known: list[Part]) -> list[Part]:
        """They are let go, so that this cache stays small."""
        return []
