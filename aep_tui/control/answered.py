"""Answers that were sent before, by another viewer or by an earlier run of this one.

The agent's events settle a request, but until they come there are three places to look: the
commands among our own sources, the reply file, and a note that each viewer on this machine makes.
"""

import contextlib
import fcntl
import hashlib
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from aep_tui import private
from aep_tui.errors import UserError
from aep_tui.feeds.intake import Delivery, Intake
from aep_tui.protocol import codec
from aep_tui.protocol.commands import Command
from aep_tui.protocol.event import RESPOND, Event, dig
from aep_tui.protocol.reader import Batch, Reader

_SKEW_SECONDS = 600
"""An answer older than its request by more than this was to an earlier one with the same id."""
_TELLING = (RESPOND, "control.rejected")


class Answer(NamedTuple):
    id: str
    time: float | None
    option: str | None


class Answered:
    def __init__(self, intake: Intake, reply_file: Path | None) -> None:
        self.void: set[str | None] = set()
        """Commands that do not count: ours, refused ones, and those that the person overruled."""
        self._answers: defaultdict[tuple[str | None, str | None], dict[str, Answer]]
        self._answers = defaultdict(dict)
        self._reply_file = reply_file
        self._reader, self._offset = Reader(), 0
        intake.on_delivery.append(self._note)

    def earlier(self, request: Event) -> list[Answer]:
        self._read_reply_file()
        answers = list(self._answers.get((request.session, request.id), {}).values())
        with contextlib.suppress(OSError, UserError, ValueError, TypeError):
            answers.append(Answer(*codec.parse(self._note_for(request).read_bytes())))
        oldest = (request.timestamp or 0) - _SKEW_SECONDS
        return [a for a in answers if a.id not in self.void and (a.time or oldest) >= oldest]

    def claim(self, request: Event, command: Command) -> bool:
        """Note that we are answering. False if another viewer has, in this very instant."""
        self.void.add(command.id)
        option = dig(codec.parse(command.line), "data", "answer", "option")
        try:
            with self._note_for(request).open("ab") as note:
                fcntl.flock(note, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if self.earlier(request):
                    return False
                note.truncate(0)
                note.write(codec.encode([command.id, None, option]))
        except (OSError, UserError) as error:  # with nowhere to write, we may still answer
            return not isinstance(error, BlockingIOError)
        return True

    def release(self, request: Event) -> None:
        """The answer was refused."""
        with contextlib.suppress(OSError, UserError):
            self._note_for(request).unlink()

    def _note(self, delivery: Delivery) -> None:
        self._take(delivery.fresh)

    def _take(self, batch: Batch) -> None:
        for place in [n for n, event in enumerate(batch.events) if event.type in _TELLING]:
            event = batch.events[place]
            if event.type == RESPOND:
                option = dig(codec.parse(batch.lines[place]), "data", "answer", "option")
                answer = Answer(event.id, event.timestamp, option if type(option) is str else None)
                self._answers[event.session, event.subject][event.id] = answer
            else:
                self.void.add(event.cause)

    def _read_reply_file(self) -> None:
        if self._reply_file is None or not self._reply_file.is_file():
            return
        with contextlib.suppress(OSError), self._reply_file.open("rb") as file:
            if file.seek(0, 2) < self._offset:  # the agent has emptied it
                self._reader, self._offset = Reader(), 0
            file.seek(self._offset)
            for batch in self._reader.feed(file.read()):
                self._take(batch)
            self._offset = file.tell()

    def _note_for(self, request: Event) -> Path:
        way = str(self._reply_file and self._reply_file.resolve())
        identity = codec.encode([request.source, request.session, request.id, request.time, way])
        return private.runtime_folder() / f"answered-{hashlib.sha256(identity).hexdigest()[:32]}"
