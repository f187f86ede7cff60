"""One stream of records, sorted into its sessions and their turns."""

import re
from collections import defaultdict
from typing import ClassVar

import msgspec

from aep_tui.formats.claude_code import layout, outcomes, status
from aep_tui.formats.claude_code.prompt import ClaudePrompt
from aep_tui.formats.claude_code.records import Block, Entry, Usage, words_of
from aep_tui.formats.claude_code.responses import Response, billed
from aep_tui.formats.claude_code.subagents import NOTIFICATION, Subagents, ending
from aep_tui.formats.claude_code.tasks import PLANNING, TOOLS, Tasks
from aep_tui.formats.claude_code.titles import TITLES, Titles
from aep_tui.formats.plans import with_plan
from aep_tui.formats.registry import Format, Layout, StatusFiles, register
from aep_tui.formats.shared import Forgetful, Shared
from aep_tui.formats.shelf import Archive, Ids, Table, trim
from aep_tui.formats.thread import Call, Outcome, Thread, identity
from aep_tui.formats.values import conform, text, whole
from aep_tui.protocol import codec
from aep_tui.protocol.event import REQUEST, Record, dig, parse_time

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
CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")
_NOT_A_PROMPT = ("<local-command-", "<bash-", "<system-reminder>")
_NOTES = re.compile(r"(?:<(ide_\w+|system-reminder)>.*?</\1>\s*)+", re.DOTALL)
_COMMAND = re.compile(r"<command-(?:name|args)>([^<]*)</command-")
_decode = msgspec.json.Decoder(Entry).decode


class _Contents(Forgetful):
    """A hash of what each `uuid` stands for, since only the same record is a copy."""

    def __init__(self) -> None:
        self.hashes: Table = {}

    def forget(self, archive: Archive) -> None:
        self.hashes = archive.shelve(self.hashes)


class _OpenCalls(dict[str, tuple[Thread, Call]]):
    """By key. The history that two files share may end in the middle of a call."""


