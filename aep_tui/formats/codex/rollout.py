"""One stream of lines, sorted into its threads and their turns."""

import re

from aep_tui.formats.codex import calls
from aep_tui.formats.codex.prompt import CodexPrompt
from aep_tui.formats.codex.usage import Usage, digest
from aep_tui.formats.registry import Format, Home, register
from aep_tui.formats.shelf import Archive, Ids
from aep_tui.formats.thread import Thread
from aep_tui.formats.values import text, whole
from aep_tui.protocol.event import Record, dig, parse_time

_LINE_TYPES = (
    *("session_meta", "turn_context", "response_item", "event_msg", "compacted"),
    "token_usage_record",
)
_THOUGHTS = ("reasoning", "Reasoning", "agent_reasoning", "agent_reasoning_raw_content")
_UNIQUE_LENGTH = 16
_UUID_7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")
_EDITOR_NOTE = re.compile(r"# Context from my IDE setup:.*?## My request for Codex:\s*", re.DOTALL)
_ABORTED_BY = {"interrupted": "user", "replaced": "user", "budget_limited": "policy"}


@register
class Codex(Format):
    """A line has no id, so it is named by a digest of all of it, and nothing can be skipped."""

    name, title, prompt = "codex", "Codex", CodexPrompt
    home = Home("codex", "CODEX_HOME", "~/.codex", ("sessions", "archived_sessions"))
    turn_marks = b'"task_started"', b'"turn_started"'
    planning = calls.PLANNING
    handles = ("write_stdin", "session_id"), ("wait", "cell_id")

    _rollout: "Rollout | None" = None
    _is_bare = False

    def recognises(self, record: Record) -> bool:
        if "payload" in record:
            return record.get("type") in _LINE_TYPES
        is_item = record.keys() & {"type", "record_type"} and "specversion" not in record
        return _is_header(record) or (self._is_bare and bool(is_item))

    def translate(self, record: Record) -> None:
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
            self._rollout = self._rollout or self._new(f"rollout-{digest(record)}", time or 0)
            self._rollout.thread.move_to(time, record.get("timestamp"))
            self._rollout.read(kind, payload, record)

    def forget(self, archive: Archive) -> None:
        if self._rollout:
            self._rollout.forget(archive)

    def _begin(self, meta: object, time: float) -> None:
        name, rollout = text(dig(meta, "id")), self._rollout
        spawn = dig(meta, "source", "subagent", "thread_spawn")
        parent = text(dig(meta, "parent_thread_id") or dig(spawn, "parent_thread_id"))
        ancestors = {parent, text(dig(meta, "forked_from_id"))} - {""}
        if rollout and name in rollout.ancestors and rollout.thread.last_run is None:
            rollout.ancestors |= ancestors  # it heads the history that was copied
        elif name and not (rollout and rollout.thread.name == name):
            rollout = self._rollout = self._new(name, time)
            rollout.ancestors, rollout.is_named = ancestors, True
            rollout.inherits_count = bool(dig(meta, "history_base"))
            version, cwd = dig(meta, "cli_version"), dig(meta, "cwd")
            branch = dig(meta, "git", "branch")
            rollout.thread.start(version, cwd, {"session": parent} if parent else None, branch)

    def _new(self, name: str, time: float) -> "Rollout":
        return Rollout(Thread(self.name, name, time, self.shared))


