"""Everything about one row, for the inspector."""

from collections.abc import Iterator
from itertools import chain, dropwhile, islice

from aep_tui.model.reading.moment import Item, Moment
from aep_tui.model.reading.rows import Call, Leaf, Request, Row, Run
from aep_tui.model.reading.summary import Summary
from aep_tui.model.usage import Usage
from aep_tui.protocol.event import dig
from aep_tui.query.finding import causality
from aep_tui.query.inspecting import costs, details, edited, plan, state
from aep_tui.query.inspecting.blocks import Block, facts
from aep_tui.query.inspecting.details import GAP, Passage, heading
from aep_tui.text import clock, money

_CHAIN_SHOWN = 6
_TITLE_SHOWN = 120
_BOOKKEEPING = "x.aep-tui."
"""What these events tell is in the figures already."""
_NO_START = GAP, Passage("Its start has not been seen.", "dim")


def report(
    moment: Moment, row: Row, usage: Usage, *, utc: bool, is_ready: bool = True
) -> Iterator[Block]:
    """The most useful first. Unless it `is_ready`, the agent's state is not waited for."""
    item, indices = moment.item(row), moment.events_of(row)
    if item is None:
        return
    rebuilt = state.of(moment, item, utc=utc, is_ready=is_ready)
    if isinstance(item, Summary):
        parts = chain(_session(moment, item), rebuilt, _session_events(moment, indices, utc))
    elif isinstance(item, Run):
        parts = chain(_run(moment, item), _stamps(moment, indices, utc))
    else:
        parts = chain(rebuilt, _leaf(moment, item, indices, utc), _usage(usage))
    names = {"session": row.session.name, "run": row.run, "source": row.session.source}
    blocks = chain(parts, [GAP], _chain(moment, indices), facts(names, "dim"))
    yield from dropwhile(lambda block: block is GAP, blocks)


def version(moment: Moment, item: Item) -> object:
    """It differs whenever the report may, for a reason other than the row's own events."""
    session = item.key.session
    if isinstance(item, Leaf):
        return moment.upto, moment.summary(session).build
    family = session, *moment.hierarchy.descendants(session, item.key.run)
    return tuple(moment.summary(member).version for member in family)


def _session(moment: Moment, summary: Summary) -> Iterator[Block]:
    session = summary.session
    about = moment.unread.get(session) or summary
    title = about.title or session.name
    yield Passage(title[:_TITLE_SHOWN] + "…" * (len(title) > _TITLE_SHOWN), "bold")
    if setting := " · ".join(filter(None, (about.project, about.branch, about.model))):
        yield Passage(setting, "dim")
    yield from costs.of_session(moment, session)
    if moment.exists(session):
        yield from plan.of(moment, summary)
        yield from costs.run_by_run(moment, session)


def _session_events(moment: Moment, indices: list[int], utc: bool) -> Iterator[Passage]:
    for index in indices:
        if not moment.headline(index).event.type.startswith(_BOOKKEEPING):
            yield from _event(moment, index, utc)
    yield from () if indices else _NO_START


def _run(moment: Moment, run: Run) -> Iterator[Block]:
    start, end = (costs.without_figures(moment.record(index)) for index in run.bounds)
    yield from costs.of_run(moment, run)
    # What went wrong comes before the prompt, which may be pages long.
    is_finished = end.get("type") == "run.finished"
    if end and not is_finished:
        yield from _section(end["type"].removeprefix("run.").title(), details.payload(end))
    title = "Prompt" if dig(start, "data", "prompt") else "Start"
    yield from _section(title, details.payload(start)) if start else _NO_START
    yield from plan.of(moment, run)
    if is_finished:
        yield from _section("Result", details.payload(end))
    yield from details.thinking(end)


def _leaf(moment: Moment, leaf: Leaf, indices: list[int], utc: bool) -> Iterator[Block]:
    if isinstance(leaf, Call):
        if steps := list(plan.of(moment, leaf)):
            yield from (*steps, *heading("Arguments"))
        yield from _call(moment, indices)
        yield from _stamps(moment, indices, utc)
        return
    for index in indices:
        yield from _event(moment, index, utc)
    if isinstance(leaf, Request) and not leaf.is_prompt and (call := leaf.call):
        yield from heading("About this call")
        yield from details.arguments(moment.journal.record(call.events[0]))


def _usage(usage: Usage) -> Iterator[Block]:
    tokens = usage.tokens and f"{usage.input_tokens or 0:,} in, {usage.output_tokens or 0:,} out"
    if tokens or usage.costs:
        yield GAP
        yield from facts({"tokens": tokens, "cost": " + ".join(money(*c) for c in usage.costs)})


def _section(title: str, passages: Iterator[Passage]) -> Iterator[Passage]:
    if first := next(passages, None):
        yield from (*heading(title), first)
        yield from passages


def _stamps(moment: Moment, indices: list[int], utc: bool) -> Iterator[Passage]:
    return _section("Events", (Passage(_stamp(moment, index, utc), "dim") for index in indices))


def _event(moment: Moment, index: int, utc: bool) -> Iterator[Passage]:
    yield from heading(_stamp(moment, index, utc))
    yield from details.payload(record := moment.journal.record(index))
    yield from details.thinking(record)


def raw(moment: Moment, indices: list[int]) -> Iterator[Passage]:
    for index in indices:
        yield Passage(details.indented(moment.journal.line(index)), syntax="json")
        yield GAP


def _call(moment: Moment, indices: list[int]) -> Iterator[Passage]:
    events = [moment.journal.record(index) for index in indices]
    request = events.pop(0) if events[0]["type"] == "tool.requested" else None
    if request:
        yield from edited.diffs(request, events[-1]) if events else ()
        yield from details.arguments(request)
    else:
        yield Passage("No request for this call has been seen.", "dim")
    for end in events:
        if end["type"].startswith("tool."):  # the others are those of a hook's prompt
            yield from details.outcome(end, request)
    yield from details.thinking(request or {})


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
