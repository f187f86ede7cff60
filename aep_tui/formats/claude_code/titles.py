"""What a session is called. Those records have no time, and may come before its first message."""

from aep_tui.formats.claude_code.records import Entry
from aep_tui.formats.shelf import Ids
from aep_tui.formats.thread import Thread

TITLES = ("summary", "ai-title", "custom-title")
"""Each overrules those before it."""


class Titles:
    def __init__(self, threads: dict[str, Thread]) -> None:
        """`threads` are the stream's, by name."""
        self._threads = threads
        self._best: dict[str, tuple[int, str]] = {}
        self.awaiting: dict[str, str] = {}
        """Summaries, by their last message. That is all they name, and is often in another file."""

    def take(self, record: Entry, seen: Ids) -> None:
        if record.type != "summary":
            self._offer(record.session_id, record.type, record.custom_title or record.ai_title)
        elif record.leaf_uuid not in seen:
            self.awaiting[record.leaf_uuid] = record.summary
        else:
            mains = (name for name in reversed(self._threads) if not name.startswith("agent-"))
            self._offer(next(mains, ""), record.type, record.summary)

    def reach(self, record: Entry) -> None:
        self._offer(record.session_id, "summary", self.awaiting.pop(record.uuid))

    def tell(self, name: str) -> None:
        if name in self._best and name in self._threads:
            self._threads[name].entitle(self._best[name][1])

    def _offer(self, name: str, kind: str, words: str) -> None:
        if words and TITLES.index(kind) >= self._best.get(name, (0, ""))[0]:
            self._best[name] = TITLES.index(kind), words
            self.tell(name)
