"""The screen's lines, for the commands that print them and exit."""

import os
import shutil
from collections.abc import Iterable, Iterator
from functools import cache

import click
from rich.style import Style

from aep_tui.cli.common.screen import has_screen
from aep_tui.config import Config
from aep_tui.theme import Themes
from aep_tui.ui.drawing.cells import Line

_PIPED_SIZE = 120, 24


def page_width() -> int:
    return shutil.get_terminal_size(_PIPED_SIZE).columns


def print_lines(lines: Iterable[Line], config: Config) -> None:
    click.echo("\n".join(_painted(lines, config)).encode())


def _painted(lines: Iterable[Line], config: Config) -> Iterator[str]:
    """The background is the terminal's, so plain and dim text keep its colour too."""
    is_plain = not has_screen() or bool(os.environ.get("NO_COLOR"))
    colors = (
        {} if is_plain else Themes(config.themes_folder).load(config.theme or "terminal").colors
    )

    @cache
    def style(role: str) -> Style:
        words = (word for word in role.partition("@")[0].split() if word != "text")
        return Style.parse(" ".join(w if w == "dim" else colors.get(w, w) for w in words))

    for line in lines:
        pieces = (text if is_plain or text.isspace() else style(r).render(text) for text, r in line)
        yield "".join(pieces).rstrip()
