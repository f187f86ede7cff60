"""What `codex exec --json` prints. It has no times, no prompts, no model and no lasting ids."""

import hashlib
import os

from aep_tui.formats.codex import calls, outcomes
from aep_tui.formats.codex.rollout import Codex
from aep_tui.formats.codex.usage import tokens_of
from aep_tui.formats.plans import with_plan
from aep_tui.formats.registry import Format, register
from aep_tui.formats.shared import Shared
from aep_tui.formats.shelf import Archive
from aep_tui.formats.thread import Outcome, Thread
from aep_tui.formats.values import objects, text
from aep_tui.protocol.event import Record, dig

_ITEM_LINES = ("item.started", "item.updated", "item.completed")
_LINES = (*_ITEM_LINES, "turn.started", "turn.completed", "turn.failed")
_TOOLS = {
    "command_execution": "exec_command",
    "file_change": "apply_patch",
    "mcp_tool_call": "mcp",
    "collab_tool_call": "spawn_agent",
    "web_search": "web_search",
}
_HEAD_BYTES = 2**16


@register
class CodexStream(Format):
    name, title = "codex-stream", Codex.title
    printed_by = "codex exec --json"

    def __init__(self, path: str, shared: Shared) -> None:
        super().__init__(path, shared)
        self._path, self._label = path, ""
        self._threads: dict[str, Thread] = {}
        self._thread: Thread | None = None
        self._turns = self._lines = 0

    def forget(self, archive: Archive) -> None:
        for thread in self._threads.values():
            thread.forget(archive)

    def recognises(self, record: Record) -> bool:
        kind = record.get("type")
        if kind == "thread.started":
            return bool(text(record.get("thread_id")))
        is_error = kind == "error" and record.keys() == {"type", "message"}
        return self._thread is not None and (kind in _LINES or is_error)

    def translate(self, record: Record) -> None:
        kind, thread = record["type"], self._thread
        if kind == "thread.started" or thread is None:
            self._begin(text(record["thread_id"]))
            return
        thread.time, self._lines = self.clock(), self._lines + 1
        if kind in _ITEM_LINES:
            if thread.run and isinstance(item := record.get("item"), dict):
                self._item(thread, item, is_over=kind == "item.completed")
        elif kind == "turn.started":
            thread.leave_run(is_finished=False)
            self._turns += 1
            thread.start_run(f"{thread.name}/{self._label}/{self._turns}", None)
        elif kind == "turn.completed":
            thread.spend_up_to(tokens_of(record.get("usage")))
            thread.end_run("run.finished", {})
        elif kind == "turn.failed":
            thread.fail_run(text(dig(record, "error", "message")))
        elif thread.run:  # if it is the last try, `turn.failed` follows
            thread.retry(f"{thread.run}/error/{self._lines}", text(record["message"]))

    def _begin(self, name: str) -> None:
        self._label = self._label or self._labelled()
        if name not in self._threads:
            thread = Thread(Codex.name, name, self.clock(), self.shared, is_stream=True)
            thread.start(None, None, None)
            self._threads[name] = thread
        self._thread = self._threads[name]

    def _labelled(self) -> str:
        """Tells this stream from another that resumes its thread, and a file not from its copy."""
        if not os.path.isfile(self._path):
            return f"{self.clock():.6f}"
        with open(self._path, "rb") as file:
            return hashlib.blake2b(file.read(_HEAD_BYTES), digest_size=8).hexdigest()

    def _item(self, thread: Thread, item: Record, *, is_over: bool) -> None:
        kind, key = text(item.get("type")), f"{thread.run}/{text(item.get('id')) or self._lines}"
        if kind in _TOOLS:
            if (call := thread.call(key)) is None:
                name = text(item.get("tool")) or _TOOLS[kind]
                arguments = item.get("arguments") or calls.arguments_of(item)
                call = thread.request(key, key, name, arguments, calls.mark(name, arguments))
            if is_over and call.is_open and (outcome := outcomes.of_item(item)):
                thread.end_call(call, outcome)
        elif kind == "todo_list" and not is_over:  # its end only repeats it
            _plan(thread, f"{key}/{self._lines}", objects(item.get("items")))
        elif kind == "agent_message" and is_over:
            thread.say(key, text(item.get("text")), is_reply=True)
        elif kind == "reasoning" and is_over:
            thread.think(text(item.get("text")))


def _plan(thread: Thread, key: str, items: list[Record]) -> None:
    steps = [
        {"step": item.get("text"), "status": "completed" if item.get("completed") else "pending"}
        for item in items
    ]
    name, arguments = calls.PLANNING.tool, {"plan": steps}
    call = thread.request(key, key, name, arguments, calls.mark(name, arguments))
    thread.end_call(call, with_plan(Outcome.completed(""), calls.PLANNING.steps(arguments)))
