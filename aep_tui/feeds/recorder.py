"""`--record`: each event's original bytes, once, appended as soon as it is taken in."""

import os
from pathlib import Path

from aep_tui import private
from aep_tui.errors import UserError
from aep_tui.feeds.intake import Delivery, Intake
from aep_tui.protocol.reader import Reader

_CHUNK = 2**20
_OWED_LIMIT = 256 * 2**20


class Recorder:
    def __init__(self, path: Path, intake: Intake) -> None:
        if path.suffix in (".gz", ".zst"):
            raise UserError("A recording is plain JSONL: name it so, and compress it afterwards.")
        self._path = path
        self._intake = intake
        self._missed = 0
        self.failure: str | None = None
        try:
            self._recorded = _identities(path) if path.is_file() else set()
            # Written first, this line feed keeps a torn last line from spoiling the next event.
            self._owed = bytearray(b"\n" if private.ends_mid_line(path) else b"")
            self._descriptor = private.open_for_append(path)
        except OSError as error:
            raise UserError(f"Cannot record to {path}: {error.strerror}.") from None
        intake.on_delivery.append(self._record)

    def _record(self, delivery: Delivery) -> None:
        lines = delivery.fresh.lines
        if self._recorded:
            pairs = zip(lines, delivery.fresh.events, strict=True)
            lines = [line for line, e in pairs if hash((e.source, e.id)) not in self._recorded]
        if len(self._owed) < _OWED_LIMIT:
            self._owed += b"\n".join([*lines, b""])
        else:
            self._missed += len(lines)
        try:
            # What a full disk refuses stays owed, and is written once there is room.
            while self._owed:
                del self._owed[: os.write(self._descriptor, self._owed)]
            self.failure = None
            if self._missed:
                self._intake.notice(f"The full disk cost the recording {self._missed:,} events.")
                self._missed = 0
        except OSError as error:
            if self.failure is None:
                self.failure = f"Cannot record to {self._path}: {error.strerror}."
                self._intake.notice(f"{self.failure} Watching goes on.")


def _identities(path: Path) -> set[int]:
    """What an earlier run recorded here, which its sources will deliver again."""
    reader, identities = Reader(), set[int]()
    with path.open("rb") as file:
        for chunk in iter(lambda: file.read(_CHUNK), b""):
            identities.update(hash((e.source, e.id)) for b in reader.feed(chunk) for e in b.events)
    return identities | {hash((event.source, event.id)) for event in reader.close().events}
