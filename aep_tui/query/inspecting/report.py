"""Everything about one row, for the inspector."""

from collections.abc import Iterator
from itertools import islice

from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.rows import Call, Request, Row
from aep_tui.model.usage import Usage
from aep_tui.query.finding import causality
from aep_tui.query.inspecting import details
from aep_tui.query.inspecting.details import GAP, Passage, heading
from aep_tui.text import clock, money

_CHAIN_SHOWN = 6


def report(moment: Moment, row: Row, usage: Usage, *, utc: bool) -> Iterator[Passage]:
    item, indices = moment.item(row), moment.events_of(row)
    if item is None:
        return
    if isinstance(item, Call):
        yield from _call(moment, indices)
        yield from heading("Events")
        yield from (Passage(_stamp(moment, index, utc), "dim") for index in indices)
    else:
        for index in indices:
            yield Passage(_stamp(moment, index, utc), "heading")
            yield from details.payload(moment.journal.record(index))
            yield GAP
        if not indices:
            yield from (Passage("Its start has not been seen.", "dim"), GAP)
        if isinstance(item, Request) and not item.is_prompt and (call := item.call):
            yield Passage("About this call", "heading")
            yield from details.arguments(moment.journal.record(call.events[0]))
    yield GAP
    yield from _chain(moment, indices)
    facts = {"session": row.session.name, "run": row.run, "source": row.session.source}
    if usage.tokens:
        facts["tokens"] = f"{usage.input_tokens or 0:,} in, {usage.output_tokens or 0:,} out"
    facts["cost"] = " + ".join(money(*cost) for cost in usage.costs)
    yield from details.fields({name: fact for name, fact in facts.items() if fact})


def raw(moment: Moment, indices: list[int]) -> Iterator[Passage]:
    for index in indices:
        yield Passage(details.indented(moment.journal.line(index)), syntax="json")
        yield GAP


def _call(moment: Moment, indices: list[int]) -> Iterator[Passage]:
    events = [moment.journal.record(index) for index in indices]
    request = events.pop(0) if events[0]["type"] == "tool.requested" else None
    if request:
        yield from details.arguments(request)
    else:
        yield Passage("No request for this call has been seen.", "dim")
    for end in events:
        if end["type"].startswith("tool."):  # the others are those of a hook's prompt
            yield from details.outcome(end, request)


def _stamp(moment: Moment, index: int, utc: bool) -> str:
    headline = moment.headline(index)
    return f"{clock(headline.time, utc=utc, date=True)}  {headline.event.type}"


def _chain(moment: Moment, indices: list[int]) -> Iterator[Passage]:
    before = causality.causes(moment, indices[0])[:_CHAIN_SHOWN] if indices else []
    if before:
        types = (moment.headline(index).event.type for index in [*reversed(before), indices[0]])
        yield Passage("led here: " + " → ".join(types), "field")
    effects = (e for i in indices[:4] for e in causality.effects(moment, i) if e not in indices)
    if after := [moment.headline(effect).event.type for effect in islice(effects, _CHAIN_SHOWN)]:
        more = ", …" if len(after) == _CHAIN_SHOWN else ""
        yield Passage(f"led to: {', '.join(dict.fromkeys(after))}{more}", "field")
