"""A session that is told twice, by an agent's headless stream and by its transcript, counts once.

Either may come first, or they may take turns, and neither has all that the other has. So each turn
is matched with the other teller's by its calls and replies, and then only what is still untold
goes out, in the run of whichever began it. A session with no stream is left just as it is.
"""

from copy import copy
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from aep_tui.formats.shared import RANDOM_ID, Forgetful, Shared
from aep_tui.formats.shelf import Archive, Ids, trim
from aep_tui.protocol.emit import Draft, SessionWriter
from aep_tui.protocol.event import TITLED, USAGE_REPORTED

PROMPTED = "x.aep-tui.message.prompted"
_TOGETHER_SECONDS = 2

Mark = str | int
"""What both tellers know a call by, or the hash of a reply."""


class Deed(NamedTuple):
    """A call, or a reply, which has only a key."""

    key: str
    id: str = ""
    name: str = ""


@dataclass(slots=True, eq=False)
class Turn:
    run: str
    began: float
    is_streamed: bool
    deeds: list[tuple[Mark, tuple[str, ...]]] = field(default_factory=list)
    """Each with the fields of a `Deed`, which is too slow to make for every call."""
    tokens: tuple[int, ...] = (0, 0, 0, 0)
    covers_earlier: bool = False
    """Whether its tokens take in those of any earlier turns that had not been told."""
    is_counted: bool = False
    """Whether its tokens are in a total that another session has given."""
    is_open: bool = True
    twin: "Turn | None" = None
    _read: int = 0
    _marks: dict[Mark, list[Deed]] | None = None
    _places: dict[str, tuple[Mark, int]] | None = None

    @property
    def marks(self) -> dict[Mark, list[Deed]]:
        if self._marks is None or self._places is None:
            self._marks, self._places = {}, {}
        for mark, deed in self.deeds[self._read :]:
            alike = self._marks.setdefault(mark, [])
            self._places[deed[0]] = mark, len(alike)
            alike.append(Deed(*deed))
        self._read = len(self.deeds)
        return self._marks

    def counterpart(self, key: str) -> Deed | None:
        """The twin's telling of one of these deeds, if it has got that far."""
        if not (self.twin and self.marks and self._places and key in self._places):
            return None
        mark, place = self._places[key]
        alike = self.twin.marks.get(mark, [])
        return alike[place] if place < len(alike) else None

    def is_told_by(self, kept: "Turn") -> bool:
        """Whether this streamed turn is that one of the transcript, which leaves out less."""
        ours, theirs = self.marks.keys(), kept.marks.keys()
        common = ours & theirs
        if any(isinstance(mark, str) and RANDOM_ID.search(mark) for mark in common):
            return True
        if not (self.is_open or kept.is_open):
            # A stream's count may take in the turns before it, but leaves nothing out.
            is_short = 0 < self.tokens[1] < kept.tokens[1]
            return ours <= theirs and bool(ours or not theirs) and not is_short
        if common:
            return ours <= theirs or (kept.is_open and theirs <= ours)
        is_together = abs(self.began - kept.began) < _TOGETHER_SECONDS
        return kept.is_open and (not theirs or (self.is_open and is_together))


class Telling:
    """What all the tellers of one session share."""

    def __init__(self, writer: SessionWriter) -> None:
        self.writer = writer
        self.tellers: list[Teller] = []
        self.turns: dict[str, Turn] = {}
        self.has_stream = self.is_named = False
        self.counted: tuple[int, ...] = (0, 0, 0, 0)
        """The last running total of tokens that a stream gave."""
        self.renamed: set[str] = set()
        """The ids of events that one teller gave in another's name."""


class Tellings(Forgetful, dict[tuple[str, str], Telling]):
    """By agent and session."""

    def forget(self, archive: Archive) -> None:
        trim(self)
        trim(*(telling.turns for telling in self.values()))


