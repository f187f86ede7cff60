"""Events saved to a new private file, in their original bytes or with credentials masked."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from aep_tui import private
from aep_tui.errors import UserError
from aep_tui.masking import mask_json
from aep_tui.model.journal import Journal
from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.rows import Row, Run
from aep_tui.model.session import Session
from aep_tui.pacing import Job, Pacer
from aep_tui.query.tree.outline import Outline


def under(moment: Moment, row: Row) -> list[int]:
    """The events of the session or run that a row is in, subagents and commands included."""
    session = row.session
    run = None if row.run is None else moment.rows(session).run(row.run)
    whole = [*moment.hierarchy.descendants(session, row.run), *([] if run else [session])]
    indices = {index for one in whole for index in _of_session(moment, one)}
    return sorted(indices.union(_of_run(moment, run) if run else ()))


def shown(outline: Outline, indices: set[int]) -> Job:
    """Add the events of every row that the filter and the narrowing leave, folded or not."""
    moment, row_filter = outline.moment, outline.layout.by_rows
    sessions = outline.sessions_shown()
    for done, session in enumerate(sessions):
        if row_filter is None:
            indices.update(_of_session(moment, session))
        else:
            rows = moment.rows(session)
            indices.update(moment.seen(*moment.summary(session).bounds))
            for run in (rows.outside, *rows.runs):
                if (positions := row_filter.positions(run)) or row_filter.keeps_run(run):
                    indices.update(run.events, *(run.row(one).events for one in positions))
        yield done / len(sessions)


def _of_session(moment: Moment, session: Session) -> Iterable[int]:
    for one in (session, *(prompt.hook for prompt in moment.prompts.within(session))):
        yield from (*moment.indices(one), *moment.hierarchy.commands_to(one))


def _of_run(moment: Moment, run: Run) -> Iterable[int]:
    rows, session = run.rows, run.rows.session
    for prompt in rows.prompts:
        if prompt.call and prompt.call.run == run:
            yield from _of_session(moment, prompt.key.session)
    # The session's start says whose run this is.
    yield from (*moment.seen(moment.summary(session).bounds[0]), *run.events)
    yield from (index for position in range(run.size) for index in run.row(position).events)
    requests = {request.id for request in rows.requests if request.run == run}
    for index in (*rows.background, *moment.hierarchy.commands_to(session)):
        event = moment.journal.event(index)
        if event.run == run.name or event.subject in requests:
            yield index


async def save(
    journal: Journal, indices: Sequence[int], name: str, *, exact: bool
) -> tuple[Path, int]:
    """Write a file in the current folder, and count the secrets that were masked in it."""
    secrets, pacer = 0, Pacer()
    with new_file(name, "jsonl") as file:
        for index in indices:
            line = journal.line(index)
            line, masked = (line, 0) if exact else mask_json(line)
            file.write(line + b"\n")
            secrets += masked
            await pacer.breathe()
    return Path(file.name), secrets


@contextmanager
def new_file(name: str, suffix: str) -> Iterator[BinaryIO]:
    """A private one in the current folder. `name` may be anything an emitter chose."""
    stem = re.sub(r"[^\w-]+", "-", name, flags=re.ASCII).strip("-")[:60]
    try:
        with private.create(Path(f"aep-{stem or 'events'}.{suffix}")) as file:
            yield file
    except OSError as error:
        raise UserError(f"Cannot save in the current folder: {error.strerror}.") from None
