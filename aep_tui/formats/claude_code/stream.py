"""What `claude -p` prints with `--output-format stream-json`, or `json`, which is its last line.

Its messages are a transcript's, but their output tokens are placeholders: only a `result` counts.
"""

from collections import defaultdict
from typing import Any

import msgspec
from msgspec import Struct

from aep_tui.formats.claude_code import outcomes
from aep_tui.formats.claude_code.records import Block, Details, Entry, Message, Usage
from aep_tui.formats.claude_code.remainder import Remainder
from aep_tui.formats.claude_code.responses import billed
from aep_tui.formats.claude_code.subagents import ENDINGS
from aep_tui.formats.claude_code.tasks import TOOLS, Tasks
from aep_tui.formats.claude_code.transcript import CALLS, ClaudeCode
from aep_tui.formats.plans import with_plan
from aep_tui.formats.registry import Format, register
from aep_tui.formats.shared import Shared
from aep_tui.formats.shelf import Archive, trim
from aep_tui.formats.thread import Call, Thread
from aep_tui.formats.values import conform, objects, text, whole
from aep_tui.protocol import codec
from aep_tui.protocol.event import Record, dig, parse_time


class Line(Struct, gc=False):
    type: str = ""
    subtype: str = ""
    uuid: str = ""
    session_id: str = ""
    timestamp: Any = None
    message: Message | str = ""
    parent_tool_use_id: str | None = None
    tool_use_result: Details | str | list[msgspec.Raw] | None = None
    tool_result_meta: Any = None
    error: Any = None
    # Of `init`:
    cwd: Any = None
    model: Any = None
    claude_code_version: Any = None
    # Of a task:
    task_id: str = ""
    task_type: Any = None
    parent_task_id: Any = None
    tool_use_id: Any = None
    subagent_type: Any = None
    prompt: Any = None
    status: Any = None
    # Of a `result`:
    result: Any = None
    errors: Any = None
    is_error: Any = None
    usage: Usage | None = None
    total_cost_usd: float | None = None
    models: Any = msgspec.field(default=None, name="modelUsage")
    model_usage_since_last_result: Any = None


_decode = msgspec.json.Decoder(Line).decode
_TOLD = ("assistant", "user", "result")
_KINDS = (*_TOLD, "system", "stream_event", "rate_limit_event", "tool_progress", "tool_use_summary")