class Teller:
    """One thread's part in a telling."""

    def __init__(self, writer: SessionWriter, shared: Shared, *, is_stream: bool) -> None:
        self.event_ids: Ids = set()
        self.turn = Turn("", 0, is_stream)
        self.held: dict[str, Draft] = {}
        """The events of a turn that may prove to be one of the other teller's."""
        self._shared, self._is_stream = shared, is_stream
        self._names: dict[str, Deed] = {}
        """What the other teller calls our runs and calls."""
        tellings, key = shared.one(Tellings), (writer.agent, writer.session)
        self.telling = telling = tellings.get(key) or tellings.setdefault(key, Telling(writer))
        self._is_first = not telling.tellers
        if is_stream and not telling.has_stream:
            # A thread's own numbers would count the events that are left out.
            telling.has_stream, telling.writer = True, copy(telling.writer)
        elif not telling.has_stream:
            telling.writer = writer
        is_older = telling.has_stream and not is_stream and writer.epoch < telling.writer.epoch
        self._before = copy(writer) if is_older else None
        """Numbers the turns from before the stream's, so that they sort before it."""
        telling.tellers.append(self)
        shared.mention(writer.session)

    def begin(self, run: str, time: float) -> None:
        self.turn.is_open = False
        self.release()
        self.turn = Turn(run, time, self._is_stream)
        if not self.telling.has_stream:
            self.telling.turns[run], self.telling.is_named = self.turn, True

    @property
    def has_transcript(self) -> bool:
        return any(not teller._is_stream for teller in self.telling.tellers)

    def strike(self, key: str) -> None:
        """No stream tells of this call, so it must not be taken for one that is like it."""
        turn = self.turn
        if key not in self._names:
            turn.deeds = [deed for deed in turn.deeds if deed[1][0] != key]
            turn._read, turn._marks = 0, None

    def take(self, draft: Draft) -> None:
        """Only in a session that has a stream."""
        event = draft.event
        if self.held or event.type == "run.started":
            self.held[event.id] = draft
            self._shared.holding.add(self.release)
            if not self.turn.is_open or len(self.telling.tellers) == 1:
                self.release()
        elif not (event.type == "session.started" and self._is_stream and not self._is_first):
            self._tell(draft)

    def release(self) -> None:
        """Decide whose turn this is, unless there is nothing yet to go by."""
        turn, turns = self.turn, self.telling.turns
        if not self.held:
            return
        if again := turns.get(turn.run):  # a second reading
            turn.twin = again.twin
        elif len(self.telling.tellers) > 1:
            others = [t for t in turns.values() if t.is_streamed != self._is_stream and not t.twin]
            if self._is_stream and turn.is_open and not turn.deeds and others:
                return
            fitting = [t for t in others if self._fits(t)]
            if twin := min(fitting, key=lambda t: t.tokens != turn.tokens, default=None):
                turn.twin, twin.twin, self._before = twin, turn, None
            elif not turn.is_open and any(other.covers_earlier for other in others):
                self.held = {i: d for i, d in self.held.items() if d.event.type != USAGE_REPORTED}
                turn.tokens = (0, 0, 0, 0)
        if not turn.twin or (again and turn.twin.run not in turns):
            turns.setdefault(turn.run, turn)
        else:
            self._names[turn.run] = Deed(turn.twin.run)
        for draft in self.held.values():
            self._tell(draft)
        self.held = {}

    def share_of(self, total: tuple[int, ...]) -> tuple[int, ...]:
        """What no other turn has counted of the session's tokens, now that this one is over."""
        turn = self.turn
        turn.is_open, turn.covers_earlier = False, True
        self.release()
        told = self.telling.counted
        if len(self.telling.tellers) > 1:
            others = (t for t in self.telling.turns.values() if t not in (turn, turn.twin))
            told = tuple(map(sum, zip((0, 0, 0, 0), *(t.tokens for t in others), strict=True)))
        self.telling.counted = total
        return tuple(max(now - before, 0) for now, before in zip(total, told, strict=True))

    def _fits(self, other: Turn) -> bool:
        return self.turn.is_told_by(other) if self._is_stream else other.is_told_by(self.turn)

    def _tell(self, draft: Draft) -> None:
        event, given = draft.event, draft.event.id
        if len(self.telling.tellers) > 1:
            if self.turn.counterpart(given):  # a reply
                return
            if event.type == USAGE_REPORTED and self.turn.twin and self.turn.twin.is_counted:
                return
            self._rename(draft)
            if self._is_told(event.id):
                return
            if event.id != given:
                self.telling.renamed.add(event.id)
        writer = self._before or self.telling.writer
        event.epoch, event.seq = writer.epoch, writer.seq
        writer.seq += 1
        self._shared.out.append(draft)
        if event.type == "run.started" and draft.data.get("prompt"):
            self.telling.is_named = True
        elif event.type == PROMPTED and not self.telling.is_named:
            self.telling.is_named = True  # as its first run would have been, had that a prompt
            title = replace(event, id=f"{event.id}/title", type=TITLED, run=None)
            self._tell(Draft(title, {"label": draft.data["text"].strip()[:200]}, "debug"))

    def _rename(self, draft: Draft) -> None:
        event, names = draft.event, self._names
        key, _, step = event.id.rpartition("/")
        if event.type == "tool.requested" and (deed := self.turn.counterpart(key)):
            names[key] = deed
        if event.type == "run.started" and key in names and draft.data.get("prompt"):
            event.type, draft.data = PROMPTED, {"text": draft.data["prompt"]}  # a stream has none
        elif deed := names.get(key):
            event.id = f"{deed.key}/{step}"
            if "tool" in draft.data:
                draft.data["tool"] = {"name": deed.name, "call_id": deed.id}
                event.subject = deed.name
        if event.run in names:
            event.run = names[event.run].key
        key, _, step = (event.cause or "").rpartition("/")
        if key in names:
            event.cause = f"{names[key].key}/{step}"

    def _is_told(self, event_id: str) -> bool:
        return event_id in self.telling.renamed or any(
            other is not self and event_id in other.event_ids and event_id not in other.held
            for other in self.telling.tellers
        )
