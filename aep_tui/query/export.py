"""Events saved to a new private file, in their original bytes or with credentials masked."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from aep_tui import private
from aep_tui.errors import UserError
from aep_tui.masking import mask_json
from aep_tui.model.journal import Journal
from aep_tui.model.reading.moment import Moment, Row
from aep_tui.model.session import Session
from aep_tui.model.storage.run import Run
from aep_tui.pacing import Job, Pacer
from aep_tui.query.tree.outline import Outline


def under(moment: Moment, row: Row) -> list[int]:
    """The events of the session or run that a row is in, subagents and commands included."""
    session, hierarchy = row.session, moment.hierarchy
    run = moment.timeline(session).runs.get(row.run)
    whole = [*hierarchy.descendants(session, row.run), *([] if run else [session])]
    indices = {index for one in whole for index in _of_session(moment, one)}
    if run:
        indices.update(_of_run(moment, session, run))
    return sorted(index for index in indices if index < moment.upto)


def shown(outline: Outline, indices: set[int]) -> Job:
    """Add the events of every row that the filter and the narrowing leave, folded or not."""
    moment, row_filter = outline.moment, outline.layout.row_filter
    sessions = outline.sessions_shown()
    for done, session in enumerate(sessions):
        if row_filter is None or row_filter.filter.picks_sessions:
            indices.update(_of_session(moment, session))
        else:
            timeline = moment.timeline(session)
            indices.update((timeline.own.start, timeline.own.end))
            for run in (timeline.own, *moment.runs(session)):
                slots = row_filter.slots(session, run)
                if slots or row_filter.keeps_run(session, run):
                    indices.update((run.start, run.end))
                for slot in slots:
                    request = moment.request_at(session, run, slot)
                    indices.update(request.events if request else (run.heads[slot], run.ends[slot]))
        yield done / len(sessions)
    indices -= {index for index in indices if index >= moment.upto}


def _of_session(moment: Moment, session: Session) -> Iterable[int]:
    for one in (session, *(prompt.hook for prompt in moment.prompts.within(session))):
        yield from (*moment.indices(one), *moment.hierarchy.commands_to(one))


def _of_run(moment: Moment, session: Session, run: Run) -> Iterable[int]:
    for prompt in moment.prompts.within(session):
        if prompt.call and prompt.call[0] is run:
            yield from _of_session(moment, prompt.hook)
    timeline = moment.timeline(session)
    requests = {request.id: request for request in timeline.requests.values() if request.run is run}
    # The session's start says whose run this is.
    yield from (timeline.own.start, run.start, run.end, *run.heads, *run.ends)
    yield from (index for request in requests.values() for index in request.events)
    for index in (*timeline.rowless, *moment.hierarchy.commands_to(session)):
        event = moment.journal.event(index)
        if event.run == run.name or event.subject in requests:
            yield index


async def save(
    journal: Journal, indices: Sequence[int], name: str, *, exact: bool
) -> tuple[Path, int]:
    """Write a file in the current folder, and count the secrets that were masked in it.

    `name` may be anything an emitter chose.
    """
    secrets = 0
    stem, pacer = re.sub(r"[^\w-]+", "-", name, flags=re.ASCII).strip("-")[:60], Pacer()
    try:
        with private.create(Path(f"aep-{stem or 'events'}.jsonl")) as file:
            for index in indices:
                line = journal.line(index)
                line, masked = (line, 0) if exact else mask_json(line)
                file.write(line + b"\n")
                secrets += masked
                await pacer.breathe()
    except OSError as error:
        raise UserError(f"Cannot save in the current folder: {error.strerror}.") from None
    return Path(file.name), secrets
