"""A session's permissions and questions, and what became of each."""

from collections.abc import Collection

from aep_tui.formats.opencode import asking
from aep_tui.formats.opencode.calls import INTERRUPTED
from aep_tui.formats.opencode.placing import PlacedThread
from aep_tui.formats.thread import Call, Outcome
from aep_tui.formats.values import text
from aep_tui.protocol.commands import AGENT
from aep_tui.protocol.event import Record, dig


class Requests:
    def __init__(self, thread: PlacedThread) -> None:
        self._thread = thread
        self._open: dict[str, tuple[Record, str | None]] = {}
        """Each with its run."""
        self._following: dict[str, tuple[object, Record, str]] = {}
        """Those that an answer to another settles too: its option, its way, and its cause."""
        self._doubtful: set[str] = set()
        """Those to which an answer of ours may have got through."""
        self._early: dict[str, Record] = {}
        """OpenCode may ask before it has written down the call, which the card must show."""

    def ask(self, request: Record, *, can_wait: bool = False) -> None:
        name, thread = text(request.get("id")), self._thread
        key, call = _key(request), thread.calls.get(text(dig(request, "tool", "callID")))
        call = call if call and call.key == key else None
        self._early.pop(name, None)
        if name in thread.event_ids or (call and not call.is_open):
            return
        if key and can_wait and not call:
            self._early[name] = request
            return
        thread.at(round(call.time * 1000) if call else 0, name)
        self._open[name] = request, thread.run
        subject = text(request.get("permission")) or None
        cause = f"{key}/request" if key and subject else None  # a question says it all itself
        data = asking.card(request, call and call.arguments)
        thread.emit(name, "attention.requested", data, subject=subject, cause=cause)

    def called(self) -> None:
        for request in list(self._early.values()):
            self.ask(request, can_wait=True)

    def replied(self, told: Record) -> None:
        if (name := text(told.get("requestID"))) in self._early:
            self.ask(self._early[name])
        if name in self._open:
            answer = asking.answer_in(self._open[name][0], told)
            option, way, cause = self._following.get(name, (None, {}, name))
            if option != answer["option"]:
                way, cause = {} if name in self._doubtful else {"via": "oob"}, name
            self._answered(name, answer, way, cause)

    def commanded(self, told: Record) -> None:
        """What the server said to a command of ours."""
        command, name, thread = text(told.get("command")), text(told.get("request")), self._thread
        thread.at(thread.near, name)
        if told.get("reason"):
            refusal = {"reason": told["reason"], "detail": told.get("detail")}
            thread.emit(f"{command}/ack", "control.rejected", refusal, None, cause=command)
        elif told.get("is_doubtful"):
            self._doubtful.add(name)
        else:
            thread.emit(f"{command}/ack", "control.accepted", {}, None, cause=command)
            if name in self._open and isinstance(answer := told.get("answer"), dict):
                self._answered(name, answer, {"via": "control", "by": AGENT}, command)

    def outlived(self, call: Call, outcome: Outcome) -> None:
        """A call that is cancelled takes its request with it, and nothing says so."""
        if self._open:
            others = [name for name, (one, _) in self._open.items() if _key(one) != call.key]
            was_stopped = dig(outcome.data, "error", "message") == INTERRUPTED
            self.keep_only(others, "dismissed" if was_stopped else "answered")

    def keep_only(self, waiting: Collection[object], resolution: str) -> None:
        for name in [name for name in self._open if name not in waiting]:
            self._thread.at(now := self._thread.now, name)
            self._close(name, resolution)
            self._thread.at(now)

    def _answered(self, name: str, answer: Record, way: Record, cause: str) -> None:
        (request, run), thread, option = self._open[name], self._thread, answer.get("option")
        thread.at(thread.near, name)
        data = {"answer": answer} | way
        thread.emit(f"{name}/answered", "attention.answered", data, run, name, cause)
        self._close(name, "answered")
        for other, (waiting, _) in self._open.items():
            if asking.settles(request, option, waiting):
                self._following.setdefault(other, (option, way, cause if cause != name else other))

    def _close(self, name: str, resolution: str) -> None:
        _, run = self._open.pop(name)
        self._following.pop(name, None)
        self._doubtful.discard(name)
        data = {"resolution": resolution}
        self._thread.emit(f"{name}/resolved", "attention.resolved", data, run, name, name)


def _key(request: Record) -> str | None:
    """Of the call that it is about."""
    message, call = (text(dig(request, "tool", name)) for name in ("messageID", "callID"))
    return f"{message}/{call}" if call else None
