"""What `--output-format stream-json` prints: one turn, with its tokens only at the end."""

from aep_tui.formats.gemini_cli import outcomes
from aep_tui.formats.gemini_cli.chat import AGENT
from aep_tui.formats.gemini_cli.delegated import Delegated
from aep_tui.formats.registry import Format, register
from aep_tui.formats.shared import Shared
from aep_tui.formats.shelf import Archive
from aep_tui.formats.thread import Call, Outcome, Thread, Tokens
from aep_tui.formats.values import text, whole
from aep_tui.protocol.event import Record, dig, parse_time

_MARKS = {
    "init": "session_id",
    "message": "role",
    "tool_use": "tool_id",
    "tool_result": "tool_id",
    "error": "severity",
    "result": "status",
}
"""Other agents' streams have these types too, but not with these keys beside a `timestamp`."""


@register
class GeminiStream(Format):
    name, title = f"{AGENT}-stream", "Gemini CLI"
    printed_by = "gemini --output-format stream-json -p"

    def __init__(self, path: str, shared: Shared) -> None:
        super().__init__(path, shared)
        self._thread: Thread | None = None
        self._began = 0.0
        self._reply: list[str] = []
        self._error = ""
        self._doubtful: list[tuple[Call, Outcome, float]] = []
        """Commands that seem to have completed, and when. A chat, if one is read, knows better."""

    def recognises(self, record: Record) -> bool:
        kind = record.get("type")
        if not (isinstance(kind, str) and _MARKS.get(kind) in record and "timestamp" in record):
            return False
        return bool(self._thread) or kind == "init" or "tool_id" in record

    def translate(self, record: Record) -> None:
        kind, stamp = record["type"], record["timestamp"]
        if self._reply and not (kind == "message" and record["role"] == "assistant"):
            self._say()
        if kind in ("init", "tool_use", "result"):
            self.close()
        if kind == "init" or not self._thread:
            self._thread = self._begin(record)
        thread = self._thread
        thread.move_to(parse_time(stamp), stamp)
        if kind == "init":
            return
        is_prompt = kind == "message" and record["role"] == "user"
        if is_prompt or not thread.last_run:
            prompt = text(record.get("content")) if is_prompt else None
            thread.start_run(f"{thread.name}/{text(stamp)}", prompt)
            self._began, self._error = thread.time, ""
        if kind == "tool_use":
            call_id, name = text(record["tool_id"]), text(record.get("tool_name"))
            key = f"{thread.last_run}/{thread.call_count}/{call_id}"
            thread.request(key, call_id, name, record.get("parameters"))
        elif kind == "tool_result":
            self._end_call(thread, record)
        elif kind == "result":
            self._end(thread, record)
        elif kind == "error":
            self._error = text(record.get("message"))
            warning = {"message": self._error}
            thread.emit(f"{thread.last_run}/{text(stamp)}/warning", "progress.status", warning)
        elif record["role"] == "assistant":
            self._reply.append(text(record.get("content")))

    def close(self) -> None:
        while self._thread and self._doubtful:
            call, outcome, self._thread.time = self._doubtful.pop(0)
            self._thread.end_call(call, outcome)

    def forget(self, archive: Archive) -> None:
        if self._thread:
            self._thread.forget(archive)

    def _begin(self, record: Record) -> Thread:
        if self._thread:
            self._thread.leave_run(is_finished=False)
        # Without its first line, as after `tail`, a stream does not say what it is called.
        name = text(record.get("session_id")) or f"stream-{text(record['timestamp'])}"
        began = parse_time(record["timestamp"]) or 0
        thread = Thread(AGENT, name, began, self.shared, is_stream=True)
        thread.model = text(record.get("model")) or None
        thread.start(None, None, None)
        return thread

    def _say(self) -> None:
        """A reply comes in pieces, and is whole once anything else follows."""
        if thread := self._thread:
            key = f"{thread.last_run}/{thread.call_count}/{thread.time}/reply"
            thread.say(key, "".join(self._reply), is_reply=True)
        self._reply.clear()

    def _end_call(self, thread: Thread, result: Record) -> None:
        call_id = text(result["tool_id"])
        call = thread.call(call_id) or thread.unrequested(f"{thread.last_run}/{call_id}", call_id)
        if call.is_open:
            outcome = outcomes.of_stream(call.name, call.arguments, result)
            if call.name == outcomes.SHELL and outcome.is_done and thread.teller.has_transcript:
                self._doubtful.append((call, outcome, thread.time))
            else:
                thread.end_call(call, outcome)

    def _end(self, thread: Thread, result: Record) -> None:
        stats = result.get("stats")
        if self.shared.one(Delegated).may_total(thread.name, self._began, thread.time):
            models = dig(stats, "models")
            each = models.items() if isinstance(models, dict) and models else [(None, stats)]
            spent = [(_tokens(used), model or thread.model) for model, used in each]
            for tokens, model in sorted(spent, key=lambda one: one[0]):  # the main one is last
                thread.spend(f"{thread.last_run}/usage/{model}", tokens, model)
        if result["status"] == "success":
            thread.end_run("run.finished", {})
        elif dig(result, "error", "type") == "FatalCancellationError":
            thread.end_run("run.cancelled", {"by": "user", "reason": "interrupted"})
        else:
            thread.fail_run(text(dig(result, "error", "message")) or self._error or "failed")


def _tokens(used: object) -> Tokens:
    """Thoughts are paid for as output, but are counted only in the total."""
    given, made, total, cached = (
        whole(dig(used, key)) for key in ("input_tokens", "output_tokens", "total_tokens", "cached")
    )
    return given, max(made, total - given) if given else made, cached, 0
