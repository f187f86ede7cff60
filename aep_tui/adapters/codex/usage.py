"""A thread's tokens.

A `token_count` has a running total and the last response's share. Later versions write a
`token_usage_record` before it, and only that for a compaction.
"""

import hashlib

from aep_tui.adapters.thread import Thread
from aep_tui.adapters.values import whole
from aep_tui.protocol import codec
from aep_tui.protocol.event import Record, dig

_KEYS = "input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens"


class Usage:
    def __init__(self, thread: Thread) -> None:
        self._thread = thread
        self._total: object = None
        self._recorded: set[str] = set()
        self._has_records = False

    def begin_turn(self) -> None:
        """An older version may have resumed the thread."""
        self._has_records = False

    def record(self, record: Record) -> None:
        usage, total = record.get("usage"), record.get("thread_token_usage")
        name = digest([record.get("response_id"), total, usage])
        is_counted = total is not None and total == self._total and not self._has_records
        self._has_records = True
        if name in self._recorded or is_counted:
            return
        self._recorded.add(name)
        # The id is the one that its count would give, so that either record is the same event.
        if isinstance(self._total, dict):
            total = {key: whole(n) + whole(dig(usage, key)) for key, n in self._total.items()}
        event_id = f"{self._thread.name}/usage/{digest(total)}"
        self._spend(f"{event_id}/{name}" if self._thread.has(event_id) else event_id, usage)

    def advance(self, info: object) -> object:
        """Take a count's total, and return its share of that unless it has been counted."""
        before, total = self._total, dig(info, "total_token_usage")
        if total is None or total == before:  # an unchanged total is a repeat
            return None
        self._total = total
        if self._has_records:
            return None
        return dig(info, "last_token_usage") or {
            key: whole(dig(total, key)) - whole(dig(before, key)) for key in _KEYS
        }

    def count(self, share: object, owner: str) -> None:
        self._spend(f"{owner}/usage/{digest(self._total)}", share)

    def _spend(self, event_id: str, usage: object) -> None:
        self._thread.spend(event_id, tuple(whole(dig(usage, key)) for key in _KEYS))


def digest(value: object) -> str:
    """A name for a record that has none. It has only to differ from its neighbours'."""
    return hashlib.blake2b(codec.encode(value), digest_size=8).hexdigest()
