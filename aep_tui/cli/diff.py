"""`aep-tui diff`"""

from functools import cache
from itertools import chain
from os.path import basename

import click

from aep_tui import config as configuration
from aep_tui.cli.common import choosing
from aep_tui.cli.common.printing import page_width, print_lines
from aep_tui.cli.inputs import Inputs
from aep_tui.errors import UsageError, UserError
from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.rows import Row
from aep_tui.pacing import finish
from aep_tui.protocol import codec
from aep_tui.query.comparing.comparison import Comparison, compare
from aep_tui.query.comparing.report import report_of
from aep_tui.text import count, safe_json
from aep_tui.ui.drawing.cells import cut
from aep_tui.ui.drawing.comparison import Sheet

_MOST_LISTED = 200


@click.command()
@click.argument("a", type=click.Path(readable=False))
@click.argument("b", type=click.Path(readable=False))
@click.option("--all", "is_whole", is_flag=True, help="List every call, matching or not.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def diff(a: str, b: str, is_whole: bool, as_json: bool) -> None:
    """Compare two sessions or runs, call by call.

    A and B are each FILE, FILE#SESSION, or FILE#SESSION@RUN. SESSION is the start of an id or words
    of a title, and RUN a number.

    Exits 0 if calls and outcomes match as far as they were recorded, 1 if not, and 2 on trouble.
    """
    try:
        config = configuration.load()
        comparison = _compare(a, b, config)
        if as_json:
            click.echo(safe_json(codec.encode(report_of(comparison))))
        else:
            sheet, width = Sheet(comparison, (_short(a), _short(b))), page_width()
            items = sheet.items(None) if is_whole else sheet.items(most=_MOST_LISTED)
            lines = (sheet.paint(item, width) for item in items)
            print_lines(chain(lines, sheet.conclusion(width)), config)
    except UserError as error:
        raise UsageError(str(error)) from None  # for its status: 1 means that they differ
    click.get_current_context().exit(1 if comparison.differences else 0)


def _compare(a: str, b: str, config: configuration.Config) -> Comparison:
    @cache
    def read(source: str) -> Moment:
        """Each apart from the other, as two recordings may use the same ids."""
        return choosing.read(Inputs((source,), config=config))

    def side(letter: str, given: str) -> tuple[Moment, Row]:
        source, name = choosing.split(given)
        if not source:
            raise UsageError(f"{letter} names no file.")
        try:
            return read(source), choosing.choose(read(source), name, how=f"{source}#SESSION")
        except UserError as error:
            raise UserError(f"{letter}: {error}") from None

    comparison: Comparison = finish(compare(side("A", a), side("B", b)))
    for one in comparison.a, comparison.b:
        if skipped := one.moment.store.skipped.count:
            one.gaps.append(f"has {count(skipped, 'line')} that could not be read")
    return comparison


def _short(given: str) -> str:
    source, name = choosing.split(given)
    return cut(basename(source.rstrip("/")), 24) + (name and f"#{name}")
