"""What came of a request: the answer that counted, who gave it, and any that came too late."""

from collections.abc import Generator
from typing import NamedTuple

from aep_tui.model.reading.headline import Headline
from aep_tui.model.reading.moment import Moment, Row
from aep_tui.model.reading.prompts import DECIDING
from aep_tui.model.session import Session
from aep_tui.model.state import State
from aep_tui.model.storage.request import Request
from aep_tui.protocol.event import RESPOND, dig
from aep_tui.text import one_line

_RAN = (State.DONE, State.FAILED)


class Decision(NamedTuple):
    state: State
    outcome: str
    by: str = ""


def decided(moment: Moment) -> Generator[float, None, list[Row]]:
    """Requests that no longer wait, in the order in which they stopped."""
    rows: dict[int, Row] = {}
    sessions = [session for session in moment.store.sessions if moment.exists(session)]
    for done, session in enumerate(sessions):
        for request in moment.timeline(session).requests.values():
            settled = min(request.answered, request.closed)
            if settled < moment.upto and not moment.is_twin(session, request):
                rows[settled] = Row(session, request.run.name, request.head)
        yield done / len(sessions)
    return [rows[settled] for settled in sorted(rows)]


def decision(moment: Moment, session: Session, request: Request) -> Decision:
    state, upto = moment.row_state(session, request.run, request.slot), moment.upto
    if min(request.answered, request.closed) >= upto:
        return Decision(state, "")
    answered = moment.journal.record(request.answered) if request.answered < upto else {}
    said = moment.headline(request.answered).summary if answered else ""
    sent = [moment.headline(index) for index in moment.commands_about(session, request.id)]
    sent = [headline for headline in sent if headline.event.type == RESPOND]
    winner = next(
        (headline for headline in sent if headline.event.id == answered.get("cause")), None
    )
    by = str(dig(answered, "data", "by") or (winner.event.agent if winner else ""))
    is_elsewhere = dig(answered, "data", "via") == "oob"
    late = [g.summary.partition(":")[0] for g in sent if answered and _lost(g, winner, said)]
    outcome = said or (moment.headline(request.closed).summary if request.closed < upto else "")
    outcome = "timed out" if state is State.TIMEOUT else outcome
    if prompt := moment.prompts.of(session):
        option = moment.option(request)
        call = prompt.call[0].row_state(prompt.call[1], upto) if prompt.call else None
        was_ignored = (option == "deny" and call in _RAN) or (
            option in ("allow", "answer") and call is State.DENIED
        )
        if was_ignored or option not in DECIDING:
            late += [str(option)] if was_ignored else []
            state, outcome, by = _in_terminal(call, is_elsewhere, state)
    if late:
        outcome = (
            f"{one_line(outcome, 30)}; {one_line(', '.join(dict.fromkeys(late)), 60)} came too late"
        )
    return Decision(state, outcome, one_line(by, 60))


def _lost(command: Headline, winner: Headline | None, said: str) -> bool:
    """An agent need not say which command it took, so one that says the same may be the one."""
    if winner:
        return command.summary != winner.summary and (command.time or 0) > (winner.time or 0)
    return command.summary.partition(":")[0] != said.partition(":")[0]


def _in_terminal(call: State | None, was_answered: bool, state: State) -> Decision:
    """The agent does not tell its hook what was chosen, but what became of the call shows it."""
    if call in _RAN:
        return Decision(State.DONE, "allowed in its terminal")
    if call is State.DENIED:
        return Decision(State.DENIED, "denied in its terminal")
    if was_answered:
        return Decision(State.ANSWERED, "answered in its terminal")
    return Decision(
        State.TIMEOUT if state is State.TIMEOUT else State.CUT_SHORT, "not answered here"
    )
