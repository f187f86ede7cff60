"""The arguments that commands share, and their completion."""

import glob
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import click
from click.shell_completion import CompletionItem

from aep_tui import config as configuration
from aep_tui.errors import UserError

F = TypeVar("F", bound=Callable[..., Any])


def options(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def apply(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def complete_names(incomplete: str) -> list[CompletionItem]:
    """The config's, unless a file begins so too: a shell is given either words or files."""
    with suppress(UserError):
        if not (incomplete and glob.glob(f"{glob.escape(incomplete)}*")):
            names = configuration.load().names
            return [CompletionItem(name) for name in names if name.startswith(incomplete)]
    return []


class _SourceType(click.Path):
    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        names = complete_names(incomplete) if incomplete else []
        return names or super().shell_complete(ctx, param, incomplete)


token_option = click.option(
    "--token-file", type=click.Path(), help="Read the token from here rather than AEP_TOKEN."
)
filter_option = click.option(
    "--filter", "filter_text", default="", metavar="FILTER", help="Show only what matches."
)
source_options = options(
    click.argument("sources", nargs=-1, metavar="[SOURCE]...", type=_SourceType(readable=False)),
    click.option(
        "--exec",
        "commands",
        multiple=True,
        metavar="COMMAND",
        help="Read a command's output. Repeatable.",
    ),
    click.option(
        "--since",
        default="1d",
        metavar="AGE",
        help="With no source, how far back to look: 2h, 7d or all.  [default: 1d]",
    ),
    token_option,
)
