"""The output of a command, such as `ssh host tail -F events.jsonl`."""

import asyncio
import subprocess
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from aep_tui.errors import UserError
from aep_tui.feeds.connection import Connection
from aep_tui.feeds.intake import Feed, Intake
from aep_tui.feeds.lines import CHUNK, LineChannel, pour
from aep_tui.text import one_line

# Waits for its input to close, which happens however we end, then ends the child's group.
_WATCHDOG = 'read -r _; kill -TERM "-$0" && sleep 2 && kill -KILL "-$0"'
_DYING_SECONDS = 2.5
_STDERR_KEPT = 2000
_SSH_FAILED = 255


class Child(Feed):
    def __init__(self, command: str, *, replies: bool = False) -> None:
        super().__init__(command, (command.split() or ["exec"])[0].rpartition("/")[2])
        self._replies = replies

    async def run(self, intake: Intake, *, follow: bool) -> None:
        # In a session of its own, it can neither draw on our terminal nor read our keys.
        child = await asyncio.create_subprocess_shell(
            self.name,
            stdin=PIPE if self._replies else DEVNULL,
            stdout=PIPE,
            stderr=PIPE,
            start_new_session=True,
        )
        assert child.stdout
        assert child.stderr
        channel = LineChannel(self.name, child.stdin) if child.stdin else None
        connection, output = Connection(intake.signs, is_pipe=True), child.stdout
        stream = intake.open(self.name, channel, connection.link)

        async def read() -> bytes:
            return connection.count(await output.read(CHUNK))

        try:
            with _ended_with_us(child.pid):
                await asyncio.gather(
                    pour(self, intake, stream, read),
                    self._show_stderr(child.stderr, intake),
                )
                status = await child.wait()
        finally:  # asyncio complains at exit of a child whose pipes were never read to their end
            with suppress(TimeoutError, RuntimeError):
                await asyncio.wait_for(child.communicate(), _DYING_SECONDS)
        connection.close(is_broken=status != 0, is_tunnel=status == _SSH_FAILED)
        ending = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        self.detail = f"{ending}: {self.detail}" if self.detail else ending
        if status:
            raise UserError(f"`{self.name}` {self.detail}")

    async def _show_stderr(self, stderr: asyncio.StreamReader, intake: Intake) -> None:
        latest = b""
        while chunk := await stderr.read(CHUNK):
            latest = (latest + chunk)[-_STDERR_KEPT:]
            lines = latest.decode(errors="replace").strip().splitlines()
            intake.report(self, self.state, one_line("\n".join(lines[-3:])))


@contextmanager
def _ended_with_us(group: int) -> Iterator[None]:
    watchdog = subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG, str(group)],
        stdin=PIPE,
        stdout=DEVNULL,
        stderr=DEVNULL,
        start_new_session=True,
    )
    assert watchdog.stdin
    with watchdog.stdin:
        yield
