"""One service's part of a trace, as a run in each conversation that it names.

A span comes only when it has ended, so events cannot be numbered as they come. Their `seq` is their
time in microseconds, which puts them in order however they arrive. No call waits for the root:
until a conversation is named the trace is a session of its own, which then joins that one.
"""

from dataclasses import dataclass
from urllib.parse import quote

from aep_tui.formats.emitters import TRACE_HOST
from aep_tui.formats.otlp import content, ending
from aep_tui.formats.otlp.conventions import CALL_ID, COST, Role, Span, agent_of, model_of
from aep_tui.formats.otlp.records import Attributes, RawSpan, unpacked
from aep_tui.formats.otlp.repeats import SLACK, Repeats
from aep_tui.formats.shared import Shared
from aep_tui.formats.thread import REPLIED, SEVERITIES, THOUGHT, Tokens, usage_data
from aep_tui.protocol.emit import Draft
from aep_tui.protocol.event import JOINED, MODEL, USAGE_REPORTED, Event, Record, format_time

UNNAMED = "unknown_service"
"""What an SDK calls a service that was given no name."""
_ROOM = 50
"""Positions between a run's last work and its end, for corrections."""


@dataclass(slots=True)
class Run:
    session: str
    has_started: bool = False
    prompt: str = ""
    """As its agent gives it, in case no model's span does."""
    model: str = ""
    end: tuple[str, int, Record] | None = None
    position: int = 0
    """That of its latest end."""


