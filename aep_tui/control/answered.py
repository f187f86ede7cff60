"""Answers that were sent before, by another viewer or by an earlier run of this one.

The agent's events settle a request, but until they come there are three places to look: the
commands among our own sources, the reply file, and the notes that this user's viewers keep.
"""

import contextlib
import time
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from aep_tui import private
from aep_tui.errors import UserError
from aep_tui.feeds.intake import Delivery, Intake
from aep_tui.masking import mask_text
from aep_tui.notes import Notes, key_of
from aep_tui.protocol import codec
from aep_tui.protocol.commands import Command
from aep_tui.protocol.event import RESPOND, Event, dig, host_of
from aep_tui.protocol.reader import Batch, Reader
from aep_tui.protocol.servers import server_of
from aep_tui.query.memory import Sent, answers_to, request_key, sent_notes
from aep_tui.text import one_line

_SKEW_SECONDS = 600
"""An answer older than its request by more than this was to an earlier one with the same id."""
_TELLING = (RESPOND, "control.accepted", "control.rejected")
_REREAD_SECONDS = 0.02
"""So that the notes are read once for a frame, and not once for each card."""


class Answer(NamedTuple):
    id: str
    time: float | None
    option: str | None
    fate: str = ""


class Answered:
    def __init__(self, intake: Intake, reply_file: Path | None) -> None:
        self.void: set[str | None] = set()
        """Commands that do not count: ours, refused ones, and those that the person overruled."""
        self.is_kept = True
        """Whether what is sent is noted on the disk."""
        self._read_at = -_REREAD_SECONDS
        self._ours: dict[str | None, tuple[str, Sent]] = {}
        """By id, those that this viewer has sent and whose fate is open, each with its key."""
        self._way = key_of(str(reply_file and reply_file.resolve()))
        self._accepted: set[str | None] = set()
        self._answers: defaultdict[tuple[str | None, ...], dict[str, Answer]]
        self._answers = defaultdict(dict)
        self._reply_file = reply_file
        self._reader, self._offset = Reader(), 0
        intake.on_delivery.append(self._note)

    @cached_property
    def _books(self) -> list[Notes[Sent]]:
        """The state folder outlasts a restart. The runtime folder serves where a home is full or
        read-only, or viewers have state folders of their own."""
        with contextlib.suppress(OSError, UserError):
            return [sent_notes(), sent_notes(private.runtime_folder())]
        return [sent_notes()]

    def earlier(self, request: Event) -> list[Answer]:
        self._read_reply_file()
        if self.is_kept and time.monotonic() >= self._read_at + _REREAD_SECONDS:
            for book in self._books:
                book.load()
            self._read_at = time.monotonic()
        oldest = (request.timestamp or 0) - _SKEW_SECONDS
        seen = self._answers.get(_key(request, request.id), {}).values()
        answers = {a.id: a for a in seen if (a.time or oldest) >= oldest}
        noted = (sent for book in self._books for sent in answers_to(book, request))
        for sent in sorted(noted, key=lambda sent: bool(sent.fate)):  # either may lack the fate
            if sent.way == self._way:
                answers[sent.id] = Answer(sent.id, sent.time, sent.option, sent.fate)
        return [
            answer._replace(fate="accepted") if answer.id in self._accepted else answer
            for answer in answers.values()
            if answer.id not in self.void and answer.fate != "refused"
        ]

    def claim(self, request: Event, command: Command) -> bool:
        """Note that we are answering. False if another viewer has, in this very instant.

        Each writes its note before it looks for another's, so two can never both go ahead.
        """
        self.void.add(command.id)
        is_retry, said = command.id in self._ours, codec.parse(command.line)
        option = None if request.data.kind == "auth" else dig(said, "data", "answer", "option")
        option = one_line(mask_text(option)[0], 60) if isinstance(option, str) else None
        if not is_retry:
            sent = Sent(command.id, time.time(), option, self._way, host_of(said["source"]))
            self._ours[command.id] = f"{request_key(request)}/{command.id}", sent
            self._save(*self._ours[command.id])
        self._read_at = -_REREAD_SECONDS
        if (is_taken := bool(self.earlier(request))) and not is_retry:
            self.release(command)
        return not is_taken

    def release(self, command: Command) -> None:
        """The answer was refused."""
        self._settle(command.id, "refused")

    def _settle(self, command_id: str | None, fate: str) -> None:
        if ours := self._ours.pop(command_id, None):
            self._save(ours[0], replace(ours[1], fate=fate))

    def _save(self, key: str, sent: Sent) -> None:
        for book in self._books if self.is_kept else ():
            book.put(key, sent)
            with contextlib.suppress(UserError):  # with nowhere to write, we may still answer
                book.save()

    def _note(self, delivery: Delivery) -> None:
        self._take(delivery.fresh)

    def _take(self, batch: Batch) -> None:
        for place in [n for n, event in enumerate(batch.events) if event.type in _TELLING]:
            event = batch.events[place]
            if event.type == RESPOND:
                option = dig(codec.parse(batch.lines[place]), "data", "answer", "option")
                answer = Answer(event.id, event.timestamp, option if type(option) is str else None)
                self._answers[_key(event, event.subject)][event.id] = answer
            elif event.type == "control.accepted":
                self._accepted.add(event.cause)
                self._settle(event.cause, "accepted")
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


def _key(event: Event, request_id: str | None) -> tuple[str | None, ...]:
    return server_of(event.source), event.session, request_id
