"""What a session or a run has spent: its totals, and run by run."""

from collections.abc import Iterable, Iterator
from heapq import nlargest

from aep_tui.model.reading.facts import Context, Facts, figures_of_run
from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.rows import Run
from aep_tui.model.session import Session
from aep_tui.model.spending import Spending
from aep_tui.protocol.event import CACHE_READ_TOKENS, INPUT_TOKENS, OUTPUT_TOKENS, Record
from aep_tui.query.inspecting.blocks import (
    LABEL_WIDTH,
    Block,
    Chart,
    Meter,
    RunFigures,
    facts,
    price_of,
    size_of,
    tokens_of,
)
from aep_tui.query.inspecting.details import GAP, Passage, heading
from aep_tui.text import compact, count

_FEW_RUNS = 12
_DEAREST = 5
_NONE = Spending()


def of_session(moment: Moment, session: Session) -> Iterator[Block]:
    if brief := moment.unread.get(session):
        own, *others = (member.spending for member in brief.family())
        return _totals(own, others, Context(share=brief.context))
    facts, below = Facts(moment, session), moment.hierarchy.descendants(session)
    return _totals(facts.spending, _spent_by(moment, below), facts.context_size)


def of_run(moment: Moment, run: Run) -> Iterator[Block]:
    own, context = figures_of_run(run)
    below = moment.hierarchy.descendants(run.rows.session, run.name)
    return _totals(own, _spent_by(moment, below), context)


def run_by_run(moment: Moment, session: Session) -> Iterator[Block]:
    """One run needs no chart: the totals tell of it."""
    runs, hierarchy = moment.rows(session).runs, moment.hierarchy
    if len(runs) < 2:
        return
    delegated: dict[str | None, Spending] = {}
    for child in hierarchy.children.get(session, ()):
        name, family = hierarchy.parents[child][1], (child, *hierarchy.descendants(child))
        delegated[name] = sum(_spent_by(moment, family), delegated.get(name, _NONE))
    figures = []
    for run in runs:
        (own, context), others = figures_of_run(run), delegated.get(run.name, _NONE)
        spent = own if others is _NONE else own + others
        figures.append(RunFigures(run.number, spent, others, context.share))
    if not (told := [one.spent for one in figures if one.spent != _NONE]):
        return
    currencies = {name for spent in told for name, _ in spent.at_least}
    is_priced = len(currencies) == 1 and all(s.at_least or not tokens_of(s) for s in told)
    currency = currencies.pop() if is_priced else None
    places: Iterable[int] = range(len(runs))
    if len(runs) > _FEW_RUNS:
        places = nlargest(_DEAREST, places, key=lambda n: size_of(figures[n].spent, currency))
    notable = [(figures[n], start.summary if (start := runs[n].start) else "") for n in places]
    yield from heading("Run by run")
    yield Chart(figures, notable, currency)


def without_figures(event: Record) -> Record:
    """A run's start or end, less what the totals show of it."""
    if not isinstance(data := event.get("data"), dict):
        return event
    shown = (INPUT_TOKENS, OUTPUT_TOKENS, CACHE_READ_TOKENS)
    return event | {"data": {name: value for name, value in data.items() if name not in shown}}


def _spent_by(moment: Moment, sessions: Iterable[Session]) -> list[Spending]:
    return [moment.summary(session).spending for session in sessions]


def _totals(own: Spending, subagents: list[Spending], context: Context) -> Iterator[Block]:
    others = sum(subagents, _NONE)
    spent = own + others
    if spent == _NONE:
        yield from (GAP, Passage("No tokens or cost have been reported.", "dim"))
        return
    yield GAP
    yield from facts({"cost": _cost(spent)}, "bold" if spent.at_least else "dim")
    yield from facts({"tokens": _tokens(spent)})
    if subagents:
        share = price_of(others) or ((used := tokens_of(others)) and f"{compact(used)} tokens")
        named = count(len(subagents), "subagent")
        yield from facts({"of which": f"{share or 'an unknown part'} by {named}"})
    if spent.input and spent.cached is not None:
        hits = spent.cached / spent.input
        yield Meter("cached".ljust(LABEL_WIDTH), hits, f"{hits:4.0%} of input")
    size = compact(context.tokens) if context.tokens else ""
    if context.share is None:
        yield from facts({"context": size and f"{size} tokens"})
    else:
        words = f"{context.share:4.0%} full" + f", {size}" * bool(size)
        yield Meter("context".ljust(LABEL_WIDTH), context.share, words)


def _cost(spent: Spending) -> str:
    if not spent.at_least:
        return "unknown (not reported, and no price)"
    notes = ["estimated"] * spent.is_estimate + ["some tokens have no price"] * spent.is_partial
    return price_of(spent) + f" ({'; '.join(notes)})" * bool(notes)


def _tokens(spent: Spending) -> str:
    sides = ((spent.input, "in"), (spent.output, "out"))
    return ", ".join(f"{number:,} {side}" for number, side in sides if number is not None)
