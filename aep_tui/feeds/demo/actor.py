"""What a simulated agent can do. Each step yields the seconds that it takes."""

from collections.abc import Generator

from aep_tui.protocol.emit import SessionWriter
from aep_tui.protocol.event import INPUT_TOKENS, OUTPUT_TOKENS, Record, format_time

_WAIT_SECONDS = 300

Story = Generator[float, Record | None, None]
"""It is sent the command that answered it, if one did."""


class Actor:
    def __init__(self, host: str, agent: str, session: str) -> None:
        self.writer = SessionWriter(host, agent, session)
        self.clock = 0.0
        self.outbox: list[Record] = []
        self.asking: str | None = None
        self._host = host
        self._run: str | None = None
        self._run_start: str | None = None
        self._runs = 0
        self._child: Actor | None = None

    def emit(self, event_type: str, data: Record, **envelope: str | None) -> str:
        time = format_time(self.clock)
        self.outbox.append(self.writer.event(event_type, time, data, run=self._run, **envelope))
        return str(self.outbox[-1]["id"])

    def begin(self, label: str, parent: Record | None = None) -> None:
        client = {"name": self.writer.agent}
        self.emit("session.started", {"label": label, "client": client, "parent": parent})

    def end(self, reason: str = "normal") -> None:
        self.emit("session.ended", {"reason": reason})

    def start_run(self, prompt: str) -> None:
        self._runs += 1
        self._run = str(self._runs)
        self._run_start = self.emit("run.started", {"trigger": "user", "prompt": prompt})

    def finish_run(self, summary: str, tokens: int) -> None:
        spent = {INPUT_TOKENS: tokens, OUTPUT_TOKENS: tokens // 14}
        cost = {"currency": "USD", "total": round(tokens * 4.1e-6, 4)}
        self.end_run("run.finished", {"summary": summary, "cost": cost, **spent})

    def end_run(self, event_type: str, data: Record, cause: str | None = None) -> None:
        self.emit(event_type, data, cause=cause or self._run_start)
        self._run = None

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
        child = self._child = Actor(self._host, agent, f"{self.writer.session}.{self.writer.seq}")
        child.outbox, child.clock = self.outbox, self.clock
        child.begin(task, {"session": self.writer.session, "run": self._run})
        child.start_run(task)
        for name, seconds, argument, result in steps:
            call = child.request(name, {"pattern" if name == "Grep" else "path": argument})
            yield seconds
            child.clock = self.clock
            child.complete(call, result)
        child.finish_run("reported back", 6400)
        child.end()
        self._child = None
