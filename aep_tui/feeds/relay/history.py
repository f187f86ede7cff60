"""Getting everything that a relay holds, though it drops events when we fall behind.

The reference relay silently drops `debug` and `info` events once 1 MiB waits for a client. So a
replay is trusted only as far as its first `SAFE_BYTES`, and from there while `seq` has no gap.
Whatever is beyond that is asked for again.
"""

import contextlib
from collections.abc import Callable

from aep_tui.feeds.intake import Stream
from aep_tui.feeds.relay.endpoint import Redial
from aep_tui.feeds.relay.link import Link, ReplayRefused
from aep_tui.protocol.event import Event
from aep_tui.text import count, one_line

SAFE_BYTES = 2**19

_GROUP = 40
_BEGINNING = (0, -1)
# Each of these is small enough to arrive whole when a replay of everything does not.
_SURVEYS = [["session.started"], ["session.ended"], ["attention.*"], ["run.started"]]

Position = tuple[int, int]


class History:
    def __init__(self, queries: Redial, stream: Stream, notice: Callable[[str], None]) -> None:
        self.wanted: set[str] = set()
        """Sessions of which something may be missing."""
        self._queries = queries
        self._stream = stream
        self._notice = notice
        self._held: dict[str, Position] = {}
        """For each session name, the position up to which nothing is missing."""
        self._sources: dict[str, set[str]] = {}
        self._unended: set[str] = set()
        self._lost: set[str] = set()
        self._group = _GROUP

    def saw_live(self, event: Event) -> None:
        if (name := self._note(event)) is None:
            return
        if self._follows(event, self._held.get(name)):
            self._held[name] = _position(event)
        elif _position(event) > self._held.get(name, _BEGINNING):
            self.wanted.add(name)

    async def survey(self) -> None:
        """Find out which sessions the relay holds, those that began while we were away too."""
        unended, present = set(self._unended), set[str]()
        self.wanted |= unended
        for types in [None, *_SURVEYS]:
            link = await self._queries.link()
            if not link.offers("replay", "all"):
                return
            with contextlib.suppress(ConnectionError):
                if await self._list(link, types, present) <= SAFE_BYTES and types is None:
                    break
        self.wanted |= present
        self._lost |= unended - present
        self._unended -= unended - present

    async def _list(self, link: Link, types: list[str] | None, names: set[str]) -> int:
        """Add the session names in one replay to `names`, and return its size."""
        size = 0
        async for message in link.replay("all", types):
            size += len(message.line)
            if message.event and (name := self._note(message.event)) is not None:
                names.add(name)
        return size

    async def fetch_wanted(self) -> None:
        while self.wanted:
            group = [name for name in self._sources if name in self.wanted][: self._group]
            group = group or list(self.wanted)[: self._group]
            self.wanted.difference_update(group)
            try:
                await self._fetch(group, self._held)
            except BaseException as error:
                self.wanted.update(group)
                if not isinstance(error, ReplayRefused) or len(group) == 1:
                    raise
                self._group = len(group) // 2  # a relay may limit how many are asked for at once
        if self._lost:
            which = one_line(min(self._lost)) if len(self._lost) == 1 else ""
            self._notice(
                f"{self._stream.name} no longer holds some of the history of "
                f"{which or count(len(self._lost), 'session')}; that part is gone for good."
            )
            self._lost.clear()

    async def fetch_whole(self, name: str) -> None:
        """Positions belong to a name, so resuming can miss a second emitter that uses it."""
        await self._fetch([name], {})

    async def _fetch(self, names: list[str], held: dict[str, Position]) -> None:
        """Ask again from wherever each replay stopped being trustworthy, until one is whole."""
        while (link := await self._queries.link()).offers("replay"):
            asked = {name: held.get(name, _BEGINNING) for name in names}
            reached: dict[str, Position] = {}
            try:
                is_whole = await self._replay(link, asked, reached, is_resuming=held is self._held)
            except ConnectionError:
                if not reached:
                    raise
                is_whole = False
            for name, (epoch, seq) in reached.items():
                # Where emitters share a name, the cut may fall between two of one position.
                back = not is_whole and self._is_shared(name) and (epoch, seq - 1) > asked[name]
                held[name] = max((epoch, seq - back), held.get(name, _BEGINNING))
            if is_whole or not reached:
                return

    async def _replay(
        self,
        link: Link,
        asked: dict[str, Position],
        reached: dict[str, Position],
        *,
        is_resuming: bool,
    ) -> bool:
        """Take what can be trusted, noting how far that goes. True if it all could."""
        start, size = [{"session": n, "epoch": at[0], "seq": at[1]} for n, at in asked.items()], 0
        async for line, event, _ in link.replay(start):
            is_safe, size = size <= SAFE_BYTES, size + len(line)
            name = self._note(event) if event else None
            if event is None or name not in asked:
                continue
            last = reached.get(name, asked[name])
            if is_safe or self._follows(event, last):
                if is_resuming and name not in reached and _skips(event, last):
                    self._lost.add(name)
                reached[name] = max(last, _position(event))
                self._stream.push(line)
        return size <= SAFE_BYTES

    def _note(self, event: Event) -> str | None:
        """Remember who uses the event's session name, and return it if the event has a position."""
        if event.session is None or event.seq is None:
            return None
        sources = self._sources.setdefault(event.session, set())
        if event.source not in sources:
            sources.add(event.source)
            self._unended.add(event.session)
            if self._held.pop(event.session, None):  # a newcomer starts below the position held
                self.wanted.add(event.session)
        if event.type == "session.ended":
            self._unended.discard(event.session)
        return event.session

    def _is_shared(self, name: str | None) -> bool:
        return len(self._sources.get(name or "", ())) > 1

    def _follows(self, event: Event, last: Position | None) -> bool:
        if self._is_shared(event.session):
            return False
        if last is None or last == _BEGINNING:
            return event.seq == 0 and event.type == "session.started"
        return _position(event) == (last[0], last[1] + 1)


def _position(event: Event) -> Position:
    return event.epoch, event.seq or 0


def _skips(event: Event, last: Position) -> bool:
    """Whether a replay that begins with this event has lost what came after `last`."""
    epoch, seq = _position(event)
    if epoch == last[0] and last != _BEGINNING:
        return seq > last[1] + 1
    return seq > 1 and event.type != "session.started"  # some emitters count from 1