@register
class ClaudeStream(Format):
    name, title = "claude-code-stream", ClaudeCode.title
    printed_by = "claude -p --output-format stream-json --verbose"

    def __init__(self, path: str, shared: Shared) -> None:
        super().__init__(path, shared)
        self._threads: dict[str, Thread] = {}
        self._inits: dict[str, Line] = {}
        """By session. Its run starts with the next record, which may have a time."""
        self._children: dict[str, Thread] = {}
        """By the id of the call that began each."""
        self._delegations: dict[str, tuple[Thread, Call, Record]] = {}
        self._unpaid: list[Thread] = []
        self._waiting: list[Line] = []
        """A turn that a subagent's return sets off comes before the result of the one before."""
        self._plans = defaultdict[Thread, Tasks](Tasks)
        self._remainders = defaultdict[str, Remainder](Remainder)
        self._is_dated = False

    def forget(self, archive: Archive) -> None:
        trim(self._children, self._delegations)
        for thread in self._threads.values():
            thread.forget(archive)

    def recognises(self, record: Record) -> bool:
        has_ids = text(record.get("session_id")) and text(record.get("uuid"))
        return bool(has_ids) and record.get("type") in _KINDS and "sessionId" not in record

    def decode(self, line: bytes) -> Line | None:
        record = _decode(line)
        return record if record.session_id and record.uuid and record.type in _KINDS else None

    def translate(self, given: Line | Record) -> None:
        line: Line = given if isinstance(given, Line) else conform(given, Line)
        if self._waiting and line.session_id != self._waiting[0].session_id:
            self.close()
        if line.type == "result":
            self._result(self._main(line), line)
            self._go_on()
        elif self._waiting:
            self._waiting.append(line)
        elif line.subtype == "init":
            self._inits[line.session_id] = line
            if self._unpaid and (main := self._threads.get(line.session_id)) and main.run:
                self._waiting.append(self._inits.pop(line.session_id))
        elif line.type in _TOLD and isinstance(line.message, Message):
            self._message(line, line.message)
        elif line.subtype == "api_retry":
            self._main(line).retry(line.uuid, text(line.error) or "API error")
        elif line.subtype == "compact_boundary":
            self._main(line).emit(line.uuid, "session.compacted", {})
        elif line.subtype == "task_started" and line.task_type == "local_agent":
            self._delegate(line)
        elif line.subtype == "task_notification":
            self._return(line)

    def close(self) -> None:
        self._unpaid.clear()
        self._go_on()

    def _go_on(self) -> None:
        waiting, self._waiting = self._waiting, []
        for line in waiting:
            self.translate(line)

    def _time(self, line: Line, before: float) -> float:
        """In a stream that has times, a line with none is at that of the line before it."""
        if line.timestamp and (time := parse_time(line.timestamp)):
            self._is_dated = True
            return time
        return before if self._is_dated and before else self.clock()

    def _main(self, line: Line) -> Thread:
        name, init = line.session_id, self._inits.pop(line.session_id, None)
        if (thread := self._threads.get(name)) is None:
            thread = self._new(name, self._time(line, 0), init or line, None)
        if init:
            thread.leave_run(is_finished=False)
            thread.model = text(init.model) or None
        thread.move_to(self._time(line, thread.time), line.timestamp)
        if thread.run is None:
            thread.start_run((init or line).uuid, None)
        return thread

    def _new(self, name: str, time: float, about: Line, parent: Record | None) -> Thread:
        thread = Thread(ClaudeCode.name, name, time, self.shared, is_stream=True)
        thread.start(about.claude_code_version, about.cwd, parent)
        self._threads[name] = thread
        return thread

    def _message(self, line: Line, message: Message) -> None:
        if thread := self._children.get(line.parent_tool_use_id or ""):
            thread.move_to(self._time(line, thread.time), line.timestamp)
        else:
            thread = self._main(line)
        blocks = message.content if isinstance(message.content, list) else []
        for number, block in enumerate(blocks):
            if block.type == "tool_result":
                self._end_call(thread, block, line)
            elif line.type == "user" or line.error:  # the `result` repeats an error
                pass
            elif block.type == "text":
                thread.say(f"{line.uuid}/{number}", block.text or "", is_reply=True)
            elif block.thinking:
                thread.think(block.thinking)
            elif block.type in CALLS and block.id:
                key = self.shared.key(block.id, f"{line.uuid}/{number}" if number else line.uuid)
                if f"{key}/request" not in thread.event_ids:
                    thread.request(key, block.id, block.name, codec.parse(bytes(block.input)))
            elif (call := thread.call(block.tool_use_id)) and call.is_open:
                thread.end_call(call, outcomes.of_server_result(block))

    def _end_call(self, thread: Thread, block: Block, line: Line) -> None:
        call_id = block.tool_use_id
        call = thread.call(call_id) or thread.unrequested(f"{line.uuid}/{call_id}", call_id)
        if not call.is_open:
            return
        entry = Entry(tool_use_result=line.tool_use_result)
        for meta in objects(line.tool_result_meta):
            if meta.get("id") == call_id:
                entry.permission_decision = meta.get("permission_decision")
                entry.tool_denial_kind = meta.get("non_execution_kind")
        outcome = outcomes.of_result(call, block, entry, hook_refused=False)
        if call.name in TOOLS and outcome.is_done:
            outcome = with_plan(outcome, self._plans[thread].after(call, entry.result))
        thread.end_call(call, outcome)

    def _delegate(self, line: Line) -> None:
        name, call_id = f"agent-{line.task_id}", text(line.tool_use_id)
        parent = self._threads.get(f"agent-{line.parent_task_id}") or self._main(line)
        time = self._time(line, parent.time)
        child = self._threads.get(name) or self._new(name, time, line, {"session": line.session_id})
        child.start_run(line.uuid, text(line.prompt) or None, "agent")
        self._children[call_id] = child
        self._unpaid.append(child)
        self._remainders[line.session_id].children[child.teller.turn] = child
        if call := parent.call(call_id):
            about = {"child": {"session": name}, "agent_type": text(line.subagent_type) or None}
            self._delegations[name] = parent, call, about
            parent.emit(f"{call.key}/delegated", "delegation.subagent.started", about, call.run)

    def _return(self, line: Line) -> None:
        name, status = f"agent-{line.task_id}", ENDINGS.get(text(line.status))
        if status and (child := self._threads.get(name)):
            child.end_run("run.finished" if status == "completed" else f"run.{status}", {})
            if delegation := self._delegations.pop(name, None):
                parent, call, about = delegation
                parent.time, stopped = max(parent.time, child.time), about | {"status": status}
                key = f"{call.key}/returned"
                parent.emit(key, "delegation.subagent.stopped", stopped, call.run)

    def _result(self, thread: Thread, line: Line) -> None:
        models = line.models if isinstance(line.models, dict) else {}
        model, said = thread.model or next(iter(models), None), text(line.result)
        if thread.run == line.uuid and not line.is_error:  # it is all that was printed
            thread.say(f"{line.uuid}/0", said, is_reply=True)
        tokens = billed(line.usage or Usage(), model or "")
        thread.spend(line.uuid, tokens, model)
        if (cost := _cost(line, models, tokens[1])) is not None:
            thread.pay(f"{line.uuid}/cost", cost)
            for child in self._unpaid:  # that takes in theirs
                child.pay(f"{line.uuid}/cost/{child.name}", 0)
        self._unpaid.clear()
        remainder = self._remainders[line.session_id]
        remainder.add(line.model_usage_since_last_result, model or "", tokens)
        if not self._waiting:
            remainder.spend(thread, line.uuid)
        if line.is_error or line.subtype.startswith("error"):
            errors = map(text, line.errors) if isinstance(line.errors, list) else ()
            thread.fail_run(said or "\n".join(errors) or line.subtype)
        else:
            thread.end_run("run.finished", {})


def _cost(line: Line, models: Record, output: int) -> float | None:
    """The total takes in the runs that were resumed, so it is this one's only if the tokens are."""
    if isinstance(since := line.model_usage_since_last_result, dict):
        costs = (dig(model, "costUSD") for model in since.values())
        return sum(cost for cost in costs if type(cost) in (int, float))
    counts = [whole(dig(model, "outputTokens")) for model in models.values()]
    return line.total_cost_usd if not counts or output in (*counts, sum(counts)) else None
