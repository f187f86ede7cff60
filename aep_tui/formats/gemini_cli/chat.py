"""A chat's lines. A message is written again whenever it grows, and no line ends a turn."""

import re
from typing import ClassVar

import msgspec

from aep_tui.formats.gemini_cli import layout, outcomes
from aep_tui.formats.gemini_cli.delegated import Delegated
from aep_tui.formats.gemini_cli.records import Line, Tokens, ToolCall, Update, words_of
from aep_tui.formats.registry import Format, Layout, register
from aep_tui.formats.shared import Shared
from aep_tui.formats.shelf import Archive
from aep_tui.formats.thread import Thread
from aep_tui.formats.values import conform, objects, whole
from aep_tui.protocol.emit import Draft
from aep_tui.protocol.event import CONTINUED, PRESUMED, Record, parse_time

AGENT = "gemini-cli"

_TYPES = ("user", "gemini", "info", "warning", "error")
_CONTEXT, _SNAPSHOT = "<session_context>", "<state_snapshot>"
_FOLDER = re.compile(rb"(?:Workspace Directories:\*\*\\n +- |working in the directory: )(.*?)\\n")
_decode = msgspec.json.Decoder(Line).decode


@register
class GeminiChat(Format):
    name, title = AGENT, "Gemini CLI"
    home = layout.HOME
    planning = outcomes.PLANNING
    side_files: ClassVar[Layout] = layout
    turn_marks = (b'"type":"user","content":[{"text"',)
    handles = (("read_background_output", "pid"),)

    def __init__(self, path: str, shared: Shared) -> None:
        super().__init__(path, shared)
        self._path = path
        self._chat: Chat | None = None

    def recognises(self, record: Record) -> bool:
        if "id" in record:
            kinds = _TYPES if self._chat else ("gemini",)
            return record.get("type") in kinds and "timestamp" in record and "content" in record
        is_header = "sessionId" in record and "projectHash" in record
        return is_header or (len(record) == 1 and ("$set" in record or "$rewindTo" in record))

    def decode(self, line: bytes) -> Line | None:
        record = _decode(line)
        is_message = record.id and record.type in _TYPES and record.content is not None
        return record if is_message or record.update else None

    def translate(self, record: Line | Record) -> None:
        line: Line = record if isinstance(record, Line) else conform(record, Line)
        if line.id:
            # Without its first line, as after `tail`, a chat does not say what it is called.
            self._chat = self._chat or self._new(f"chat-{line.id}", line.timestamp)
            self._chat.read(line)
        elif line.session_id:
            self._begin(line)
        elif self._chat and line.update:
            self._chat.update(line.update)
        elif self._chat and line.rewind_to:
            self._chat.rewind()

    def forget(self, archive: Archive) -> None:
        if self._chat:
            self._chat.thread.forget(archive)

    def _begin(self, header: Line) -> None:
        if self._chat and self._chat.thread.name == header.session_id:  # it has been resumed
            self._chat.thread.leave_run(is_finished=False)
        else:
            self._chat = self._new(header.session_id, header.start_time)
            self._chat.is_subagent = header.kind == "subagent"
            self._chat.cwd = next(iter(header.directories or ()), "")
        for message in objects(header.messages):
            self._chat.read(conform(message, Line))
        self._chat.update(Update(header.summary))

    def _new(self, name: str, began: object) -> "Chat":
        thread = Thread(AGENT, name, parse_time(began) or 0, self.shared)
        return Chat(thread, layout.parent_session(self._path))


