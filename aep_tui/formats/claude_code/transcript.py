"""One stream of records, sorted into its sessions and their turns."""

import re

from aep_tui.formats.claude_code import layout, outcomes
from aep_tui.formats.claude_code.responses import Response, billed
from aep_tui.formats.claude_code.subagents import NOTIFICATION, Subagents, ending
from aep_tui.formats.shared import Shared
from aep_tui.formats.thread import Call, Outcome, Thread, identity
from aep_tui.formats.values import objects, text, whole
from aep_tui.protocol.event import Record, dig, parse_time

AGENT = "claude-code"

_BOOKKEEPING = {
    "summary": "leafUuid",
    "file-history-snapshot": "messageId",
    "queue-operation": "operation",
    "permission-mode": "permissionMode",
    "mode": "mode",
    "last-prompt": "sessionId",
    "ai-title": "aiTitle",
    "custom-title": "customTitle",
    "agent-name": "agentName",
    "agent-setting": "agentSetting",
    "started": "agentId",  # in a workflow's journal
}
"""Kinds of record that may come before the first message, each with a key that it has."""
_SHOWN = ("turn_duration", "compact_boundary", "api_error", "local_command", "queued_command")
_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")
_NOT_A_PROMPT = ("<local-command-", "<bash-", "<system-reminder>")
_NOTES = re.compile(r"(?:<(ide_\w+|system-reminder)>.*?</\1>\s*)+", re.DOTALL)
_COMMAND = re.compile(r"<command-(?:name|args)>([^<]*)</command-")


class _Contents(dict[str, int]):
    """A hash of what each `uuid` stands for, since only the same record is a copy."""


class _OpenCalls(dict[str, tuple[Thread, Call]]):
    """By key. The history that two files share may end in the middle of a call."""


