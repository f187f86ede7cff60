"""A thread's tokens.

A `token_count` has a running total and the last response's share. Later versions write a
`token_usage_record` before it, and only that for a compaction.
"""

import hashlib

from aep_tui.formats.shelf import Archive, Ids
from aep_tui.formats.thread import Thread, Tokens
from aep_tui.formats.values import text, whole
from aep_tui.protocol import codec
from aep_tui.protocol.event import Record, dig

_KEYS = "input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens"


class Usage:
    def __init__(self, thread: Thread) -> None:
        self._thread = thread
        self._total: object = None
        self._recorded: Ids = set()
        # The last response as one of the two told of it, until the other has too.
        self._by_record: Tokens | None = None
        self._by_count: Tokens | None = None
        self._recorded_total: object = None
        self._window = 0
        self._service = ""

    def forget(self, archive: Archive) -> None:
        self._recorded = archive.shelve(self._recorded)

    def begin_turn(self) -> None:
        """Another version may have resumed the thread."""
        self._by_record = self._by_count = None

    def record(self, record: Record) -> None:
        usage, total = record.get("usage"), record.get("thread_token_usage")
        name = digest([record.get("response_id"), total, usage])
        tokens = tokens_of(usage)
        counted, self._by_count = self._by_count, None
        if name in self._recorded or counted == tokens:
            return
        self._by_record, self._recorded_total = tokens, total
        self._recorded.add(name)
        # The id is the one that its count would give, so that either record is the same event.
        if isinstance(self._total, dict):
            total = {key: whole(n) + whole(dig(usage, key)) for key, n in self._total.items()}
        event_id = f"{self._thread.name}/usage/{digest(total)}"
        event_id = f"{event_id}/{name}" if event_id in self._thread.event_ids else event_id
        self._spend(event_id, tokens)

    def advance(self, info: object) -> Tokens | None:
        """Take a count's total, and return its share of that unless it has been counted."""
        before, total = self._total, dig(info, "total_token_usage")
        if total is None or total == before:  # an unchanged total is a repeat
            return None
        self._total = total
        if last := dig(info, "last_token_usage"):
            share = tokens_of(last)
        else:
            share = tuple(map(whole, map(int.__sub__, tokens_of(total), tokens_of(before))))
        recorded, self._by_record = self._by_record, None
        if recorded == share or total == self._recorded_total:
            return None
        self._by_count = share
        return share

    def count(self, share: Tokens, owner: str) -> None:
        self._spend(f"{owner}/usage/{digest(self._total)}", share)

    def configure(self, settings: object) -> None:
        """From the start of a turn, its context, or a count."""
        self._thread.model = text(dig(settings, "model")) or self._thread.model
        self._window = whole(dig(settings, "model_context_window")) or self._window

    def apply(self, settings: object) -> None:
        """Only these say whether fast mode is on."""
        self.configure(settings)
        service = text(dig(settings, "service_tier"))
        self._service = "" if service in ("default", "auto") else service

    def _spend(self, event_id: str, tokens: Tokens) -> None:
        request: Record = {"window": self._window} if self._window else {}
        if self._service:
            request["service"] = self._service
        self._thread.spend(event_id, tokens, self._thread.model, request)


def tokens_of(usage: object) -> Tokens:
    return tuple(whole(dig(usage, key)) for key in _KEYS)


def digest(value: object) -> str:
    """A name for a record that has none. It has only to differ from its neighbours'."""
    return hashlib.blake2b(codec.encode(value), digest_size=8).hexdigest()
