"""A timeline: what one session's events add up to.

It is always given events in `(epoch, seq)` order, so its rules are simple (the first end wins)
and its result cannot depend on the order in which they arrived.
"""

from array import array
from collections.abc import Callable

from msgspec import Struct, field

from aep_tui.formats.emitters import ITEMS, VERDICTS, is_traced
from aep_tui.model.journal import NEVER
from aep_tui.model.state import DECLARED, Oddity, State, outcome_of
from aep_tui.model.storage import run as marks
from aep_tui.model.storage.circumstances import BOOKKEEPING, STATES, TELLING, Circumstances
from aep_tui.model.storage.pairing import Pairing, StoredCall
from aep_tui.model.storage.run import COMPLETED, DENIED, FAILED, OPEN_CALL, StoredRequest, StoredRun
from aep_tui.model.storage.spans import Spans, Stop
from aep_tui.model.storage.spending import Spending
from aep_tui.model.usage import NOTHING, Usage
from aep_tui.protocol.event import (
    CALL_FOUND,
    CONTINUED,
    JOINED,
    PRESUMED,
    RUN_ENDS,
    USAGE_REPORTED,
    Event,
    Relative,
)

_CALL_ENDS = {"tool.completed": COMPLETED, "tool.failed": FAILED, "tool.denied": DENIED}
_SESSION_OUTCOMES = {"error": State.FAILED, "timeout": State.TIMEOUT, "killed": State.CANCELLED}
ENDS_WITH_TOTALS = {*RUN_ENDS, "session.ended"}
_REPLIES = ("attention.answered", "attention.resolved", "attention.timeout")
_ROWLESS = ("control.accepted", "agent.heartbeat", USAGE_REPORTED, CALL_FOUND, JOINED)
_NEW_WORK = {"run.started", "tool.requested", "attention.requested"}
_NEARBY = 64
_UNUSED = Pairing(), Spans(), Spending()


class Period(Struct, gc=False):
    """A session up to one of its ends."""

    end: int
    outcome: State
    stated: Usage
    """What its end says that it spent."""
    resumed: int = NEVER
    summed: Usage = NOTHING
    """What the session's other events had spent when it was resumed."""


