"""`aep-tui run -- COMMAND…`"""

import os
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any

import click

from aep_tui.cli.common.screen import has_screen, run_screen, screen_options
from aep_tui.cli.inputs import Inputs, is_piped
from aep_tui.cli.inputs.tokens import Tokens
from aep_tui.cli.tail import print_each, write_out
from aep_tui.cli.watch import answering, parse_keep, viewer_options
from aep_tui.control.alerts import Alerts
from aep_tui.control.session_alerts import SessionAlerts
from aep_tui.errors import UsageError, UserError
from aep_tui.feeds.child import CANNOT_RUN
from aep_tui.feeds.recorder import Recorder
from aep_tui.feeds.run.advice import advice
from aep_tui.feeds.run.feed import Program
from aep_tui.feeds.run.token import CensoredIntake
from aep_tui.model.skipped import Skipped
from aep_tui.model.store import Store
from aep_tui.query.memory import Memory
from aep_tui.text import count

_FORWARDED = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2")
_LAST_LINES = 40
_HELD_BYTES = 2**16


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("words", nargs=-1, required=True, metavar="-- COMMAND [ARGS]...")
@click.option(
    "--reply-to",
    metavar="PATH|source",
    help="Answer requests that it prints in a file or a FIFO, or on its stdin.",
)
@viewer_options
@screen_options
def run(
    words: tuple[str, ...],
    reply_to: str | None,
    read_only: bool,
    record: str | None,
    on_attention: str | None,
    on_alert: str | None,
    keep: tuple[str, ...],
    no_hooks: bool,
    **given: Any,
) -> None:
    """Run a command, and watch the agent in it.

    It is given a private listener for OpenTelemetry and AEP, and its stdout is read for events.
    The exit status is the command's.
    """
    _require(words[0])
    if reply_to == "source" and is_piped():
        raise UsageError("The command's stdin cannot take both piped input and answers.")
    inputs = Inputs(reply_to=reply_to)
    Tokens(inputs.config, None, [], None)  # those of the person's sources are not the command's
    stdin = os.dup(0) if is_piped() else PIPE if reply_to == "source" else DEVNULL
    program = Program(words, stdin)
    intake = CensoredIntake(Store(), [program], parse_keep(keep), program.token)
    recorder = Recorder(Path(record), intake) if record else None
    sessions = SessionAlerts(intake, inputs.config, on_alert) if on_alert or has_screen() else None
    alerts, ours = Alerts(intake, on_attention, sessions), None
    try:
        if has_screen():
            setup = answering(inputs, intake, read_only=read_only, no_hooks=no_hooks)
            setup.alerts, setup.recorder = alerts, recorder
            setup.memory = Memory.opened(None, ())
            ours = run_screen(setup, **given)
        else:
            numbers = (signal.Signals[name] for name in _FORWARDED)
            program.forwarded = [n for n in numbers if signal.getsignal(n) != signal.SIG_IGN]
            program.write = passage = _Passage()
            chosen = inputs.config.filter(given["filter_text"])
            print_each(intake, chosen, inputs, utc=given["utc"], alerts=alerts)
            with suppress(BrokenPipeError):
                passage.flush()
    finally:
        status = program.finish()
    with suppress(OSError):  # the terminal may have gone
        for line in _last_words(program, intake.store.skipped):
            click.echo(line, err=True)
    sys.exit(ours or status)


def _require(name: str) -> None:
    if not shutil.which(name):
        is_there = "/" in name and os.path.exists(name)
        error = UserError(f"{name}: {'not executable' if is_there else 'command not found'}.")
        error.status = 126 if is_there else 127
        raise error


def _last_words(program: Program, skipped: Skipped) -> list[str]:
    """What would go with the screen, or had no screen to be shown on."""
    lines, output = [], program.output
    if first := next(((where, skip) for where, skip in skipped.latest if skip.lines), None):
        why = f"{first[0]}:{first[1].line} is {first[1].reason.cause}"
        lines.append(f"aep-tui: Skipped {count(skipped.count, 'line')}: {why}.")
    if program.has_crashed:
        lines += [line.text for line in output.since(output.end - _LAST_LINES)]
        lines.append(f"aep-tui: {program.label} {program.ending}.")
    if not (program.has_events or program.was_stopped or program.status in CANNOT_RUN):
        lines.append(f"aep-tui: No events came from {program.label}.")
        for sentence, examples in advice(program.words, program.refusals):
            lines += [f"  {sentence}", *(f"    {example}" for example in examples)]
    return lines


class _Passage:
    """Other output goes on as it is. On stdout a line waits to be whole, as events go there too."""

    def __init__(self) -> None:
        self._held = b""

    def __call__(self, chunk: bytes, is_error: bool) -> None:
        if is_error:
            with suppress(OSError):
                sys.stderr.buffer.write(chunk)
                sys.stderr.buffer.flush()
        else:
            self._held += chunk
            end = self._held.rfind(b"\n") + 1
            self.flush(end if len(self._held) - end < _HELD_BYTES else None)

    def flush(self, end: int | None = None) -> None:
        whole, self._held = self._held[:end], b"" if end is None else self._held[end:]
        write_out(whole)
