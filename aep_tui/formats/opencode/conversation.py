"""One session, from its messages and their parts, any of which may be told more than once.

A run is named after its first reply, since a stream does not show the prompt.
"""

from zlib import crc32

from aep_tui.formats.opencode import calls
from aep_tui.formats.opencode.placing import PlacedThread
from aep_tui.formats.opencode.requests import Requests
from aep_tui.formats.thread import Call, Outcome, usage_data
from aep_tui.formats.values import text, whole
from aep_tui.protocol.event import TITLED, USAGE_REPORTED, Record, dig

_GOES_ON = ("tool-calls", "unknown")
_ECHO_MILLISECONDS = 1000
"""A stream may tell of one error twice."""
_UNTITLED = ("New session - ", "Child session - ")


class Conversation:
    def __init__(self, thread: PlacedThread, info: object) -> None:
        self.thread, self.requests = thread, Requests(thread)
        self._titles: list[str] = []
        self._prompts: dict[str, dict[str, str]] = {}
        """The parts of each message of the person's that has yet to be replied to."""
        self._reply = self._replies_to = ""
        """The latest message of the model's, and the prompt that it follows."""
        self._is_replying = self._has_called = self._was_rejected = False
        self._failed_at = 0
        parent = text(dig(info, "parentID"))
        relative = {"session": parent} if parent else None
        thread.start(dig(info, "version"), dig(info, "directory"), relative)

    def describe(self, info: object) -> None:
        title, titles, thread = text(dig(info, "title")), self._titles, self.thread
        if title and not title.startswith(_UNTITLED) and [title] != titles[-1:]:
            thread.at(thread.born, tie=len(titles))
            name = f"{thread.name}/title/{len(titles)}/{crc32(title.encode(errors='replace')):x}"
            thread.emit(name, TITLED, {"label": title}, None)
            titles.append(title)

    def message(self, info: Record, parts: list[Record]) -> None:
        name, thread = text(info.get("id")), self.thread
        if 0 < whole(dig(info, "time", "created")) < thread.born:
            return  # a fork begins with a copy of its original, under new ids
        if info.get("role") == "user":
            if name not in thread.event_ids:
                self._prompts.setdefault(name, {})
        else:
            thread.model = text(info.get("modelID")) or thread.model
            self._begin(name, text(info.get("parentID")))
        for part in parts:
            self.part(part)
        if name == self._reply and (ended := whole(dig(info, "time", "completed"))):
            self._is_replying = False
            thread.at(ended, name)
            if error := info.get("error"):
                self._fail(error)
            elif not info.get("finish"):  # a command of the person's own
                self._end("run.finished", {})

    def part(self, part: Record) -> None:
        kind, name, thread = part.get("type"), text(part.get("id")), self.thread
        if (message := text(part.get("messageID"))) in self._prompts:
            if kind == "text" and not part.get("synthetic"):
                self._prompts[message][name] = text(part.get("text"))
            elif kind == "compaction":
                thread.at_id(name)
                trigger = "auto" if part.get("auto") else "manual"
                thread.emit(name, "session.compacted", {"trigger": trigger})
        elif kind == "step-start":
            self._begin(message, "")
        elif name in thread.event_ids:
            return
        elif kind == "tool":
            self._begin(message, "")
            self._tool(name, message, part)
        elif kind == "step-finish":
            self._begin(message, "")
            self._finish(name, part)
        elif kind == "text" and dig(part, "time", "end"):
            self._begin(message, "")
            thread.at_id(name)
            thread.say(name, text(part.get("text")), is_reply=True)
        elif kind == "reasoning" and dig(part, "time", "end"):
            thread.event_ids.add(name)
            thread.think(text(part.get("text")))

    def error(self, error: object) -> None:
        """As a stream tells it. One that comes before any reply is all that is seen of its run."""
        thread = self.thread
        thread.at(thread.near)
        if not thread.run and thread.near > self._failed_at + _ECHO_MILLISECONDS:
            thread.start_run(f"{thread.name}/{thread.near}", None)
        self._failed_at = thread.near
        self._fail(error)

    def stop(self) -> None:
        """Nothing is running, whatever the messages have left open."""
        self.thread.at(self.thread.near)
        self._end("run.cancelled", {"reason": "left unfinished"})

    def _begin(self, name: str, prompt: str) -> None:
        thread = self.thread
        if name in thread.event_ids:
            return
        thread.event_ids.add(name)
        thread.at_id(name)
        if self._is_replying and prompt and prompt != self._replies_to:  # its process was killed
            thread.at(thread.now - 1)
            self._end("run.cancelled", {"reason": "left unfinished"})
            thread.at_id(name)
        self._reply, self._replies_to = name, prompt
        self._is_replying, self._has_called, self._was_rejected = True, False, False
        words = self._take_prompts(prompt) if prompt in self._prompts else ""
        if thread.run is None:
            thread.start_run(name, words or None)
            if thread.shared.claim(f"{name}/prompt", bool(words)):
                return
        # It was typed during the run, or the run's start is known from a stream, without it.
        thread.say(f"{name}/prompt", words, is_reply=False)

    def _take_prompts(self, last: str) -> str:
        names = list(self._prompts)
        self.thread.event_ids.update(taken := names[: names.index(last) + 1])
        return "\n\n".join(words for name in taken for words in self._prompts.pop(name).values())

    def _tool(self, name: str, message: str, part: Record) -> None:
        thread, state = self.thread, part.get("state")
        if not isinstance(state, dict) or (status := state.get("status")) == "pending":
            return
        self._has_called = True
        call_id = text(part.get("callID")) or name
        key = f"{message}/{call_id}"
        if (call := thread.calls.get(call_id)) is None or call.key != key:
            thread.at_id(name)
            call = thread.request(key, call_id, text(part.get("tool")), state.get("input"))
            self.requests.called()
        child = call.name == "task" and text(dig(state, "metadata", "sessionId"))
        if child:
            thread.at_id(name)
            self._delegate(call, "started", child, {})
        if status in ("completed", "error"):
            thread.event_ids.add(name)
            outcome = calls.outcome_of(call.name, state)
            self._was_rejected |= state.get("error") in calls.ENDS_RUN
            thread.at(whole(dig(state, "time", "end")) or thread.near, name)
            if child and not dig(state, "metadata", "background"):
                self._delegate(call, "stopped", child, {"status": _ending(outcome)})
            thread.end_call(call, outcome)
            self.requests.outlived(call, outcome)

    def _delegate(self, call: Call, verb: str, child: str, data: Record) -> None:
        kind = text(dig(call.arguments, "subagent_type")) or None
        about = {"child": {"session": child}, "agent_type": kind} | data
        self.thread.shared.mention(child)
        self.thread.emit(f"{call.key}/{verb}", f"delegation.subagent.{verb}", about, call.run)

    def _finish(self, name: str, part: Record) -> None:
        thread, tokens, cost = self.thread, part.get("tokens"), part.get("cost")
        read, written = whole(dig(tokens, "cache", "read")), whole(dig(tokens, "cache", "write"))
        given = whole(dig(tokens, "input")) + read + written
        made = whole(dig(tokens, "output")) + whole(dig(tokens, "reasoning"))
        spent = usage_data((given, made, read, written), thread.model)
        if cost and type(cost) in (int, float):
            spent["cost"] = {"currency": "USD", "total": cost}
        thread.at_id(name)
        thread.emit(name, USAGE_REPORTED, spent, thread.last_run)
        if self._was_rejected:
            self._end("run.cancelled", {"reason": "a request was rejected"})
        elif not (self._has_called or part.get("reason") in _GOES_ON):
            self._end("run.finished", {})

    def _fail(self, error: object) -> None:
        kind = text(dig(error, "name"))
        if kind == "MessageAbortedError":
            self._end("run.cancelled", {"reason": calls.INTERRUPTED})
        else:
            said = {"message": text(dig(error, "data", "message")) or kind}
            self._end("run.failed", {"reason": "api_error", "error": said})

    def _end(self, kind: str, data: Record) -> None:
        thread = self.thread
        if thread.run:
            self.requests.keep_only((), "dismissed")
            # A stream and a server time an error differently: the first to tell of it stands.
            if thread.shared.claim(f"{thread.run}/end", thread.now):
                thread.end_run(kind, data)
            thread.run = None


def _ending(outcome: Outcome) -> str:
    if outcome.is_done:
        return "completed"
    why = dig(outcome.data, "error", "message")
    return "cancelled" if why in (None, calls.INTERRUPTED) else "failed"
