"""What a parent's records say of its subagents, whose own files may never mark their end."""

import re

from aep_tui.adapters.thread import Call, Outcome, Thread
from aep_tui.adapters.values import text
from aep_tui.protocol.event import Record, dig

NOTIFICATION = "<task-notification>"

_REPORT = re.compile(r"<task-id>([^<]*)</task-id>.*?<status>([^<]*)</status>", re.DOTALL)
_ENDINGS = {
    "completed": "completed",
    "failed": "failed",
    "killed": "cancelled",
    "stopped": "cancelled",
}


class Subagents:
    def __init__(self) -> None:
        self._running: dict[str, tuple[Thread, Call, Record]] = {}
        self._by_call: dict[str, str] = {}

    def progress(self, record: Record) -> None:
        """The result of a call that failed does not name its subagent, but these records may."""
        if agent_id := text(dig(record, "data", "agentId")):
            self._by_call[text(record.get("parentToolUseID"))] = agent_id

    def result(self, thread: Thread, call: Call, outcome: Outcome, extra: object) -> None:
        known = self._by_call.pop(call.id, "")
        if call.name == "TaskStop" and outcome.is_done:
            self._stop(text(dig(extra, "task_id")), "killed", thread.time)
        elif call.name == "TaskOutput":
            task = dig(extra, "task")
            self._stop(text(dig(task, "task_id")), text(dig(task, "status")), thread.time)
        elif agent_id := text(dig(extra, "agentId")) or known:
            about = {
                "child": {"session": f"agent-{agent_id}"},
                "agent_type": text(dig(extra, "agentType")) or None,
            }
            self._running[agent_id] = thread, call, about
            now, thread.time = thread.time, call.time  # only its result says which subagent it was
            thread.emit(f"{call.key}/delegated", "delegation.subagent.started", about, run=call.run)
            thread.time = now
            if dig(extra, "status") != "async_launched":
                self._stop(agent_id, ending(outcome), now)

    def notified(self, words: str, time: float | None) -> None:
        for notification in words.split(NOTIFICATION)[1:]:
            if report := _REPORT.match(notification.lstrip()):
                self._stop(report[1], report[2], time)

    def _stop(self, agent_id: str, status: str, time: float | None) -> None:
        if status in _ENDINGS and agent_id in self._running:
            thread, call, about = self._running.pop(agent_id)
            thread.time, stopped = time or thread.time, about | {"status": _ENDINGS[status]}
            thread.emit(
                f"{call.key}/returned", "delegation.subagent.stopped", stopped, run=call.run
            )


def ending(outcome: Outcome) -> str:
    """What became of a subagent whose call ended so."""
    if outcome.is_done:
        return "completed"
    message = dig(outcome.data, "error", "message")
    return "failed" if message not in (None, "interrupted") else "killed"
