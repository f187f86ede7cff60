"""Some files that are read together, and what is kept of them."""

from array import array
from collections.abc import Sequence
from contextlib import closing
from zlib import adler32, crc32

from msgspec import Struct

from aep_tui.feeds.files.found import Found
from aep_tui.index.reading import read_into
from aep_tui.model.reading.moment import Moment
from aep_tui.model.store import Store
from aep_tui.query.totals import Totals


class Part(Struct, eq=False, gc=False):
    stamps: list[bytes]
    totals: Totals
    packed_names: bytes
    relatives: list[int]
    """Sessions that it only speaks of. They tie it to a part that has them among its `names`."""

    @property
    def names(self) -> Sequence[int]:
        """A hash of each id and session name by which it could bear on another part, sorted."""
        return memoryview(self.packed_names).cast("Q")


def read(files: list[Found]) -> Part:
    """Raises OSError."""
    store = Store()
    with closing(store.journal):
        names = read_into(store, files)
        (moment := Moment(store)).update_for_totals()
        relatives = {name for one in store.sessions for name in moment.summary(one).relatives}
        totals = Totals.of(moment)
    packed = array("Q", _hashes(names)).tobytes()
    return Part([file.stamp for file in files], totals, packed, _hashes(relatives - names))


def _hashes(names: set[str]) -> list[int]:
    """A quick hash will do: two names that collide only have their files read together."""
    encoded = [name.encode(errors="replace") for name in names]
    return sorted([crc32(name) << 32 | adler32(name) for name in encoded])
