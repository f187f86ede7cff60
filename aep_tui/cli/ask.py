"""`aep-tui ask`. Its status 0 is a person's consent, so nothing else may end with that."""

import signal
import sys

import click

from aep_tui.errors import UsageError, UserError
from aep_tui.hook.script import Script, Unanswered
from aep_tui.text import safe

_LONGEST_SECONDS = 366 * 24 * 3600


def _help(context: click.Context, option: click.Parameter, is_given: bool) -> None:
    """It may be a prompt that came from a variable."""
    if is_given and not context.resilient_parsing:
        click.echo(context.get_help())
        context.exit(UsageError.status)


@click.command(add_help_option=False)
@click.argument("prompt")
@click.option(
    "--option",
    "options",
    metavar="ID",
    multiple=True,
    default=("yes", "no"),
    help="An answer to offer; repeat it.  [default: yes, no]",
)
@click.option("--timeout", metavar="SECONDS", type=float, help="Give up after this long.")
@click.option("--wait", is_flag=True, help="While no viewer is running, wait for one.")
@click.option(
    "-h",
    "--help",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_help,
    help="Show this message and exit with 2.",
)
def ask(prompt: str, options: tuple[str, ...], timeout: float | None, wait: bool) -> None:
    """Ask in the running viewer, and print the answer.

    Exits 0 for the first option, 1 for another, 2 on wrong usage and 4 if nobody answers.
    """
    if not prompt.strip():
        raise UsageError("The prompt is empty.")
    if not all(one.strip() and one.isprintable() and one[0] != "-" for one in options):
        raise UsageError("An option is one line of text, and does not begin with -.")
    if len(set(options)) < len(options):
        raise UsageError("Each option can be given only once.")
    if timeout is not None and not 0 < timeout <= _LONGEST_SECONDS:
        raise UsageError("--timeout takes a number of seconds above 0, and at most a year's.")
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # click would exit 1, which is an answer
    try:
        answer = Script(prompt, options, waits=wait).hold(timeout)
    except UserError as error:
        raise Unanswered(str(error)) from None
    click.echo(answer["option"])
    if words := answer.get("text"):
        click.echo(safe(str(words)), err=True)
    sys.exit(0 if answer["option"] == options[0] else 1)