@register
class ClaudeCode(Format):
    name, title, prompt = "claude-code", "Claude Code", ClaudePrompt
    home, planning = layout.HOME, PLANNING
    side_files: ClassVar[Layout] = layout
    status_files: ClassVar[StatusFiles] = status
    handles = (
        *(("BashOutput", "bash_id"), ("KillShell", "shell_id")),
        *(("TaskOutput", "task_id"), ("TaskStop", "task_id")),
    )

    def __init__(self, path: str, shared: Shared) -> None:
        super().__init__(path, shared)
        self._stem = path.rpartition("/")[2].removesuffix(".jsonl")
        self._is_in_side_folder = layout.parent_by_path(path) is not None
        self._threads: dict[str, Thread] = {}
        self._subagents = shared.one(Subagents, shared)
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
        self._early: dict[Thread, dict[str, tuple[Call, Block, Entry]]] = {}
        """Results written before their calls: a stand-in for the call, the block and its record."""
        self._refused: set[str] = set()
        self._command: str | None = None
        """The run of a slash command that the model has had no part in."""
        self._seen: Ids = set()
        self._has_copies = False
        self._plans = defaultdict[Thread, Tasks](Tasks)
        self._titles = Titles(self._threads)

    def forget(self, archive: Archive) -> None:
        self._seen = archive.shelve(self._seen)
        self._tasks = {prompt: call for prompt, call in self._tasks.items() if call.is_open}
        trim(self._responses, self._sidechains, self._titles.awaiting)
        for thread in self._threads.values():
            thread.forget(archive)
        kept = {thread for thread, _ in self._responses}
        self._latest = {thread: last for thread, last in self._latest.items() if thread in kept}

    def recognises(self, record: Record) -> bool:
        """Any program's log may have a `type` and a `sessionId`, so those are not enough."""
        kind = record.get("type")
        if "payload" in record or "specversion" in record or not isinstance(kind, str):
            return False
        if "uuid" in record and "sessionId" in record:
            return "parentUuid" in record or dig(record, "message", "content") is not None
        return (
            _BOOKKEEPING.get(kind) in record
            or record.get("sessionId") == self._stem
            or self._is_in_side_folder
        )

    def decode(self, line: bytes) -> Entry | None:
        record = _decode(line)
        is_chained = record.parent_uuid != "" or record.message.content
        is_ours = record.session_id and is_chained if record.uuid else record.type in _BOOKKEEPING
        return record if is_ours and record.type and "." not in record.type else None

    def translate(self, given: Entry | Record) -> None:
        record: Entry = given if isinstance(given, Entry) else conform(given, Entry)
        kind = record.type
        if kind == "queue-operation":  # the first word of a subagent's end, and at times the last
            self._subagents.notified(words_of(record.content), parse_time(record.timestamp))
        elif kind in TITLES:
            self._titles.take(record, self._seen)
        elif record.uuid and record.session_id and (uuid := self._name(record)) not in self._seen:
            self._seen.add(uuid)
            if uuid is not record.uuid:
                self._seen.add(record.uuid)
            if kind not in ("user", "assistant"):
                self._other(uuid, record)
            elif thread := self._thread(uuid, record):
                read = self._user if kind == "user" else self._assistant
                read(thread, uuid, record)
            if record.uuid in self._titles.awaiting:
                self._titles.reach(record)
            if self._early:
                self._give_up_on_calls()

    def _name(self, record: Entry) -> str:
        """What its events' ids are built on: its `uuid`, or the one of which it is a copy."""
        uuid, session, message = record.uuid, record.session_id, record.message
        if original := record.forked_from and record.forked_from.message_uuid:
            if original != uuid:
                self.shared.claim(uuid, original)  # for a fork of this fork
            return original
        words = message.id or (isinstance(message.content, str) and message.content)
        if words and self._contents.hashes.setdefault(uuid, hash(words)) != hash(words):
            self._apart.add(session)
        self.shared.mention(uuid)
        return f"{session}/{uuid}" if session in self._apart else uuid

    def _thread(self, uuid: str, record: Entry) -> Thread | None:
        """None for history that a fork or a side file has copied from another."""
        main = name = (record.forked_from or record).session_id
        time, is_inline = parse_time(record.timestamp), False
        if record.is_sidechain:
            known = self._sidechains.get(record.parent_uuid or "")
            name = known or f"agent-{record.agent_id or uuid[:17]}"
            if is_inline := not record.agent_id:
                self._sidechains[uuid] = name
        thread = self._threads.get(name)
        reader = thread.identity if thread else identity(name, time or 0)
        # A copy that names its original stands in for it, unless that has been read.
        is_spare = not thread and record.forked_from and uuid in self.shared
        if not name or is_spare or not self.shared.claim(uuid, reader):
            self._has_copies = True
            return None
        if thread is None:
            thread = self._threads[name] = Thread(self.name, name, time or 0, self.shared)
            run = self._threads[main].run if is_inline and main in self._threads else None
            parent = None if name == main else {"session": main} | ({"run": run} if run else {})
            thread.move_to(time, record.timestamp)
            thread.start(record.version, record.cwd, parent, record.git_branch)
            self._titles.tell(name)
            prompt = words_of(record.message.content)
            if is_inline and (call := self._tasks.pop(prompt, None)):
                self._inline[call] = thread
            elif name != main and not is_inline:
                self._subagents.begin((main, prompt), record.agent_id, uuid, thread.time)
        elif record.git_branch != thread.branch and (branch := text(record.git_branch)):
            thread.switch(f"{uuid}/branch", branch)
        thread.move_to(time, record.timestamp)
        return thread

    def _other(self, uuid: str, record: Entry) -> None:
        attachment = record.attachment
        what = record.subtype or attachment.type
        if what not in _SHOWN:
            if record.type == "progress":
                self._subagents.progress(record)
            elif outcomes.is_hooks_refusal(attachment):
                self._refused.add(attachment.call_id)
                for each in self._threads.values():
                    each.correct(attachment.call_id, _refusal)
            if name := self._sidechains.get(record.parent_uuid or ""):
                self._sidechains[uuid] = name
        elif not (thread := self._thread(uuid, record)):
            pass
        elif what == "turn_duration":
            thread.end_run("run.finished", {})
        elif what == "local_command":
            self._command_output(thread, words_of(record.content))
        elif what == "api_error":
            thread.retry(uuid, _retry(record))
        elif what == "compact_boundary":
            thread.emit(uuid, "session.compacted", _compaction(record.compact_metadata))
        elif (words := words_of(attachment.prompt)).startswith(NOTIFICATION):
            self._subagents.notified(words, thread.time)
        else:
            thread.say(uuid, _without_notes(words), is_reply=False)

    def _user(self, thread: Thread, uuid: str, record: Entry) -> None:
        content = record.message.content
        blocks, others = content if isinstance(content, list) else [], []
        for block in blocks:
            if block.type == "tool_result":
                self._result(thread, block, record)
            else:
                others.append(block)
        if blocks and not others:
            return
        words = _without_notes(words_of(others if blocks else content))
        if words.startswith(NOTIFICATION):
            self._subagents.notified(words, thread.time)
        if words.startswith(outcomes.INTERRUPTED):
            thread.end_run("run.cancelled", {"by": "user", "reason": "interrupted"})
        elif len(others) < len(blocks) or record.is_meta or record.is_compact_summary:
            pass
        elif words.startswith(("<command-name>", "<command-message>")):
            thread.start_run(uuid, " ".join(_COMMAND.findall(words)).strip())
            self._command = uuid
        elif words.startswith(_NOT_A_PROMPT):
            self._command_output(thread, words)
        elif words:
            by_agent = record.is_sidechain or words.startswith(NOTIFICATION)
            thread.start_run(uuid, words, "agent" if by_agent else "user")

    def _command_output(self, thread: Thread, words: str) -> None:
        """A command such as /clear ends with its output. One typed in mid-turn ends nothing."""
        if thread.run == self._command and words.startswith("<local-command-stdout>"):
            thread.end_run("run.finished", {})
        elif thread.run == self._command and words.startswith("<local-command-stderr>"):
            message = words.partition(">")[2].removesuffix("</local-command-stderr>")
            thread.end_run("run.failed", {"reason": "command", "error": {"message": message}})

    def _result(self, thread: Thread, block: Block, record: Entry) -> None:
        if not (call_id := block.tool_use_id):
            return
        call = thread.call(call_id)
        parent = record.parent_uuid or ""
        if call and call.is_open:
            self._end_call(thread, call, block, record)
        elif thread.run and parent not in self._seen:
            stand_in = thread.unrequested(f"{record.uuid}/{call_id}", call_id)
            self._early.setdefault(thread, {})[call_id] = stand_in, block, record
        # A side file begins with placeholders for the results that its parent is waiting for.
        elif not (call or (record.is_sidechain and not thread.last_run and self._has_copies)):
            key = self.shared.key(call_id, parent or record.uuid)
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

    def _end_call(self, thread: Thread, call: Call, block: Block, record: Entry) -> None:
        outcome = outcomes.of_result(call, block, record, hook_refused=call.id in self._refused)
        self._refused.discard(call.id)
        self._open_calls.pop(call.key, None)
        task, result = (record.session_id, _prompt(call.arguments)), record.result
        if call.name in TOOLS and outcome.is_done:
            outcome = with_plan(outcome, self._plans[thread].after(call, result))
        # Word of a hook's refusal may follow the result.
        is_sure = outcome.type != "tool.failed" or bool(record.permission_decision)
        thread.end_call(call, outcome, is_sure=is_sure)
        if response := self._latest.get(thread):
            response.has_results = True
        self._subagents.result(thread, call, outcome, result, task)
        if subagent := self._inline.pop(call, None):
            if ending(outcome) == "failed":
                subagent.fail_run(outcome.data["error"]["message"])
            else:
                subagent.end_run("run.finished" if outcome.is_done else "run.cancelled", {})
        if call.name == "StructuredOutput" and outcome.is_done:  # it stands for the last reply
            thread.end_run("run.finished", {})

    def _assistant(self, thread: Thread, uuid: str, record: Entry) -> None:
        message, content, self._command = record.message, record.message.content, None
        if record.is_api_error_message:
            if thread.run is None:
                thread.start_run(uuid, None, "resume")
            thread.fail_run(words_of(content))
            return
        blocks = (
            content if content and isinstance(content, list) else [Block("text", words_of(content))]
        )
        usage = message.usage or Usage()
        message_id, tokens = message.id or uuid, billed(usage, message.model)
        request = record.request_id or record.request_ref
        response = self._responses.get((thread, message_id))
        if not (response and response.goes_on_in(request, thread.last_run, blocks[0], tokens)):
            if thread.run is None and message.model != "<synthetic>":
                thread.start_run(uuid, None, "resume")  # as when a Stop hook makes it go on
            if response:  # so that its successor counts among the latest
                del self._responses[thread, message_id]
            response = Response(self.shared.key(message_id, uuid), request, thread.last_run)
            self._responses[thread, message_id] = response
        self._latest[thread] = response
        for number, block in enumerate(blocks):
            if block.type == "text":
                thread.say(f"{uuid}/{number}", block.text or "", is_reply=True)
            elif block.thinking:
                thread.think(block.thinking)
            elif block.type in CALLS:
                self._use(thread, response, f"{uuid}/{number}" if number else uuid, block)
            elif (call := thread.call(block.tool_use_id)) and call.is_open:
                thread.end_call(call, outcomes.of_server_result(block))
        response.spend(thread, tokens, usage, message.model)
        has_returned = thread.time > self._subagents.returned.get(thread.run, thread.time)
        if blocks[-1].type == "text" and (message.stop_reason == "end_turn" or has_returned):
            thread.end_run("run.finished", {})

    def _use(self, thread: Thread, response: Response, place: str, block: Block) -> None:
        call_id, arguments = block.id, codec.parse(bytes(block.input))
        if not call_id:
            return
        if call_id in response.calls:
            twin = thread.calls.get(call_id)
            if not (twin and twin.is_open) or twin.arguments == arguments:
                return  # the block, written again
        response.calls.add(call_id)
        key = self.shared.key(call_id, place)
        call = thread.request(key, call_id, block.name, arguments)
        if block.type == "tool_use":
            self._open_calls[key] = thread, call
        if call.name == "AskUserQuestion":
            thread.ask_questions(call)
        elif call.name == "ExitPlanMode":
            thread.ask(call, "review", text(dig(arguments, "plan")) or "Go ahead with the plan?")
        elif prompt := _prompt(arguments):
            self._tasks[prompt] = call
        if self._early and (early := self._early.get(thread, {}).pop(call_id, None)):
            thread.time = parse_time(early[2].timestamp) or thread.time
            self._end_call(thread, call, *early[1:])


