"""Starting the screen, for the commands that have one."""

import os
import sys
from contextlib import suppress
from dataclasses import replace
from typing import Any, NoReturn

import click

from aep_tui.cli.inputs.options import filter_option, options
from aep_tui.errors import UserError
from aep_tui.ui.setup import Setup

screen_options = options(
    filter_option,
    click.option(
        "--theme",
        metavar="NAME",
        help="dark, light, high-contrast, colorblind, terminal, or your own.",
    ),
    click.option("--utc", is_flag=True, help="Show times in UTC."),
    click.option("--ascii", is_flag=True, help="Draw with ASCII only."),
    click.option("--no-mouse", is_flag=True, help="Leave the mouse to the terminal."),
)


def has_screen() -> bool:
    return os.isatty(1) and os.environ.get("TERM") != "dumb"


def show(setup: Setup, **given: Any) -> NoReturn:
    sys.exit(run_screen(setup, **given))


def run_screen(
    setup: Setup, *, filter_text: str, theme: str | None, utc: bool, ascii: bool, no_mouse: bool
) -> int | None:
    """Returns the status to exit with."""
    config = replace(setup.config, theme=theme or setup.config.theme)
    setup = replace(setup, config=config, filter=config.filter(filter_text), utc=utc, ascii=ascii)
    _take_keyboard()
    # Textual waits for its next frame before painting a key's effect.
    os.environ.setdefault("TEXTUAL_FPS", "500")
    os.environ.setdefault("ESCDELAY", "40")  # or Esc and the next key are read as one Alt chord
    from aep_tui.ui.app import AepApp

    app = AepApp(setup)
    app.run(mouse=not no_mouse)
    try:
        setup.bookmarks.saved.write()  # what was changed at the last moment
    except UserError as error:
        click.echo(f"aep-tui: {error} The last changes to bookmarks are lost.", err=True)
    with suppress(UserError):  # it has been told on the screen
        for notes in setup.memory.kept:
            notes.save()
    if app.failure:
        raise app.failure
    return app.return_code


def _take_keyboard() -> None:
    """Piped data must never be read as keys, so the terminal takes its place on descriptor 0."""
    if not has_screen():
        raise UserError("This needs a terminal. For plain lines, use aep-tui tail.")
    if not os.isatty(0):
        try:
            keyboard = os.open(os.ttyname(1), os.O_RDWR | os.O_NOCTTY)
        except OSError:
            try:
                keyboard = os.open("/dev/tty", os.O_RDWR)  # as after `su`
            except OSError:
                raise UserError("There is no keyboard to read: use aep-tui tail.") from None
        os.dup2(keyboard, 0)
