"""The output of a command, such as `ssh host tail -F events.jsonl`."""

import asyncio
import subprocess
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

from aep_tui.errors import UserError
from aep_tui.feeds.connection import HELD_SECONDS, Connection
from aep_tui.feeds.intake import Feed, FeedState, Intake
from aep_tui.feeds.lines import CHUNK, LineChannel, pour
from aep_tui.feeds.network import CONNECT_SECONDS, Remote
from aep_tui.text import one_line

# Waits for its input to close, which happens however we end, then ends the child's group.
_WATCHDOG = 'read -r _; kill -TERM "-$0" && sleep 2 && kill -KILL "-$0"'
_KILLER = 'read -r _; kill -KILL "-$0"'
_DYING_SECONDS = 2.5
_STDERR_KEPT = 2000
_SSH_FAILED = 255
CANNOT_RUN = (126, 127)


class Child(Feed):
    """It is run once."""

    def __init__(self, command: str, *, replies: bool = False) -> None:
        super().__init__(command, (command.split() or ["exec"])[0].rpartition("/")[2])
        self._replies = replies

    async def run(self, intake: Intake, *, follow: bool) -> None:
        self.detail, connection = "", Connection(intake.signs, is_pipe=True)
        async with _started(self.name, self._replies) as (child, channel):
            stream = intake.open(self.name, channel, connection.link)

            async def read() -> bytes:
                assert child.stdout
                return connection.count(await child.stdout.read(CHUNK))

            async def show_stderr() -> None:
                async for said in _last_words(child):
                    intake.report(self, self.state, said)

            await asyncio.gather(pour(self, intake, stream, read), show_stderr())
            status = await child.wait()
        connection.close(is_broken=status != 0, is_tunnel=status == _SSH_FAILED)
        self.detail = f"{_ending(status)}: {self.detail}" if self.detail else _ending(status)
        if status:
            raise UserError(f"`{self.name}` {self.detail}")


class Restarting(Remote):
    """A command that stands for a link: while we follow, it is started again whenever it ends."""

    def __init__(self, command: str, label: str, *, replies: bool = False) -> None:
        super().__init__(command, label)
        self._replies = replies
        self._said = ""

    async def read(self, intake: Intake, follow: bool) -> None:
        self._said = ""
        async with _started(self.name, self._replies) as (child, channel):
            listening = asyncio.create_task(self._listen(intake, child))
            try:
                if not await self._pour(intake, child, channel, follow):
                    intake.notice(f"{self.label} was still running, so it may have had more.")
                    return
                await listening
            finally:
                listening.cancel()
            status = await child.wait()
        # Its own words come first, as a table has room for only a few.
        ending = f"{self._said} ({_ending(status)})" if self._said else f"it {_ending(status)}"
        if status in CANNOT_RUN:
            raise UserError(f"{self.label}: {ending}")
        if status or follow:
            raise ConnectionError(ending)

    async def _pour(
        self, intake: Intake, child: Process, channel: LineChannel | None, follow: bool
    ) -> bool:
        """Whether its output ended. Without `follow` it is read as a socket is, up to a pause."""
        assert child.stdout
        output, first = child.stdout, b""
        # It is not up until it has written or stayed, or each failed try would end the outage.
        patience = HELD_SECONDS if follow else CONNECT_SECONDS
        with suppress(TimeoutError):
            if not (first := await asyncio.wait_for(output.read(CHUNK), patience)):
                return True

        async def read() -> bytes:
            nonlocal first
            chunk, first = first, b""
            return chunk or await output.read(CHUNK)

        # What it repeats after a restart is our doing, and no duplicate of its emitter's.
        stream = intake.open(self.name, channel, self.link, again=self.meter.events > 0)
        intake.report(self, FeedState.LIVE, self._said)
        await pour(self, intake, stream, read, only_backlog=not follow)
        return output.at_eof()

    async def _listen(self, intake: Intake, child: Process) -> None:
        async for said in _last_words(child):
            self._said = said
            if not self.state.is_down:
                intake.report(self, self.state, said)


@asynccontextmanager
async def _started(
    command: str, replies: bool
) -> AsyncIterator[tuple[Process, LineChannel | None]]:
    # In a session of its own, it can neither draw on our terminal nor read our keys.
    child = await asyncio.create_subprocess_shell(
        command,
        stdin=PIPE if replies else DEVNULL,
        stdout=PIPE,
        stderr=PIPE,
        start_new_session=True,
    )
    try:
        with ended_with_us(child.pid):
            yield child, LineChannel(command, child.stdin) if child.stdin else None
    finally:  # asyncio complains at exit of a child whose pipes were never read to their end
        with suppress(TimeoutError, RuntimeError):
            await asyncio.wait_for(child.communicate(), _DYING_SECONDS)


async def _last_words(child: Process) -> AsyncIterator[str]:
    """The end of its stderr, each time that there is more."""
    assert child.stderr
    latest = b""
    while chunk := await child.stderr.read(CHUNK):
        latest = (latest + chunk)[-_STDERR_KEPT:]
        yield one_line("\n".join(latest.decode(errors="replace").strip().splitlines()[-3:]))


def _ending(status: int) -> str:
    return f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"


@contextmanager
def ended_with_us(group: int, *, at_once: bool = False) -> Iterator[None]:
    watchdog = subprocess.Popen(
        ["/bin/sh", "-c", _KILLER if at_once else _WATCHDOG, str(group)],
        stdin=PIPE,
        stdout=DEVNULL,
        stderr=DEVNULL,
        start_new_session=True,
    )
    assert watchdog.stdin
    with watchdog.stdin:
        yield
