"""One decision in full: what was asked, who answered what, and what happened next.

It says only what the events and our own notes show, so what they leave open is empty. Its text is
not yet made safe.
"""

from msgspec import Struct

from aep_tui.formats import formats, thread
from aep_tui.model.reading.headline import content, is_withheld
from aep_tui.model.reading.rows import Call, Leaf, Request
from aep_tui.model.reading.summary import Summary
from aep_tui.model.session import Session
from aep_tui.model.state import State
from aep_tui.notes import Notes
from aep_tui.protocol.commands import AGENT
from aep_tui.protocol.event import dig, host_of
from aep_tui.protocol.question import Question
from aep_tui.protocol.servers import own_source
from aep_tui.query.attention.decision import IN_TERMINAL, verdict
from aep_tui.query.attention.queue import stands_in
from aep_tui.query.memory import Sent, answers_to

TERMINAL = "its terminal"

_LOOKAHEAD = 50
"""How many rows are looked through for the next call."""
_CALL_OUTCOMES = {
    State.DONE: "ran",
    State.DENIED: "not run",
    State.CUT_SHORT: "cut short",
    State.RUNNING: "no result yet",
}
_RUN_OUTCOMES = {State.DONE: "finished", State.CUT_SHORT: "cut short"}
# In a transcript, a refusal is only what the model was told of it.
_WORDS_FOLLOW, _REFUSED_HERE = "the user said:", f"Denied in {AGENT}"


class Entry(Struct, kw_only=True):
    decided_at: float | None = None
    asked_at: float | None = None
    waited_seconds: float | None = None
    waited_longer: bool = False
    """It was left to the agent's terminal at `decided_at`, and answered there later."""
    state: State = State.NOTE
    agent: str = ""
    project: str = ""
    title: str = ""

    kind: str = ""
    prompt: str = ""
    tool: str = ""
    arguments: object = None
    withheld: bool = False
    """Whether the capture level kept the arguments, or else the prompt, out of the events."""

    outcome: str = ""
    """The option, unless there is none or it did not count."""
    label: str = ""
    """The option as it was offered."""
    words: str = ""
    values: object = None
    by: str = ""
    where: str = ""
    too_late: tuple[str, ...] = ()

    call_state: State | None = None
    call_outcome: str = ""
    call_error: str = ""
    next_tool: str = ""
    """What the agent did instead of the call, or with the answer to its question."""
    next_arguments: object = None
    run_state: State | None = None
    run_outcome: str = ""
    """Only if the run ended with no further call."""

    session: str = ""
    run: str = ""
    source: str = ""
    id: str = ""
    """That of the request's event, or else of the call's end."""

    @property
    def is_granted(self) -> bool:
        """Whether what happened next is its call, and no more."""
        return self.kind == "permission" and self.call_state not in (None, State.DENIED)

    @property
    def is_complete(self) -> bool:
        """Whether the agent's further work can add nothing to it."""
        has_ended = self.call_state in (None, State.DONE, State.FAILED, State.DENIED)
        return has_ended and bool(self.is_granted or self.next_tool)


def is_transcript(session: Session) -> bool:
    return thread.is_transcript(session.source)


def _has_one_terminal(session: Session) -> bool:
    """An agent that is read from its server may have been answered by any client, even by us."""
    is_served = any(format.name == session.agent and not format.home for format in formats())
    return is_transcript(session) and not is_served


def entry_of(leaf: Request | Call, sent: Notes[Sent] | None = None) -> Entry:
    """A call is one that a person decided at the agent's terminal, with no request to show."""
    history, end = leaf.history, leaf.end
    call = leaf.call if isinstance(leaf, Request) else leaf
    session = history.prompts.host(leaf.key.session)
    summary = Summary(history, session)
    entry = Entry(agent=session.agent, project=summary.project, title=summary.title)
    entry.session, entry.source = session.name, session.source
    entry.run = (call or leaf).run.name or ""
    entry.decided_at = end.time if end else None
    if call:
        _called(entry, call)
    if isinstance(leaf, Request):
        _asked(entry, leaf)
        _answered(entry, leaf)
        if sent and leaf.answer and (asked := history.at(leaf.asked)):
            _answered_earlier(entry, leaf, answers_to(sent, asked.event))
    else:
        entry.kind, entry.id = "permission", end.event.id if end else ""
        entry.asked_at = None if leaf.head == end else leaf.head.time
        if leaf.state is State.DENIED:
            _refused(entry, leaf)
        else:  # nothing tells when, since the call's end came only after it had run
            entry.state, entry.outcome = State.DONE, IN_TERMINAL[State.DONE]
            entry.where, entry.decided_at = TERMINAL, None
    if entry.asked_at is not None and entry.decided_at is not None:
        entry.waited_seconds = round(max(entry.decided_at - entry.asked_at, 0), 3)
    if not entry.is_granted and (call or session is leaf.key.session):
        _went_on(entry, call or leaf)
    if entry.kind == "auth":  # the agent may well have used the secret at once
        entry.call_error, entry.next_arguments = "", None
    return entry


