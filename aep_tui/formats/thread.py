"""One conversation with a coding agent, as an AEP session in which each turn is a run.

Ids come from the transcript's own, and all of an agent's sessions share one `source`. So what is
read twice, or read beside a recording of it, is recognised as a duplicate and counted once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from aep_tui.formats.shared import Shared
from aep_tui.formats.shelf import Archive, Ids
from aep_tui.formats.tellers import PROMPTED as PROMPTED
from aep_tui.formats.tellers import Mark, Teller
from aep_tui.formats.values import objects, text
from aep_tui.protocol.emit import Draft, SessionWriter
from aep_tui.protocol.event import (
    BRANCH,
    BRANCH_CHANGED,
    CACHE_READ_TOKENS,
    CACHE_WRITE_TOKENS,
    CONTEXT_MEASURED,
    INPUT_TOKENS,
    MODEL,
    OUTPUT_TOKENS,
    REQUEST,
    RUN_ENDS,
    TITLED,
    USAGE_REPORTED,
    Record,
    dig,
    format_time,
    host_of,
)
from aep_tui.protocol.servers import own_source

TRANSCRIPT_HOST = "transcript"
REPLIED = "x.aep-tui.message.replied"
THOUGHT = "x.aep-tui.thinking"
"""In the data of a reply, a call or a run's end: what the model thought before it. As an event of
its own it would move the `seq` of all that follow, which recordings already hold."""
_AFTER_THOUGHT = {REPLIED, "tool.requested", *RUN_ENDS}

Tokens = tuple[int, ...]
"""Input (cached or not), output, and how much input was read from and written to cache."""

SEVERITIES = {
    "run.failed": "error",
    "tool.failed": "error",
    "tool.denied": "warning",
    "progress.status": "warning",
    "attention.requested": "notice",
    **dict.fromkeys((USAGE_REPORTED, CONTEXT_MEASURED, BRANCH_CHANGED, TITLED), "debug"),
}


class Outcome(NamedTuple):
    """How a call ended."""

    type: str
    data: Record

    @classmethod
    def completed(cls, result: str) -> "Outcome":
        return cls("tool.completed", {"result": result})

    @classmethod
    def failed(cls, message: str, result: str = "") -> "Outcome":
        return cls("tool.failed", {"error": {"message": message}, "result": result or None})

    @classmethod
    def denied(cls, rule: str, *, by_person: bool) -> "Outcome":
        return cls("tool.denied", {"by": "user_setting" if by_person else "policy", "rule": rule})

    @property
    def is_done(self) -> bool:
        return self.type == "tool.completed"


@dataclass(slots=True, eq=False)
class Call:
    key: str
    """What its events' ids begin with."""
    id: str
    name: str
    run: str | None
    time: float
    arguments: object = None
    """Kept only while it is open."""
    is_open: bool = True
    is_asking: bool = False


