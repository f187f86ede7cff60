"""`aep-tui serve`"""

import asyncio
import contextlib
import os
import signal
from pathlib import Path

import click

from aep_tui.cli.inputs import Inputs
from aep_tui.cli.serve.kin import kin_of
from aep_tui.config import Config
from aep_tui.errors import UsageError, UserError
from aep_tui.feeds.files.feed import Files
from aep_tui.feeds.intake import Intake
from aep_tui.feeds.ssh import messages
from aep_tui.feeds.ssh.far import FarEnd, Stdio
from aep_tui.model.eviction import Keep
from aep_tui.model.store import Store
from aep_tui.text import safe

_KEPT_EVENTS, _KEPT_BYTES = 200_000, 2**28
"""The near end has the history. Here it only tells what is secret, and what an agent waits for."""


@click.command()
@click.option("--stdio", is_flag=True, required=True, help="Speak to a viewer on stdin and stdout.")
def serve(stdio: bool) -> None:
    """Be the far end of ssh://HOST. A viewer starts this."""
    if not stdio or os.isatty(0):
        raise UsageError("A viewer starts this by itself: run aep-tui ssh://HOST.")
    asyncio.run(_serve())


async def _serve() -> None:
    wire, task = Stdio(), asyncio.current_task()
    assert task
    for number in (signal.SIGHUP, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    with contextlib.suppress(EOFError, OSError, asyncio.CancelledError):
        hello = await wire.greet()
        try:
            inputs = _inputs(hello)
            # A file that we have read before may be missing, in the middle of a rotation.
            is_known = hello.cursor and hello.path
            feeds = [Files(inputs.sources)] if is_known else inputs.feeds(replies=hello.replies)
            intake = Intake(Store(), feeds, Keep(_KEPT_EVENTS, _KEPT_BYTES))
            await FarEnd(wire, hello, intake, inputs.processes(), kin_of).run()
        except UserError as error:
            wire.send(messages.End(safe(str(error))))
    os._exit(0)  # without waiting for a thread that is still reading


def _inputs(hello: messages.Hello) -> Inputs:
    """This machine's own config has no say: a path is only ever a path."""
    path = os.path.abspath(os.path.expanduser(os.fsdecode(hello.path)))
    source = f"unix://{path}" if Path(path).is_socket() else path
    return Inputs((source,) if hello.path else (), since=hello.since, config=Config(Path()))
