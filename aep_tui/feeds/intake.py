"""The one way in: feeds queue bytes here, and they are taken in, in slices and in order."""

import asyncio
import gc
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from time import time
from typing import NamedTuple

from aep_tui.errors import UserError
from aep_tui.feeds.backoff import Backoff
from aep_tui.feeds.channel import Channel
from aep_tui.feeds.meter import Meter
from aep_tui.feeds.secrecy import REVIEW_SECONDS, Secrecy
from aep_tui.feeds.state import FeedState as FeedState
from aep_tui.feeds.upkeep import Upkeep
from aep_tui.formats.shared import Shared
from aep_tui.formats.translator import Translator
from aep_tui.model.eviction import Keep
from aep_tui.model.signs import Link, Signs
from aep_tui.model.store import Store
from aep_tui.pacing import Job, Pacer, drive, task_group
from aep_tui.protocol.event import Event
from aep_tui.protocol.reader import Batch, Reader

_ROOM_BYTES = 2**20
_PATIENT_SECONDS = 600

_Read = Callable[[], Iterable[Batch]]
_running: ContextVar["Feed"] = ContextVar("feed")  # the tasks that a feed starts inherit it


class Feed(ABC):
    """A source of events. Its name and details are shown, so they never hold a token."""

    is_apart = False
    """Whether its events bear on no other feed's, so that nothing else waits for its backlog."""

    def __init__(self, name: str, label: str = "") -> None:
        self.name = name
        """The source as the person gave it."""
        self.label = label or name
        """A word for the status line."""
        self.state = FeedState.CONNECTING
        self.detail = ""
        """One sentence about the state, where there is more to say."""
        self.since = time()
        self.backoff, self.meter = Backoff(), Meter()

    @property
    def progress(self) -> float | None:
        """How much of the backlog has been read, if its size is known."""
        return None

    def reported(self, signs: Signs) -> None:  # noqa: B027 (most states say nothing of agents)
        """Its state has changed."""

    @abstractmethod
    async def run(self, intake: "Intake", *, follow: bool) -> None:
        """Deliver what is there now and, with `follow`, whatever comes, until cancelled.

        Raise UserError for a failure that trying again will not mend.
        """


class Delivery(NamedTuple):
    batch: Batch
    """All that arrived, duplicates too."""
    fresh: Batch
    channel: Channel | None
    is_past: bool
    """Whether it is history that the person has opened, rather than news."""
    stream: "Stream"


class Stream:
    """One file, pipe or connection, read from its beginning."""

    def __init__(
        self, intake: "Intake", name: str, channel: Channel | None, again: bool, past: Shared | None
    ) -> None:
        self.again = again
        self.name = name
        self.channel = channel
        self.is_past = past is not None
        self.is_backlog = False
        self.link: Link | None = None
        self.owner = _running.get(None)
        self._intake = intake
        self._reader = Reader(Translator(name, past or intake.shared))

    def push(self, chunk: bytes) -> None:
        """Queue bytes without waiting: for a sender that drops events when it is kept waiting."""
        self._intake.enqueue(self, partial(self._reader.feed, chunk), len(chunk))

    async def feed(self, chunk: bytes) -> None:
        """Queue bytes, and wait until there is room for more."""
        self.push(chunk)
        if self._intake.behind > _ROOM_BYTES:
            await self._intake.drained()

    def settle(self) -> None:
        """No more is coming for now, so take a last line that lacks only its line feed."""
        self._intake.enqueue(self, lambda: [self._reader.settle()])

    def close(self) -> None:
        self._intake.enqueue(self, lambda: [self._reader.close()])


