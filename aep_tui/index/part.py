"""Some files that are read together, and what is kept of them."""

import marshal
from array import array
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import NamedTuple
from zlib import adler32, crc32

from msgspec import Struct, convert, to_builtins
from msgspec.structs import replace

from aep_tui.feeds.files.found import Found
from aep_tui.index.reading import Cuts, Met, read_into
from aep_tui.model.brief import Brief, pack
from aep_tui.model.reading.moment import Moment
from aep_tui.model.session import Session
from aep_tui.model.store import Store
from aep_tui.pacing import finish
from aep_tui.query.totals import Totals


class Part(Struct, eq=False, gc=False):
    stamps: list[bytes]
    totals: Totals
    packed_names: bytes
    relatives: list[int]
    """Sessions that it only speaks of. They tie it to a part that has them among its `names`."""
    packed_briefs: bytes
    """Packed since `summary` has no use for them, and by `marshal` since a name may be no text."""
    is_whole: bool = True
    """Whether every file could be read."""

    @property
    def briefs(self) -> list[Brief]:
        """Of the sessions that are under no other."""
        return convert(marshal.loads(self.packed_briefs), list[Brief]) if self.is_whole else []

    @property
    def names(self) -> Sequence[int]:
        """A hash of each id and session name by which it could bear on another part, sorted."""
        return memoryview(self.packed_names).cast("Q")


class Reading(NamedTuple):
    files: list[Found]
    moment: Moment
    met: Met

    def part(self) -> Part:
        moment, names = self.moment, self.met.names
        summaries = list(map(moment.summary, moment.store.sessions))
        relatives = {name for summary in summaries for name in summary.relatives}
        briefs = [
            self._brief(s) for s in moment.store.sessions if s not in moment.hierarchy.parents
        ]
        packed, stamps = array("Q", _hashes(names)).tobytes(), [file.stamp for file in self.files]
        totals, others = Totals.of(moment), _hashes(relatives - names)
        plain = to_builtins(briefs, builtin_types=[bytes])
        return Part(stamps, totals, packed, others, marshal.dumps(plain))

    def _brief(self, session: Session) -> Brief:
        summary = self.moment.summary(session)
        return replace(summary.brief(self._brief), packed_shares=pack(finish(summary.shares())))


@contextmanager
def reading(files: list[Found], cuts: Cuts) -> Iterator[Reading]:
    """Raises OSError."""
    store = Store()
    with closing(store.journal):
        met = read_into(store, files, cuts)
        (moment := Moment(store)).update(store.sessions)
        yield Reading(files, moment, met)


def read(files: list[Found]) -> Part:
    try:
        with reading(files, {}) as whole:
            return whole.part()
    except OSError:
        return Part(
            [file.stamp for file in files], Totals({}, [], []), b"", [], b"", is_whole=False
        )


def _hashes(names: set[str]) -> list[int]:
    """A quick hash will do: two names that collide only have their files read together."""
    encoded = [name.encode("utf-8", "replace") for name in names]
    return sorted([crc32(name) << 32 | adler32(name) for name in encoded])
