"""`aep-tui` itself: it finds the command, and turns whatever goes wrong into a few words."""

import errno
import logging
import os
import sys
import traceback
from importlib import import_module
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from aep_tui import __version__, mishaps
from aep_tui.errors import UserError, give_up_writing
from aep_tui.text import safe

_COMMANDS = (
    *("run", "demo", "replay", "sessions", "status", "summary", "tail"),
    *("diff", "export", "respond", "ask", "serve", "hook", "completion"),
)
_DEFAULT = "watch"
_NAMES = (*_COMMANDS, _DEFAULT)
_OWN_OPTIONS = ("-h", "--help", "--version")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _log_to(context: click.Context, option: click.Parameter, path: str | None) -> None:
    if path and not context.resilient_parsing:
        mishaps.log_to(Path(path))


_DEBUG = click.Option(
    ["--debug"],
    type=click.Path(dir_okay=False),
    expose_value=False,
    callback=_log_to,
    help="Append the traceback of each unexpected error to this file.",
)


def _load(name: str) -> click.Command:
    command: click.Command = getattr(import_module(f"aep_tui.cli.{name}"), name)
    if _DEBUG not in command.params and name not in ("hook", "completion"):
        command.params.append(_DEBUG)
    return command


class _Root(click.Group):
    """Anything that is not a command is a source to watch. Commands are imported when used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in _NAMES else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_named = args[0] in (*_NAMES, *_OWN_OPTIONS) if args else ctx.resilient_parsing
        return super().parse_args(ctx, args if is_named else [_DEFAULT, *args])

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        watch = _load(_DEFAULT)
        formatter.write_usage(ctx.command_path, "[OPTIONS] [SOURCE]...")
        formatter.write_usage(ctx.command_path, "COMMAND [ARGS]...", prefix="   or: ")
        watch.format_help_text(ctx, formatter)
        watch.format_options(ctx, formatter)
        self.format_commands(ctx, formatter)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        if incomplete.startswith("-"):
            return _load(_DEFAULT).shell_complete(ctx, incomplete)
        from aep_tui.cli.inputs.options import complete_names

        words = [*super().shell_complete(ctx, incomplete), *complete_names(incomplete)]
        return words or [CompletionItem(incomplete, type="file")]


@click.group("aep-tui", cls=_Root, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="aep-tui")
def root() -> None:
    pass


def main() -> None:
    # A library's log would cross the screen, and can quote a token.
    logging.root.addHandler(logging.NullHandler())
    try:
        _run()
    except UserError as error:
        click.echo(f"aep-tui: {safe(str(error))}", err=True)
        sys.exit(error.status)
    except Exception as error:
        mishaps.describe(error)
        click.echo(_crash_report(error), err=True)
        sys.exit(os.EX_SOFTWARE)


def _run() -> None:
    try:
        root(prog_name="aep-tui")
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise give_up_writing(error) from None
        raise


def _crash_report(error: BaseException) -> str:
    """Where it broke, without the message or the variables: they may hold a token or a payload."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    frames = traceback.extract_tb(error.__traceback__)[-12:]
    places = "".join(f"  {frame.filename}:{frame.lineno} in {frame.name}\n" for frame in frames)
    return (
        f"aep-tui {__version__} crashed with {type(error).__name__}. Please report this:\n{places}"
    )