class Intake:
    def __init__(self, store: Store, feeds: Sequence[Feed] = (), keep: Keep | None = None) -> None:
        self.store = store
        self.feeds = list(feeds)
        self.background: list[Feed] = []
        """Feeds that the person did not ask for, whose state is not shown."""
        self.shared = Shared()
        self.signs = Signs(store, self.changed)
        self.behind = 0
        """Bytes queued and not yet taken in."""
        self.notices: deque[str] = deque(maxlen=100)
        self.on_delivery: list[Callable[[Delivery], None]] = []
        self.on_change: list[Callable[[], None]] = []
        """Called when anything on the screen may have changed."""
        self.on_notice: list[Callable[[str], None]] = []
        self.on_end: list[Callable[[], None]] = []
        """Called after the last delivery, however the run ends."""
        self.keep = keep
        self._secrecy = Secrecy[Stream](store, self._expects_backlog)
        self._queue: deque[tuple[Stream, _Read, int] | Job | asyncio.Future[None]] = deque()
        self._wake = asyncio.Event()
        self._upkeep = Upkeep(store, self.changed)
        self._loaded: set[Feed] = set()

    @property
    def loading(self) -> bool:
        return any(feed.state is FeedState.LOADING and not feed.is_apart for feed in self.feeds)

    @property
    def starting(self) -> bool:
        """Whether a feed is taking in its first backlog: the past, rather than news."""
        loading = (f for f in self.feeds if f.state is FeedState.LOADING and not f.is_apart)
        return any(feed not in self._loaded for feed in loading)

    @property
    def progress(self) -> float | None:
        """How much has been read of the backlogs whose size is known, if any is being read."""
        known = [done for feed in self.feeds if (done := feed.progress) is not None]
        return sum(known) / len(known) if known else None

    def open(
        self,
        name: str,
        channel: Channel | None = None,
        link: Link | None = None,
        *,
        again: bool = False,
    ) -> Stream:
        """Begin a stream. `channel` is the way back to whoever is writing it.

        `again` says that we asked for these events again, so their duplicates are not counted.
        """
        stream = Stream(self, name, channel, again, None)
        stream.link = link
        return stream

    def open_past(self, name: str, shared: Shared) -> Stream:
        """Begin a file of history, which has nothing in common with those that are followed."""
        return Stream(self, name, None, False, shared)

    async def between_batches(self, job: Job) -> None:
        """Run a job once all that is queued now is taken in, with nothing taken in meanwhile."""
        self._queue.append(job)
        await self.drained()

    def report(self, feed: Feed, state: FeedState, detail: str = "") -> None:
        if state.is_down:
            feed.backoff.went_down(detail)
        elif state is not FeedState.CONNECTING:
            feed.backoff.came_up()
        if (feed.state, feed.detail) != (state, detail):
            feed.since = feed.since if state is feed.state else time()
            feed.state, feed.detail = state, detail
            feed.reported(self.signs)
            self.changed()

    async def back_off(self, feed: Feed, why: str) -> None:
        """The feed is down. Returns when it is time to try again, or the person says so."""
        await self.drained(settled=True)
        self.report(feed, FeedState.RETRYING, why)
        await feed.backoff.wait()

    async def retry(self, feed: Feed) -> None:
        """Now, as the person asks. One that had failed for good runs in the caller's task."""
        if feed.state is FeedState.FAILED:
            self.report(feed, FeedState.RETRYING, feed.detail)
            await self._run(feed, follow=True)
        else:
            feed.backoff.wake()

    async def run_instead(self, feed: Feed, other: Feed, follow: bool) -> None:
        self.feeds[self.feeds.index(other)] = feed
        self.changed()
        await self._run(feed, follow)

    async def caught_up(self, feed: Feed) -> None:
        """The feed has queued its whole backlog. It is live once that has been taken in."""
        await self.drained(settled=True)
        self._loaded.add(feed)
        self.report(feed, FeedState.LIVE, feed.detail)

    def held_from(self, stream: Stream) -> list[Event]:
        """What has been read and not delivered, as it may yet prove to be secret."""
        return [held.event for held in self._secrecy.held if held.origin is stream]

    def notice(self, sentence: str) -> None:
        """Tell the person something once, such as that some history is gone for good."""
        self.notices.append(sentence)
        for listener in self.on_notice:
            listener(sentence)

    def problem(self, where: str, what: str) -> None:
        """List something under problems that is not a line of the input."""
        self.store.skipped.mishaps.append((where, what))
        self.changed()

    def mishap(self, where: str, error: Exception) -> None:
        """Log an exception that cost only `where`, and list it once, without its message."""
        if self.store.skipped.mishap(where, error):
            self.changed()

    def changed(self) -> None:
        for listener in self.on_change:
            try:
                listener()
            except Exception as error:
                self.store.skipped.mishap("the screen", error)

    def enqueue(self, stream: Stream, read: _Read, size: int = 0) -> None:
        self._queue.append((stream, read, size))
        self.behind += size
        self._wake.set()

    async def drained(self, *, settled: bool = False) -> None:
        """Wait until all that is queued now is taken in; with `settled`, late events as well."""
        for _ in range(1 + settled):
            marker = asyncio.get_running_loop().create_future()
            self._queue.append(marker)
            self._wake.set()
            await marker
            if not (settled and self.store.stale):
                break
            self._upkeep.settle_in(0)

    async def run(self, *, follow: bool = True, stay: bool = False) -> None:
        """Run every feed until it ends. With `stay`, go on taking what is queued after that."""
        gc.freeze()
        gc.enable()
        if not follow:  # nobody looks until the end, so late events can wait for it
            self._upkeep.settle_in(_PATIENT_SECONDS)
        try:
            async with task_group() as group:
                pump = group.create_task(self._pump())
                for feed in self.background:
                    group.create_task(self._run(feed, follow))
                if tasks := [group.create_task(self._run(feed, follow)) for feed in self.feeds]:
                    await asyncio.wait(tasks)
                await self.drained()
                if tasks:
                    self._release(at_end=True)
                await self.drained(settled=True)
                if not stay:
                    pump.cancel()
        finally:
            with suppress(BrokenPipeError):
                self._release(at_end=True)
            for listener in self.on_end:
                listener()

    def require_sources(self) -> None:
        """Raise UserError if a source has failed."""
        for feed in self.feeds:
            if feed.state is FeedState.FAILED:
                raise UserError(feed.detail)

    def require_events(self) -> None:
        if not self.store.journal.end:
            raise UserError(f"No events were found. {self.store.skipped.likely_cause()}")

    async def _run(self, feed: Feed, follow: bool) -> None:
        _running.set(feed)
        try:
            await feed.run(self, follow=follow)
        except Exception as error:
            if isinstance(error, UserError):
                why = str(error)
            else:
                self.mishap(feed.name, error)
                why = f"Reading {feed.name} stopped on an unexpected {type(error).__name__}."
            self.report(feed, FeedState.FAILED, why)
            self.notice(why)
        else:
            await self.drained(settled=True)
            self.report(feed, FeedState.ENDED, feed.detail)

    def _expects_backlog(self) -> bool:
        return any(feed.state in (FeedState.CONNECTING, FeedState.LOADING) for feed in self.feeds)

    @contextmanager
    def _contained(self, where: str) -> Iterator[None]:
        """A fault costs only this much. A listener that cannot go on ends the run."""
        try:
            yield
        except (BrokenPipeError, UserError):
            raise
        except Exception as error:
            self.mishap(where, error)

    async def _pump(self) -> None:
        pacer = Pacer()
        while True:
            self._release()
            with self._contained("history"):
                await self._tidy()
            if not self._queue:
                await self._sleep()
                pacer = Pacer()
            elif isinstance(work := self._queue.popleft(), asyncio.Future):
                if not work.done():
                    work.set_result(None)
            elif not isinstance(work, tuple):
                with self._contained("history"):
                    await drive(work)
                self.changed()
            else:
                stream, read, size = work
                with self._contained(stream.name):
                    for batch in read():
                        self._admit(stream, batch)
                        await pacer.breathe()
                self.behind -= size

    async def _sleep(self) -> None:
        self._wake.clear()
        waits = [] if (due := self._upkeep.due_in) is None else [due]
        waits += [REVIEW_SECONDS] if self._secrecy.held else []
        alarm = asyncio.get_running_loop().call_later(min(waits), self._wake.set) if waits else None
        await self._wake.wait()
        if alarm:
            alarm.cancel()

    def _admit(self, stream: Stream, batch: Batch) -> None:
        # What we send, or ask for again, follows a request that we have.
        for part in self._secrecy.admit(batch, stream, is_ours=stream.again):
            self._deliver(stream, part)
        self._release()

    def _release(self, *, at_end: bool = False) -> None:
        for stream, batch in self._secrecy.release(at_end=at_end):
            with self._contained(stream.name):
                self._deliver(stream, batch)

    def _deliver(self, stream: Stream, batch: Batch) -> None:
        if batch.events or batch.skips:
            now = None if self.loading or stream.is_past or stream.is_backlog else time()
            fresh = self.store.take(batch, stream.name, now, again=stream.again)
            self.signs.took(stream.link, fresh.events)
            if feed := stream.owner:
                feed.meter.count(fresh.events, time() if feed.state is FeedState.LIVE else None)
            delivery = Delivery(batch, fresh, stream.channel, stream.is_past, stream)
            for listener in self.on_delivery:
                with self._contained(stream.name):
                    listener(delivery)
            self.changed()

    async def _tidy(self) -> None:
        if await self._upkeep.tidy(self.keep, is_loading=lambda: self.loading):
            self._secrecy.forget()
            self.signs.forget()
            await drive(self.shared.forget())
