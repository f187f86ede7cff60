"""Finding, in the transcript, the call that a prompt is about, and noticing when it is over.

The agent tells its hook neither, and the transcript lags behind it.
"""

import time
from collections.abc import Iterator

from aep_tui.formats.prompt import Prompt
from aep_tui.formats.translator import Translator
from aep_tui.protocol import codec
from aep_tui.protocol.event import RUN_ENDS, Event, dig
from aep_tui.protocol.reader import Reader

_LOOK_BACK = 4 * 2**20
_LAG_SECONDS = 1.0
_CALL_ENDS = ("tool.completed", "tool.failed", "tool.denied")


class Transcript:
    def __init__(self, prompt: Prompt) -> None:
        self.has_call_ended = self.has_run_ended = False
        self._prompt = prompt
        self._reader = Reader(Translator(str(prompt.transcript)))
        self._began = time.time()
        self._offset: int | None = None
        self._open: dict[str | None, Event] = {}
        self._alike: set[str | None] = set()
        self._earlier: set[str | None] | None = None
        """The calls that were open before the hook began."""
        self.read()
        self._earlier = set(self._open)

    @property
    def call(self) -> Event | None:
        """The request of the oldest open call like this one; failing that, of the only one."""
        alike = next((call for name, call in self._open.items() if name in self._alike), None)
        is_only = len(self._open) == 1 and time.time() > self._began + _LAG_SECONDS
        return alike or (next(iter(self._open.values())) if is_only else None)

    def read(self) -> None:
        for line, event in self._news():
            is_later = (event.timestamp or 0) > self._began
            if event.type == "tool.requested":
                self._open[event.id] = event
                if self._prompt.is_about(event.tool_name, dig(codec.parse(line), "data", "args")):
                    self._alike.add(event.id)
            elif event.type in _CALL_ENDS:
                # One that had ended before, and was only written late, was some other call.
                is_new = self._earlier is not None and event.cause not in self._earlier
                self.has_call_ended |= event.cause in self._alike and (is_later or is_new)
                self._open.pop(event.cause, None)
            elif event.type in RUN_ENDS:
                self.has_run_ended |= is_later
                self._open.clear()

    def _news(self) -> Iterator[tuple[bytes, Event]]:
        path = self._prompt.transcript
        try:
            if not path.is_file():
                return
            with path.open("rb") as file:
                if self._offset is None:
                    self._offset = max(path.stat().st_size - _LOOK_BACK, 0)
                file.seek(self._offset)
                chunk = file.read()
        except OSError:
            return
        self._offset += len(chunk)
        for batch in (*self._reader.feed(chunk), self._reader.settle()):
            yield from zip(batch.lines, batch.events, strict=True)
