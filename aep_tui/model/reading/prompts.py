"""A permission hook's prompts, each placed on the call that it is about.

A hook is an emitter of its own, since only the transcript may number its session's events. It uses
that session's name, and says which call it found there.
"""

from typing import NamedTuple

from aep_tui.model.reading.hierarchy import Hierarchy
from aep_tui.model.session import Kind, Session
from aep_tui.model.storage.run import StoredRequest, StoredRun
from aep_tui.model.store import Store
from aep_tui.protocol.event import CALL_FOUND

DECIDING = ("allow", "always_allow", "answer", "deny")
"""The options that decide a prompt, rather than leave it to the agent's terminal."""


class Prompt(NamedTuple):
    hook: Session
    request: StoredRequest
    host: Session | None
    """The agent's own session, unless its transcript is not being read."""
    call: tuple[StoredRun, int] | None


class Prompts:
    """Make a new one whenever the store or the moment changes."""

    def __init__(self, store: Store, hierarchy: Hierarchy, upto: int) -> None:
        self._store = store
        self._hierarchy = hierarchy
        self._upto = upto
        self._by_name: dict[str, dict[Session, Prompt]] = {}

    def of(self, hook: Session) -> Prompt | None:
        return self._named(hook.name).get(hook) if hook.kind is Kind.PROMPT else None

    def host(self, session: Session) -> Session:
        """The session that a hook speaks for. Any other speaks for itself."""
        prompt = self.of(session)
        return (prompt and prompt.host) or session

    def within(self, host: Session) -> list[Prompt]:
        return [prompt for prompt in self._named(host.name).values() if prompt.host is host]

    def _named(self, name: str) -> dict[Session, Prompt]:
        if name not in self._by_name:
            self._by_name[name] = {
                hook: self._place(hook, request)
                for hook in self._store.named(name, Kind.PROMPT)
                for request in hook.timeline.requests.values()
                if request.asked < self._upto
            }
        return self._by_name[name]

    def _place(self, hook: Session, request: StoredRequest) -> Prompt:
        journal, upto = self._store.journal, self._upto
        said = (journal.event(index) for index in reversed(hook.timeline.rowless) if index < upto)
        call_id = next((event.cause for event in said if event.type == CALL_FOUND), None)
        host = self._hierarchy.choose(hook.name, hook.source, call_id)
        index = self._store.index_of(host.source, call_id) if host and call_id else None
        if host is None or index is None or index >= upto:
            return Prompt(hook, request, host, None)
        timeline = host.timeline_at(upto, journal)
        run = timeline.runs.get(journal.event(index).run, timeline.own)
        slot = run.slot_of(index)
        return Prompt(hook, request, host, None if slot is None else (run, slot))