class Chat:
    """One session's messages. What a rewind takes back was still done, and paid for."""

    def __init__(self, thread: Thread, parent: str | None) -> None:
        self.thread = thread
        self.cwd = ""
        self.is_subagent = False
        self._parent = parent
        self._has_started = False
        """Merely opening or resuming the program leaves a file, which is no session."""
        self._is_copying = False
        """History is being written again, under new ids."""
        self._seems_over = False
        """A reply looks like the last of its turn until the calls that came with it have ended."""
        self._unanswered = ""
        """The id of a prompt that the model has yet to answer."""
        self._failure: Record = {}
        """The error of a run that failed, which the next line may put in words."""

    def read(self, message: Line) -> None:
        if message.type == "user":
            if words := words_of(message.display_content or message.content):
                self._prompt(message, words)
        elif message.type == "gemini":
            # One that no model wrote has parts, and has cost nothing.
            if message.tokens or not isinstance(message.content, list):
                self._respond(message)
        elif self._has_started:
            self._notice(message, words_of(message.content))

    def update(self, update: Update) -> None:
        if update.summary and self._has_started:
            self.thread.entitle(update.summary)
        if not update.messages:
            return
        history, thread, self._is_copying = bytes(update.messages), self.thread, False
        if not self._has_started and (folder := _FOLDER.search(history)):
            self.cwd = msgspec.json.decode(b'"%s"' % folder[1], type=str)
        elif snapshot := _snapshot(history):
            thread.emit(f"{snapshot}/compacted", "session.compacted", {})
        if thread.run and self._unanswered and self._unanswered.encode() not in history:
            self._fail("the model gave no answer")  # so the prompt has been taken back

    def rewind(self) -> None:
        self.thread.leave_run(is_finished=False)

    def _enter(self, message: Line) -> Thread:
        if not self._has_started:
            self._has_started = True
            self.thread.shared.mention(self._parent or self.thread.name)
            self.thread.start(None, self.cwd, {"session": self._parent} if self._parent else None)
        self.thread.move_to(parse_time(message.timestamp), message.timestamp)
        return self.thread

    def _prompt(self, message: Line, words: str) -> None:
        if words.startswith(_CONTEXT):
            self._is_copying = self._has_started
        elif self._is_copying or words.startswith("<hook_context>") or _is_result(message):
            pass
        elif self.is_subagent and self.thread.run:
            self._enter(message).say(message.id, words, is_reply=False)
        elif f"{message.id}/start" not in self.thread.event_ids:
            self._enter(message).start_run(message.id, words)
            self._unanswered, self._seems_over = message.id, False

    def _respond(self, message: Line) -> None:
        thread, name = self._enter(message), message.id
        self._unanswered, self._is_copying = "", False
        thread.model = message.model or thread.model
        if thread.last_run is None:
            thread.start_run(f"{name}/run", None, "agent")
        calls = [
            (f"{name}/{place}", call)
            for place, call in enumerate(message.tool_calls or ())
            if f"{name}/{place}/end" not in thread.event_ids
        ]
        if is_new := name not in thread.event_ids:
            self._continue(name)
            for thought in message.thoughts or ():
                subject = thought.subject and f"**{thought.subject}** "
                thread.think(subject + thought.description)
            thread.say(name, words_of(message.content), is_reply=True)
            thread.event_ids.add(name)
        if message.tokens and f"{name}/usage" not in thread.event_ids:
            self._spend(f"{name}/usage", message.tokens)
        if calls:
            self._continue(f"{name}/calls")
            self._call(calls)
        elif is_new and message.content != "" and thread.run and not self.is_subagent:
            presumed = {"reason": PRESUMED}
            thread.emit(f"{name}/presumed", "run.finished", presumed, cause=f"{thread.run}/start")
            thread.run, self._seems_over = None, True

    def _spend(self, event_id: str, used: Tokens) -> None:
        thread, parent = self.thread, self._parent
        if not (parent and thread.shared.one(Delegated).is_counted(parent, thread.time)):
            given, made = whole(used.input + used.tool), whole(used.output + used.thoughts)
            thread.spend(event_id, (given, made, whole(used.cached), 0), thread.model)

    def _continue(self, name: str) -> None:
        if self._seems_over:
            self.thread.run, self._seems_over = self.thread.last_run, False
            self.thread.emit(f"{name}/continued", CONTINUED, {})

    def _call(self, calls: list[tuple[str, ToolCall]]) -> None:
        """They are written once they have ended, but began with their message."""
        thread = self.thread
        for key, given in calls:
            if f"{key}/request" not in thread.event_ids:
                thread.request(key, given.id or key, given.name, given.args)
            if given.agent_id:
                thread.emit(f"{key}/delegated", "delegation.subagent.started", _child(given))
        for key, given in calls:
            call, outcome = thread.call(given.id or key), outcomes.of_chat(given)
            if not (call and outcome):
                continue
            thread.move_to(parse_time(given.timestamp), given.timestamp)
            if given.agent_id:
                status = "cancelled" if given.status == "cancelled" else "failed"
                stopped = _child(given) | {"status": "completed" if outcome.is_done else status}
                thread.emit(f"{key}/returned", "delegation.subagent.stopped", stopped)
            thread.end_call(call, outcome)
            if self.is_subagent and call.name == "complete_task" and outcome.is_done:
                thread.end_run("run.finished", {})

    def _notice(self, message: Line, words: str) -> None:
        """Only the program's own screen writes these, so a headless run has none."""
        if words == "Request cancelled.":
            self._enter(message)
            self._continue(message.id)
            self.thread.end_run("run.cancelled", {"by": "user", "reason": "interrupted"})
        elif message.type == "error" and self.thread.run:
            self._enter(message).fail_run(words)
        elif message.type == "error" and self.thread.shared.unsure:
            self._failure["message"] = words

    def _fail(self, why: str) -> None:
        shared = self.thread.shared
        self.thread.fail_run(why)
        if shared.out and isinstance(end := shared.out[-1], Draft) and "error" in end.data:
            self._failure = end.data["error"]
            shared.unsure.append(end)


def _is_result(message: Line) -> bool:
    parts = message.content if isinstance(message.content, list) else ()
    return any(part.function_response for part in parts)


def _child(call: ToolCall) -> Record:
    kind = call.args.get("agent_name") if isinstance(call.args, dict) else None
    return {
        "child": {"session": call.agent_id},
        "agent_type": kind if isinstance(kind, str) else call.name,
    }


def _snapshot(history: bytes) -> str:
    """The id of the summary that stands for what was compressed. It is among the first messages."""
    if _SNAPSHOT.encode() not in history:
        return ""
    first: list[Line] = [conform(m, Line) for m in objects(msgspec.json.decode(history))[:2]]
    return next((m.id for m in first if m.type == "user" and _SNAPSHOT in words_of(m.content)), "")
