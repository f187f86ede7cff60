"""Foreign records translated into AEP events. No I/O."""

from aep_tui.formats import cloudevents
from aep_tui.formats.claude_code import ClaudeCode
from aep_tui.formats.codex import Codex
from aep_tui.formats.shared import Shared
from aep_tui.protocol.event import Record

HOMES = {
    "claude": ("CLAUDE_CONFIG_DIR", "~/.claude", ["projects"]),
    "codex": ("CODEX_HOME", "~/.codex", ["sessions", "archived_sessions"]),
}
"""For each agent: the variable that moves its folder, its default, and where transcripts lie."""


class Translator:
    """Finds the adapter for each record of one stream."""

    def __init__(self, name: str = "", shared: Shared | None = None) -> None:
        """`name` is the stream's: for a file, its path."""
        self._shared = shared = shared or Shared()
        self._adapters = ClaudeCode(name, shared), Codex(shared)
        self._is_transcript = False
        self._out: list[Record] = []
        self._unsure: list[Record] = []

    def __call__(self, record: Record) -> list[Record] | None:
        if "specversion" in record:
            return cloudevents.translate(record)
        for adapter in self._adapters:
            if adapter.recognises(record):
                self._is_transcript = True
                self._shared.out, self._shared.unsure = self._out, self._unsure
                adapter.translate(record)
                return self.release() if len(self._out) > len(self._unsure) else []
        # Both agents keep adding kinds of bookkeeping, and none of it is a fault.
        return [] if self._is_transcript and isinstance(record.get("type"), str) else None

    def release(self) -> list[Record]:
        events, self._out, self._unsure = self._out, [], []
        return events