class Timeline(Struct, eq=False, gc=False):
    own: StoredRun
    """The session's start and end, and the rows that belong to no run."""
    periods: list[Period] = []
    """Those after which it started again. `own.end` is the end of the present one."""
    runs: dict[str | None, StoredRun] = {}
    runs_evicted: int = 0
    requests: dict[str, StoredRequest] = {}
    asks: dict[int, StoredRequest] = {}
    """The same requests, by the event that heads their row."""
    failures: list[int] = []
    rowless: "array[int]" = field(default_factory=array("q").__copy__)
    """Heartbeats, acknowledgements and token counts, which would only clutter the tree."""
    oddities: list[tuple[int, Oddity]] = []
    parent: Relative | None = None
    children: dict[str, tuple[int, StoredRun]] = {}
    """The sessions it says it delegated to, with the event and the run that did."""
    stops: dict[str, tuple[Stop, ...]] = {}
    """When it says that each of them stopped."""
    mentions: list[tuple[int, str]] = []
    """Each event that added to those two, with the name, so that a reader need not go over all."""
    rewritten: bool = False
    """Whether a row was changed in a way that its past cannot be read from."""
    resumptions: tuple[int, ...] = ()
    """Ends, and the events that took up the work again. Without them it would read wrongly."""
    pairing: Pairing = field(default_factory=Pairing)
    circumstances: Circumstances = field(default_factory=Circumstances)
    _ended_in: int | None = None
    """The epoch of the session's latest end."""
    _spans: Spans = field(default_factory=Spans)
    _spending: Spending = field(default_factory=Spending)

    def take(self, event: Event, index: int) -> None:
        if self._ended_in is not None and event.type in _NEW_WORK:
            self._carry_on(event, index, event.epoch > self._ended_in)
        run = self.own if event.run is None else self.runs.get(event.run)
        if run is None:
            number = len(self.runs) + self.runs_evicted + 1
            run = self.runs[event.run] = StoredRun(event.run, index, number, len(self.own.heads))
        _HANDLERS.get(event.type, _NOTE)(self, event, index, run)
        data = event.data
        states_usage = data.input_tokens or data.output_tokens or data.cost
        if states_usage and event.type not in ENDS_WITH_TOTALS:
            run.spend(index, spent := self._spending.spent_by(event))
            self.circumstances.spend(event, index, spent)
            run.is_itemised |= event.type in ITEMS

    def rest(self) -> None:
        """It will take no more events, so what only they would look up can go."""
        self.pairing, self._spans, self._spending = _UNUSED

    def cut_at(self, run: StoredRun, slot: int) -> int:
        """The event that ended a row's run or its period of the session, or NEVER. A run's end
        does not cut off what began after it."""
        return min(next((end for rows, end in run.cuts if slot < rows), NEVER), self.own.end)

    def period(self, upto: int) -> Period:
        """The one that the session is in at this moment, or has last ended."""
        for period in self.periods:
            if period.resumed >= upto:
                return period
        return Period(self.own.end, self.own.outcome, self.own.end_usage)

    def usage(self, upto: int) -> Usage:
        """For each period, its end's figures where it has them, else its other events' sum."""
        if not self.periods and self.own.end_usage is NOTHING:
            return self._summed(upto)
        total = counted = NOTHING
        for period in self.periods:
            if period.resumed < upto and period.stated is not NOTHING:
                total += period.stated.otherwise(period.summed.beyond(counted))
                counted = period.summed
        period, rest = self.period(upto), self._summed(upto).beyond(counted)
        return total + (period.stated.otherwise(rest) if period.end < upto else rest)

    def _summed(self, upto: int) -> Usage:
        runs = [run.usage(upto) for run in self.runs.values() if run.first < upto]
        return sum(runs, self.own.spent(upto))

    def locate(
        self, event: Event, index: int, upto: int, source: str
    ) -> tuple[str | None, int | None]:
        """The run that an event is shown in, and the head of its row. `source` is our own."""
        is_command, named = event.source != source, self.runs.get(event.run, self.own)
        for name in (event.id, event.subject, event.cause):
            request = self.requests.get(name or "")
            if request and (is_command or index in request.events):
                return request.run.name, request.head
        if is_command or index in (self.own.start, self.period(upto).end):
            return None, None
        if index in (named.start, named.end):
            return named.name, None
        # Most events begin a row, or end one that began a little earlier.
        for slot in reversed(range(named.rows(index + 1))[-_NEARBY:]):
            if index in (named.heads[slot], named.ends[slot]):
                return named.name, named.heads[slot]
        for run in (named, self.own, *self.runs.values()):
            for column in (run.heads, run.ends):
                if index in column:
                    return run.name, run.heads[column.index(index)]
        return None, None

    def inherit(self, earlier: "Timeline") -> None:
        """Take over from an earlier timeline of this session what its events can no longer tell."""
        self.own.carried, self.runs_evicted = earlier.own.carried, earlier.runs_evicted
        self.circumstances.inherit(earlier.circumstances)
        for name, run in self.runs.items():
            if name in earlier.runs:
                run.carried = earlier.runs[name].carried
                run.is_itemised |= earlier.runs[name].is_itemised
            if run.number > 1:
                run.number += self.runs_evicted

    def _note(self, event: Event, index: int, run: StoredRun) -> None:
        run.add(marks.NOTE, index)

    def _rowless(self, event: Event, index: int, run: StoredRun) -> None:
        self.rowless.append(index)

    def _circumstance(self, event: Event, index: int, run: StoredRun) -> None:
        (self._note if event.type in TELLING else self._rowless)(event, index, run)
        self.circumstances.note(event, index)

    def _state(self, event: Event, index: int, run: StoredRun) -> None:
        run.add(marks.NOTE, index)
        self.circumstances.note_state(index)

    def _error(self, event: Event, index: int, run: StoredRun) -> None:
        run.add(marks.ERROR, index)
        self.failures.append(index)

    def _second_end(self, index: int, run: StoredRun) -> None:
        self.oddities.append((index, Oddity.SECOND_END))
        run.add(marks.NOTE, index)

    def _session_started(self, event: Event, index: int, run: StoredRun) -> None:
        self.circumstances.start(event, index)
        if self.own.end != NEVER:
            self.own.add(marks.NOTE, index, self._resume(index))  # the row holds the end too
        elif self.own.start != NEVER or self.periods:  # restarted, in a new epoch
            self._note(event, index, run)
        else:
            self.own.start, self.parent = index, event.data.parent

    def _carry_on(self, event: Event, index: int, is_new_epoch: bool) -> None:
        """Stragglers may follow an end (AEP-0002 §2), but a new epoch says that the emitter has
        restarted (AEP-0001 §7): work begun then resumes the session, and the run that it is in."""
        if self.own.end != NEVER:
            if not is_new_epoch:
                return
            self.rowless.append(self._resume(index))
            self.rewritten = True
        run = self.runs.get(event.run)
        if run and run.abandoned != NEVER and (run.end == NEVER or event.type == "run.started"):
            self.resumptions, self.rewritten = (*self.resumptions, run.end, index), True
            self.rowless.extend({run.end} - {NEVER})
            run.reopen(index)

    def _resume(self, index: int) -> int:
        """Returns the end that this undoes."""
        own, end = self.own, self.own.end
        self.resumptions += end, index
        summed = NOTHING if own.end_usage is NOTHING else self._summed(NEVER)
        self.periods.append(Period(own.end, own.outcome, own.end_usage, index, summed))
        own.cut(own.end)
        for run in self.runs.values():
            run.cut(own.end)
            run.abandoned = own.end if run.abandoned == NEVER else run.abandoned
        own.end, own.outcome, own.end_usage = NEVER, State.RUNNING, NOTHING
        self.pairing, self._spans = Pairing(), Spans()
        return end

    def _session_ended(self, event: Event, index: int, run: StoredRun) -> None:
        self._ended_in = event.epoch
        outcome = _SESSION_OUTCOMES.get(event.data.reason or "", State.DONE)
        self._end(self.own, event, index, outcome)

    def _run_started(self, event: Event, index: int, run: StoredRun) -> None:
        self.circumstances.start(event, index)
        if run is self.own or run.start != NEVER:
            self._note(event, index, run)
        else:
            run.start = index

    def _run_ended(self, event: Event, index: int, run: StoredRun) -> None:
        is_presumed = event.data.reason == PRESUMED
        is_second = run.end != NEVER and (is_presumed or is_traced(event.source))
        if is_second or (is_presumed and OPEN_CALL in run.marks):
            self.rowless.append(index)
        elif run is not self.own:
            self.rewritten |= run.take_back_end(self.rowless)
            self._end(run, event, index, DECLARED[event.type])
            run.is_end_presumed = is_presumed
        elif event.type == "run.failed":
            self._error(event, index, run)
        else:
            self._note(event, index, run)

    def _continued(self, event: Event, index: int, run: StoredRun) -> None:
        self.rewritten |= run.take_back_end(self.rowless)
        self.rowless.append(index)

    def _end(self, run: StoredRun, event: Event, index: int, outcome: State) -> None:
        if run.end != NEVER:
            self._second_end(index, run)
            return
        run.end, run.outcome, run.end_usage = index, outcome, Usage.of(event.data)
        if run.end_usage is not NOTHING:
            self.circumstances.end(event, index, run.end_usage, run.name)
        if run is not self.own and self.own.end == NEVER:
            run.cut(index)
        # A session that ends in error after a failure is telling of that same failure.
        if outcome is State.FAILED and not (run is self.own and self.failures):
            self.failures.append(index)
        if run.start == NEVER and not (run is self.own and self.periods):
            self.oddities.append((index, Oddity.NO_START))

    # Nine events in ten are a tool's request or its end, so these two avoid every call they can.

    def _tool_requested(self, event: Event, index: int, run: StoredRun) -> None:
        tool, pairing = event.data.tool, self.pairing
        call_id = tool.call_id if tool else None
        call = StoredCall(run, len(run.marks), (tool and tool.name) or event.subject or "", call_id)
        if call_id:
            if earlier := pairing.by_call_id.get(call_id):
                if earlier.lone_end and earlier.may_adopt(event, run):
                    run.heads[earlier.slot], earlier.lone_end = index, None
                    pairing.by_request_id[event.id], self.rewritten = earlier, True
                    return
                pairing.reuse(earlier, call)
            pairing.by_call_id[call_id] = call
        pairing.by_request_id[event.id] = call
        run.heads.append(index)
        run.ends.append(NEVER)
        run.marks.append(OPEN_CALL)

    def _tool_ended(self, event: Event, index: int, run: StoredRun) -> None:
        tool, mark = event.data.tool, _CALL_ENDS[event.type]
        if event.data.task:
            self.circumstances.follow_plan(event, index)
        call = self.pairing.by_call_id.get(tool.call_id) if tool else None
        if (
            call is None
            or call.run is not run
            or call.is_shared
            or run.marks[slot := call.slot] != OPEN_CALL
            or mark == DENIED
        ):
            call = self.pairing.find(event, run) or self._lone_end(event, index, run)
            run, slot = call.run, call.slot
            if run.marks[slot] != OPEN_CALL:
                self._second_end(index, run)
                return
        run.marks[slot] = mark
        run.ends[slot] = index
        if mark == FAILED:
            self.failures.append(index)

    def _lone_end(self, event: Event, index: int, run: StoredRun) -> StoredCall:
        """An end with no request is a call of its own."""
        call_id = event.data.tool.call_id if event.data.tool else None
        call = StoredCall(run, run.add(OPEN_CALL, index), event.tool_name, call_id, lone_end=event)
        if call_id:
            if earlier := self.pairing.by_call_id.get(call_id):
                self.pairing.reuse(earlier, call)
            self.pairing.by_call_id[call_id] = call
        if event.type != "tool.denied":  # policy may refuse a call before it is ever requested
            self.oddities.append((index, Oddity.NO_START))
        return call

    def _span_started(self, event: Event, index: int, run: StoredRun) -> None:
        self._spans.begin(event, run, run.add(marks.SPAN, index))
        if child := event.data.child and event.data.child.session:
            self._mention(child, index, run)

    def _span_ended(self, event: Event, index: int, run: StoredRun) -> None:
        span, outcome = self._spans.finish(event, run), outcome_of(event)
        run, slot = (span.run, span.slot) if span else (run, run.add(marks.SPAN, index))
        run.ends[slot] = index
        if outcome is not State.DONE:
            run.set_outcome(slot, outcome)
        if outcome is State.FAILED:
            self.failures.append(index)
        child = event.data.child and event.data.child.session
        if child and event.type == "delegation.subagent.stopped":
            self._mention(child, index, run)
            self.stops[child] = *self.stops.get(child, ()), Stop(index, event.timestamp, outcome)

    def _mention(self, child: str, index: int, run: StoredRun) -> None:
        self.children.setdefault(child, (index, run))
        self.mentions.append((index, child))

    def _verdict(self, event: Event, index: int, run: StoredRun) -> None:
        (self._error if event.data.failed else self._note)(event, index, run)

    def _request(self, request_id: str, index: int, run: StoredRun) -> StoredRequest:
        if (request := self.requests.get(request_id)) is None:
            request = StoredRequest(request_id, run, run.add(marks.REQUEST, index), index, [])
            self.requests[request_id] = self.asks[index] = request
        request.events.append(index)
        return request

    def _attention_requested(self, event: Event, index: int, run: StoredRun) -> None:
        request = self._request(event.id, index, run)
        request.asked, request.cause = index, event.cause
        if call := self.pairing.by_request_id.get(event.cause):
            request.call = call.run, call.slot

    def _attention_followed(self, event: Event, index: int, run: StoredRun) -> None:
        named = event.cause if event.cause in self.requests else None
        request_id = event.subject if event.subject in self.requests else named or event.subject
        if request_id is None:
            self._note(event, index, run)
            return
        request = self._request(request_id, index, run)
        if event.type == "attention.answered":
            if request.answered == NEVER:
                request.answered = index
        elif request.closed == NEVER:
            request.closed, request.outcome = index, DECLARED[event.type]


_NOTE = Timeline._note
_HANDLERS: dict[str, Callable[[Timeline, Event, int, StoredRun], None]] = {
    "session.started": Timeline._session_started,
    "session.ended": Timeline._session_ended,
    "run.started": Timeline._run_started,
    CONTINUED: Timeline._continued,
    "tool.requested": Timeline._tool_requested,
    "attention.requested": Timeline._attention_requested,
    "error.raised": Timeline._error,
    **dict.fromkeys(VERDICTS, Timeline._verdict),
    **dict.fromkeys(RUN_ENDS, Timeline._run_ended),
    **dict.fromkeys(_CALL_ENDS, Timeline._tool_ended),
    **dict.fromkeys(("run.step.started", "delegation.subagent.started"), Timeline._span_started),
    **dict.fromkeys(("run.step.finished", "delegation.subagent.stopped"), Timeline._span_ended),
    **dict.fromkeys(_REPLIES, Timeline._attention_followed),
    **dict.fromkeys(STATES, Timeline._state),
    **dict.fromkeys(_ROWLESS, Timeline._rowless),
    **dict.fromkeys((*BOOKKEEPING, *TELLING), Timeline._circumstance),
}
