"""What came of a request: the answer that counted, who gave it, and any that came too late."""

from collections.abc import Iterable
from typing import NamedTuple

from aep_tui.model.reading.headline import Headline
from aep_tui.model.reading.prompts import DECIDING
from aep_tui.model.reading.rows import Call, Request
from aep_tui.model.state import State
from aep_tui.protocol.event import RESPOND, dig
from aep_tui.protocol.servers import LINK_LOST
from aep_tui.text import one_line

IN_TERMINAL = {
    State.DONE: "allowed in its terminal",
    State.DENIED: "denied in its terminal",
    State.CANCELLED: "stopped in its terminal",
    State.ANSWERED: "answered in its terminal",
}


class Decision(NamedTuple):
    state: State
    outcome: str
    by: str = ""


class Verdict(NamedTuple):
    """A decision in its parts."""

    state: State
    outcome: str
    by: str = ""
    command: Headline | None = None
    """The one that the agent acted on, if it says so."""
    late: tuple[str, ...] = ()
    is_inferred: bool = False
    """Whether it is not the hook's own word, as when it is known from what became of the call."""


def decision(request: Request) -> Decision:
    state, outcome, by, _, late, _ = verdict(request)
    if late:
        outcome = f"{one_line(outcome, 30)}; {too_late(late)}"
    return Decision(state, outcome, one_line(by, 60))


def too_late(answers: Iterable[str]) -> str:
    return f"{one_line(', '.join(answers), 60)} came too late"


def verdict(request: Request) -> Verdict:
    history, state, answer = request.history, request.state, request.answer
    if request.end is None:
        return Verdict(state, "")
    said, closing = (reply.summary if reply else "" for reply in map(history.at, request.replies))
    sent = [one for one in map(history.headline, request.commands) if one.event.type == RESPOND]
    winner = next((one for one in sent if one.event.id == answer.get("cause")), None)
    by = str(dig(answer, "data", "by") or (winner.event.agent if winner else ""))
    late = [one.summary.partition(":")[0] for one in sent if answer and _lost(one, winner, said)]
    outcome, is_inferred = "timed out" if state is State.TIMEOUT else said or closing, False
    if not answer and (unanswered := _unanswered(request, sent)):
        return unanswered
    if request.is_prompt:
        option, shown = dig(answer, "data", "answer", "option"), _shown_by(request.call)
        heeded = (None, State.DENIED) if option == "deny" else (None, State.DONE, State.CANCELLED)
        if option in DECIDING and shown not in heeded:
            late.append(str(option))
        if is_inferred := option not in DECIDING or shown not in heeded:
            if shown or dig(answer, "data", "via") == "oob":
                state = shown or State.ANSWERED
            elif state is not State.TIMEOUT:
                state = State.CUT_SHORT
            outcome, by, winner = IN_TERMINAL.get(state, "not answered here"), "", None
    return Verdict(state, outcome, by, winner, tuple(dict.fromkeys(late)), is_inferred)


def _unanswered(request: Request, sent: list[Headline]) -> Verdict | None:
    """One that closed with no answer is no success. A hook's call may yet tell what came of it."""
    closed = dig(request.history.record(request.replies[1]), "data")
    reason = dig(closed, "reason")
    is_done = request.state is State.DONE and not request.is_prompt
    is_dismissed = is_done and dig(closed, "resolution") == "dismissed"
    if sent and (reason == LINK_LOST or (is_dismissed and reason == "killed")):
        # The viewer closed it, so what its asker said last is not known.
        outcome = f"{one_line(sent[-1].summary.partition(':')[0], 30)} may have been applied"
        return Verdict(State.CUT_SHORT, outcome, sent[-1].event.agent, is_inferred=True)
    outcome = f"not answered: {one_line(str(reason), 30)}" if reason else "dismissed"
    return Verdict(State.CUT_SHORT, outcome, is_inferred=True) if is_dismissed else None


def _lost(command: Headline, winner: Headline | None, said: str) -> bool:
    """An agent need not say which command it took, so one that says the same may be the one."""
    if winner:
        return command.summary != winner.summary and (command.time or 0) > (winner.time or 0)
    return command.summary.partition(":")[0] != said.partition(":")[0]


def _shown_by(call: Call | None) -> State | None:
    """The agent does not tell its hook what was chosen, but what became of the call shows it."""
    if call is None or (end := call.end) is None:
        return None
    if call.state is State.FAILED:  # one that was stopped may never have been allowed
        return State.CANCELLED if end.summary.startswith(("aborted", "interrupted")) else State.DONE
    return call.state
