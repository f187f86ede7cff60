"""What a line of the tree says. All of its text is safe to show."""

from dataclasses import dataclass, field
from pathlib import PurePath

from aep_tui.formats.thread import TRANSCRIPT_HOST
from aep_tui.model.reading.headline import main_argument
from aep_tui.model.reading.moment import Moment
from aep_tui.model.session import Kind, Session
from aep_tui.model.state import State
from aep_tui.model.storage import run as marks
from aep_tui.model.storage.request import Request
from aep_tui.model.storage.run import Run
from aep_tui.model.usage import NOTHING, Usage
from aep_tui.protocol.event import dig, host_of
from aep_tui.query.attention.decision import decision
from aep_tui.text import age, count, one_line

_QUIET_SECONDS = 60
_ABANDONED_SECONDS = 900

_OPEN = (State.RUNNING, State.WAITING, State.ANSWERED, State.IDLE)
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
    waits: list[Interval] = field(default_factory=list)
    """The parts of `interval` spent waiting for a person."""
    failures: int = 0
    asking: int = 0
    """These two count what is under it."""


class Captions:
    def __init__(self, moment: Moment, now: float) -> None:
        self.moment = moment
        self.now = now

    def of(self, session: Session, run: Run, slot: int | None) -> Caption:
        if slot is not None:
            return self._leaf(session, run, slot)
        if session.kind not in (Kind.SESSION, Kind.PROMPT):
            return self._bystander(session)
        return self._session(session, run) if run.name is None else self._run(session, run)

    def title(self, session: Session) -> str:
        """What a person would call it: its label, or else the first thing asked of it."""
        first_run = next(iter(self.moment.timeline(session).runs.values()), None)
        own = self._summary(self.moment.timeline(session).own.start)
        return own or (self._summary(first_run.start) if first_run else "")

    def project(self, session: Session) -> str:
        start = self.moment.timeline(session).own.start
        cwd = self.moment.headline(start).event.data.cwd if start < self.moment.upto else None
        return one_line(PurePath(cwd or "").name, 60)

    def whereabouts(self, session: Session) -> str:
        """Its project and its host, as far as they are known and worth saying."""
        project, host = self.project(session), one_line(host_of(session.source), 30)
        is_here = project and (host == TRANSCRIPT_HOST or session.kind is Kind.PROMPT)
        return " ".join([f"in {project[:30]}"] * bool(project) + [f"on {host}"] * (not is_here))

    def about(self, session: Session, request: Request) -> str:
        """The call that a request is about, in a few words."""
        prompt = self.moment.prompts.of(session)
        if call := prompt.call if prompt else request.call:
            headline = self.moment.headline(call[0].heads[call[1]])
            return f"{one_line(headline.event.tool_name, 60)} {headline.summary}".strip()
        if prompt:
            asked = self.moment.journal.record(request.asked)
            argument = main_argument(dig(asked, "data", "context"))
            return one_line(f"{asked.get('subject')} {argument}")
        return ""

    def window(self, session: Session, run: Run) -> Interval | None:
        """When a session or a run began and ended, or else now."""
        moment = self.moment
        began = moment.headline(run.start if run.start < moment.upto else run.first).time
        ended = self._ended(self._end_of(session, run))
        return None if began is None or ended is None else (began, ended)

    def waterfall(self, session: Session, run: Run) -> Interval | None:
        """The time that a run's bars span. Hours of silence would squash them all together."""
        window, latest = (
            self.window(session, run),
            self.moment.headline(self.moment.latest(session)).time,
        )
        if window and latest and window[1] - latest > _ABANDONED_SECONDS:
            return window[0], latest + (latest - window[0]) / 10
        return window

    def _session(self, session: Session, own: Run) -> Caption:
        moment, name = self.moment, one_line(session.name, 60)
        title = self.title(session)
        caption = Caption(moment.session_state(session), one_line(session.agent, 60), title or name)
        caption.aside = name if title else ""
        caption.place = one_line(host_of(session.source), 60)
        if caption.place == TRANSCRIPT_HOST:
            caption.place = self.project(session)
        if is_subagent := session in moment.hierarchy.parents:
            caption.place = "subagent"
        is_done_helping = is_subagent and caption.state is State.IDLE
        end = self._end_of(session, own)
        self._time(caption, self.window(session, own), end)
        latest = moment.headline(moment.latest(session)).time
        if latest and caption.state in (State.RUNNING, State.IDLE):
            if (quiet := self.now - latest) >= _QUIET_SECONDS and not is_done_helping:
                caption.outcome = f"quiet for {age(quiet)}"
            if caption.interval and caption.state is State.IDLE:
                caption.seconds, caption.is_growing = latest - caption.interval[0], False
        elif end < moment.upto and caption.state is not State.DONE:
            caption.outcome = self._summary(end)
        caption.usage = moment.usage(session)
        self._roll_up(caption, [session, *moment.hierarchy.descendants(session)])
        return caption

    def _run(self, session: Session, run: Run) -> Caption:
        moment, name = self.moment, one_line(run.name or "", 60)
        label = (
            f"run {name}" if name.isdecimal() else name if len(name) <= 14 else f"run {run.number}"
        )
        caption = Caption(moment.run_state(session, run), label, self._summary(run.start))
        caption.outcome = self._summary(run.end) if caption.state is not State.DONE else ""
        caption.summary = caption.summary or ("" if caption.outcome else self._summary(run.end))
        caption.place = count(calls, "tool") if (calls := run.calls(moment.upto)) else ""
        self._time(caption, self.window(session, run), run.end)
        caption.usage = run.usage(moment.upto)
        self._roll_up(caption, list(moment.hierarchy.descendants(session, run.name)))
        caption.failures += run.failures(moment.upto)
        caption.asking += moment.waits_in(session, run)
        return caption

    def _leaf(self, session: Session, run: Run, slot: int) -> Caption:
        moment, end = self.moment, run.ends[slot]
        head = moment.headline(run.heads[slot])
        label = _LABELS.get(head.event.type) or one_line(head.event.type, 60)
        caption = Caption(moment.row_state(session, run, slot), label, head.summary)
        if request := moment.request_at(session, run, slot):
            return self._request(caption, session, request)
        if run.marks[slot] > marks.SPAN:
            caption.interval = None if head.time is None else (head.time, head.time)
            return caption
        ended = self._ended(end, moment.cut_at(session, run, slot))
        self._time(caption, (head.time, ended) if head.time and ended else None, end)
        if end == run.heads[slot]:
            caption.summary, caption.outcome = "", head.summary
            caption.seconds = caption.seconds or None
        elif end < moment.upto:
            caption.outcome = self._summary(end) if run.marks[slot] != marks.SPAN else ""
            caption.usage = Usage.of(head.event.data)
        if end < moment.upto:
            caption.usage += Usage.of(moment.headline(end).event.data)
        if run.marks[slot] != marks.SPAN:
            caption.label = one_line(head.event.tool_name, 60) or "tool"
            caption.aside = "arguments withheld" if head.is_withheld and not head.summary else ""
            prompts = [(p.hook, p.request) for p in moment.prompts.on(session, run, slot)]
            about = [(session, request) for request in moment.requests_about(session, run, slot)]
            caption.waits = [wait for asked in about + prompts if (wait := self._wait(*asked))]
            if prompts and not about:  # they have no row of their own
                _, outcome, by = decision(moment, *prompts[-1])
                caption.aside = f"{outcome.partition(':')[0]} by {by}" if by else outcome
        return caption

    def _request(self, caption: Caption, session: Session, request: Request) -> Caption:
        moment = self.moment
        if request.asked < moment.upto:
            asked = moment.headline(request.asked)
            caption.label = one_line(asked.event.data.kind or "request", 60)
            caption.summary = asked.summary
            caption.aside = "" if asked.summary else "prompt withheld"
        else:
            caption.label, caption.summary, caption.aside = "request", "", "its prompt was missed"
        caption.state, caption.outcome, _ = decision(moment, session, request)
        caption.interval = wait = self._wait(session, request)
        if wait:
            caption.waits, caption.seconds = [wait], wait[1] - wait[0]
            caption.is_growing = caption.state is State.WAITING
        return caption

    def _bystander(self, session: Session) -> Caption:
        """An agent's word about itself, or commands that could not be placed."""
        moment = self.moment
        caption = Caption(State.NOTE, one_line(session.agent, 60))
        caption.place = one_line(host_of(session.source), 60)
        if session.kind is Kind.COMMANDS:
            caption.summary = f"commands to {one_line(session.name, 60)}"
            return caption
        own = moment.timeline(session).own
        recent = own.heads[: own.rows(moment.upto)][-50:]
        latest = {
            headline.event.type: headline.summary for headline in map(moment.headline, recent)
        }
        health = latest.get("agent.health", "")
        caption.state = _HEALTH.get(health.partition(":")[0], State.NOTE)
        caption.summary = " · ".join(filter(None, [latest.get("agent.presence"), health]))
        caption.aside = "agent"
        return caption

    def _wait(self, session: Session, request: Request) -> Interval | None:
        began = (
            self.moment.headline(request.asked).time if request.asked < self.moment.upto else None
        )
        cut = self.moment.cut_at(session, request.run, request.slot)
        ended = self._ended(min(request.answered, request.closed), cut)
        return None if began is None or ended is None else (began, ended)

    def _end_of(self, session: Session, run: Run) -> int:
        if run.name is None:
            return self.moment.timeline(session).period(self.moment.upto).end
        return self.moment.run_end(session, run)[0]

    def _ended(self, *ends: int) -> float | None:
        """The time of the first of these that has happened, or else now."""
        moment = self.moment
        return next((moment.headline(end).time for end in ends if end < moment.upto), self.now)

    def _time(self, caption: Caption, interval: Interval | None, end: int) -> None:
        """An emitter's own figure is preferred to the gap between two timestamps."""
        stated = (
            self.moment.headline(end).event.data.duration_ms if end < self.moment.upto else None
        )
        caption.interval, caption.is_growing = interval, caption.state in _OPEN
        if stated is not None:
            caption.seconds = stated / 1000
        elif interval:
            caption.seconds = interval[1] - interval[0]

    def _summary(self, index: int) -> str:
        return self.moment.headline(index).summary if index < self.moment.upto else ""

    def _roll_up(self, caption: Caption, sessions: list[Session]) -> None:
        caption.failures = sum(self.moment.failures.get(session, 0) for session in sessions)
        caption.asking = sum(map(self.moment.waits_in, sessions))