def _prompt(arguments: object) -> str:
    """Every call is asked for one, and few have one, so this is quicker than `dig`."""
    return text(arguments["prompt"]) if type(arguments) is dict and "prompt" in arguments else ""


def _refusal(failure: Record) -> Outcome:
    return Outcome.denied(text(dig(failure, "error", "message")), by_person=False)


def _compaction(about: object) -> Record:
    before, after = whole(dig(about, "preTokens")), whole(dig(about, "postTokens"))
    return {
        "trigger": text(dig(about, "trigger")) or None,
        "estimated_token_count": before or None,
        REQUEST: {"size": after} if after else None,
    }


def _without_notes(words: str) -> str:
    """The editor and the program put notes for the model before what the person typed."""
    return words[notes.end() :] if (notes := _NOTES.match(words)) else words


def _retry(record: Entry) -> str:
    error = record.error
    paths = ["formatted"], ["error", "error", "message"], ["error", "message"], ["message"]
    said = (text(dig(error, *path)) for path in (*paths, ["cause", "code"], []))
    why = next(filter(None, said), f"API error {whole(dig(error, 'status')) or ''}".strip())
    attempt, most = whole(record.retry_attempt), whole(record.max_retries)
    return f"{why} (attempt {attempt} of {most})" if attempt and most else why
