"""`aep-tui sessions`"""

import os
import shutil
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import Any

import click
from rich.style import Style

from aep_tui.cli.glance import Depth, glance
from aep_tui.cli.inputs import Inputs, filter_option, source_options
from aep_tui.cli.screen import has_screen
from aep_tui.config import Config
from aep_tui.pacing import finish
from aep_tui.protocol import codec
from aep_tui.query.finding.filter import Filter
from aep_tui.query.roll import records_of
from aep_tui.query.tree.table import Entry, entry_of
from aep_tui.query.viewer import Viewer
from aep_tui.text import safe_json
from aep_tui.theme import Themes
from aep_tui.ui.drawing.cells import Line
from aep_tui.ui.drawing.table import Columns, section_heading

_PIPED_SIZE = 120, 24


@click.command()
@source_options
@filter_option
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array, subagents included.")
def sessions(filter_text: str, as_json: bool, **given: Any) -> None:
    """Print the table of sessions, with the state of each."""
    inputs = Inputs(**given)
    chosen = inputs.config.filter(filter_text)
    chosen = chosen and Filter(chosen.text, has_rows=False)
    intake = glance(inputs, Depth.EVENTS if chosen and not chosen.picks_sessions else Depth.BRIEFS)
    viewer = Viewer(intake.store, intake.signs, inputs.config.thresholds)
    if chosen:
        viewer.set_filter(chosen)
    viewer.catch_up()
    finish(viewer.filter_and_search())
    states, tops = viewer.states, viewer.outline.tops()
    if as_json:
        records = [record for top in tops for record in records_of(states, top, chosen)]
        click.echo(safe_json(codec.encode(records)))
    elif tops:
        lines = _table([entry_of(states, top) for top in tops])
        click.echo("\n".join(_painted(lines, inputs.config)).encode())
    else:
        click.echo("No session matches." if chosen else "No sessions were found.", err=True)


def _table(entries: list[Entry]) -> Iterator[Line]:
    columns = Columns()
    columns.fit(entries, shutil.get_terminal_size(_PIPED_SIZE).columns)
    yield columns.headings("state")
    for section, group in groupby(entries, lambda entry: entry.section):
        rows = [columns.row(entry, None) for entry in group]
        yield section_heading(section, len(rows))
        yield from rows


def _painted(lines: Iterator[Line], config: Config) -> Iterator[str]:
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
