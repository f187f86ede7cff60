"""Reading some sources once, and picking out a session or a run by what a person calls it."""

import asyncio
import os
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import click

from aep_tui.cli.inputs import Inputs
from aep_tui.errors import UsageError
from aep_tui.feeds.intake import Intake
from aep_tui.masking import mask_text
from aep_tui.model.reading.moment import Moment
from aep_tui.model.reading.rows import Row, Run
from aep_tui.model.session import Kind, Session
from aep_tui.model.store import Store
from aep_tui.text import count, one_line

T = TypeVar("T")

_LISTED = 20


def read(inputs: Inputs) -> Moment:
    """All that is there now. Raises UserError if a source fails, or holds no events."""
    intake = Intake(Store(), inputs.feeds())
    asyncio.run(intake.run(follow=False))
    intake.require_sources()
    for notice in intake.notices:
        click.echo(f"aep-tui: {one_line(notice)}", err=True)
    if not intake.store.journal.end:
        intake.require_events()
    moment = Moment(intake.store)
    moment.update(intake.store.sessions)
    return moment


def split(given: str) -> tuple[str, str]:
    """`SOURCE#NAME` in its two parts. The source is the longest that exists, as it may hold a #."""
    cuts = [place for place, letter in enumerate(f"{given}#") if letter == "#"]
    cut = next((cut for cut in reversed(cuts) if os.path.lexists(given[:cut])), cuts[0])
    return given[:cut], given[cut + 1 :]


def top_sessions(moment: Moment) -> list[Session]:
    """Those that are not another's subagent."""
    return [session for session in _sessions(moment) if session not in moment.hierarchy.parents]


def choose(moment: Moment, name: str, *, how: str) -> Row:
    """The session that `name` names, or with `name@RUN` one of its runs, by number or by id.

    A session goes by its id, the start of that, or words of its title, and the only one needs no
    name. Otherwise this raises UsageError, which lists the choices and says `how` to name one.
    """
    before, at, run = name.rpartition("@")
    if not at or _named(moment, name):
        return Row(_session(moment, name, how))
    return _run(moment.rows(_session(moment, before, how)).runs, run).key


def _sessions(moment: Moment) -> list[Session]:
    return [s for s in moment.store.sessions if s.kind is Kind.SESSION and moment.exists(s)]


def _named(moment: Moment, name: str) -> list[Session]:
    """A subagent is meant only if it is named exactly, or nothing at the top is named."""
    tops, every, words = top_sessions(moment), _sessions(moment), name.casefold()
    if not name:
        return tops
    tests: list[Callable[[Session], bool]] = [
        lambda session: moment.summary(session).title.casefold() == words,
        lambda session: session.name.startswith(name),
        lambda session: words in moment.summary(session).title.casefold(),
    ]
    exact = [session for session in every if name in (session.name, _in_full(session))]
    return exact or _first(list(filter(test, among)) for among in (tops, every) for test in tests)


def _session(moment: Moment, name: str, how: str) -> Session:
    if len(found := _named(moment, name)) == 1:
        return found[0]
    if not (choices := found or top_sessions(moment)):
        raise UsageError("There is no session among these events.")
    if not name:
        trouble = f"There are {len(found):,} sessions"
    else:
        trouble = f'"{name}" names {count(len(found), "session") if found else "no session"}'
    rows = [
        (_in_full(s) if len(moment.store.named(s.name)) > 1 else s.name, moment.summary(s).title)
        for s in choices
    ]
    raise UsageError(f"{trouble}. Choose one with {how}:{_listing(rows)}")


def _in_full(session: Session) -> str:
    """Two emitters may use one name."""
    return f"{session.source}/{session.name}"


def _run(runs: list[Run], name: str) -> Run:
    tests: list[Callable[[Run], bool]] = [
        lambda run: str(run.number) == name,
        lambda run: run.name == name,
        lambda run: not name.isdecimal() and str(run.name).startswith(name),
    ]
    if len(found := _first(list(filter(test, runs)) for test in tests)) == 1:
        return found[0]
    if not runs:
        raise UsageError("That session has no runs.")
    rows = [(f"@{run.number}", run.start.summary if run.start else "") for run in found or runs]
    trouble = f'"@{name}" names {count(len(found), "run") if found else "no run"}'
    raise UsageError(f"{trouble}. Choose one:{_listing(rows)}")


def _first(findings: Iterable[list[T]]) -> list[T]:
    return next(filter(None, findings), [])


def _listing(rows: Sequence[tuple[str, str]]) -> str:
    """The latest, if there are many."""
    shown = [(one_line(name), one_line(mask_text(words)[0], 60)) for name, words in rows[-_LISTED:]]
    width = max(len(name) for name, _ in shown)
    lines = [f"{name:<{width}}  {words}".rstrip() for name, words in shown]
    lines += [f"and {len(rows) - _LISTED:,} earlier"] if len(rows) > _LISTED else []
    return "".join(f"\n  {line}" for line in lines)
