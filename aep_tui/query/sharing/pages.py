"""A page, piece by piece, so that a session of any length takes little memory."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from aep_tui import __version__
from aep_tui.errors import UserError
from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.rows import Row
from aep_tui.model.session import Session
from aep_tui.query.bookmarks import Bookmarks
from aep_tui.query.sharing import as_html, as_markdown
from aep_tui.query.sharing.blocks import Block
from aep_tui.query.sharing.masker import Masker
from aep_tui.query.sharing.story import Story
from aep_tui.text import count


class _Form(NamedTuple):
    opening: Callable[[str], str]
    block: Callable[[Block], str]
    closing: Callable[[str], str]
    longest_result: int


_FORMS = {
    "html": _Form(as_html.opening, as_html.block, as_html.closing, 100_000),
    "md": _Form(lambda _: "", as_markdown.block, as_markdown.closing, 4000),  # it cannot fold them
}
_SIGNED = "Exported by aep-tui"
_ENDING = re.compile(rf"\n(?:<footer>)?{_SIGNED} .*masked\.(?:</\w+>|\s)*\Z".encode())


def page(
    shown: Moment,
    rows: Sequence[Row],
    bookmarks: Bookmarks,
    masker: Masker,
    suffix: str,
    *,
    utc: bool = False,
) -> Iterator[bytes]:
    """Of these sessions or runs, as they are at the first step, whatever `shown` does later."""
    if not all(shown.exists(row.session) and shown.item(row) for row in rows):
        raise UserError("None of its events has been read at this moment.")
    tops = {shown.hierarchy.root(row.session) for row in rows}
    sessions = [one for top in tops for one in (top, *shown.hierarchy.descendants(top))]
    moment, form = Moment(shown.store), _FORMS[suffix]
    moment.upto = shown.events
    moment.update(sessions)
    held, evicted = _events_of(moment, sessions), moment.store.evicted
    dropped = evicted.events
    story = Story(moment, bookmarks.at(moment), masker, form.longest_result, utc=utc)
    title = story.title(rows[0]) if len(rows) == 1 else count(len(rows), "session")
    yield form.opening(title).encode()
    for block in story.of(rows):
        yield form.block(block).encode() if block else b""
        if dropped != (dropped := evicted.events) and _events_of(moment, sessions) != held:
            raise UserError("Some of it was dropped under --keep meanwhile, so nothing was saved.")
    yield form.closing(f"{_SIGNED} {__version__}, {masker.outcome}.").encode()


def is_page(path: Path) -> bool:
    """Whether a file ends as `page` ends it."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 200, 0))
        return bool(_ENDING.search(file.read()))


def _events_of(moment: Moment, sessions: list[Session]) -> int:
    return sum(len(moment.indices(session)) for session in sessions)
