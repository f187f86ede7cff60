"""The command, from its start to its status."""

import asyncio
import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import IO

from aep_tui.errors import UserError
from aep_tui.feeds.intake import Delivery, Feed, FeedState, Intake, Stream
from aep_tui.feeds.lines import LineChannel
from aep_tui.feeds.pipes import read_from
from aep_tui.feeds.run.environment import HOST, environment
from aep_tui.feeds.run.output import Output
from aep_tui.feeds.run.sorter import STDOUT, Sorter
from aep_tui.feeds.run.token import Censor, new_token
from aep_tui.model.signs import Known, Name, Sign
from aep_tui.protocol.reader import Batch
from aep_tui.text import one_line

_KEEPER = str(Path(__file__).with_name("keeper.py"))
_ROOM_BYTES = 2**18
_LAST_WORDS_SECONDS = 1

_Sort = Callable[[bytes, bool], Iterator[Batch]]


class Program(Feed):
    def __init__(self, words: Sequence[str], stdin: int = DEVNULL) -> None:
        """`stdin` is a descriptor, which is given away, or PIPE to write answers there."""
        super().__init__(one_line(shlex.join(words)), one_line(os.path.basename(words[0]), 24))
        self.words, self.token = words, new_token()
        self.output = Output()
        self.write: Callable[[bytes, bool], None] = self.output.write
        """Takes other output, and whether it is from stderr."""
        self.forwarded: Sequence[int] = ()
        """Signals to us that are for the command."""
        self.status: int | None = None
        """Once it has ended and all that it sent is in. Negative for a signal."""
        self.was_stopped = self.has_events = False
        self.refusals: list[str] = []
        """Once it has ended, why the listener turned away what it sent."""
        self._stdin = stdin
        self._keeper: subprocess.Popen[bytes] | None = None
        self._line, self._keepers_end = socket.socketpair()
        self._sessions: set[Name] = set()

    @property
    def has_crashed(self) -> bool:
        return bool(self.status) and not self.was_stopped

    @property
    def ending(self) -> str:
        if (status := self.status or 0) >= 0:
            return f"exited with status {status}"
        names = {number.value: number.name for number in signal.Signals}
        return f"was ended by {names.get(-status, f'signal {-status}')}"

    async def run(self, intake: Intake, *, follow: bool) -> None:
        from aep_tui.feeds.listen.collector import Collector

        if self._keeper:
            raise UserError(f"{self.label} is run only once.")
        collector, loop = Collector(self.label, self.token, intake), asyncio.get_running_loop()
        server = await loop.create_server(collector.server, HOST, 0)
        intake.on_delivery.append(self._note)
        for number in self.forwarded:
            loop.add_signal_handler(number, self._forward, number)
        try:
            port = server.sockets[0].getsockname()[1]
            keeper = self._start(environment(os.environ, port, self.token))
            intake.report(self, FeedState.LIVE, f"running; it can send to port {port}")
            status = await self._follow(intake, keeper)
            await intake.drained()  # a sender that did not wait for its reply is taken in too
        finally:
            server.close()
            await collector.close()
        await intake.drained(settled=True)
        gone = Known(Sign.DEAD, time.time(), detail="its command has ended")
        intake.signs.tell(dict.fromkeys(self._sessions, gone))
        problems = intake.store.skipped.mishaps
        self.refusals = [one_line(why, 300) for where, why in problems if where == self.label][-3:]
        self.status = status
        self.detail = self.ending

    def stop(self) -> None:
        """Have the keeper end it, and all that it started."""
        self.was_stopped |= self.status is None
        with suppress(OSError):
            self._line.shutdown(socket.SHUT_WR)

    def finish(self) -> int:
        """Wait until no process is left. Returns the status as a shell would give it."""
        self.stop()
        if (keeper := self._keeper) is None:
            return 1
        for pipe in filter(None, (keeper.stdout, keeper.stderr)):
            pipe.close()
        keeper.wait()
        if self.status is None:
            self.status = self._status(self._line.recv(16))
        return self.status if self.status >= 0 else 128 - self.status

    def _start(self, variables: dict[str, str]) -> subprocess.Popen[bytes]:
        # In a session of its own, it can neither draw on our terminal nor read our keys.
        with self._keepers_end as end:
            end.set_inheritable(True)
            self._keeper = subprocess.Popen(
                [sys.executable, "-IS", _KEEPER, str(end.fileno()), *self.words],
                stdin=self._stdin,
                stdout=PIPE,
                stderr=PIPE,
                env=variables,
                close_fds=False,
                start_new_session=True,
            )
        if self._stdin not in (DEVNULL, PIPE):
            os.close(self._stdin)
        return self._keeper

    async def _follow(self, intake: Intake, keeper: subprocess.Popen[bytes]) -> int:
        def write(text: bytes, is_error: bool = False) -> None:
            self.write(text, is_error)
            intake.changed()

        def complain(chunk: bytes, is_last: bool) -> Iterator[Batch]:
            if chunk:
                write(chunk, True)
            yield from ()

        stream = intake.open(STDOUT, await self._way_back(keeper.stdin) if keeper.stdin else None)
        sorter = Sorter(intake.shared, write)
        pipes = (keeper.stdout, sorter.take), (keeper.stderr, complain)
        readers = [asyncio.create_task(self._pour(intake, stream, *pipe)) for pipe in pipes]
        try:
            said = b""
            with suppress(UserError):  # a signal that it had no time to read resets the line
                while more := await read_from(self._line.fileno()):
                    said += more
            # Where orphans cannot be adopted, a daemon may hold the pipes for good.
            while (await asyncio.wait(readers, timeout=_LAST_WORDS_SECONDS))[1] and intake.behind:
                pass
        finally:
            for reader in readers:
                reader.cancel()
        return self._status(said)

    async def _way_back(self, pipe: IO[bytes]) -> LineChannel:
        loop, protocol = asyncio.get_running_loop(), asyncio.streams.FlowControlMixin
        ends = await loop.connect_write_pipe(protocol, pipe)
        return LineChannel(self.label, asyncio.StreamWriter(*ends, None, loop))

    async def _pour(
        self, intake: Intake, stream: Stream, pipe: IO[bytes] | None, sort: _Sort
    ) -> None:
        """Both pipes go through the intake's queue, so that they keep their order."""
        assert pipe
        censor, is_last = Censor(self.token), False
        while not is_last:
            chunk = await read_from(pipe.fileno())
            is_last = not chunk
            intake.enqueue(stream, partial(sort, censor.take(chunk), is_last), len(chunk))
            if intake.behind > _ROOM_BYTES:
                await intake.drained()

    @staticmethod
    def _status(said: bytes) -> int:
        """A keeper that is killed says nothing, and takes the command with it."""
        return int(said or -signal.SIGKILL)

    def _forward(self, number: int) -> None:
        self.was_stopped |= number not in (signal.SIGUSR1, signal.SIGUSR2)
        with suppress(OSError):
            self._line.send(bytes([number]))

    def _note(self, delivery: Delivery) -> None:
        if delivery.stream.owner is self and (events := delivery.batch.events):
            self.has_events = True
            self._sessions.update((e.source, e.session) for e in events if e.session)


def program_among(feeds: Sequence[Feed]) -> Program | None:
    return next((feed for feed in feeds if isinstance(feed, Program)), None)
