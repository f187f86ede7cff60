"""What the table says of a session, in safe text, and what it is sorted and filtered by."""

from collections.abc import Callable
from typing import Any, NamedTuple

from aep_tui.formats.emitters import TRACE_HOST
from aep_tui.formats.thread import TRANSCRIPT_HOST
from aep_tui.model.brief import Brief
from aep_tui.model.session import Kind, Session
from aep_tui.model.spending import Spending
from aep_tui.model.standing import Section
from aep_tui.model.state import State
from aep_tui.protocol.event import host_of
from aep_tui.protocol.servers import server_of
from aep_tui.query.budget import Budget
from aep_tui.query.finding.filter import Filter
from aep_tui.query.states import States
from aep_tui.text import one_line


class Entry(NamedTuple):
    state: State
    section: Section
    title: str
    agent: str
    host: str
    project: str = ""
    branch: str = ""
    doing: str = ""
    repeats: int = 0
    quiet: float | None = None
    spending: Spending = Spending()
    context: float | None = None
    failures: int = 0
    budget: Budget = Budget()
    is_news: bool = False
    is_on_server: bool = False


def entry_of(states: States, session: Session) -> Entry:
    brief, standing = states.brief(session), states.of(session)
    work, state, doing = brief.work, standing.state, brief.doing
    repeats = work.loop.calls if work.loop and work.waits_until <= 0 else 0
    # A subagent's trouble is its parent's, so it is the subagent that tells of it.
    if state in (State.WAITING, State.LOOPING) and work.waits_until <= 0:
        troubled = (s for s in states.subagents(session) if states.of(s).state is state)
        if subagent := next(troubled, None):
            theirs = entry_of(states, subagent)
            doing, repeats = theirs.doing, theirs.repeats
    return Entry(
        state,
        standing.section,
        brief.title or one_line(session.name, 60),
        one_line(session.agent, 60),
        one_line(host(session) or "", 60),
        brief.project,
        brief.branch or "",
        doing,
        repeats,
        None if standing.last is None else states.now - standing.last,
        states.spending(session),
        brief.context,
        _failures(brief),
        states.budget,
        bool(states.news_of(session)),
        bool(server_of(session.source)),
    )


def _failures(brief: Brief) -> int:
    return brief.failures + sum(map(_failures, brief.subagents))


def host(session: Session) -> str | None:
    """None for this machine's own transcripts and hooks, and for traces, which name none."""
    name = host_of(session.source)
    is_ours = name in (TRANSCRIPT_HOST, TRACE_HOST) or session.kind is Kind.PROMPT
    return None if is_ours and not server_of(session.source) else name


FACTS: dict[str, Callable[[States, Session], str | None]] = {
    "project": lambda states, session: states.about(session).project,
    "host": lambda states, session: host(session),
    "model": lambda states, session: states.about(session).model,
    "branch": lambda states, session: states.about(session).branch,
    "news": lambda states, session: states.news_of(session) or states.old_news.get(session),
}


def is_admitted(states: States, chosen: Filter, session: Session) -> bool:
    """By the filter's terms about the session at the top of its tree."""
    if not chosen.of_sessions:
        return True
    top = states.top(session)
    return chosen.admits_session(
        lambda key: states.of(top).state if key == "state" else FACTS[key](states, top)
    )


def _alphabetical(
    read: Callable[[States, Session], str | None],
) -> Callable[[States, Session], Any]:
    return lambda states, session: (not (word := read(states, session)), (word or "").casefold())


def _by_cost(states: States, session: Session) -> Any:
    return [(currency, -amount) for currency, amount in states.spending(session).costs] or [
        ("~", 0)
    ]


def _by_tokens(states: States, session: Session) -> int:
    spent = states.spending(session)
    return -(spent.input or 0) - (spent.output or 0)


def _by_failures(states: States, session: Session) -> int:
    below = (_by_failures(states, subagent) for subagent in states.subagents(session))
    return sum(below) - states.about(session).failures


ORDERS: dict[str, Callable[[States, Session], Any] | None] = {
    "state": None,
    "last active": lambda states, session: -(states.last(session) or 0),
    "cost": _by_cost,
    "context": lambda states, session: -(states.about(session).context or 0),
    "tokens": _by_tokens,
    "failures": _by_failures,
    "title": _alphabetical(lambda states, session: states.about(session).title),
    "agent": _alphabetical(lambda states, session: session.agent),
    **{name: _alphabetical(read) for name, read in FACTS.items() if name != "news"},
    "first seen": lambda states, s: (-1, s.brief.started or 0) if s.brief else (s.born,),
}