class ClaudeCode:
    def __init__(self, path: str, shared: Shared) -> None:
        self._stem = path.rpartition("/")[2].removesuffix(".jsonl")
        self._is_in_side_folder = layout.parent_by_path(path) is not None
        self._shared = shared
        self._threads: dict[str, Thread] = {}
        self._subagents = shared.one(Subagents)
        self._contents = shared.one(_Contents)
        self._open_calls = shared.one(_OpenCalls)
        self._apart: set[str] = set()
        """Sessions that use another's `uuid`s for records of their own."""
        self._sidechains: dict[str, str] = {}
        """Version 1 tells its subagents apart only by `parentUuid`: their names, by `uuid`."""
        self._tasks: dict[str, Call] = {}
        """The call that gave each prompt to a subagent."""
        self._inline: dict[Call, Thread] = {}
        """Version 1's subagents, by that call."""
        self._responses: dict[tuple[Thread, str], Response] = {}
        self._latest: dict[Thread, Response] = {}
        self._early: dict[Thread, dict[str, tuple[Call, Record, Record]]] = {}
        """Results written before their calls: a stand-in for the call, the block and its record."""
        self._refused: set[str] = set()
        self._command: str | None = None
        """The run of a slash command that the model has had no part in."""
        self._seen: set[str] = set()
        self._has_copies = False

    def recognises(self, record: Record) -> bool:
        """Any program's log may have a `type` and a `sessionId`, so those are not enough."""
        if "payload" in record or not isinstance(kind := record.get("type"), str):
            return False
        if "uuid" in record and "sessionId" in record:
            return "parentUuid" in record or dig(record, "message", "content") is not None
        return (
            _BOOKKEEPING.get(kind) in record
            or record.get("sessionId") == self._stem
            or self._is_in_side_folder
        )

    def translate(self, record: Record) -> None:
        uuid, kind = self._name(record), record["type"]
        if kind == "queue-operation":  # the first word of a subagent's end, and at times the last
            time = parse_time(record.get("timestamp"))
            self._subagents.notified(text(record.get("content")), time)
        elif uuid and text(record.get("sessionId")) and uuid not in self._seen:
            self._seen.update((uuid, text(record["uuid"])))
            if kind == "user":
                if thread := self._thread(uuid, record):
                    self._user(thread, uuid, record)
            elif kind == "assistant":
                if thread := self._thread(uuid, record):
                    self._assistant(thread, uuid, record)
            else:
                self._other(uuid, record)
            if self._early:
                self._give_up_on_calls()

    def _name(self, record: Record) -> str:
        """What its events' ids are built on: its `uuid`, or the one of which it is a copy."""
        uuid, session = text(record.get("uuid")), text(record.get("sessionId"))
        if original := text(dig(record, "forkedFrom", "messageUuid")):
            if original != uuid:
                self._shared.claim(uuid, original)  # for a fork of this fork
            return original
        if uuid and isinstance(message := record.get("message"), dict):
            words = message.get("id") or message.get("content")
            content = hash(words if isinstance(words, str) else "")
            if self._contents.setdefault(uuid, content) != content:
                self._apart.add(session)
        return f"{session}/{uuid}" if uuid and session in self._apart else uuid

    def _thread(self, uuid: str, record: Record) -> Thread | None:
        """None for history that a fork or a side file has copied from another."""
        main = name = text(dig(record.get("forkedFrom") or record, "sessionId"))
        time, is_inline = parse_time(record.get("timestamp")), False
        if record.get("isSidechain"):
            agent_id = text(record.get("agentId"))
            known = self._sidechains.get(text(record.get("parentUuid")))
            name = known or f"agent-{agent_id or uuid[:17]}"
            if is_inline := not agent_id:
                self._sidechains[uuid] = name
        thread = self._threads.get(name)
        reader = thread.identity if thread else identity(name, time or 0)
        # A copy that names its original stands in for it, unless that has been read.
        is_spare = not thread and "forkedFrom" in record and uuid in self._shared
        if not name or is_spare or not self._shared.claim(uuid, reader):
            self._has_copies = True
            return None
        if thread is None:
            thread = self._threads[name] = Thread(AGENT, name, time or 0, self._shared)
            run = self._threads[main].run if is_inline and main in self._threads else None
            parent = None if name == main else {"session": main} | ({"run": run} if run else {})
            thread.start(record.get("version"), record.get("cwd"), parent)
            prompt = text(dig(record, "message", "content"))
            if is_inline and (call := self._tasks.pop(prompt, None)):
                self._inline[call] = thread
            elif name != main and not is_inline:
                self._subagents.begin((main, prompt), agent_id, uuid, thread.time)
        thread.time = time or thread.time
        return thread

    def _other(self, uuid: str, record: Record) -> None:
        attachment = record.get("attachment")
        what = record.get("subtype") or dig(attachment, "type")
        if what not in _SHOWN:
            if record["type"] == "progress":
                self._subagents.progress(record)
            elif call_id := outcomes.refused_by_hook(attachment):
                self._refused.add(call_id)
                for each in self._threads.values():
                    each.correct(call_id, _refusal)
            if name := self._sidechains.get(text(record.get("parentUuid"))):
                self._sidechains[uuid] = name
        elif not (thread := self._thread(uuid, record)):
            pass
        elif what == "turn_duration":
            thread.end_run("run.finished", {})
        elif what == "local_command":
            self._command_output(thread, text(record.get("content")))
        elif what == "api_error":
            thread.retry(uuid, _retry(record))
        elif what == "compact_boundary":
            compacted = {
                "trigger": text(dig(record, "compactMetadata", "trigger")) or None,
                "estimated_token_count": whole(dig(record, "compactMetadata", "preTokens")) or None,
            }
            thread.emit(uuid, "session.compacted", compacted)
        elif (words := text(dig(attachment, "prompt"))).startswith(NOTIFICATION):
            self._subagents.notified(words, thread.time)
        else:
            thread.say(uuid, _without_notes(words), is_reply=False)

    def _user(self, thread: Thread, uuid: str, record: Record) -> None:
        content = dig(record, "message", "content")
        blocks, others = objects(content), []
        for block in blocks:
            if block.get("type") == "tool_result":
                self._result(thread, block, record)
            else:
                others.append(block)
        if blocks and not others:
            return
        words = _without_notes(text(others if blocks else content))
        if words.startswith(NOTIFICATION):
            self._subagents.notified(words, thread.time)
        if words.startswith(outcomes.INTERRUPTED):
            thread.end_run("run.cancelled", {"by": "user", "reason": "interrupted"})
        elif len(others) < len(blocks) or record.get("isMeta") or record.get("isCompactSummary"):
            pass
        elif words.startswith(("<command-name>", "<command-message>")):
            thread.start_run(uuid, " ".join(_COMMAND.findall(words)).strip())
            self._command = uuid
        elif words.startswith(_NOT_A_PROMPT):
            self._command_output(thread, words)
        elif words:
            by_agent = record.get("isSidechain") or words.startswith(NOTIFICATION)
            thread.start_run(uuid, words, "agent" if by_agent else "user")

    def _command_output(self, thread: Thread, words: str) -> None:
        """A command such as /clear ends with its output. One typed in mid-turn ends nothing."""
        if thread.run == self._command and words.startswith("<local-command-stdout>"):
            thread.end_run("run.finished", {})
        elif thread.run == self._command and words.startswith("<local-command-stderr>"):
            message = words.partition(">")[2].removesuffix("</local-command-stderr>")
            thread.end_run("run.failed", {"reason": "command", "error": {"message": message}})

    def _result(self, thread: Thread, block: Record, record: Record) -> None:
        if not (call_id := text(block.get("tool_use_id"))):
            return
        call = thread.call(call_id)
        parent = text(record.get("parentUuid"))
        if call and call.is_open:
            self._end_call(thread, call, block, record)
        elif thread.run and parent not in self._seen:
            stand_in = thread.unrequested(f"{record['uuid']}/{call_id}", call_id)
            self._early.setdefault(thread, {})[call_id] = stand_in, block, record
        # A side file begins with placeholders for the results that its parent is waiting for.
        elif not (call or (record.get("isSidechain") and not thread.last_run and self._has_copies)):
            key = self._shared.key(call_id, parent or record["uuid"])
            copied = self._open_calls.get(key) or self._open_calls.get(call_id)
            if copied and self._has_copies:
                copied[0].time = thread.time
                self._end_call(*copied, block, record)
            else:
                self._end_call(thread, thread.unrequested(key, call_id), block, record)

    def _give_up_on_calls(self) -> None:
        """A result whose call has not come by the end of its turn is shown by itself."""
        for thread, early in list(self._early.items()):
            for call_id in [key for key, (call, *_) in early.items() if call.run != thread.run]:
                self._end_call(thread, *early.pop(call_id))
            if not early:
                del self._early[thread]

    def _end_call(self, thread: Thread, call: Call, block: Record, record: Record) -> None:
        outcome = outcomes.of_result(block, record, hook_refused=call.id in self._refused)
        self._refused.discard(call.id)
        self._open_calls.pop(call.key, None)
        task = text(record.get("sessionId")), text(dig(call.arguments, "prompt"))
        # Word of a hook's refusal may follow the result.
        is_sure = outcome.type != "tool.failed" or "permissionDecision" in record
        thread.end_call(call, outcome, is_sure=is_sure)
        if response := self._latest.get(thread):
            response.has_results = True
        self._subagents.result(thread, call, outcome, record.get("toolUseResult"), task)
        if subagent := self._inline.pop(call, None):
            if ending(outcome) == "failed":
                subagent.fail_run(outcome.data["error"]["message"])
            else:
                subagent.end_run("run.finished" if outcome.is_done else "run.cancelled", {})
        if call.name == "StructuredOutput" and outcome.is_done:  # it stands for the last reply
            thread.end_run("run.finished", {})

    def _assistant(self, thread: Thread, uuid: str, record: Record) -> None:
        message = record["message"] if isinstance(record.get("message"), dict) else {}
        content, self._command = message.get("content"), None
        if record.get("isApiErrorMessage"):
            if thread.run is None:
                thread.start_run(uuid, None, "resume")
            thread.fail_run(text(content))
            return
        blocks = objects(content) or [{"type": "text", "text": text(content)}]
        message_id, tokens = text(message.get("id")) or uuid, billed(message.get("usage"))
        request = record.get("requestId") or record.get("requestRef")
        response = self._responses.get((thread, message_id))
        if not (response and response.goes_on_in(request, thread.last_run, blocks[0], tokens)):
            if thread.run is None and message.get("model") != "<synthetic>":
                thread.start_run(uuid, None, "resume")  # as when a Stop hook makes it go on
            response = Response(self._shared.key(message_id, uuid), request, thread.last_run)
            self._responses[thread, message_id] = response
        self._latest[thread] = response
        for number, block in enumerate(blocks):
            kind = text(block.get("type"))
            if kind == "text":
                thread.say(f"{uuid}/{number}", text(block.get("text")), is_reply=True)
            elif kind in _CALLS:
                self._use(thread, response, f"{uuid}/{number}" if number else uuid, block)
            elif (call := thread.call(text(block.get("tool_use_id")))) and call.is_open:
                thread.end_call(call, outcomes.of_server_result(block))
        response.spend(thread, tokens)
        has_returned = thread.time > self._subagents.returned.get(thread.run, thread.time)
        if (message.get("stop_reason") == "end_turn" or has_returned) and blocks[-1].get(
            "type"
        ) == "text":
            thread.end_run("run.finished", {})

    def _use(self, thread: Thread, response: Response, place: str, block: Record) -> None:
        call_id, arguments = text(block.get("id")), block.get("input")
        if not call_id:
            return
        if call_id in response.calls:
            twin = thread.calls[call_id]
            if not twin.is_open or twin.arguments == arguments:  # the block, written again
                return
        response.calls.add(call_id)
        key = self._shared.key(call_id, place)
        call = thread.request(key, call_id, text(block.get("name")), arguments)
        if block["type"] == "tool_use":
            self._open_calls[key] = thread, call
        if call.name == "AskUserQuestion":
            thread.ask_questions(call)
        elif call.name == "ExitPlanMode":
            thread.ask(call, "review", text(dig(arguments, "plan")) or "Go ahead with the plan?")
        elif prompt := text(dig(arguments, "prompt")):
            self._tasks[prompt] = call
        if self._early and (early := self._early.get(thread, {}).pop(call_id, None)):
            thread.time = parse_time(early[2].get("timestamp")) or thread.time
            self._end_call(thread, call, *early[1:])


def _refusal(failure: Record) -> Outcome:
    return Outcome.denied(text(dig(failure, "error", "message")), by_person=False)


def _without_notes(words: str) -> str:
    """The editor and the program put notes for the model before what the person typed."""
    return words[notes.end() :] if (notes := _NOTES.match(words)) else words


def _retry(record: Record) -> str:
    error = record.get("error")
    paths = ["formatted"], ["error", "error", "message"], ["error", "message"], ["message"]
    said = (text(dig(error, *path)) for path in (*paths, ["cause", "code"], []))
    why = next(filter(None, said), f"API error {whole(dig(error, 'status')) or ''}".strip())
    attempt, most = whole(record.get("retryAttempt")), whole(record.get("maxRetries"))
    return f"{why} (attempt {attempt} of {most})" if attempt and most else why
