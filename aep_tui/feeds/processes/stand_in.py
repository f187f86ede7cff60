"""A request for an agent that is blocked at its own terminal, where no hook has made one.

It is an emitter of its own, as a hook is, so it is queued, placed and recorded as a hook's prompt.
"""

import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from aep_tui.feeds.intake import Intake
from aep_tui.formats.registry import Doing, Status
from aep_tui.formats.shared import Shared
from aep_tui.model.journal import NEVER
from aep_tui.model.reading.headline import Headline
from aep_tui.model.reading.history import History
from aep_tui.model.reading.rows import rows_of
from aep_tui.model.session import Kind, Session
from aep_tui.model.signs import Sign
from aep_tui.protocol import codec
from aep_tui.protocol.emit import SessionWriter
from aep_tui.protocol.event import CALL_FOUND, PROMPT_MARK, Event, Record, dig, format_time
from aep_tui.protocol.servers import server_of

_PATIENCE_SECONDS = 1.5
"""How long a hook may take to start, and a transcript to catch up."""
_MARK = f"{PROMPT_MARK}terminal-"
_PROMPT = "To answer here, add a hook: aep-tui hook --print-config {}"
"""One line at 80 columns, which leaves room for the call."""


class _Call(NamedTuple):
    session: Session
    request: Event
    head: int
    time: float


class _Card(NamedTuple):
    writer: SessionWriter
    since: float
    call: _Call | None


class StandIn:
    def __init__(self, intake: Intake, agent: str, source: str) -> None:
        """`source` is that of the agent's transcripts."""
        self._intake, self._store = intake, intake.store
        self._agent, self._source = agent, source
        self._cards: dict[str, _Card] = {}

    def review(self, blocked: Mapping[str, Status]) -> None:
        for name in {*self._cards, *blocked}:
            status, card = blocked.get(name), self._cards.get(name)
            family = self._intake.signs.family([(self._source, name)])
            calls = list(self._open_calls(family))
            is_asked = status is not None and self._is_asked(status, family)
            if card is None:
                is_due = status is not None and time.time() > status.since + _PATIENCE_SECONDS
                if status and is_due and not is_asked and any(s.events for s in family):
                    self._open(status, self._likeliest(calls, status.since))
            elif is_asked or not status or status.since != card.since or _has_ended(card, calls):
                is_dead = self._intake.signs.processes[self._source, name].sign is Sign.DEAD
                self._close(self._cards.pop(name), is_answered=not (is_asked or is_dead))

    def _open_calls(self, family: set[Session]) -> Iterator[_Call]:
        history = History(self._store)
        for session in family:
            for run in rows_of(history, session).runs[-1:]:
                if run.end is None:
                    for head in (head for head, end, _ in run.calls() if end is None):
                        request = self._store.journal.event(head)
                        yield _Call(session, request, head, request.timestamp or 0)

    def _likeliest(self, calls: list[_Call], since: float) -> list[_Call]:
        """The agent does not say which call it asks about. A session's own are asked in order."""
        history = History(self._store)
        subagents = {call.session for call in calls if call.session.names_a_parent}
        runs = (run for subagent in subagents for run in rows_of(history, subagent).runs)
        tasks = [self._data(run.events[0], "prompt") for run in runs if run.start]
        own = [call for call in calls if not self._has_delegated(call, tasks)]
        firsts = {call.session: call for call in reversed(own)}.values()
        fresh = [call for call in firsts if since - _PATIENCE_SECONDS < call.time <= since]
        return fresh if len(fresh) == 1 else sorted(firsts, key=lambda call: call.time)

    def _has_delegated(self, call: _Call, tasks: list[object]) -> bool:
        """Such a call stays open while its subagent works."""
        return (task := self._data(call.head, "args", "prompt")) is not None and task in tasks

    def _data(self, index: int, *path: str) -> object:
        return dig(self._store.journal.record(index), "data", *path)

    def _is_asked(self, status: Status, family: set[Session]) -> bool:
        """By a transcript, or by a hook, though that may since have left it to the terminal."""
        if any(r.waits(NEVER) and not s.is_cut_off(r) for s in family for r in s.requests.values()):
            return True
        names = {status.session, *(session.name for session in family)}
        for hook in self._store.commands_and_prompts:
            is_hook = hook.kind is Kind.PROMPT and _MARK not in hook.source
            is_recent = not hook.has_ended or (hook.last_time or 0) > status.since - 1
            if is_hook and is_recent and hook.agent == self._agent and not server_of(hook.source):
                # A new subagent's hook may come before its transcript.
                known = self._store.named_beside(hook.name, hook.source) or self._is_a_process(
                    hook.name
                )
                if hook.name in names or not known:
                    return True
        return False

    def _is_a_process(self, name: str) -> bool:
        return (self._source, name) in self._intake.signs.processes

    def _open(self, status: Status, calls: list[_Call]) -> None:
        call = calls[0] if len(calls) == 1 else None
        writer = SessionWriter("", self._agent, call.session.name if call else status.session)
        # Viewers that share a recording give it the same name, so it is written once.
        wait = f"{status.process.pid}-{status.since * 1000:.0f}"
        writer.source = f"{self._source}{_MARK}{wait}{f'-{call.request.id}' if call else ''}"
        self._cards[status.session] = _Card(writer, status.since, call)
        request = {
            "kind": "permission" if status.doing is Doing.PERMISSION else "input",
            "prompt": _PROMPT.format(self._agent),
            "context": self._context(calls),
            "respond_via": ["oob"],
        }
        at, tool = format_time(status.since), call.request.tool_name if call else None
        events = [
            writer.event("session.started", at, {"label": status.detail, "cwd": status.cwd}),
            writer.event("attention.requested", at, request, subject=tool, severity="notice"),
        ]
        if call:
            now = format_time(time.time())  # or the card's clock would be taken to be slow
            events.append(
                writer.event(CALL_FOUND, now, {}, cause=call.request.id, severity="debug")
            )
        self._emit(events, is_news=status.since > self._intake.signs.began)

    def _context(self, calls: list[_Call]) -> object:
        journal = self._store.journal
        if len(calls) == 1:
            return self._data(calls[0].head, "args")
        lines = [
            f"{c.request.tool_name} {Headline.of(journal.line(c.head)).summary}" for c in calls
        ]
        return {"one of these": "\n".join(lines)} if lines else None

    def _close(self, card: _Card, *, is_answered: bool) -> None:
        writer, now = card.writer, format_time(time.time())
        said: list[tuple[str, Record]] = [
            *[("attention.answered", {"answer": {}, "via": "oob"})] * is_answered,
            ("attention.resolved", {"resolution": "answered" if is_answered else "dismissed"}),
        ]
        events = [
            writer.event(kind, now, data, subject=f"{writer.session}.1") for kind, data in said
        ]
        self._emit([*events, writer.event("session.ended", now, {"reason": "normal"})])

    def _emit(self, events: list[Record], *, is_news: bool = True) -> None:
        name, intake = f"{self._agent}'s terminal", self._intake
        stream = intake.open(name) if is_news else intake.open_past(name, Shared())
        stream.push(b"".join(codec.encode(event) + b"\n" for event in events))


def _has_ended(card: _Card, calls: list[_Call]) -> bool:
    """Prompts can follow one another with no change of status between them."""
    ids = [call.request.id for call in calls]
    return bool(card.call and ids and card.call.request.id not in ids)
