"""Events for a file: which ones, in their original bytes or with credentials masked."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from aep_tui.model.journal import Journal
from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.rows import Row, Run
from aep_tui.model.session import Session
from aep_tui.pacing import Job
from aep_tui.protocol import codec
from aep_tui.protocol.event import dig
from aep_tui.query.sharing.masker import Masker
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


def lines(journal: Journal, indices: Sequence[int], masker: Masker) -> Iterator[bytes]:
    """A credential may be split among a stream's deltas, so those are masked together first."""
    streams = defaultdict[object, list[tuple[object, int, str]]](list)
    for index in indices if masker.is_on else ():
        if b"delta" in (line := journal.line(index)):
            event, piece = codec.decode(line), dig(codec.parse(line), "data", "text")
            if event.type == "stream.delta" and isinstance(piece, str):
                stream = streams[event.source, event.session, event.subject]
                stream.append((event.order, index, piece))
        yield b""
    rewritten: dict[int, str] = {}
    for stream in streams.values():
        stream.sort()
        masked = masker.pieces([piece for _, _, piece in stream])
        rewritten |= {i: new for (_, i, old), new in zip(stream, masked, strict=True) if new != old}
        yield b""
    for index in indices:
        line = journal.line(index)
        if index in rewritten:
            record = codec.parse(line)
            record["data"]["text"] = rewritten[index]
            line = codec.encode(record)
        yield masker.json(line) + b"\n"
