"""What a simulated agent can do. Each step yields the seconds that it takes."""

from collections.abc import Generator
from typing import NamedTuple

from aep_tui.formats.thread import REPLIED, THOUGHT, TRANSCRIPT_HOST
from aep_tui.model.signs import NOTHING_KNOWN
from aep_tui.protocol import codec, commands
from aep_tui.protocol.emit import SessionWriter
from aep_tui.protocol.event import (
    BRANCH,
    CACHE_READ_TOKENS,
    DELIVERED,
    DROPPED,
    INPUT_TOKENS,
    INSTRUCT,
    MODEL,
    OUTPUT_TOKENS,
    PAUSE,
    REQUEST,
    RESUME,
    USAGE_REPORTED,
    Record,
    format_time,
)

_WAIT_SECONDS = 900
_WINDOW = 200_000
_TURN_TOKENS = 240

Story = Generator[float, Record | None, None]
"""It is sent the command that answered it, if one did."""


class Role(NamedTuple):
    title: str
    agent: str
    model: str
    project: str
    branch: str | None
    host: str
    """Empty for this machine, whose agents leave their cost to be estimated."""
    context: float
    """How full it is to begin with."""


class Actor:
    def __init__(self, role: Role, session: str, clock: float) -> None:
        self.role = role
        self.writer = SessionWriter(role.host or TRANSCRIPT_HOST, role.agent, session)
        self.clock = clock
        self.outbox: list[Record] = []
        self.asking: str | None = None
        self.is_paused = False
        self.link = NOTHING_KNOWN
        """What its connection says of it."""
        self._run: str | None = None
        self._run_start: str | None = None
        self._runs = 0
        self._context = 0
        self._child: Actor | None = None
        self._instructions: list[tuple[str, float]] = []
        """The id of each that is queued, and since when."""

    def emit(self, event_type: str, data: Record, **envelope: str | None) -> str:
        time = format_time(self.clock)
        self.outbox.append(self.writer.event(event_type, time, data, run=self._run, **envelope))
        return str(self.outbox[-1]["id"])

    def own(self, verb: str) -> str:
        return f"x.{self.role.agent}.{verb}"

    def begin(self, parent: Record | None = None) -> None:
        role = self.role
        place = {"cwd": f"/srv/{role.project}", BRANCH: role.branch, MODEL: role.model}
        about = {"label": role.title, "client": {"name": role.agent}, "parent": parent}
        self.emit("session.started", about | place)

    def end(self, reason: str = "normal") -> None:
        for command_id, _ in self._instructions:
            self.emit(self.own(DROPPED), {"reason": "session-ended"}, cause=command_id)
        self.emit("session.ended", {"reason": reason})

    def start_run(self, prompt: str) -> None:
        self._runs += 1
        self._run = str(self._runs)
        self._run_start = self.emit("run.started", {"trigger": "user", "prompt": prompt})

    def finish_run(self, summary: str) -> None:
        self.think()
        self.end_run("run.finished", {"summary": summary})

    def end_run(self, event_type: str, data: Record, cause: str | None = None) -> None:
        self.emit(event_type, data, cause=cause or self._run_start)
        self._run = None

    def think(self) -> None:
        """One request to its model. All that it has sent before is cached."""
        while self._instructions:
            command_id, since = self._instructions.pop(0)
            waited = {"queued_ms": round((self.clock - since) * 1000)}
            self.emit(self.own(DELIVERED), waited, cause=command_id)
            self.say("Noted. (I am only simulated, so I shall carry on as I was.)")
        cached, first = self._context, int(self.role.context * _WINDOW)
        self._context = (cached or first) + _TURN_TOKENS
        if self._context > _WINDOW:
            self.emit("session.compacted", {"trigger": "auto"})
            cached, self._context = 0, _WINDOW // 10
        spent = {INPUT_TOKENS: self._context, CACHE_READ_TOKENS: cached, OUTPUT_TOKENS: 180}
        dollars = round((self._context - 0.9 * cached) * 3e-6, 4)
        cost = {"currency": "USD", "total": dollars} if self.role.host else None
        usage = {**spent, "cost": cost, REQUEST: {"window": _WINDOW}}
        self.emit(USAGE_REPORTED, usage, severity="debug")

    def say(self, words: str, thought: str | None = None) -> None:
        self.emit(REPLIED, {"text": words, THOUGHT: thought})

    def task(self, progress: str, *titles: str) -> None:
        for title in titles:
            self.emit(f"progress.task.{progress}", {"task": {"title": title}})

    def accept(self, command: Record) -> None:
        self.emit("control.accepted", {}, cause=command["id"])
        if command["type"] == self.own(INSTRUCT):
            self._instructions.append((command["id"], self.clock))
        if command["type"] in (PAUSE, RESUME):
            self.is_paused = command["type"] == PAUSE
            status = {"message": "holding until resumed" if self.is_paused else "resumed"}
            self.emit("progress.status", status, cause=command["id"])

    def be_paused(self) -> None:
        """By somebody at another viewer."""
        command = codec.parse(commands.steer(PAUSE, self.writer.session).line)
        command |= {"time": format_time(self.clock), "source": "aep://ops/agent/aep-tui"}
        self.outbox.append(command)
        self.accept(command)

    def cancel(self, command: Record) -> None:
        if self.asking:
            self.emit("attention.resolved", {"resolution": "dismissed"}, subject=self.asking)
        if self._child:
            self._child.clock = self.clock
            self._child.cancel(command)
        if self._run:
            self.end_run("run.cancelled", {"by": "control"}, command["id"])
        self.end("killed")

    def request(self, name: str, args: Record) -> Record:
        self.think()
        tool = {"name": name, "call_id": f"c{self.writer.seq}"}
        event = self.emit("tool.requested", {"tool": tool, "args": args}, cause=self._run_start)
        return {"tool": tool, "cause": event}

    def complete(self, call: Record, result: str = "", error: str = "") -> str:
        tool, cause = call["tool"], call["cause"]
        if error:
            failure = {"tool": tool, "error": {"message": error}, "result": result or None}
            return self.emit("tool.failed", failure, cause=cause, severity="error")
        return self.emit("tool.completed", {"tool": tool, "result": result}, cause=cause)

    def deny(self, call: Record, by: str, rule: str) -> None:
        denial = {"tool": call["tool"], "by": by, "rule": rule}
        self.emit("tool.denied", denial, cause=call["cause"], severity="warning")

    def call(self, name: str, seconds: float, result: str, error: str = "", **args: str) -> Story:
        """Think for a moment, then use a tool."""
        yield 1.2
        call = self.request(name, args)
        yield seconds
        self.complete(call, result, error)

    def ask(
        self, question: Record, call: Record | None = None
    ) -> Generator[float, Record | None, Record]:
        """Returns the answer, which is empty if none came."""
        timing = {"expires_at": format_time(self.clock + _WAIT_SECONDS), "respond_via": ["control"]}
        cause = call["cause"] if call else self._run_start
        self.asking = request = self.emit(
            "attention.requested", question | timing, cause=cause, severity="notice"
        )
        command = yield _WAIT_SECONDS
        self.asking = None
        if command is None:
            self.emit("attention.timeout", {"after_ms": _WAIT_SECONDS * 1000}, subject=request)
            return {}
        answer: Record = command["data"]["answer"]
        said = {"answer": answer, "by": command["agent"], "via": "control"}
        answered = self.emit("attention.answered", said, subject=request, cause=command["id"])
        self.emit("attention.resolved", {"resolution": "answered"}, subject=request, cause=answered)
        return answer

    def delegate(self, agent: str, task: str, steps: list[tuple[str, float, str, str]]) -> Story:
        """Each step is a tool, its seconds, its argument and its result."""
        role = self.role._replace(title=task, agent=agent, context=0.03)
        child = self._child = Actor(role, f"{self.writer.session}.{self.writer.seq}", self.clock)
        child.outbox = self.outbox
        child.begin({"session": self.writer.session, "run": self._run})
        child.start_run(task)
        for name, seconds, argument, result in steps:
            call = child.request(name, {"pattern" if name == "Grep" else "path": argument})
            yield seconds
            child.clock = self.clock
            child.complete(call, result)
        child.finish_run("reported back")
        child.end()
        self._child = None
