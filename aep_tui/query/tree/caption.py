"""What a line of the tree says. All of its text is safe to show."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from aep_tui.formats.emitters import TRACE_HOST
from aep_tui.model.reading.facts import spending_of_run
from aep_tui.model.reading.headline import Headline
from aep_tui.model.reading.instructions import REPLIES, Fate, Instruction
from aep_tui.model.reading.moment import Item
from aep_tui.model.reading.rows import Call, Leaf, Note, Request, Run
from aep_tui.model.reading.summary import Summary
from aep_tui.model.reading.work import about, argument
from aep_tui.model.session import Kind, Session
from aep_tui.model.spending import Spending
from aep_tui.model.standing import LIVE, Section
from aep_tui.model.state import OPEN, State
from aep_tui.model.usage import NOTHING, Usage
from aep_tui.protocol.event import DELIVERED, DROPPED, INSTRUCT, host_of, verb_of
from aep_tui.query.attention.decision import decision
from aep_tui.query.changes.steps import words_for
from aep_tui.query.conversation.fate import told
from aep_tui.query.states import States
from aep_tui.query.tree import table
from aep_tui.query.tree.table import Entry, entry_of
from aep_tui.text import count, one_line

_ABANDONED_SECONDS = 900

_LABELS = {
    "error.raised": "error",
    "progress.status": "status",
    "progress.task.planned": "planned",
    "progress.task.completed": "task done",
    "progress.artifact.produced": "artifact",
    "session.compacted": "compacted",
    "state.snapshot": "state",
    "state.delta": "state",
    "control.rejected": "refused",
    "resource.retrieval.requested": "retrieves",
    "resource.retrieval.returned": "retrieved",
    "resource.retrieval.reranked": "reranked",
    "resource.citation.recorded": "citation",
    "assessment.evaluation.recorded": "evaluation",
    "assessment.feedback.received": "feedback",
    "assessment.guardrail.recorded": "guardrail",
    "run.step.started": "step",
    "run.step.finished": "step",
    "delegation.subagent.started": "delegates",
    "delegation.subagent.stopped": "delegates",
    "session.started": "resumed",
    "x.aep-tui.message.replied": "reply",
    "x.aep-tui.message.prompted": "prompt",
}
_HEALTH = {"failing": State.FAILED, "degraded": State.TIMEOUT}
_FATES = {
    Fate.SENDING: State.RUNNING,
    Fate.QUEUED: State.RUNNING,
    Fate.DELIVERED: State.DONE,
    Fate.REJECTED: State.DENIED,
    Fate.REFUSED: State.DENIED,
    Fate.SILENT: State.TIMEOUT,
    Fate.STRANDED: State.CUT_SHORT,
    Fate.DROPPED: State.CUT_SHORT,
}

Interval = tuple[float, float]


@dataclass(slots=True)
class Caption:
    state: State
    label: str
    summary: str = ""
    outcome: str = ""
    """The error, the answer or the rule: what came of it."""
    aside: str = ""
    place: str = ""
    """A session's host, or a run's number of calls."""
    interval: Interval | None = None
    seconds: float | None = None
    is_growing: bool = False
    usage: Usage = NOTHING
    spending: Spending | None = None
    """Of a session or a run, whose cost may be an estimate."""
    waits: list[Interval] = field(default_factory=list)
    """The parts of `interval` spent waiting for a person."""
    failures: int = 0
    asking: int = 0
    """These two count what is under it."""


class Captions:
    def __init__(self, states: States, now: float) -> None:
        self.states = states
        self.moment = states.moment
        self.now = now

    def of(self, item: Item) -> Caption:
        """For an agent that has gone, time stopped at its last event."""
        if not self.states.has_left_work(session := item.key.session):
            return self._of(item)
        caption = Captions(self.states, self._last(session) or self.now)._of(item)
        caption.state = State.CUT_SHORT if caption.state in OPEN else caption.state
        caption.is_growing, caption.asking = False, 0
        return caption

    def entry(self, session: Session) -> Entry:
        """Its line in the table."""
        if session.kind in (Kind.SESSION, Kind.PROMPT):
            return entry_of(self.states, session)
        said = self._bystander(session)
        return Entry(said.state, Section.AGENTS, said.label, "", said.place, doing=said.summary)

    def project(self, session: Session) -> str:
        return self.states.about(session).project

    def whereabouts(self, session: Session) -> str:
        """Its project and its host, as far as they are known and worth saying."""
        project, host = self.project(session), one_line(host_of(session.source), 30)
        is_here = (project or host == TRACE_HOST) and table.host(session) is None
        return " ".join([f"in {project[:30]}"] * bool(project) + [f"on {host}"] * (not is_here))

    def about(self, request: Request) -> str:
        """The call that a request is about, in a few words."""
        return about(request)

    def waterfall(self, run: Run) -> Interval | None:
        """The time that a run's bars span. Hours of silence would squash them all together."""
        summary = self.moment.summary(run.rows.session)
        window = self._window(summary if run.name is None else run)
        latest = self.moment.headline(summary.latest).time
        if window and latest and window[1] - latest > _ABANDONED_SECONDS:
            return window[0], latest + (latest - window[0]) / 10
        return window

    def _last(self, session: Session) -> float | None:
        """By its own clock, as its rows are."""
        family = session, *self.moment.hierarchy.descendants(session)
        return max(filter(None, map(self.moment.last_time, family)), default=None)

    def _of(self, item: Item) -> Caption:
        if isinstance(item, Summary):
            is_work = item.session.kind in (Kind.SESSION, Kind.PROMPT)
            return self._session(item) if is_work else self._bystander(item.session)
        if isinstance(item, Run):
            return self._run(item)
        return self._request(item) if isinstance(item, Request) else self._leaf(item)

    def _session(self, summary: Summary) -> Caption:
        """Of a subagent, or for the inspector."""
        moment, session = self.moment, summary.session
        standing, title = self.states.of(session), self.states.about(session).title
        name = one_line(session.name, 60)
        caption = Caption(standing.state, one_line(session.agent, 60), title or name)
        caption.spending = self.states.about(session).spending
        if moment.exists(session):
            caption.aside, caption.place = name if title else "", "subagent"
            _time(caption, self._window(summary), summary.end)
            is_resting = standing.state not in LIVE and not summary.end
            if is_resting and caption.interval and (last := self._last(session)):
                caption.seconds = last - caption.interval[0]
            caption.outcome = _words(summary.end) if caption.state is not State.DONE else ""
            caption.usage = summary.usage
            self._roll_up(caption, [session, *moment.hierarchy.descendants(session)])
        return caption

    def _run(self, run: Run) -> Caption:
        name = one_line(run.name or "", 60)
        label = name if len(name) <= 14 else f"run {run.number}"
        caption = Caption(run.state, f"run {name}" if name.isdecimal() else label)
        caption.outcome = _words(run.end) if caption.state is not State.DONE else ""
        caption.summary = _words(run.start) or ("" if caption.outcome else _words(run.end))
        calls, caption.failures, caption.usage = run.totals
        caption.spending = spending_of_run(run)
        caption.place, caption.asking = count(calls, "tool") if calls else "", run.waiting
        _time(caption, self._window(run), run.end)
        self._roll_up(caption, self.moment.hierarchy.descendants(run.rows.session, run.name))
        return caption

    def _leaf(self, leaf: Leaf) -> Caption:
        head, end = leaf.head, leaf.end
        label = _LABELS.get(head.event.type) or one_line(head.event.type, 60)
        caption = Caption(leaf.state, label, head.summary)
        if isinstance(leaf, Note):
            caption = self._steering(leaf) or caption
            caption.interval = self._interval(head, head)
            return caption
        _time(caption, self._interval(head, end or self.moment.at(leaf.cut)), end)
        if end == head:  # it had no start
            caption.summary, caption.outcome = "", head.summary
            caption.seconds, caption.usage = caption.seconds or None, Usage.of(head.event.data)
        elif end:
            caption.outcome = end.summary if isinstance(leaf, Call) else ""
            caption.usage = Usage.of(head.event.data) + Usage.of(end.event.data)
        if isinstance(leaf, Call):
            caption.label = one_line(head.event.tool_name, 60) or "tool"
            caption.summary = words_for(leaf) or (caption.summary and argument(leaf))
            caption.aside = "arguments withheld" if head.is_withheld and not head.summary else ""
            requests, prompts = leaf.requests, leaf.prompts
            caption.waits = list(filter(None, map(self._wait, requests + prompts)))
            if prompts and not requests:  # they have no row of their own
                _, outcome, by = decision(prompts[-1])
                caption.aside = f"{outcome.partition(':')[0]} by {by}" if by else outcome
        return caption

    def _steering(self, note: Note) -> Caption | None:
        """Of an instruction, or of what an agent says came of one."""
        event, session, hierarchy = note.head.event, note.key.session, self.moment.hierarchy
        if (verb := verb_of(event.type)) == INSTRUCT:
            given, wanted = hierarchy.instructions_from(session), event.id
        elif verb in REPLIES:
            given, wanted = hierarchy.instructions_to(session), event.cause or ""
        else:
            return None
        if known := next((one for one in given if one.command.event.id == wanted), None):
            caption = self._instruction(known)
            if event.type == "control.rejected":  # this has the detail too
                caption.state, caption.outcome = State.DENIED, f"rejected: {note.head.summary}"
            return caption
        if verb in (DELIVERED, DROPPED):
            fate = REPLIES[verb]
            return Caption(_FATES[fate], "instruction", outcome=fate, aside="its words were missed")
        return None

    def _instruction(self, instruction: Instruction) -> Caption:
        state, outcome = _FATES[instruction.fate(self.now)], told(instruction, self.now)
        words = instruction.command.summary
        return Caption(state, "instruction", words, outcome, "" if words else "words withheld")

    def _request(self, request: Request) -> Caption:
        state, outcome, *_ = decision(request)
        caption = Caption(state, "request", outcome=outcome, aside="its prompt was missed")
        if asked := self.moment.at(request.asked):
            caption.label = one_line(asked.event.data.kind or "request", 60)
            caption.summary = asked.summary
            caption.aside = "" if asked.summary else "prompt withheld"
        caption.interval = wait = self._wait(request)
        if wait:
            caption.waits, caption.seconds = [wait], wait[1] - wait[0]
            caption.is_growing = state is State.WAITING
        return caption

    def _bystander(self, session: Session) -> Caption:
        """An agent's word about itself, or commands that could not be placed."""
        caption = Caption(State.NOTE, one_line(session.agent, 60))
        caption.place = one_line(host_of(session.source), 60)
        if session.kind is Kind.COMMANDS:
            caption.summary = f"commands to {one_line(session.name, 60)}"
            hierarchy = self.moment.hierarchy
            if unsettled := [
                one for one in hierarchy.instructions_from(session) if not one.has_row
            ]:
                latest_one = self._instruction(unsettled[-1])
                target = hierarchy.target(unsettled[-1].command.event)
                whom = (target and self.states.about(target).title) or one_line(session.name, 60)
                more = f" (and {len(unsettled) - 1:,} more)" * (len(unsettled) > 1)
                caption.state, caption.label = latest_one.state, f"instruction to {whom}"
                caption.summary = f"{latest_one.outcome}{more}: {latest_one.summary}"
            return caption
        said = self.moment.rows(session).outside
        recent = (said.row(position).head for position in range(said.size)[-50:])
        latest = {headline.event.type: headline.summary for headline in recent}
        health = latest.get("agent.health", "")
        caption.state = _HEALTH.get(health.partition(":")[0], State.NOTE)
        caption.summary = " · ".join(filter(None, [latest.get("agent.presence"), health]))
        caption.aside = "agent"
        return caption

    def _window(self, item: Summary | Run) -> Interval | None:
        end = self.moment.at(item.ending[0]) if isinstance(item, Run) else item.end
        return self._interval(item.start or self.moment.headline(item.first), end)

    def _wait(self, request: Request) -> Interval | None:
        at = self.moment.at
        return self._interval(at(request.asked), request.end or at(request.cut))

    def _interval(self, start: Headline | None, end: Headline | None) -> Interval | None:
        """What has not ended lasts until now."""
        began, ended = start.time if start else None, end.time if end else self.now
        return None if began is None or ended is None else (began, ended)

    def _roll_up(self, caption: Caption, sessions: Iterable[Session]) -> None:
        for summary in map(self.moment.summary, sessions):
            caption.failures += summary.failures
            caption.asking += summary.waiting


def _time(caption: Caption, interval: Interval | None, end: Headline | None) -> None:
    """An emitter's own figure is preferred to the gap between two timestamps."""
    caption.interval, caption.is_growing = interval, caption.state in OPEN | LIVE
    if end and end.event.data.duration_ms is not None:
        caption.seconds = end.event.data.duration_ms / 1000
    elif interval:
        caption.seconds = interval[1] - interval[0]


def _words(headline: Headline | None) -> str:
    return headline.summary if headline else ""
