"""What became of each instruction, by the events alone, whoever sent it and in whatever order."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from aep_tui.model.journal import Journal
from aep_tui.model.reading.headline import Headline
from aep_tui.model.session import Session
from aep_tui.protocol.commands import ACK_WINDOW_SECONDS
from aep_tui.protocol.event import DELIVERED, DROPPED, INSTRUCT, NOT_CARRIED, verb_of


class Fate(StrEnum):
    SENDING = "sending"
    SILENT = "no acknowledgement"
    QUEUED = "queued"
    STRANDED = "never delivered: the session ended"
    DROPPED = "never delivered"
    REJECTED = "rejected"
    REFUSED = "refused by the relay"
    DELIVERED = "delivered"


REPLIES = {
    DELIVERED: Fate.DELIVERED,
    DROPPED: Fate.DROPPED,
    "control.accepted": Fate.QUEUED,
    "control.rejected": Fate.REJECTED,
    verb_of(NOT_CARRIED): Fate.REFUSED,
}
"""By verb. The first that there is decides: a second copy may be rejected after the first went."""


class Instruction(NamedTuple):
    sent: int
    command: Headline
    replies: dict[int, Headline]
    is_over: bool
    """Whether its session has ended."""

    @property
    def reply(self) -> Headline | None:
        """The one that decides its fate."""
        by_verb = {verb_of(reply.event.type): reply for reply in self.replies.values()}
        return next((by_verb[verb] for verb in REPLIES if verb in by_verb), None)

    @property
    def has_row(self) -> bool:
        """Whether an event of the session shows what came of it. An acknowledgement has no row."""
        return bool(self.reply and self.reply.event.type not in ("control.accepted", NOT_CARRIED))

    def fate(self, now: float) -> Fate:
        if self.reply is None:
            is_due = self.is_over or now - (self.command.time or 0) >= ACK_WINDOW_SECONDS
            return Fate.SILENT if is_due else Fate.SENDING
        fate = REPLIES[verb_of(self.reply.event.type)]
        has_ended = self.is_over if fate is Fate.QUEUED else False
        is_told_so = fate is Fate.DROPPED and self.reply.event.data.reason == "session-ended"
        return Fate.STRANDED if has_ended or is_told_so else fate


@dataclass
class Sifted:
    """The instructions that one sender has given, or the replies of one session.

    Each event is read once. What was found outlasts eviction, so that a fate is never undone.
    """

    commands: dict[int, Headline] = field(default_factory=dict)
    replies: dict[str, dict[int, Headline]] = field(default_factory=dict)
    """By `cause`."""
    _events: Sequence[int] = ()
    _read: int = 0

    def catch_up(self, session: Session, journal: Journal) -> "Sifted":
        news = session.events[self._read if session.events is self._events else 0 :]
        if session.events is not self._events:
            self.commands = {}
        self._events, self._read = session.events, len(session.events)
        for index, event in zip(news, journal.events(news), strict=True):
            if (verb := verb_of(event.type)) == INSTRUCT:
                self.commands[index] = Headline.of(journal.line(index))
            elif verb in REPLIES and event.cause:
                self.replies.setdefault(event.cause, {})[index] = Headline.of(journal.line(index))
        return self
