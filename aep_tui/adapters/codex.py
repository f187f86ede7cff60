"""Codex's rollouts, as written by versions 0.66 to 0.147, and the bare items of older ones."""

import hashlib
import re
from typing import Any

from aep_tui.adapters.thread import Thread, text, whole
from aep_tui.protocol import codec
from aep_tui.protocol.event import Record, dig, parse_time

AGENT = "codex"

_LINE_TYPES = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output")
_FAILURE = re.compile(
    r"^(?:(?:Exit code:|Process exited with code) -?[1-9]\d*|Script failed)$", re.MULTILINE
)
_REFUSAL = re.compile(r"(exec command |patch )?rejected by user")
_UUID_7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")


class Codex:
    def __init__(self) -> None:
        self._out: list[Record] = []
        self._thread: Thread | None = None
        self._ancestors: set[str] = set()
        self._is_bare = False
        self._is_replaying = False
        """A fork begins with a copy of its parent's turns."""
        self._turn: str | None = None
        """One that has been announced. Its run starts once its prompt is known."""
        self._has_markers = False
        self._total: object = None

    def recognises(self, record: Record) -> bool:
        if "payload" in record:
            return record.get("type") in _LINE_TYPES
        return _is_header(record) or (
            self._is_bare and bool(record.keys() & {"type", "record_type"})
        )

    def translate(self, record: Record) -> list[Record]:
        time = parse_time(record.get("timestamp"))
        if "payload" in record:
            kind, payload = record["type"], record["payload"]
        else:
            kind, payload = "session_meta" if _is_header(record) else "response_item", record
        if kind == "session_meta":
            self._begin(payload, time or 0)
            self._is_bare = "payload" not in record
        elif isinstance(payload, dict):
            # Without its first line, as after `tail`, a rollout does not say what it is called.
            thread = self._thread = self._thread or Thread(
                AGENT, f"rollout-{_digest(record)}", time or 0, self._out
            )
            thread.time = time or thread.time
            self._read(thread, kind, payload, f"{thread.name}/{_digest(record)}")
        events, self._out[:] = self._out[:], []
        return events

    def _begin(self, meta: object, time: float) -> None:
        name = text(dig(meta, "id"))
        parent = text(dig(meta, "source", "subagent", "thread_spawn", "parent_thread_id"))
        ancestors = {parent, text(dig(meta, "forked_from_id"))} - {""}
        if name in self._ancestors:
            self._ancestors |= ancestors
        elif name and not (self._thread and self._thread.name == name):
            self._thread = Thread(AGENT, name, time, self._out)
            self._ancestors, self._turn, self._total = ancestors, None, None
            self._is_replaying = self._has_markers = False
            version, cwd = dig(meta, "cli_version"), dig(meta, "cwd")
            self._thread.start(version, cwd, {"session": parent} if parent else None)

    def _read(self, thread: Thread, kind: str, payload: Record, event_id: str) -> None:
        what = payload.get("type")
        if what == "task_started":
            turn = text(payload.get("turn_id"))
            # These ids sort by time, so a turn that is older than its thread was copied.
            is_dated = _UUID_7.match(turn) and _UUID_7.match(thread.name)
            self._is_replaying = bool(self._ancestors and is_dated and turn[:13] < thread.name[:13])
            self._turn, self._has_markers = None if self._is_replaying else turn or event_id, True
        if what == "token_count":
            self._count(thread, payload.get("info"))
        elif self._is_replaying:
            pass
        elif kind == "compacted":
            thread.emit(event_id, "session.compacted", {})
        elif kind == "event_msg":
            self._message(thread, what, payload, event_id)
        elif kind == "response_item":
            self._item(thread, what, payload, event_id)

    def _message(self, thread: Thread, what: object, payload: Record, event_id: str) -> None:
        item = dig(payload, "item", "type") if what == "item_completed" else None
        words = text(dig(payload, "item", "content") if item else payload.get("message"))
        if what == "user_message" or item == "UserMessage":
            self._prompt(thread, words, event_id)
        elif what == "agent_message" or item == "AgentMessage":
            self._open(thread).say(event_id, words, is_reply=True)
        elif what == "task_complete":
            self._open(thread).end_run("run.finished", {})
        elif what == "turn_aborted":
            reason = text(payload.get("reason")) or None
            self._open(thread).end_run("run.cancelled", {"by": "user", "reason": reason})
        elif what == "error":
            self._open(thread).end_run(
                "run.failed", {"reason": "api_error", "error": {"message": words}}
            )

    def _item(self, thread: Thread, what: object, item: Record, event_id: str) -> None:
        call_id = text(item.get("call_id"))
        if what in _CALLS and call_id:
            arguments = _parsed(item.get("arguments")) or item.get("input") or item.get("action")
            self._open(thread).request(call_id, text(item.get("name")) or "shell", arguments)
        elif what in _OUTPUTS and call_id:
            thread.end_call(call_id, *_outcome(item.get("output")))
        elif what == "message" and self._is_bare:  # later versions say these in `event_msg` too
            words = text(item.get("content"))
            if item.get("role") == "assistant":
                thread.say(event_id, words, is_reply=True)
            elif item.get("role") == "user" and not words.startswith("<"):
                self._prompt(thread, words, f"{event_id}/{len(thread.calls)}")

    def _prompt(self, thread: Thread, words: str, event_id: str) -> None:
        if self._turn is None and self._has_markers and thread.run:  # typed in mid-turn
            thread.say(event_id, words, is_reply=False)
        else:
            thread.start_run(self._turn or event_id, words)
            self._turn = None

    def _open(self, thread: Thread) -> Thread:
        if self._turn:
            thread.start_run(self._turn, None, "agent")
            self._turn = None
        return thread

    def _count(self, thread: Thread, info: object) -> None:
        total = dig(info, "total_token_usage")
        if total is None or total == self._total:  # an unchanged total is a repeat
            return
        self._total = total
        if not self._is_replaying:
            keys = "input_tokens", "output_tokens", "cached_input_tokens"
            tokens = tuple(whole(dig(info, "last_token_usage", key)) for key in keys)
            # With no turn ids to go by, a copy is known by having its parent's running total.
            owner = thread.name if self._has_markers else min(self._ancestors, default=thread.name)
            self._open(thread).spend(f"{owner}/usage/{_digest(total)}", tokens)


def _is_header(record: Record) -> bool:
    return "type" not in record and record.keys() >= {"id", "timestamp", "instructions"}


def _digest(value: object) -> str:
    """A name for a record that has none. It has only to differ from its neighbours'."""
    return hashlib.blake2b(codec.encode(value), digest_size=8).hexdigest()


def _parsed(value: object) -> Any:
    """Arguments, and some outputs, are JSON inside a string."""
    try:
        return codec.parse_exactly(text(value).encode(errors="replace"))
    except (ValueError, RecursionError):
        return value


def _outcome(output: object) -> tuple[str, Record]:
    """There is no error flag: a failure shows in the output's header, or in its metadata."""
    said, wrapped = text(output) or text(dig(output, "content")), _parsed(output)
    code = dig(wrapped, "metadata", "exit_code")
    if code is not None:
        said = text(wrapped.get("output"))
        failure = f"Exit code: {code}" if code else None
    else:
        header = _FAILURE.search(said[:500].partition("Output:")[0])
        failure = header[0] if header else None
    if _REFUSAL.match(said):
        return "tool.denied", {"by": "user_setting", "rule": said}
    if failure:
        return "tool.failed", {"error": {"message": failure}, "result": said}
    return "tool.completed", {"result": said}
