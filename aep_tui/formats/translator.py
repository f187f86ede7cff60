"""One stream's foreign records, each given to its format."""

from collections.abc import Callable
from typing import Any

from aep_tui.formats.registry import Format, formats
from aep_tui.formats.shared import Shared
from aep_tui.protocol import codec
from aep_tui.protocol.emit import Draft
from aep_tui.protocol.event import Record


class Translator:
    def __init__(self, name: str = "", shared: Shared | None = None) -> None:
        """`name` is the stream's: for a file, its path."""
        self._shared = shared or Shared()
        self._name = name
        self._formats: list[Format] = []
        """Loaded at the first foreign record, so that plain AEP never pays for them."""
        self._latest: Format | None = None
        self._is_transcript = False
        self._out: list[Draft | Record] = []
        self._unsure: list[Draft] = []
        self._holding: set[Callable[[], None]] = set()

    def follow(self, line: bytes) -> list[Draft | Record] | None:
        try:
            record = self._latest.decode(line) if self._latest else None
        except (ValueError, *codec.REFUSALS):
            record = None
        if self._latest and record is not None:
            return self._translate(self._latest, record)
        self._latest = None
        return None

    def __call__(self, record: Record) -> list[Record] | None:
        self._formats = self._formats or [each(self._name, self._shared) for each in formats()]
        for format in self._formats:
            if format.recognises(record):
                self._latest = format
                self._is_transcript |= format.home is not None
                return _records(self._translate(format, record))
        # Agents keep adding kinds of bookkeeping, and none of it is a fault.
        kind = record.get("type")
        return [] if self._is_transcript and isinstance(kind, str) and "." not in kind else None

    def release(self) -> list[Record]:
        self._shared.out = self._out
        while self._holding:
            self._holding.pop()()
        events, self._out, self._unsure = self._out, [], []
        return _records(events)

    def close(self) -> list[Record]:
        self._shared.out, self._shared.unsure = self._out, self._unsure
        for format in self._formats:
            format.close()
        return self.release()

    def _translate(self, format: Format, record: Any) -> list[Draft | Record]:
        shared, out = self._shared, self._out
        shared.out, shared.unsure, shared.holding = out, self._unsure, self._holding
        format.translate(record)
        if len(out) <= len(self._unsure):
            return []
        self._out, self._unsure = [], []
        return out


def _records(events: list[Draft | Record]) -> list[Record]:
    return [event.record() if isinstance(event, Draft) else event for event in events]