class Thread:
    def __init__(
        self, agent: str, name: str, time: float, shared: Shared, *, is_stream: bool = False
    ) -> None:
        """`is_stream` says that a transcript may tell of the same session: see `tellers.py`. The
        two must agree on `agent`, `name`, the words of replies and the marks of calls."""
        # A file that continues a session begins later, and so sorts after it.
        self._writer = SessionWriter(TRANSCRIPT_HOST, agent, name, epoch=int(time))
        self.teller = Teller(self._writer, shared, is_stream=is_stream)
        self._telling = self.teller.telling
        self._is_stream = is_stream
        self._totals: Record = {}
        """A stream's tokens go on its run's end, which overrules a transcript's sum of the same."""
        self.name = name
        self.identity = identity(name, time)
        self.time = time
        """That of the record being read."""
        self.run: str | None = None
        self.last_run: str | None = None
        self.calls: dict[str, Call] = {}
        """The latest with each of the agent's ids."""
        self.call_count = 0
        """How many of those ids there have been."""
        self.open_calls: list[Call] = []
        """Those of the last run, oldest first."""
        self.model: str | None = None
        self.windows: dict[str, int] = {}
        """By model, where the transcript shows them."""
        self.branch = ""
        self._title = self._thought = ""
        self.shared = shared
        self._is_retrying = False
        self._active_at, self._active_stamp = time, ""
        """When the last event was, and that in writing."""
        self._stamped, self._stamp = -1.0, ""
        """Likewise for the last record, whose events share it."""
        self.event_ids = self.teller.event_ids
        self._forgotten_calls: Ids = set()
        self._forgot_at = 0

    def forget(self, archive: Archive) -> None:
        if self._forgot_at != self._writer.seq:
            self._forgot_at = self._writer.seq
            self._forgotten_calls.update(key for key, c in self.calls.items() if not c.is_open)
            self.calls = {key: call for key, call in self.calls.items() if call.is_open}
            self._forgotten_calls = archive.shelve(self._forgotten_calls)
            self.event_ids = self.teller.event_ids = archive.shelve(self.event_ids)

    def move_to(self, time: float | None, written: object) -> None:
        """`written` gave `time`. It is usually just as we would write it, which is slow."""
        if time:
            self.time = time
            if type(written) is str and written[4:20:3] == "--T::." and written[23:] == "Z":
                self._stamped, self._stamp = time, written

    def emit(
        self,
        event_id: str,
        event_type: str,
        data: Record,
        run: str | None = "",
        subject: str | None = None,
        cause: str | None = None,
    ) -> None:
        """It is in the current run, unless given another or None."""
        if event_id not in self.event_ids:
            self.event_ids.add(event_id)
            time = self.time
            if time != self._active_at or not self._active_stamp:
                self._active_at = time
                self._active_stamp = self._stamp if time == self._stamped else format_time(time)
            if self._thought and event_type in _AFTER_THOUGHT:
                data[THOUGHT], self._thought = self._thought, ""
            event = self._writer.next(event_id, event_type, self._active_stamp)
            event.run, event.subject, event.cause = self.run if run == "" else run, subject, cause
            draft = Draft(event, data, SEVERITIES.get(event_type))
            if self._telling.has_stream:
                self.teller.take(draft)
            else:
                self.shared.out.append(draft)
            self._is_retrying = event_type == "progress.status"

    def start(
        self, version: object, cwd: object, parent: Record | None, branch: object = ""
    ) -> None:
        self.branch = text(branch)
        client = {"name": self._writer.agent} | ({"version": v} if (v := text(version)) else {})
        started = {
            "client": client,
            "cwd": text(cwd) or None,
            "parent": parent,
            BRANCH: _named(self.branch),
        }
        is_first = self.shared.claim(f"{self.name}/start", self.identity)
        self.emit(f"{self.name if is_first else self.identity}/start", "session.started", started)

    def start_run(self, name: str, prompt: str | None, trigger: str = "user") -> None:
        if f"{name}/start" not in self.event_ids:
            # Not every version marks the end of a turn.
            self.leave_run(is_finished=not (self.open_calls or self._is_retrying))
            self.run, self.last_run, self.open_calls = name, name, []
            self.teller.begin(name, self.time)
            if prompt and trigger == "agent":  # it may be all that a stream tells of a subagent
                self.teller.turn.deeds.append((hash(prompt), (f"{name}/start",)))
            started = {"trigger": trigger, "prompt": prompt, MODEL: self.model}
            self.emit(f"{name}/start", "run.started", started)

    def leave_run(self, *, is_finished: bool) -> None:
        """End a run that has no end of its own, at the time when it last did something."""
        now, self.time = self.time, self._active_at
        if is_finished:
            self.end_run("run.finished", {})
        else:
            self.end_run("run.cancelled", {"reason": "left unfinished"})
        self.time = now

    def fail_run(self, message: str) -> None:
        self.end_run("run.failed", {"reason": "api_error", "error": {"message": message}})

    def end_run(self, event_type: str, data: Record) -> None:
        for call in self.open_calls:
            self._resolve(call, None)
        if self.run:
            self.teller.turn.is_open = False
            if self._totals:
                data, self._totals = data | self._totals, {}
            self.emit(f"{self.run}/end", event_type, data, cause=f"{self.run}/start")
            self.run = None

    def say(self, event_id: str, words: str, *, is_reply: bool) -> None:
        if said := words.strip():
            if is_reply:
                self.teller.turn.deeds.append((hash(said), (event_id,)))
            self.emit(event_id, REPLIED if is_reply else PROMPTED, {"text": words})

    def think(self, words: str) -> None:
        if (words := words.strip()) and not self._thought.endswith(words):
            self._thought = f"{self._thought}\n\n{words}" if self._thought else words

    def retry(self, event_id: str, why: str) -> None:
        self.emit(event_id, "progress.status", {"phase": "retrying", "message": why})

    def request(
        self, key: str, call_id: str, name: str, arguments: object, mark: Mark = ""
    ) -> Call:
        """`mark` is what a stream and a transcript both know it by, if not by its id."""
        name, run = name or "tool", self.last_run
        self.teller.turn.deeds.append((mark or call_id, (key, call_id, name)))
        self.call_count += call_id not in self.calls and call_id not in self._forgotten_calls
        call = self.calls[call_id] = Call(key, call_id, name, run, self.time, arguments)
        self.open_calls.append(call)
        args = arguments if isinstance(arguments, dict) else {"input": arguments}
        data = {"tool": {"name": name, "call_id": call_id}, "args": args}
        cause = run and f"{run}/start"
        self.emit(f"{key}/request", "tool.requested", data, run=run, subject=name, cause=cause)
        return call

    def ask(self, call: Call, kind: str, prompt: str, options: list[Record] | None = None) -> None:
        """The call waits for a person, who can answer only in the agent's own terminal."""
        call.is_asking = True
        data = {"kind": kind, "prompt": prompt, "options": options or None, "respond_via": ["oob"]}
        cause = f"{call.key}/request"
        self.emit(f"{call.key}/question", "attention.requested", data, call.run, cause=cause)

    def ask_questions(self, call: Call) -> None:
        """Both agents give a list of `questions`, each with labelled `options`."""
        questions = objects(dig(call.arguments, "questions"))
        prompt = "\n".join(text(question.get("question")) for question in questions)
        offered = objects(questions[0].get("options")) if len(questions) == 1 else []
        labels = dict.fromkeys(text(option.get("label")) for option in offered)
        self.ask(call, "input", prompt, [{"id": label, "label": label} for label in labels])

    def call(self, call_id: str) -> Call | None:
        """The oldest open call with this id, else the latest, which may have ended."""
        for call in self.open_calls:
            if call.id == call_id:
                return call
        if call_id not in self.calls and call_id in self._forgotten_calls:
            return Call(call_id, call_id, "tool", None, self.time, is_open=False)
        return self.calls.get(call_id)

    def unrequested(self, key: str, call_id: str) -> Call:
        """Stands for a call of which only the end is seen, as when reading began after it."""
        return Call(key, call_id, "tool", self.run, self.time)

    def end_call(self, call: Call, outcome: Outcome, *, is_sure: bool = True) -> None:
        """An end that is not sure waits for a following record, which may `correct` it."""
        if call.is_asking:
            self._resolve(call, outcome.data["result"] if outcome.is_done else None)
        call.is_open, call.arguments = False, None
        if call in self.open_calls:
            self.open_calls.remove(call)
        data = {"tool": {"name": call.name, "call_id": call.id}} | outcome.data
        known = len(self.shared.out)
        self.emit(f"{call.key}/end", outcome.type, data, call.run, call.name, f"{call.key}/request")
        if not is_sure:
            self._hold(known)

    def _hold(self, known: int) -> None:
        self.shared.unsure += [end for end in self.shared.out[known:] if type(end) is Draft]

    def correct(self, call_id: str, verdict: Callable[[Record], Outcome]) -> None:
        """`verdict` is given what the call's end has said so far."""
        held = (end for end in self.teller.held.values() if end.event.id.endswith("/end"))
        for end in (*self.shared.unsure, *held):
            if end.event.session == self.name and dig(end.data, "tool", "call_id") == call_id:
                kind, data = verdict(end.data)
                end.event.type, end.severity = kind, SEVERITIES[kind]
                end.data = {"tool": end.data["tool"]} | data

    def spend(
        self, event_id: str, tokens: Tokens, model: str | None = None, request: Record | None = None
    ) -> None:
        """`request` is as in `ModelRequest`. A stream must spend before it ends the run."""
        turn = self.teller.turn
        turn.tokens = tuple(map(int.__add__, turn.tokens, tokens))
        if self._is_stream:
            self._totals = usage_data(turn.tokens, model) if any(turn.tokens) else {}
        elif any(tokens):
            data = usage_data(tokens, model, request)
            self.emit(event_id, USAGE_REPORTED, data, run=self.last_run)

    def spend_up_to(self, total: Tokens) -> None:
        """For a stream that ends a run with the whole session's count."""
        share = self.teller.turn.tokens = self.teller.share_of(total)
        if any(total):  # a share of none is stated too, since a later run has counted it
            self._totals = usage_data(share, self.model)

    def pay(self, event_id: str, dollars: float) -> None:
        """What the agent says that the last run cost, in place of any estimate."""
        cost = {"total": dollars, "currency": "USD"}
        self.emit(event_id, USAGE_REPORTED, {"cost": cost}, run=self.last_run)

    def measure(self, event_id: str, size: int) -> None:
        self._record(event_id, CONTEXT_MEASURED, {REQUEST: {"size": size}})

    def switch(self, event_id: str, branch: str) -> None:
        self.branch = branch
        self._record(event_id, BRANCH_CHANGED, {BRANCH: _named(branch)})

    def entitle(self, title: str) -> None:
        if title != self._title:
            self._title = title
            self._record(f"{self.identity}/title/{self._writer.seq}", TITLED, {"label": title})

    def _record(self, event_id: str, kind: str, data: Record) -> None:
        """Bookkeeping is no sign of life, so it has the time of the event before it."""
        now, self.time, was_retrying = self.time, self._active_at, self._is_retrying
        known = len(self.shared.out)
        self.emit(event_id, kind, data, None)
        if self.shared.unsure:  # it waits with them, or they would go out uncorrected
            self._hold(known)
        self.time, self._is_retrying = now, was_retrying

    def _resolve(self, call: Call, answer: str | None) -> None:
        if call.is_asking:
            call.is_asking, question = False, f"{call.key}/question"
            about = {"run": call.run, "subject": question, "cause": question}
            if answer is not None:
                answered = {"answer": {"text": answer}, "via": "oob"}
                self.emit(f"{call.key}/answered", "attention.answered", answered, **about)
            resolved = {"resolution": "dismissed" if answer is None else "answered"}
            self.emit(f"{call.key}/resolved", "attention.resolved", resolved, **about)


def usage_data(tokens: Tokens, model: str | None, request: Record | None = None) -> Record:
    return {
        INPUT_TOKENS: tokens[0],
        OUTPUT_TOKENS: tokens[1],
        CACHE_READ_TOKENS: tokens[2],
        CACHE_WRITE_TOKENS: tokens[3],
        MODEL: model,
        REQUEST: request or None,
    }


def is_transcript(source: str) -> bool:
    """On this machine or another."""
    return host_of(own_source(source)) == TRANSCRIPT_HOST


def _named(branch: str) -> str | None:
    """Outside a repository, or on no branch of it, git's answer is HEAD."""
    return None if branch in ("", "HEAD") else branch


def identity(name: str, began: float) -> str:
    """Tells a second reading of a session's file, which begins alike, from a continuation."""
    return f"{name}/{int(began)}"