def _called(entry: Entry, call: Call) -> None:
    requested, state = call.history.record(call.events[0]), call.state
    entry.tool, entry.arguments = call.head.event.tool_name, content(requested, "args")
    entry.withheld = entry.arguments is None and is_withheld(requested)
    entry.call_state, entry.call_outcome = state, _CALL_OUTCOMES.get(state, state.value)
    if state is State.FAILED:
        error = dig(call.history.record(call.events[-1]), "data", "error")
        entry.call_error = _text(dig(error, "message") or dig(error, "type") or error)
    elif state is State.DONE and call.end:  # a status other than success
        entry.call_error = call.end.summary


def _asked(entry: Entry, request: Request) -> None:
    entry.id, asked = request.id, request.history.record(request.asked)
    if not asked:
        return
    question = Question.of(asked)
    entry.kind = question.kind
    entry.prompt = "" if stands_in(request, question) else question.prompt or ""
    entry.asked_at = question.asked_at
    entry.label = dict(question.options).get(_text(request.option), "")
    if request.is_prompt and not entry.tool:
        entry.tool = _text(asked.get("subject"))
    # A hook is told the arguments, whereas it has to look for the call.
    if question.context is not None and (request.is_prompt or entry.arguments is None):
        entry.arguments = question.context
    if not entry.tool:
        entry.withheld = question.prompt is None and is_withheld(asked)


def _answered(entry: Entry, request: Request) -> None:
    found, answered = verdict(request), request.answer
    is_out_of_band = dig(answered, "data", "via") == "oob"
    entry.state, entry.by, entry.too_late = found.state, found.by, found.late
    if found.is_inferred or found.state is State.TIMEOUT:
        entry.outcome, entry.label = found.outcome, ""
        entry.where = TERMINAL if found.state in IN_TERMINAL else ""
        if (call := request.call) and call.end and entry.where:
            is_later = (call.end.time or 0) > (entry.decided_at or 0)
            entry.waited_longer = is_later and not (is_out_of_band or found.late)
            if found.state is State.DENIED:
                _refused(entry, call)
        return
    answer = dig(answered, "data", "answer")
    entry.outcome, entry.words = _text(dig(answer, "option")), _text(dig(answer, "text"))
    entry.values = dig(answer, "values")
    if not (entry.outcome or entry.words or entry.values):
        closed = request.history.record(request.replies[1])
        resolution = _text(dig(closed, "data", "resolution"))
        entry.outcome = "answered" if answered else resolution or "resolved"
    if found.command:
        entry.where = host_of(own_source(found.command.event.source))
    elif is_out_of_band:
        entry.where = TERMINAL if _has_one_terminal(request.key.session) else "out of band"


def _answered_earlier(entry: Entry, request: Request, answers: list[Sent]) -> None:
    """A relay does not replay commands, so those of an earlier run are known only from notes."""
    known = {request.history.headline(index).event.id for index in request.commands}
    for sent in (one for one in answers if one.id not in known):
        if sent.id == request.answer.get("cause"):
            if not verdict(request).is_inferred:
                entry.by, entry.where = entry.by or AGENT, sent.host
        elif sent.option and sent.option != request.option and sent.fate != "refused":
            entry.too_late = tuple(dict.fromkeys([*entry.too_late, sent.option]))


def _refused(entry: Entry, call: Call) -> None:
    refusal = dig(call.history.record(call.events[-1]), "data")
    told = _text(dig(refusal, "rule"))
    entry.state, entry.words = State.DENIED, told.partition(_WORDS_FOLLOW)[2].strip()
    if told.startswith(_REFUSED_HERE):
        entry.outcome, entry.by, entry.where = "deny", AGENT, ""
    elif is_transcript(session := call.key.session) and not _has_one_terminal(session):
        entry.outcome = "denied"
    else:
        entry.outcome, entry.where = IN_TERMINAL[State.DENIED], TERMINAL


def _went_on(entry: Entry, leaf: Leaf) -> None:
    """The first call that was made after the decision, or else the end of the run."""
    run, since = leaf.run, entry.decided_at or 0
    later = range(leaf.position + 1, run.size)
    for row in map(run.row, later[:_LOOKAHEAD]):
        if isinstance(row, Call) and (row.head.time or since) >= since:
            entry.next_tool = row.head.event.tool_name or "tool"
            entry.next_arguments = content(run.rows.history.record(row.events[0]), "args")
            return
    state = run.ending[1]
    if run.name is not None and state is not State.RUNNING and len(later) <= _LOOKAHEAD:
        entry.run_state, entry.run_outcome = state, _RUN_OUTCOMES.get(state, state.value)


def _text(value: object) -> str:
    return "" if value is None else str(value)
