"""A decision in words: a few for each column of its line, and all of them for its page."""

from collections.abc import Iterator
from typing import NamedTuple

from aep_tui.model.reading.headline import main_argument
from aep_tui.model.state import State
from aep_tui.query.attention.decision import too_late
from aep_tui.query.audit.entry import TERMINAL, Entry
from aep_tui.query.inspecting import details
from aep_tui.query.inspecting.details import Passage, heading
from aep_tui.text import clock, duration, one_line


class Glance(NamedTuple):
    """All of it is safe to show."""

    state: State
    agent: str
    tool: str
    asked: str
    answer: str
    who: str
    where: str
    late: str
    """Each of these three continues the answer."""
    waited: str
    then_state: State | None
    then: str
    session: str


def glance(entry: Entry) -> Glance:
    is_call = bool(entry.tool) and (entry.kind == "permission" or not entry.prompt)
    asked = main_argument(entry.arguments) if is_call else entry.prompt
    if entry.withheld and not asked:
        asked = "(arguments withheld)" if is_call else "(prompt withheld)"
    elif not (asked or is_call):
        unknown = f"(asked in {TERMINAL})" if entry.where == TERMINAL else "(no prompt)"
        asked = main_argument(entry.arguments) or (
            unknown if entry.kind else "(its prompt was missed)"
        )
    answer = ": ".join(filter(None, (entry.outcome, _values(entry.values), entry.words)))
    where = "" if entry.where in entry.outcome else _where(entry)
    state, then = _then(entry, is_call=is_call)
    return Glance(
        entry.state,
        one_line(entry.agent, 60),
        one_line(entry.tool, 60) if is_call else "",
        one_line(asked),
        one_line(answer),
        f" by {one_line(entry.by, 60)}" if entry.by else "",
        f" {one_line(where, 60)}" if where else "",
        f"; {too_late(entry.too_late)}" if entry.too_late else "",
        _waited(entry),
        state,
        one_line(then),
        " · ".join(filter(None, (entry.project, entry.title or one_line(entry.session, 60)))),
    )


def account(entry: Entry, *, utc: bool) -> Iterator[Passage]:
    def stamp(time: float | None) -> str:
        return "" if time is None else clock(time, utc=utc, date=True)

    yield Passage("Asked", "heading")
    if entry.prompt:
        yield Passage(entry.prompt)
    if entry.arguments is not None:
        yield from _arguments(entry.arguments)
    elif entry.withheld:
        yield Passage(f"{'arguments' if entry.tool else 'prompt'} withheld", "dim")
    yield from _fields({"tool": entry.tool, "at": stamp(entry.asked_at)})

    yield from heading("Answer")
    is_reworded = entry.label.lower() not in ("", entry.outcome.lower())
    if entry.outcome:
        yield Passage(f"{entry.outcome} ({entry.label})" if is_reworded else entry.outcome)
    if entry.words:
        yield Passage(entry.words)
    if entry.values is not None:
        yield from _arguments(entry.values)
    yield from _fields(
        {
            "by": entry.by,
            "where": entry.where,
            "left to its terminal at" if entry.waited_longer else "at": stamp(entry.decided_at),
            "waited": _waited(entry),
            "came too late": ", ".join(entry.too_late),
        }
    )

    if entry.call_outcome or entry.next_tool or entry.run_outcome:
        yield from heading("Then")
    yield from _fields({"the call": entry.call_outcome})
    if entry.call_error:
        yield Passage(entry.call_error, "failed")
    yield from _fields({"next call": entry.next_tool, "the run": entry.run_outcome})
    if entry.next_arguments is not None:
        yield from _arguments(entry.next_arguments)

    yield from heading("Session")
    names = "agent", "project", "title", "session", "run", "source", "id"
    yield from _fields({name: getattr(entry, name) for name in names})


def _then(entry: Entry, *, is_call: bool) -> tuple[State | None, str]:
    if is_call and entry.call_outcome:
        return entry.call_state, ": ".join(filter(None, (entry.call_outcome, entry.call_error)))
    if entry.next_tool:
        return State.NOTE, f"{entry.next_tool} {main_argument(entry.next_arguments)}".strip()
    return entry.run_state, entry.run_outcome and f"run {entry.run_outcome}"


def _where(entry: Entry) -> str:
    if entry.where == TERMINAL:
        return f"in {TERMINAL}"
    return entry.where if " " in entry.where else f"on {entry.where}"


def _waited(entry: Entry) -> str:
    seconds = entry.waited_seconds
    return "" if seconds is None else ">" * entry.waited_longer + duration(seconds)


def _values(values: object) -> str:
    """In a list, so that no field of a form is taken for a call's main argument."""
    return main_argument([values])


def _arguments(given: object) -> Iterator[Passage]:
    return details.arguments({"data": {"args": given}})


def _fields(named: dict[str, str]) -> Iterator[Passage]:
    return details.fields({name: value for name, value in named.items() if value})
