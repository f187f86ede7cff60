"""`aep-tui sessions`"""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import click

from aep_tui.cli.common.glance import Depth, glance
from aep_tui.cli.common.printing import page_width, print_lines
from aep_tui.cli.common.remembering import memory_for
from aep_tui.cli.inputs import Inputs
from aep_tui.cli.inputs.options import filter_option, source_options
from aep_tui.pacing import finish
from aep_tui.protocol import codec
from aep_tui.query.finding.filter import Filter
from aep_tui.query.roll import records_of
from aep_tui.query.tree.table import Entry, entry_of
from aep_tui.query.viewer import Viewer
from aep_tui.text import safe_json
from aep_tui.ui.drawing.cells import Line
from aep_tui.ui.drawing.table import Columns, section_heading


@click.command()
@source_options
@filter_option
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array, subagents included.")
def sessions(filter_text: str, as_json: bool, **given: Any) -> None:
    """Print the table of sessions, with the state of each."""
    inputs = Inputs(**given)
    chosen = inputs.config.filter(filter_text)
    chosen = chosen and Filter(chosen.text, has_rows=False)
    memory = memory_for(inputs)
    intake = glance(inputs, Depth.EVENTS if chosen and not chosen.picks_sessions else Depth.BRIEFS)
    viewer = Viewer(intake.store, intake.signs, inputs.config.thresholds, memory)
    if chosen:
        viewer.set_filter(chosen)
    viewer.catch_up()
    finish(viewer.filter_and_search())
    states, tops = viewer.states, viewer.outline.tops()
    if as_json:
        records = [record for top in tops for record in records_of(states, top, chosen)]
        click.echo(safe_json(codec.encode(records)))
    elif tops:
        print_lines(_table([entry_of(states, top) for top in tops]), inputs.config)
    else:
        click.echo("No session matches." if chosen else "No sessions were found.", err=True)


def _table(entries: list[Entry]) -> Iterator[Line]:
    columns = Columns()
    columns.fit(entries, page_width())
    yield columns.headings("state")
    for section, group in groupby(entries, lambda entry: entry.section):
        rows = [columns.row(entry, None) for entry in group]
        yield section_heading(section, len(rows))
        yield from rows
