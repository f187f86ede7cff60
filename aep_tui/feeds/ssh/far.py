"""The far end: an intake with no screen, which lives only as long as its link."""

import asyncio
import contextlib
import os
import time
from functools import partial

from aep_tui.feeds.files.feed import Files
from aep_tui.feeds.intake import FeedState, Intake
from aep_tui.feeds.listen.hooks import HookListener, identity
from aep_tui.feeds.listen.presence import Presence
from aep_tui.feeds.pipes import read_from
from aep_tui.feeds.processes.feed import Processes
from aep_tui.feeds.ssh import messages
from aep_tui.feeds.ssh.resume import Kin, Resume
from aep_tui.feeds.ssh.sender import Sender
from aep_tui.feeds.ssh.wire import Wire
from aep_tui.protocol.commands import Command
from aep_tui.protocol.event import RESPOND
from aep_tui.text import safe

_QUICK_TO_READ = 50_000
"""In events."""


class Stdio(Wire):
    """Writing never waits, or a link that has stalled could not be given up."""

    def __init__(self) -> None:
        """Descriptors 0 and 1 are left on nothing, where no stray word can spoil the link."""
        reading, self._output, nothing = os.dup(0), os.dup(1), os.open(os.devnull, os.O_RDWR)
        os.dup2(nothing, 0)
        os.dup2(nothing, 1)
        os.set_blocking(self._output, False)
        super().__init__(partial(read_from, reading), self.write, messages.ToFar)
        self._unwritten = bytearray()

    def write(self, data: bytes = b"") -> None:
        self._unwritten += data
        try:
            del self._unwritten[: os.write(self._output, self._unwritten)]
        except BlockingIOError:
            pass
        except OSError:  # our input is about to end too
            self._unwritten.clear()
        if self._unwritten:
            asyncio.get_running_loop().add_writer(self._output, self.write)
        else:
            asyncio.get_running_loop().remove_writer(self._output)

    async def greet(self) -> messages.Hello:
        """A large cursor on a slow link takes a while, in which we must not seem dead."""
        self.write(b"%b%d\n" % (messages.BANNER, messages.VERSION))
        self.send(messages.Welcome(time.time(), identity()))
        async with self.kept_alive(partial(self.send, messages.Beat(True, ""))):
            hello: messages.Hello = await self.receive()
        return hello


class FarEnd:
    def __init__(
        self, wire: Wire, hello: messages.Hello, intake: Intake, processes: Processes, kin: Kin
    ) -> None:
        self._wire, self._hello, self._intake, self._processes = wire, hello, intake, processes
        self._presence = Presence(hello.patience or 0)
        self._told: tuple[messages.Processes, messages.Beat] | None = None
        self._kin, self._has_loaded = kin, asyncio.Event()
        resume = Resume(hello.cursor, intake.signs, kin)
        self._sender = Sender(intake, wire, resume)
        for feed in intake.feeds:
            if isinstance(feed, Files):
                feed.open = self._sender.open
                if hello.began is not None:  # `--since` is counted from then
                    feed.newer_than -= time.time() - hello.began
                    resume.prepare(feed, hello.began)
        intake.background += [processes] if hello.follow else []
        intake.background += [] if hello.patience is None else [HookListener(self._presence)]
        intake.on_notice.append(lambda sentence: wire.send(messages.Notice(safe(sentence))))

    async def run(self) -> None:
        """Until the near end goes, which raises EOFError or ConnectionError."""
        self._processes.look(self._intake.signs)
        async with self._wire.kept_alive(partial(self._tell, is_due=True)) as tasks:
            tasks.create_task(self._read())
            if self._hello.follow:
                tasks.create_task(self._prepare_for_an_outage())
            while True:
                await self._obey(await self._wire.receive())

    async def _prepare_for_an_outage(self) -> None:
        """Finding a file's kin is slow only the first time, so that is not left until then."""
        await self._has_loaded.wait()
        if self._hello.began is None and self._intake.store.journal.end > _QUICK_TO_READ:
            for feed in self._intake.feeds:
                if isinstance(feed, Files):
                    await self._kin(feed, set())

    async def _read(self) -> None:
        intake, follow = self._intake, self._hello.follow
        intake.on_change.append(self._tell)
        await intake.run(follow=follow, stay=follow)
        self._processes.look(intake.signs)
        feeds, intake.feeds = intake.feeds, []
        self._processes.stand_in(intake)
        await intake.run(follow=False)
        intake.feeds = feeds
        self._tell()
        self._end()

    def _tell(self, *, is_due: bool = False) -> None:
        feeds, signs = self._intake.feeds, self._intake.signs.processes.items()
        if failed := next((feed for feed in feeds if feed.state is FeedState.FAILED), None):
            self._end(failed.detail)
            return
        known = [(source, safe(name), k.sign, k.since, k.detail) for (source, name), k in signs]
        is_loading = any(feed.state not in (FeedState.LIVE, FeedState.ENDED) for feed in feeds)
        if not is_loading:
            self._has_loaded.set()
        details = (
            f"{f.label}: {f.detail}" if len(feeds) > 1 else f.detail for f in feeds if f.detail
        )
        state = messages.Processes(known), messages.Beat(is_loading, safe("; ".join(details)))
        if state != self._told:
            self._sender.flush()
            self._wire.send(*state)
        elif is_due:
            self._wire.send(state[1])
        self._told = state

    def _end(self, failure: str = "") -> None:
        """The near end hangs up when it has this."""
        self._sender.flush()
        self._wire.send(messages.End(safe(failure)))

    async def _obey(self, message: messages.ToFar) -> None:
        channels = self._sender.channels
        match message:
            case messages.Here(seconds):
                self._presence.seconds_here = seconds
            case messages.Taken(size):
                self._sender.taken(size)
            case messages.GiveUp(number) if number in channels:
                channels[number].give_up()
            case messages.Answer(number, command_id, line):
                channel, refusal = channels.get(number), messages.Refused(command_id)
                if channel is None or channel.obstacle():
                    self._wire.send(refusal)
                    return
                with contextlib.suppress(OSError):  # it may have been written: silence says so
                    command = Command(command_id, RESPOND, "", line)
                    await channel.send(command, lambda *_: self._wire.send(refusal))