class Trace:
    def __init__(self, service: str, name: str, shared: Shared) -> None:
        self.name, self._shared = name, shared
        self._agent = service.removeprefix(f"{UNNAMED}:") or service
        self._is_unnamed = service.startswith(UNNAMED)
        self._source = f"aep://{TRACE_HOST}/agent/{quote(service, safe='')}"
        self.spans: dict[str, Span] = {}
        self.runs: dict[str, Run] = {}
        """By conversation. Until one is named there is at most one, under the empty name."""
        self._repeats = Repeats(self.spans)
        self._replied: set[str] = set()
        self._shown: set[str] = set()
        self._awaited: dict[tuple[str, str], tuple[Run, Event]] = {}
        """By name and id, the calls that a model has asked for and whose spans have not come."""
        self._last_call = 0
        """When it began."""
        self.has_root = self._has_tokens = self._may_be_whole = False

    def take(self, span: Span, raw: RawSpan, given: Attributes) -> None:
        self.spans[span.id] = span
        self.has_root |= span.is_root
        if span.role is Role.OTHER:
            return
        if self._is_unnamed and (agent := agent_of(given)):
            self._agent, self._is_unnamed = agent, False
        run = self._run(span.conversation)
        if span.role is Role.TOOL:
            self._call(run, span, raw, given)
        elif span.role is Role.AGENT:
            self._may_be_whole |= not span.has_local_parent
            run.model = run.model or (model_of(given) if any(span.tokens) else "")
            if not run.has_started:
                run.prompt = content.agents_prompt(raw, given) or run.prompt
        elif span.role is not Role.STEP:
            self._response(run, span, raw, given)

    def conclude(self, *, is_last: bool = False) -> None:
        """End its runs if its root has come, or seems to be elsewhere."""
        if not self.runs:
            return
        may_be_whole = is_last or self._may_be_whole or any(r.end for r in self.runs.values())
        if not (self.has_root or (may_be_whole and ending.is_all_in_agents(self.spans))):
            return
        spans = sorted(self.spans.values(), key=lambda span: (span.start, -span.end, span.id))
        if "" in self.runs and (conversation := ending.conversation_in(spans, self.spans)):
            self._run(conversation)
        if len(self.runs) == 1:
            self._end(next(iter(self.runs.values())), spans)
            return
        main = next(span.conversation for span in spans if span.conversation in self.runs)
        parts: dict[str, list[Span]] = {name: [] for name in self.runs}
        for span in spans:
            line = (span, *ending.ancestors(span, self.spans))
            parts[next((s.conversation for s in line if s.conversation in parts), main)] += [span]
        for name, own in parts.items():
            self._end(self.runs[name], own)
            above = ending.ancestors(own[0], self.spans)
            if name != main and any(span.role is Role.TOOL for span in above):
                self._delegate(self.runs[main], own[0], {"session": name})

    def _run(self, conversation: str) -> Run:
        runs = self.runs
        if conversation in runs or (runs and not conversation):
            return runs.get(conversation) or next(iter(runs.values()))
        self._shared.mention(conversation or self.name)
        if run := runs.pop("", None):
            run.session, joined = conversation, {"child": {"session": self.name}}
            time = max(span.end for span in self.spans.values()) + _ROOM + 1
            self._emit(run, f"{conversation}/joined", JOINED, time, joined)
        run = runs[conversation] = run or Run(conversation or self.name)
        return run

    def _emit(
        self, run: Run, key: str, kind: str, time: int, data: Record, seq: int | None = None
    ) -> Event:
        names = f"{self.name}/{key}", kind, format_time(time / 1e6), self._source, self._agent
        event = Event("0.1", *names, run.session)
        event.run, event.seq = self.name, time if seq is None else seq
        self._shared.out.append(Draft(event, data, SEVERITIES.get(kind)))
        return event

    def _start(self, run: Run, time: int, prompt: str, model: str) -> None:
        run.has_started, run.prompt = True, ""
        started = {"trigger": "user", "prompt": prompt or None, MODEL: model or None}
        self._emit(run, f"{run.session}/start", "run.started", time, started, max(time - 1, 0))

    def _call(self, run: Run, span: Span, raw: RawSpan, given: Attributes) -> None:
        call_id, self._last_call = given.text(*CALL_ID) or span.id, max(self._last_call, span.start)
        if call_id == span.id and any(name == span.name for name, _ in self._awaited):
            return  # a second instrumentation's, inside the one that is awaited
        if any(other.name == span.name for other in self._repeats.take(span)[0]):
            return
        tool = {"name": span.name, "call_id": call_id}
        ended: Record = {"tool": tool, "result": content.result_of(raw, given)}
        awaited = self._awaited.get((span.name, call_id))
        if awaited and (awaited[1].seq or 0) <= span.end:
            run, request = self._awaited.pop((span.name, call_id))
            ended["duration_ms"] = (span.end - span.start) // 1000  # it may have waited its turn
        else:
            asked = {"tool": tool, "args": content.arguments_of(raw, given)}
            request = self._emit(run, f"{span.id}/request", "tool.requested", span.start, asked)
        kind = "tool.completed"
        if span.failure:
            kind, ended["error"] = "tool.failed", {"message": span.failure.message}
        end = self._emit(run, f"{span.id}/end", kind, span.end, ended, span.end + 1)
        request.subject, end.subject, end.cause = span.name, span.name, request.id

    def _announce(self, run: Run, span: Span, given: Attributes) -> None:
        """The calls that a model asks for show while they run, though their spans come after."""
        for number, call in enumerate(content.calls_of(given)):
            tool = {"name": call["name"], "call_id": call["id"]}
            asked = {"tool": tool, "args": content.as_arguments(unpacked(call.get("arguments")))}
            key, position = f"{span.id}/request/{number}", span.end + number
            if (call["name"], call["id"]) not in self._awaited:
                request = self._emit(run, key, "tool.requested", span.end, asked, position)
                request.subject = call["name"]
                self._awaited[call["name"], call["id"]] = run, request

    def _response(self, run: Run, span: Span, raw: RawSpan, given: Attributes) -> None:
        others, tokens = self._repeats.take(span)
        is_chat = span.role is Role.MODEL
        position = max(span.start, span.end - SLACK)  # before the calls that it asks for
        if is_chat and not run.has_started and (prompt := content.prompt_of(raw, given)):
            self._start(run, span.start, prompt, span.name)
        if tokens[0] or tokens[1]:
            self._has_tokens = True
            spent = usage_data(tokens, span.name or None, None if is_chat else {"is_aside": True})
            if tokens == span.tokens and type(cost := given.value(*COST)) in (int, float):
                spent["cost"] = {"currency": "USD", "total": cost}
            self._emit(run, f"{span.id}/usage", USAGE_REPORTED, span.end, spent, position)
        if span.failure and not any(other.failure for other in others):
            status = {"phase": "model call failed", "message": span.failure.message}
            self._emit(run, f"{span.id}/failure", "progress.status", span.end, status)
        if any(other.id in self._replied for other in others):
            self._replied.add(span.id)
        elif is_chat and any(said := content.reply_of(raw, given)):
            self._replied.add(span.id)
            reply = {"text": said[0], THOUGHT: said[1] or None}
            self._emit(run, f"{span.id}/reply", REPLIED, span.end, reply, position + 1)
        if is_chat and not span.failure and span.end > self._last_call:  # or they may have come
            self._announce(run, span, given)

    def _delegate(self, run: Run, span: Span, child: Record | None) -> None:
        """Without a `child` session, the other agent's calls are this run's own."""
        if span.id not in self._shown:
            self._shown.add(span.id)
            data, key = {"child": child, "agent_type": span.name or None}, f"{span.id}/subagent"
            start = self._emit(run, f"{key}/start", "delegation.subagent.started", span.start, data)
            end = self._emit(run, f"{key}/end", "delegation.subagent.stopped", span.end, data)
            end.cause = start.id

    def _end(self, run: Run, own: list[Span]) -> None:
        """A span that comes after the root may change the end. The first end by position is the
        one that counts, so each correction goes just before the last."""
        work = [span for span in own if span.role is not Role.OTHER] or own
        if not run.has_started:
            self._start(run, work[0].start, run.prompt, "")
        agents = [span for span in work if span.role is Role.AGENT and span.name]
        for span in agents:
            if span.name != agents[0].name:
                self._delegate(run, span, None)
        failure = ending.failure_of(own, self.spans)
        kind, time = ending.type_of(failure), max(span.end for span in work)
        data: Record = {}
        if failure:
            data["reason"] = failure.type.rpartition(".")[2] or "error"
            data |= {"error": {"message": failure.message}} if kind == "run.failed" else {}
        tokens: Tokens = () if self._has_tokens else ending.agents_tokens(own, self.spans)
        if tokens:
            data |= usage_data(tokens, run.model or None)
        if run.end != (kind, time, data):
            run.position = run.position - 1 if run.end else time + _ROOM
            run.end = kind, time, data
            self._emit(run, f"{run.session}/end/{run.position}", kind, time, data, run.position)
