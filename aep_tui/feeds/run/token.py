"""A run's token, which the command may print or report, and which is never kept or shown."""

import os
from collections.abc import Callable, Iterable, Sequence

from aep_tui.feeds.intake import Feed, Intake, Stream
from aep_tui.model.eviction import Keep
from aep_tui.model.store import Store
from aep_tui.protocol import codec
from aep_tui.protocol.commands import MASK
from aep_tui.protocol.reader import Batch

_MASK = MASK.encode()


def new_token() -> str:
    """No URL or JSON spells it another way, and few texts end as it begins."""
    return "Z" + os.urandom(24).hex()


class Censor:
    """Masks it in one stream of bytes, however they are split."""

    def __init__(self, token: str) -> None:
        self._token, self._held = token.encode(), b""

    def take(self, chunk: bytes) -> bytes:
        """An empty one is the end."""
        text = (self._held + chunk).replace(self._token, _MASK)
        start = text.rfind(self._token[:1], -len(self._token))
        if not (chunk and start >= 0 and self._token.startswith(text[start:])):
            start = len(text)
        self._held = text[start:]
        return text[:start]


class CensoredIntake(Intake):
    """Masks it in events, whichever way they come."""

    def __init__(self, store: Store, feeds: Sequence[Feed], keep: Keep, token: str) -> None:
        super().__init__(store, feeds, keep)
        self._token = token.encode()

    def enqueue(self, stream: Stream, read: Callable[[], Iterable[Batch]], size: int = 0) -> None:
        super().enqueue(stream, lambda: map(self._censored, read()), size)

    def problem(self, where: str, what: str) -> None:
        super().problem(where, what.replace(self._token.decode(), MASK))

    def _censored(self, batch: Batch) -> Batch:
        token = self._token
        for place in [place for place, line in enumerate(batch.lines) if token in line]:
            line = batch.lines[place] = batch.lines[place].replace(token, _MASK)
            batch.events[place] = codec.decode(line)
        batch.skips = [s._replace(excerpt=s.excerpt.replace(token, _MASK)) for s in batch.skips]
        return batch
