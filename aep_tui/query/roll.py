"""The table's sessions as plain records, subagents included."""

from collections.abc import Iterator

from aep_tui.model.session import Session
from aep_tui.model.spending import Spending
from aep_tui.model.state import State
from aep_tui.protocol.event import Record, format_time
from aep_tui.query.finding.filter import Filter
from aep_tui.query.states import States
from aep_tui.query.tree.table import FACTS, entry_of, host


def records_of(states: States, top: Session, chosen: Filter | None) -> Iterator[Record]:
    """A subagent has the facts of the session at the top, but a state of its own."""

    def is_chosen(session: Session) -> bool:
        state = states.of(session).state
        return state is not State.NOTE and (
            chosen is None
            or chosen.admits_session(lambda k: state if k == "state" else FACTS[k](states, top))
        )

    return (_record(states, session) for session in states.family(top) if is_chosen(session))


def _record(states: States, session: Session) -> Record:
    """Its tokens and cost leave out its subagents', so that the records can be added up."""
    entry, brief = entry_of(states, session), states.brief(session)
    spent = brief.spending
    tokens = {"input": spent.input, "cached": spent.cached, "output": spent.output}
    return {
        "session": session.name,
        "source": session.source,
        "agent": session.agent,
        "host": host(session),
        "parent": brief.parent,
        "state": entry.state,
        "title": brief.title or None,
        "project": brief.project or None,
        "branch": brief.branch,
        "model": brief.model,
        "now": entry.doing or None,
        "started": _when(brief.started),
        "last": _when(states.of(session).last),
        "tokens": tokens if any(number is not None for number in tokens.values()) else None,
        "cost": _cost(spent),
        "cost_estimated": spent.is_estimate if spent.costs else None,
        "cost_with_subagents": _cost(entry.spending),
        "context": None if brief.context is None else round(brief.context, 4),
    }


def _cost(spent: Spending) -> dict[str, float] | None:
    return {currency: round(amount, 6) for currency, amount in spent.costs} or None


def _when(seconds: float | None) -> str | None:
    return None if seconds is None else f"{format_time(seconds)[:19]}Z"
