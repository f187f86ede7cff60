"""One conversation with a coding agent, as an AEP session in which each turn is a run.

Ids come from the transcript's own, and all of an agent's sessions share one `source`. So history
that a fork or a resumed session repeats is recognised as a duplicate, and counted once.
"""

from typing import NamedTuple

from aep_tui.protocol.emit import SessionWriter
from aep_tui.protocol.event import INPUT_TOKENS, OUTPUT_TOKENS, Record, format_time

CACHE_READ_TOKENS = "gen_ai.usage.cache_read.input_tokens"
CACHE_WRITE_TOKENS = "gen_ai.usage.cache_creation.input_tokens"
TRANSCRIPT_HOST = "transcript"


class Call(NamedTuple):
    name: str
    run: str | None
    time: float


class Thread:
    def __init__(self, agent: str, name: str, time: float, out: list[Record]) -> None:
        # A file that continues a session begins later, and so sorts after it.
        self._writer = SessionWriter(TRANSCRIPT_HOST, agent, name, epoch=int(time))
        self.name = name
        self.time = time
        """That of the record being read."""
        self.run: str | None = None
        self.last_run: str | None = None
        self.calls: dict[str, Call] = {}
        self._out = out
        self._active_at = time
        self._ids: set[str] = set()

    def emit(self, event_id: str, event_type: str, data: Record, **envelope: str | None) -> None:
        if event_id not in self._ids:
            self._ids.add(event_id)
            self._active_at, envelope = self.time, {"run": self.run} | envelope
            time = format_time(self.time)
            self._out.append(self._writer.event(event_type, time, data, id=event_id, **envelope))

    def start(self, version: object, cwd: object, parent: Record | None = None) -> None:
        client = {"name": self._writer.agent} | ({"version": v} if (v := text(version)) else {})
        started = {"client": client, "cwd": text(cwd) or None, "parent": parent}
        self.emit(f"{self.name}/start", "session.started", started)

    def start_run(self, name: str, prompt: str | None, trigger: str = "user") -> None:
        if f"{name}/start" in self._ids:
            return
        # Not every version marks the end of a turn. It ended when it last did something.
        now, self.time = self.time, self._active_at
        self.end_run("run.finished", {})
        self.time, self.run, self.last_run = now, name, name
        self.emit(f"{name}/start", "run.started", {"trigger": trigger, "prompt": prompt})

    def end_run(self, event_type: str, data: Record) -> None:
        if self.run:
            severity = "error" if event_type == "run.failed" else None
            cause = f"{self.run}/start"
            self.emit(f"{self.run}/end", event_type, data, cause=cause, severity=severity)
            self.run = None

    def say(self, event_id: str, words: str, *, is_reply: bool) -> None:
        if words.strip():
            kind = "replied" if is_reply else "prompted"
            self.emit(event_id, f"x.aep-tui.message.{kind}", {"text": words})

    def request(self, call_id: str, name: str, arguments: object) -> None:
        name = name or "tool"
        self.calls[call_id] = Call(name, self.run, self.time)
        args = arguments if isinstance(arguments, dict) else {"input": arguments}
        data = {"tool": {"name": name, "call_id": call_id}, "args": args}
        cause = self.run and f"{self.run}/start"
        self.emit(f"{call_id}/request", "tool.requested", data, subject=name, cause=cause)

    def end_call(self, call_id: str, event_type: str, data: Record) -> None:
        name, run, _ = self.calls.get(call_id) or Call("tool", self.run, self.time)
        self.emit(
            f"{call_id}/end",
            event_type,
            {"tool": {"name": name, "call_id": call_id}} | data,
            run=run,
            subject=name,
            cause=f"{call_id}/request",
            severity={"tool.failed": "error", "tool.denied": "warning"}.get(event_type),
        )

    def spend(self, event_id: str, tokens: tuple[int, ...]) -> None:
        """Input (cached or not), output, and how much input was read from and written to cache."""
        if any(tokens):
            keys = INPUT_TOKENS, OUTPUT_TOKENS, CACHE_READ_TOKENS, CACHE_WRITE_TOKENS
            data = dict(zip(keys, tokens, strict=False))
            self.emit(
                event_id, "x.aep-tui.usage.reported", data, run=self.last_run, severity="debug"
            )


def text(value: object) -> str:
    """A string, or the text of a list of blocks. Anything else has none."""
    if isinstance(value, list):
        blocks = (block for block in value if isinstance(block, dict))
        return "\n".join(_block_text(block) for block in blocks)
    return value if isinstance(value, str) else ""


def whole(value: object) -> int:
    return value if type(value) is int and value > 0 else 0


def _block_text(block: Record) -> str:
    if isinstance(words := block.get("text"), str):
        return words
    return "[" + " ".join(str(block[key]) for key in ("type", "tool_name") if key in block) + "]"
