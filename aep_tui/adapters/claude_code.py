"""Claude Code's transcripts, as written by versions 1.0.108 to 2.1.148."""

import re

from aep_tui.adapters.thread import Thread, text, whole
from aep_tui.protocol.event import Record, dig, parse_time

AGENT = "claude-code"

_BOOKKEEPING_KEYS = {"sessionId", "leafUuid", "messageId"}
_NOT_A_PROMPT = ("<local-command-", "<bash-", "<system-reminder>")
_COMMAND = re.compile(r"<command-(?:name|args)>([^<]*)</command-")
# Anchored, so that a command whose output merely mentions approval has still failed.
_REFUSED_BY_PERSON = re.compile(r"The user doesn't want to|User rejected|Denied in aep-tui")
_REFUSED_BY_POLICY = re.compile(
    r"Claude requested permissions to |Permission (to use|for this action) "
    r"|This (Bash )?command [^\n]{0,200}requires? approval|[^\n]{0,300} was blocked\. For security"
)


class ClaudeCode:
    def __init__(self) -> None:
        self._out: list[Record] = []
        self._threads: dict[str, Thread] = {}
        self._sidechains: dict[str, Thread] = {}
        """Version 1 tells its subagents apart only by `parentUuid`: their threads, by `uuid`."""
        self._tasks: dict[str, str] = {}
        """The call that gave each prompt to a subagent."""
        self._subagents: dict[str, Thread] = {}
        """Version 1's subagents, by that call."""
        self._usage: dict[str, tuple[int, ...]] = {}
        self._seen: set[str] = set()

    def recognises(self, record: Record) -> bool:
        return "type" in record and not _BOOKKEEPING_KEYS.isdisjoint(record)

    def translate(self, record: Record) -> list[Record]:
        uuid, kind = text(record.get("uuid")), record["type"]
        if uuid and text(record.get("sessionId")) and uuid not in self._seen:
            self._seen.add(uuid)
            if kind == "user":
                self._user(self._thread(record), uuid, record)
            elif kind == "assistant":
                self._assistant(self._thread(record), uuid, record)
            elif record.get("subtype") == "turn_duration":
                self._thread(record).end_run("run.finished", {})
            elif record.get("subtype") == "compact_boundary":
                trigger, tokens = (
                    dig(record, "compactMetadata", k) for k in ("trigger", "preTokens")
                )
                compacted = {
                    "trigger": text(trigger) or None,
                    "estimated_token_count": whole(tokens) or None,
                }
                self._thread(record).emit(uuid, "session.compacted", compacted)
            elif dig(record, "attachment", "type") == "queued_command":
                self._thread(record).say(
                    uuid, text(dig(record, "attachment", "prompt")), is_reply=False
                )
            elif thread := self._sidechains.get(text(record.get("parentUuid"))):
                self._sidechains[uuid] = thread
        events, self._out[:] = self._out[:], []
        return events

    def _thread(self, record: Record) -> Thread:
        main = name = text(record["sessionId"])
        time, uuid = parse_time(record.get("timestamp")), text(record["uuid"])
        agent_id, is_inline = text(record.get("agentId")), False
        if record.get("isSidechain"):
            is_inline = not agent_id
            known = self._sidechains.get(text(record.get("parentUuid")))
            name = known.name if known else f"agent-{agent_id or uuid[:17]}"
        if (thread := self._threads.get(name)) is None:
            thread = self._threads[name] = Thread(AGENT, name, time or 0, self._out)
            run = self._threads[main].run if is_inline and main in self._threads else None
            parent = {"session": main} | ({"run": run} if run else {})
            thread.start(record.get("version"), record.get("cwd"), None if name == main else parent)
            if is_inline and (
                call := self._tasks.pop(text(dig(record, "message", "content")), None)
            ):
                self._subagents[call] = thread
        if is_inline:
            self._sidechains[uuid] = thread
        thread.time = time or thread.time
        return thread

    def _user(self, thread: Thread, uuid: str, record: Record) -> None:
        content = dig(record, "message", "content")
        results = [block for block in _blocks(content) if block.get("type") == "tool_result"]
        for block in results:
            self._result(thread, block, record.get("toolUseResult"))
        words = text([b for b in _blocks(content) if b.get("type") != "tool_result"] or content)
        if words.startswith("[Request interrupted by user"):
            thread.end_run("run.cancelled", {"by": "user", "reason": "interrupted"})
        elif words.startswith("<local-command-std"):  # the output of a command such as /clear
            thread.end_run("run.finished", {})
        elif results or record.get("isMeta") or record.get("isCompactSummary"):
            pass
        elif words.startswith(("<command-name>", "<command-message>")):
            thread.start_run(uuid, " ".join(_COMMAND.findall(words)).strip())
        elif not words.startswith(_NOT_A_PROMPT):
            by_agent = record.get("isSidechain") or words.startswith("<task-notification>")
            thread.start_run(uuid, words, "agent" if by_agent else "user")

    def _result(self, thread: Thread, block: Record, extra: object) -> None:
        call_id, said = text(block.get("tool_use_id")), text(block.get("content"))
        if not call_id:
            return
        if not block.get("is_error"):
            thread.end_call(call_id, "tool.completed", {"result": said})
        elif (by_person := _REFUSED_BY_PERSON.match(said)) or _REFUSED_BY_POLICY.match(said):
            by = "user_setting" if by_person else "policy"
            thread.end_call(call_id, "tool.denied", {"by": by, "rule": said})
        else:
            message = said.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
            thread.end_call(call_id, "tool.failed", {"error": {"message": message}})
        if subagent := self._subagents.pop(call_id, None):
            subagent.end_run("run.finished", {})
        if (agent_id := text(dig(extra, "agentId"))) and (call := thread.calls.get(call_id)):
            about = {
                "child": {"session": f"agent-{agent_id}"},
                "agent_type": text(dig(extra, "agentType")) or None,
            }
            now, thread.time = thread.time, call.time  # only its result says which subagent it was
            thread.emit(f"{call_id}/delegated", "delegation.subagent.started", about, run=call.run)
            thread.time = now
            if dig(extra, "status") != "async_launched":
                thread.emit(
                    f"{call_id}/returned", "delegation.subagent.stopped", about, run=call.run
                )

    def _assistant(self, thread: Thread, uuid: str, record: Record) -> None:
        message = record.get("message")
        content, message_id = dig(message, "content"), text(dig(message, "id")) or uuid
        is_synthetic = dig(message, "model") == "<synthetic>" and not record.get(
            "isApiErrorMessage"
        )
        if thread.run is None and message_id not in self._usage and not is_synthetic:
            thread.start_run(uuid, None, "resume")  # as when a Stop hook makes it go on
        if record.get("isApiErrorMessage"):
            thread.end_run(
                "run.failed", {"reason": "api_error", "error": {"message": text(content)}}
            )
            return
        blocks = _blocks(content) or [{"type": "text", "text": text(content)}]
        for number, block in enumerate(blocks):
            if block.get("type") == "text":
                thread.say(f"{uuid}/{number}", text(block.get("text")), is_reply=True)
            elif block.get("type") == "tool_use" and (call_id := text(block.get("id"))):
                thread.request(call_id, text(block.get("name")), block.get("input"))
                if prompt := text(dig(block, "input", "prompt")):
                    self._tasks[prompt] = call_id
        self._spend(thread, message_id, dig(message, "usage"))
        if dig(message, "stop_reason") == "end_turn" and blocks[-1].get("type") == "text":
            thread.end_run("run.finished", {})

    def _spend(self, thread: Thread, message_id: str, usage: object) -> None:
        """Each record of a response repeats its usage so far, so only the growth is new."""
        keys = (
            "input_tokens",
            "output_tokens",
            "cache_read_input_tokens",
            "cache_creation_input_tokens",
        )
        fresh, output, read, written = (whole(dig(usage, key)) for key in keys)
        now, before = (fresh + read + written, output, read, written), self._usage.get(message_id)
        if before is None or output > before[1]:
            self._usage[message_id] = now
            growth = (max(a - b, 0) for a, b in zip(now, before or (0, 0, 0, 0), strict=True))
            thread.spend(f"{message_id}/usage/{output}", tuple(growth))


def _blocks(content: object) -> list[Record]:
    return (
        [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    )