class Rollout:
    """One thread's lines."""

    def __init__(self, thread: Thread) -> None:
        self.thread = thread
        self.ancestors: set[str] = set()
        self.is_named = False
        self.inherits_count = False
        self._calls = calls.Calls(thread)
        self._usage = Usage(thread)
        self._seen: Ids = set()
        self._has_markers = False
        self._is_replaying = False
        """A fork begins with a copy of its parent's turns."""
        self._is_reviewing = False
        """A review has a rollout of its own, but the start of its turn is repeated in this one."""
        self._turn: str | None = None
        """One that has been announced. Its run starts once its prompt is known."""

    def forget(self, archive: Archive) -> None:
        self._seen = archive.shelve(self._seen)
        for part in (self.thread, self._calls, self._usage):
            part.forget(archive)

    def read(self, kind: str, payload: Record, line: Record) -> None:
        item, what = payload, text(payload.get("type")) or kind
        if what == "item_completed" and isinstance(payload.get("item"), dict):
            item = payload["item"]
            what = text(item.get("type"))
        # What the model and the person say is in `event_msg` too, except in the oldest files.
        if what in ("message", "reasoning") and payload is not line:
            return
        if self.is_named and payload.get("thread_id") not in (None, self.thread.name):
            return
        if what == "turn_context":
            self._usage.configure(payload)
            return
        place = f"{self.thread.name}/{digest(line)}"
        if place in self._seen and payload is not line:
            return
        self._seen.add(place)
        turn = text(payload.get("turn_id"))
        if turn and len(turn) < _UNIQUE_LENGTH:  # such as `1`, which other threads have too
            turn = f"{self.thread.name}/{turn}"
        if what in ("task_started", "turn_started"):
            self._usage.configure(payload)
            self._announce(turn, place)
        elif what == "thread_settings_applied":
            self._usage.apply(payload.get("thread_settings"))
        elif what == "token_count":
            self._count(payload.get("info"), place)
        elif self._is_replaying:
            pass
        elif what in _THOUGHTS:
            self.thread.think(_thought(item))
        elif kind == "token_usage_record":
            self._open()
            self._usage.record(payload)
        elif kind == "compacted":
            self.thread.emit(place, "session.compacted", {})
        elif kind == "event_msg":
            self._event(what, item, turn, place)
        elif kind == "response_item":
            self._response(what, payload, place)

    def _announce(self, turn: str, place: str) -> None:
        if self._is_reviewing and self._turn is None:
            self._turn = ""  # the reviewer's; one after it is ours again
            return
        # These ids sort by time, so a turn that is older than its thread was copied.
        name = self.thread.name
        is_dated = _UUID_7.match(turn) and _UUID_7.match(name)
        self._is_replaying = bool(self.ancestors and is_dated and turn[:13] < name[:13])
        if self._has_markers and self.thread.run not in (None, turn):  # Codex died in that one
            self._calls.settle()
            self.thread.leave_run(is_finished=False)
        self._turn = None if self._is_replaying else turn or place
        self._has_markers, self._is_reviewing, self._calls.may_be_copies = True, False, False
        self._usage.begin_turn()

    def _count(self, info: object, place: str) -> None:
        self._usage.configure(info)
        # Until its model has said something, a fork's count is the last one of its parent's.
        is_inherited = self.inherits_count and not self.thread.call_count
        if (share := self._usage.advance(info)) and not (self._is_replaying or is_inherited):
            # With no turn ids to go by, a copy is known by having its parent's running total.
            name = self._open().name
            owner = name if self._has_markers else min(self.ancestors, default=name)
            self._usage.count(share, owner)
        # After a compaction, what is left is given as the total of a response with no tokens.
        last = dig(info, "last_token_usage")
        size = 0 if dig(last, "input_tokens") else whole(dig(last, "total_tokens"))
        if size and not self._is_replaying:
            self.thread.measure(place, size)

    def _event(self, what: str, item: Record, turn: str, place: str) -> None:
        words = text(item.get("message") or item.get("content") or item.get("text"))
        if what in calls.ITEMS:
            self._open()
            self._calls.item(what, item, place)
        elif what in ("user_message", "UserMessage"):
            self._prompt(words, place)
        elif what in ("agent_message", "AgentMessage", "Plan"):
            self._open().say(place, words, is_reply=True)
            self.inherits_count = False
        elif what in ("task_complete", "turn_complete", "turn_aborted", "error"):
            self._end(what, item, turn)
        elif what == "stream_error":
            self._open().retry(place, words)
        elif what in ("entered_review_mode", "EnteredReviewMode"):
            hint = text(item.get("user_facing_hint")) or "review"
            self.thread.start_run(self._turn or turn or place, hint)
            self._turn, self._is_reviewing = None, True
        elif what in ("exited_review_mode", "ExitedReviewMode"):
            self._is_reviewing = False

    def _response(self, what: str, item: Record, place: str) -> None:
        if what in calls.REQUESTS:
            self._open()
            self._calls.request(what, item, place)
        elif what in calls.HOSTED:
            self._open()
            self._calls.hosted(what, item, place)
        elif what in calls.OUTPUTS:
            self._calls.output(item, place)
        elif what == "message":
            words = text(item.get("content"))
            if item.get("role") == "assistant":
                self.thread.say(place, words, is_reply=True)
            elif item.get("role") == "user" and not words.startswith("<"):
                self._prompt(words, f"{place}/{self.thread.call_count}")

    def _prompt(self, words: str, place: str) -> None:
        words = words[note.end() :] if (note := _EDITOR_NOTE.match(words)) else words
        if self._is_reviewing:
            pass
        elif not self._turn and self._has_markers and self.thread.run:  # typed in mid-turn
            self.thread.say(place, words, is_reply=False)
        else:
            self.thread.start_run(self._turn or place, words)
            self._turn = None

    def _end(self, what: str, event: Record, turn: str) -> None:
        if f"{turn}/end" in self.thread.event_ids:  # the late word of a turn that has been replaced
            return
        thread, self._is_reviewing = self._open(), False
        self._calls.settle()
        if what == "turn_aborted":
            reason = text(event.get("reason"))
            cancelled = {"by": _ABORTED_BY.get(reason), "reason": reason or None}
            thread.end_run("run.cancelled", cancelled)
        elif error := event if what == "error" else event.get("error"):
            thread.fail_run(text(dig(error, "message") or error))
        else:
            thread.end_run("run.finished", {})

    def _open(self) -> Thread:
        if self._turn:
            self.thread.start_run(self._turn, None, "agent")
            self._turn = None
        return self.thread


def _thought(item: Record) -> str:
    """Its summary, or else its raw text. What is encrypted is not for reading."""
    parts = item.get("summary_text") or item.get("raw_content")
    if isinstance(parts, list):
        return "\n\n".join(map(text, parts))
    return text(item.get("text") or item.get("summary"))


def _is_header(record: Record) -> bool:
    return "type" not in record and record.keys() >= {"id", "timestamp", "instructions"}
