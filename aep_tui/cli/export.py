"""`aep-tui export`"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from aep_tui import private
from aep_tui.cli.common import choosing
from aep_tui.cli.inputs import Inputs
from aep_tui.cli.inputs.options import source_options
from aep_tui.errors import UsageError, UserError
from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.rows import Row
from aep_tui.query.bookmarks import Bookmarks
from aep_tui.query.sharing import events
from aep_tui.query.sharing.masker import Masker
from aep_tui.text import count, one_line

_SUFFIXES = ("html", "md", "jsonl")


@click.command()
@source_options
@click.option("--session", metavar="NAME", help="Only this one: its id or title, or NAME@RUN.")
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), help=".html, .md or .jsonl."
)
@click.option("--unmasked", is_flag=True, help="Leave secrets as they are.")
def export(session: str | None, output: Path, unmasked: bool, **given: Any) -> None:
    """Write sessions as a page, Markdown or events, secrets masked."""
    inputs, masker, suffix = Inputs(**given), Masker(is_on=not unmasked), output.suffix[1:].lower()
    if suffix not in _SUFFIXES:
        raise UsageError(f"The name must end in .html, .md or .jsonl, unlike {output}.")
    try:
        if (exists := os.path.lexists(output)) and not _may_replace(output):
            raise UsageError(f"{output} exists already. Choose another name, or remove it first.")
        moment = choosing.read(inputs)
        # Nobody means to pass on all that their agents have done today.
        is_all = session is None and not inputs.names_no_source
        rows = [Row(top) for top in choosing.top_sessions(moment)] if is_all else []
        if not (rows or (is_all and suffix == "jsonl")):
            rows = [choosing.choose(moment, session or "", how="--session")]
        if suffix == "jsonl":
            indices = range(moment.events) if is_all else events.under(moment, rows[0])
            pieces, what = events.lines(moment.journal, indices, masker), (len(indices), "event")
        else:
            pieces = _page(moment, rows, masker, suffix)
            what = len(rows), "session" if rows[0].run is None else "run"
        with private.whole(output, replace=exists) as file:
            for piece in pieces:
                file.write(piece)
    except OSError as error:
        raise UserError(f"Cannot write {output}: {error.strerror}.") from None
    if skipped := moment.store.skipped.count:
        _warn(f"{count(skipped, 'line')} could not be read: `aep-tui summary` says why.")
    click.echo(one_line(f"Saved {count(*what)}, {masker.outcome}, to {file.path}", 5000), err=True)


def _page(moment: Moment, rows: list[Row], masker: Masker, suffix: str) -> Iterator[bytes]:
    from aep_tui.query.sharing import pages  # its libraries are slow to import

    bookmarks = Bookmarks.load()
    for fault in bookmarks.saved.faults:
        _warn(fault)
    return pages.page(moment, rows, bookmarks, masker, suffix)


def _may_replace(output: Path) -> bool:
    """Only what can be made again. Exported events cannot be told from the only copy of some."""
    from aep_tui.query.sharing import pages

    return output.is_file() and (not output.stat().st_size or pages.is_page(output))


def _warn(words: str) -> None:
    click.echo(f"aep-tui: {one_line(words)}", err=True)
