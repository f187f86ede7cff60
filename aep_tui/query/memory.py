"""What a person has dismissed, sent and looked at, and when they were last here."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from msgspec import Struct

from aep_tui.errors import UserError
from aep_tui.model.session import Session
from aep_tui.notes import Notes, key_of
from aep_tui.protocol.event import Event
from aep_tui.protocol.servers import asker_of


class Look(Struct, frozen=True):
    """A session with its subagents, when it was last looked at or found to be worth a look."""

    last: float
    """The time of its latest event, by its own clock."""
    failures: int
    is_seen: bool = True
    news: str = ""
    """What became of it while the person was away."""
    is_over: bool = True
    """A look at work in hand is no look at how it ends, even if it ends with no further event."""


class Visit(Struct, frozen=True):
    """The latest to one set of sources."""

    left: float
    heard: dict[str, float]
    """By host, the latest event that was shown, on that host's clock."""
    floor: float
    """The same for any other host."""
    behind_since: float
    """When the person last left with no marked session still to look at."""
    members: frozenset[str] = frozenset()
    """The key of each source."""


class Sent(Struct, frozen=True):
    """An answer of ours, without its words or values."""

    id: str
    time: float
    option: str | None
    way: str
    """The key of the reply file. An answer left in another may never have been read."""
    host: str
    fate: str = ""
    """It is `accepted` or `refused`, once that is known."""


def sent_notes(root: Path | None = None) -> Notes[Sent]:
    """Each is in the group of its request's key, under its own id."""
    return Notes("sent", Sent, root)


def request_key(request: Event, *more: object) -> str:
    """An id may be used again, by another emitter or by a later run of this one."""
    return key_of(asker_of(request.source), request.session, request.id, request.time, *more)


def answers_to(sent: Notes[Sent], request: Event) -> list[Sent]:
    """Oldest first."""
    return sorted(sent.under(request_key(request)), key=lambda answer: answer.time)


def session_key(session: Session) -> str:
    return key_of(session.source, session.name)


class Memory:
    """Until it is opened it has nothing to do with the disk, as in a replay or the demo."""

    def __init__(self) -> None:
        self.dismissed = Notes[bool]("dismissed", bool)
        self.looks = Notes[Look]("looks", Look)
        self.visits = Notes[Visit]("visits", Visit)
        self.sent = sent_notes()
        self.kept: list[Notes[Any]] = []
        """Those that go to the disk."""
        self.sources: str | None = None
        """The key of this visit, if its sources will be the same ones another time."""
        self.members: frozenset[str] = frozenset()
        self.on_change: Callable[[], object] = tuple
        """Called after something that the person has done, which should be saved at once."""

    @classmethod
    def opened(cls, sources: str | None, members: Iterable[str] = ()) -> "Memory":
        memory = cls()
        memory.sources, memory.members = sources, frozenset(members)
        memory.kept = [memory.dismissed, memory.looks, memory.sent, memory.visits]
        for notes in memory.kept:
            notes.load()
        return memory

    def exchange(self) -> str | None:
        """Write what is staged, and read what others have written. Returns what went wrong."""
        faults = []
        try:
            for notes in self.kept:  # a visit last, since it hides the news that was not noted
                notes.saved.write()
        except UserError as error:
            faults.append(f"{error} What you dismiss, send and look at is forgotten when you quit.")
        for notes in self.kept:
            notes.saved.read()
            faults += notes.saved.faults
        return next(iter(faults), None)

    @property
    def visit(self) -> Visit | None:
        """The last to these sources, or else to the most of them, as when a group has grown."""
        akin = (visit for visit in self.visits.values() if visit.members & self.members)
        return self.visits.get(self.sources or "") or max(
            akin, key=lambda visit: (len(visit.members & self.members), visit.left), default=None
        )

    def look(self, session: Session) -> Look | None:
        return self.looks.get(session_key(session)) if self.looks else None
