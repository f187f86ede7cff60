"""Which files must be read together. The index knows, and keeps that between connections."""

import asyncio
from collections.abc import Iterator

from aep_tui.feeds.files.feed import Files
from aep_tui.feeds.files.found import Found


async def kin_of(feed: Files, paths: set[str]) -> set[str]:
    from aep_tui.index.history import History
    from aep_tui.index.part import Part, read
    from aep_tui.pacing import finish

    class Unforked(History):
        """A server's other cores have their own work."""

        def _read(self, groups: list[list[Found]]) -> Iterator[Part]:
            return map(read, groups)

    def find() -> set[str]:
        parts = finish((history := Unforked([feed])).parts())
        groups = ({history.files[stamp].path for stamp in part.stamps} for part in parts)
        return {path for group in groups if group & paths for path in group}

    return await asyncio.to_thread(find)
