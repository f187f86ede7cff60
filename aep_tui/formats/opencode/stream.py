"""The lines of `opencode run --format json`, and those in which the feed passes on a server's."""

from aep_tui.formats.opencode.calls import PLANNING
from aep_tui.formats.opencode.conversation import Conversation
from aep_tui.formats.opencode.placing import PlacedThread
from aep_tui.formats.registry import Format, register
from aep_tui.formats.shared import Shared
from aep_tui.formats.shelf import Archive
from aep_tui.formats.values import objects, text, whole
from aep_tui.protocol.event import Record, dig

_LATEST = 2**41
"""In milliseconds. A position must fit in a JSON number."""


def passed_on(kind: str, session: str, time: int, **told: object) -> Record:
    """In the shape of a line of the stream."""
    return {"type": kind, "sessionID": session, "timestamp": time, "server": told}


@register
class OpenCode(Format):
    name, title = "opencode", "OpenCode"
    printed_by = "opencode run --format json"
    planning = PLANNING

    def __init__(self, path: str, shared: Shared) -> None:
        super().__init__(path, shared)
        self._conversations: dict[str, Conversation] = {}
        self._time = 0

    def recognises(self, record: Record) -> bool:
        return (
            type(record.get("sessionID")) is str
            and "timestamp" in record
            and ("part" in record or "server" in record or record.get("type") == "error")
        )

    def forget(self, archive: Archive) -> None:
        for conversation in self._conversations.values():
            conversation.thread.forget(archive)

    def translate(self, record: Record) -> None:
        name, told = record["sessionID"], record.get("server")
        if 0 < (time := whole(record["timestamp"])) < _LATEST:
            self._time = time
        if (conversation := self._conversations.get(name)) is None:
            thread = PlacedThread(self.name, name, self._time, self.shared)
            conversation = self._conversations[name] = Conversation(thread, dig(told, "info"))
        conversation.thread.near = self._time
        if isinstance(part := record.get("part"), dict):
            conversation.part(part)
        elif isinstance(told, dict):
            _hear(conversation, record.get("type"), told)
        elif record.get("type") == "error":
            conversation.error(record.get("error"))


def _hear(conversation: Conversation, kind: object, told: Record) -> None:
    thread, requests = conversation.thread, conversation.requests
    match kind, told:
        case "session", {"info": info}:
            conversation.describe(info)
        case "message", {"info": dict(info)}:
            conversation.message(info, objects(told.get("parts")))
        case "part", {"part": dict(part)}:
            conversation.part(part)
        case "asked", {"request": dict(request)}:
            requests.ask(request, can_wait=told.get("can_wait") is True)
        case "replied", {"reply": dict(reply)}:
            requests.replied(reply)
        case "commanded", _:
            requests.commanded(told)
        case "waiting", {"requests": list(names)}:
            thread.at(thread.near)
            requests.keep_only(names, "answered" if told.get("is_busy") else "dismissed")
        case "retry", _:
            thread.at(thread.near)
            thread.retry(f"{thread.name}/retry/{thread.near}", text(told.get("message")))
        case "stopped", _:
            conversation.stop()
