"""What a parent's records say of its subagents, whose own files may never mark their end."""

import re

from aep_tui.formats.claude_code.records import Details, Entry
from aep_tui.formats.shared import Forgetful, Shared
from aep_tui.formats.shelf import Archive, Ids, trim
from aep_tui.formats.thread import Call, Outcome, Thread
from aep_tui.formats.values import text
from aep_tui.protocol.event import Record, dig

NOTIFICATION = "<task-notification>"

_REPORT = re.compile(r"<task-id>([^<]*)</task-id>.*?<status>([^<]*)</status>", re.DOTALL)
ENDINGS = {
    "completed": "completed",
    "failed": "failed",
    "killed": "cancelled",
    "stopped": "cancelled",
}

Task = tuple[str, str]
"""The main session, and the prompt that a subagent was given."""


class Subagents(Forgetful):
    def __init__(self, shared: Shared) -> None:
        self._mention = shared.mention
        self._running: dict[str, tuple[Thread, Call, Record]] = {}
        self._by_call: dict[str, str] = {}
        self._linked: Ids = set()
        self.returned: dict[str | None, float] = {}
        """When a run's result was given, though its last reply may be stamped later."""
        # Where no record names a call's subagent, its prompt does. Either may be read first.
        self._begun: dict[Task, dict[str, float]] = {}
        self._ended: dict[Task, list[tuple[Thread, Call, float, str]]] = {}

    def forget(self, archive: Archive) -> None:
        self._linked = archive.shelve(self._linked)
        trim(self._by_call, self.returned, self._begun, self._ended)

    def begin(self, task: Task, agent_id: str, run: str, time: float) -> None:
        if agent_id in self._linked:
            return
        for ended in self._ended.get(task, ()):
            thread, call, until, status = ended
            if call.time <= time <= until:
                self._ended[task].remove(ended)
                self._link(thread, call, agent_id)
                self._stop(agent_id, status, until)
                if status == "completed":
                    self.returned[run] = until
                return
        self._begun.setdefault(task, {})[agent_id] = time

    def progress(self, record: Entry) -> None:
        """The result of a call that failed does not name its subagent, but these records may."""
        if record.data.agent_id:
            self._by_call[record.parent_call_id] = record.data.agent_id

    def result(
        self, thread: Thread, call: Call, outcome: Outcome, extra: Details, task: Task
    ) -> None:
        known, now = self._by_call.pop(call.id, ""), thread.time
        if delegates := call.name in ("Agent", "Task"):
            self._mention(task[0])
            begun = self._begun.get(task, {}).items()
            fitting = (name for name, time in begun if call.time <= time <= now)
            known = known or next((name for name in fitting if name not in self._linked), "")
        if call.name == "TaskStop" and outcome.is_done:
            self._stop(text(extra.task_id), "killed", now)
        elif call.name == "TaskOutput":
            self._stop(text(dig(extra.task, "task_id")), text(dig(extra.task, "status")), now)
        elif agent_id := extra.agent_id or known:
            self._link(thread, call, agent_id, extra.agent_type)
            if extra.status != "async_launched":
                self._stop(agent_id, ending(outcome), now)
        elif delegates:
            self._ended.setdefault(task, []).append((thread, call, now, ending(outcome)))

    def _link(self, thread: Thread, call: Call, agent_id: str, agent_type: str = "") -> None:
        about = {"child": {"session": f"agent-{agent_id}"}, "agent_type": agent_type or None}
        self._linked.add(agent_id)
        self._running[agent_id] = thread, call, about
        now, thread.time = thread.time, call.time
        thread.emit(f"{call.key}/delegated", "delegation.subagent.started", about, run=call.run)
        thread.time = now

    def notified(self, words: str, time: float | None) -> None:
        for notification in words.split(NOTIFICATION)[1:]:
            if report := _REPORT.match(notification.lstrip()):
                self._stop(report[1], report[2], time)

    def _stop(self, agent_id: str, status: str, time: float | None) -> None:
        if agent_id not in self._linked:  # another file may have begun it
            self._mention(f"agent-{agent_id}")
        if status in ENDINGS and agent_id in self._running:
            thread, call, about = self._running.pop(agent_id)
            thread.time, stopped = time or thread.time, about | {"status": ENDINGS[status]}
            thread.emit(
                f"{call.key}/returned", "delegation.subagent.stopped", stopped, run=call.run
            )


def ending(outcome: Outcome) -> str:
    """What became of a subagent whose call ended so."""
    if outcome.is_done:
        return "completed"
    message = dig(outcome.data, "error", "message")
    return "failed" if message not in (None, "interrupted") else "killed"
