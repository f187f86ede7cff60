"""Getting everything that a relay holds, though it drops events when we fall behind.

A replay is trusted only as far as its first `SAFE_BYTES`, and from there while `seq` has no gap.
Whatever is beyond that is asked for again: by position or, where that gets no further, by id.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice, pairwise

from aep_tui.feeds.intake import Intake, Stream
from aep_tui.feeds.relay.endpoint import Endpoint
from aep_tui.feeds.relay.link import SAFE_BYTES, ReplayRefused, TooLong
from aep_tui.feeds.relay.listing import Listing
from aep_tui.feeds.relay.track import BEGINNING, Position, Track, before, position_of, resumable
from aep_tui.protocol.event import Event, Record
from aep_tui.text import count, one_line

_GROUP = 40
_IDS_AT_ONCE = 2000
_LONGEST_SOURCE = 1000  # for a filter, which may have to fit in a URL
_SURVEY_TRIES = 4
_SESSION_TRIES = 500

Starts = dict[str, Position]


class History:
    def __init__(self, endpoint: Endpoint, stream: Stream, intake: Intake) -> None:
        self.wanted: Starts = {}
        """Sessions of which something may be missing, and after which position."""
        self._endpoint = endpoint
        self._stream = stream
        self._intake = intake
        self._tracks: dict[str, Track] = {}
        self._present: set[str] = set()
        """The names heard from the relay since the last survey began."""
        self._group = self._largest_group = _GROUP
        self._ids_at_once = _IDS_AT_ONCE
        self._lost: set[str] = set()
        self._cut_short: set[str] = set()
        self._unfound = ""
        self._admitted: set[str] = set()

    def saw_live(self, event: Event) -> None:
        if (track := self._note(event)) is None:
            return
        if track.follows(event, track.held):
            track.advance(event)
        elif position_of(event) > track.held:
            self._want(str(event.session), before(track.held))

    async def survey(self, claimed: Iterable[str]) -> None:
        """Fetch whatever may have been missed, of sessions that began while we were away too."""
        if not (link := await self._endpoint.link()).offers("replay"):
            return
        self._present.clear()
        known = list(self._tracks)
        await self._fetch_again(known)
        for name in set(known) - self._present:
            if not self._tracks.pop(name).has_ended:
                self._lost.add(name)
        await self._fetch_again(name for name in claimed if name not in self._tracks)
        if link.offers("replay", "all"):
            await self._find_sessions(is_first=not known)
            await self._fetch_again(n for n, t in self._tracks.items() if t.held == BEGINNING)

    async def fetch_wanted(self) -> None:
        """Only what is wanted now, or a stream full of gaps would keep us here for ever."""
        starts, self.wanted = self.wanted, {}
        await self._fetch(starts)

    async def fetch_whole(self, name: str) -> None:
        """Positions belong to a name, so resuming can miss a second emitter that uses it."""
        await self._fetch({name: BEGINNING})

    def admit_losses(self) -> None:
        relay = self._stream.name
        if self._lost:
            self._intake.notice(
                f"{relay} no longer holds some of the history of {naming(self._lost)}; "
                "that part is gone for good."
            )
        short = self._cut_short and f"events of {naming(self._cut_short)} may be missing"
        for loss in (self._unfound, short):
            if loss and loss not in self._admitted:
                self._admitted.add(loss)
                what = f"drops part of its backlog on a link this slow, so {loss}"
                self._intake.notice(f"{relay} {what}.")
                self._intake.problem(relay, f"the relay {what}")
        self._lost.clear()
        self._cut_short.clear()

    async def _find_sessions(self, *, is_first: bool) -> None:
        unfound = ""

        async def has_all() -> bool:
            nonlocal unfound
            if (total := await self._endpoint.count_sessions()) is None:
                unfound = "whole sessions may be missing"
                return False
            unfound = f"only {len(self._present):,} of its {count(total, 'session')} were found"
            return len(self._present) >= total

        listing = Listing(self._endpoint, "all", self._note, by=("id", "run", "subject", "agent"))
        if is_first:  # names will do; later, a known name may have a new emitter as well
            await listing.ask({"type": "session.started"})
        is_whole = (is_first and await has_all()) or await listing.run(has_all, _SURVEY_TRIES)
        self._unfound = "" if is_whole else unfound

    def _want(self, name: str, start: Position) -> None:
        self.wanted[name] = min(start, self.wanted.get(name, start))

    async def _fetch_again(self, names: Iterable[str]) -> None:
        for name in names:
            self._want(name, self._tracks.get(name, Track()).restart)
        await self.fetch_wanted()

    async def _fetch(self, starts: Starts) -> None:
        while starts and (await self._endpoint.link()).offers("replay"):
            asked = dict(islice(starts.items(), self._group))
            try:
                left = await self._fetch_some(asked)
            except ReplayRefused as refusal:
                if len(asked) > 1:  # a relay may limit how many are asked for at once
                    self._group = self._largest_group = len(asked) // 2
                    continue
                if not isinstance(refusal, TooLong):
                    raise
                await self._fetch_by_id(next(iter(asked)), "all")
                left, self._largest_group = {}, _GROUP
            starts = left | {name: at for name, at in starts.items() if name not in asked}

    async def _fetch_some(self, asked: Starts) -> Starts:
        """Take one replay, and return what is left to ask for."""
        reached: Starts = {}
        try:
            if (size := await self._replay(asked, reached)) <= SAFE_BYTES:
                if size < SAFE_BYTES // 2:
                    self._group = min(self._group * 2, self._largest_group)
                return {}
        except ConnectionError:
            if not reached:
                raise
        # Where emitters share a name, the cut may fall between two of one position.
        onward = {
            name: resumable(before(at) if self._tracks[name].is_shared else at)
            for name, at in reached.items()
        }
        if not onward or any(start <= asked[name] for name, start in onward.items()):
            if len(asked) == 1:
                await self._fetch_by_id(next(iter(asked)), as_sent(asked))
                return {}
            self._group = len(asked) // 2
        return {name: max(start, onward.get(name, start)) for name, start in asked.items()}

    async def _replay(self, asked: Starts, reached: Starts) -> int:
        """Take what can be trusted, noting how far that goes. Returns the size of it all."""
        link, size = await self._endpoint.link(), 0
        async for line, event, weight in link.replay(as_sent(asked)):
            is_safe, size = size <= SAFE_BYTES, size + weight
            if event is None or (track := self._note(event)) is None or event.session not in asked:
                continue
            name = event.session
            last = reached.get(name, asked[name])
            if is_safe or track.follows(event, last):
                if name not in reached and track.has_lost(last, event):
                    self._lost.add(name)
                reached[name] = max(last, position_of(event))
                track.advance(event)
                self._stream.push(line)
        return size

    async def _fetch_by_id(self, name: str, since: object) -> None:
        listed: dict[str, dict[str, Event]] = defaultdict(dict)

        def take(event: Event) -> None:
            if event.session == name and self._note(event):
                listed[event.source][event.id] = event

        async def has_all() -> bool:
            return all(_is_finished(events.values()) for events in listed.values())

        listing = Listing(self._endpoint, since, take, by=("source", "run", "subject"))
        is_whole = await listing.run(has_all, _SESSION_TRIES)
        for source, events in listed.items():
            self._ids_at_once = _IDS_AT_ONCE
            had = self._tracks[name].ids.get(source, set())
            ids = {e.id: None for e in sorted(events.values(), key=position_of) if e.id not in had}
            while ids and await self._fetch_ids(since, source, ids):
                pass
            self._tracks[name].ids[source] = events.keys() - ids.keys()
            is_whole = is_whole and not ids
        if not is_whole:
            self._cut_short.add(name)

    async def _fetch_ids(self, since: object, source: str, ids: dict[str, None]) -> bool:
        """Take some of these events, and strike them off. False if no more will come."""
        link, number = await self._endpoint.link(), len(ids)
        chosen: Record = {"id": list(islice(ids, self._ids_at_once))}
        chosen |= {"source": source} if len(source) <= _LONGEST_SOURCE else {}
        try:
            async for line, event, _ in link.replay(since, chosen):
                is_wanted = event and event.source == source and event.id in ids
                if event and is_wanted and (track := self._note(event)):
                    del ids[event.id]
                    track.advance(event)
                    self._stream.push(line)
        except TooLong:
            if (asked := min(number, self._ids_at_once)) == 1:
                return False
            self._ids_at_once = asked // 2
            return True
        except ConnectionError:
            if len(ids) == number:
                raise
        return len(ids) < number

    def _note(self, event: Event) -> Track | None:
        """Remember who uses the event's session name, if the event has a position."""
        if (name := event.session) is None or event.seq is None:
            return None
        self._present.add(name)
        track = self._tracks.get(name) or self._tracks.setdefault(name, Track())
        if event.source not in track.sources:
            track.sources.add(event.source)
            if track.held != BEGINNING:  # a newcomer starts below the position held
                self._want(name, BEGINNING)
        if position_of(event) >= track.held:
            track.has_ended = event.type == "session.ended"
        return track


def as_sent(starts: Starts) -> list[Record]:
    return [{"session": name, "epoch": epoch, "seq": seq} for name, (epoch, seq) in starts.items()]


def _is_finished(events: Iterable[Event]) -> bool:
    """Whether one emitter's events run without a gap to the end of their session."""
    ordered = sorted(events, key=position_of)
    return ordered[-1].type == "session.ended" and all(
        later == (epoch, seq + 1) for (epoch, seq), later in pairwise(map(position_of, ordered))
    )


def naming(sessions: set[str]) -> str:
    return one_line(min(sessions)) if len(sessions) == 1 else count(len(sessions), "session")
