"""Noticing, from the transcript, that a prompt was answered in the agent's own terminal.

The agent does not tell its hook.
"""

import time
from collections.abc import Iterator
from pathlib import Path

from aep_tui.adapters import Translator
from aep_tui.hook.prompt import Prompt
from aep_tui.protocol import codec
from aep_tui.protocol.event import Event, dig
from aep_tui.protocol.reader import Reader

_LOOK_BACK = 4 * 2**20
_CALL_ENDS = ("tool.completed", "tool.failed", "tool.denied")
_RUN_ENDS = ("run.finished", "run.failed", "run.cancelled")


class Transcript:
    def __init__(self, prompt: Prompt) -> None:
        self._prompt = prompt
        self._path = path = Path(str(prompt.given.get("transcript_path")))
        if (agent_id := prompt.given.get("agent_id")) and not path.name.startswith("agent-"):
            self._path = path.parent / path.stem / "subagents" / f"agent-{agent_id}.jsonl"
        self._reader = Reader(Translator())
        self._began = time.time()
        self._offset: int | None = None
        self._calls: set[str | None] = set()
        """Calls just like the one asked about. The hook is not told its id."""
        self.shows_it_is_over()  # whatever had already ended was some other call

    def shows_it_is_over(self) -> bool:
        is_over = False
        for line, event in self._news():
            if event.type == "tool.requested" and event.tool_name == self._prompt.tool:
                if dig(codec.parse(line), "data", "args") == self._prompt.input:
                    self._calls.add(event.id)
            elif event.type in _CALL_ENDS:
                is_over |= event.cause in self._calls
            elif event.type in _RUN_ENDS:  # the transcript lags, so this may be an earlier turn's
                is_over |= (event.timestamp or 0) > self._began
        return is_over

    def _news(self) -> Iterator[tuple[bytes, Event]]:
        try:
            if not self._path.is_file():
                return
            with self._path.open("rb") as file:
                if self._offset is None:
                    self._offset = max(self._path.stat().st_size - _LOOK_BACK, 0)
                file.seek(self._offset)
                chunk = file.read()
        except OSError:
            return
        self._offset += len(chunk)
        for batch in self._reader.feed(chunk):
            yield from zip(batch.lines, batch.events, strict=True)
