"""Events into entries. They come in `(epoch, seq)` order, and no words are entered twice.

The same words may come as a run's prompt and as a message, or as deltas, as a message and as a
run's summary (AEP-0007).
"""

from collections.abc import Callable

from aep_tui.formats.thread import PROMPTED, REPLIED, THOUGHT
from aep_tui.formats.values import text, whole
from aep_tui.model.journal import Journal
from aep_tui.model.reading.headline import is_withheld
from aep_tui.model.reading.rows import Row
from aep_tui.protocol.event import Record, dig
from aep_tui.query.conversation.entry import Entry, Kind, Stream

_MESSAGES = {"message.user.submitted": Kind.PROMPT, "message.agent.replied": Kind.REPLY}
_NOTES = {
    PROMPTED: Kind.PROMPT,
    REPLIED: Kind.REPLY,
    "session.compacted": Kind.COMPACTION,
    "progress.status": Kind.STATUS,
    "error.raised": Kind.ERROR,
    "run.failed": Kind.ERROR,  # one that names no run
}
_STREAMS = {"reasoning": Kind.THINKING, "output": Kind.OUTPUT}
_WORK = (Kind.CALL, Kind.REQUEST, Kind.SUBAGENT)
_LOOK_BACK = 50


def said(journal: Journal, entry: Entry) -> str:
    if entry.stream:
        return "".join(entry.stream.pieces)
    return text(dig(journal.record(entry.source), "data", entry.field))


class Script:
    def __init__(self, journal: Journal, rank: Callable[[int], int]) -> None:
        """`rank` says how many of the session's events come before one."""
        self.entries: list[Entry] = []
        self._journal = journal
        self._rank = rank
        self._streams: dict[str, Entry | None] = {}
        """By `subject`. None for a call's arguments, which its request will bring."""
        self._finished: dict[str, Entry] = {}
        """By the id of `stream.finished`."""
        self._echoed: Entry | None = None
        """The last prompt that has come in both ways."""

    def add(self, kind: Kind, row: Row, index: int, field: str = "text") -> Entry:
        self.entries.append(entry := Entry(kind, row, index, index, field))
        return entry

    def think(self, row: Row, index: int) -> None:
        self.add(Kind.THINKING, row, index, THOUGHT)

    def start(self, row: Row, index: int) -> None:
        data = (record := self._journal.record(index)).get("data")
        is_asked = dig(data, "trigger") in (None, "user")
        if text(dig(data, "prompt")).strip() or (is_asked and is_withheld(record)):
            self._prompt(Entry(Kind.PROMPT, row, index, index, "prompt"))

    def note(self, row: Row, index: int) -> None:
        record = self._journal.record(index)
        name = text(record.get("type"))
        if kind := _NOTES.get(name):
            if dig(record, "data", THOUGHT):
                self.think(row, index)
            self.add(kind, row, index)
        elif kind := _MESSAGES.get(name):
            self._message(Entry(kind, row, index, index), record)
        elif name in ("stream.started", "stream.delta", "stream.finished"):
            self._stream(row, index, record)

    def end(self, row: Row, index: int) -> None:
        record = self._journal.record(index)
        if record.get("type") == "run.finished":
            self._answer(row, index, text(dig(record, "data", "summary")))
        if dig(record, "data", THOUGHT):
            self.think(row, index)
        self.add(Kind.END, row, index)

    def _latest(self, kind: Kind, run: str | None, since: tuple[Kind, ...]) -> Entry | None:
        """Messages need not name the run that they are in."""
        for entry in self.entries[: -_LOOK_BACK - 1 : -1]:
            if entry.is_instruction:
                continue
            if run is None or entry.row.run in (run, None) or entry.kind is Kind.END:
                if entry.kind is kind:
                    return entry
                if entry.kind in since and (entry.row.run in (run, None) or kind is Kind.PROMPT):
                    break
        return None

    def _prompt(self, entry: Entry) -> None:
        twin = self._latest(Kind.PROMPT, entry.row.run, (*_WORK, Kind.REPLY, Kind.END))
        may_repeat = twin and twin is not self._echoed and twin.field != entry.field
        if twin and may_repeat and self._merge(twin, entry):
            self._echoed = twin
        else:
            self.entries.append(entry)

    def _answer(self, row: Row, index: int, summary: str) -> None:
        entry = Entry(Kind.ANSWER, row, index, index, "summary")
        since = (Kind.PROMPT, Kind.ANSWER, Kind.END, *(() if summary.strip() else _WORK))
        reply = self._latest(Kind.REPLY, row.run, since)
        if reply and (not summary.strip() or self._merge(reply, entry)):
            reply.kind = Kind.ANSWER
        elif summary.strip():
            self.entries.append(entry)

    def _merge(self, kept: Entry, other: Entry) -> bool:
        """Whether they say the same, though one may be cut short. The fuller is then `kept`'s."""
        ours, theirs = (_bare(said(self._journal, entry)) for entry in (kept, other))
        if ours.startswith(theirs) and not (kept.stream and ours == theirs != ""):
            return True
        if is_same := theirs.startswith(ours) or _is_made_of(theirs, kept.stream):
            kept.source, kept.field, kept.stream = other.source, other.field, None
        return is_same

    def _message(self, entry: Entry, record: Record) -> None:
        words, subject = text(dig(record, "data", "text")), text(record.get("subject"))
        streamed = self._finished.get(text(record.get("cause"))) or self._streams.get(subject)
        if streamed and streamed.stream and streamed.kind not in _STREAMS.values():
            streamed.kind = Kind.ANSWER if streamed.kind is Kind.ANSWER else entry.kind
            if words or not streamed.stream.pieces:
                streamed.source, streamed.stream = entry.source, None
        elif entry.kind is Kind.PROMPT:
            self._prompt(entry)
        else:  # nothing need link it to its stream, and it may follow its run's end
            last = self._latest(Kind.REPLY, entry.row.run, (Kind.PROMPT, Kind.ANSWER))
            last = last or self._latest(Kind.ANSWER, entry.row.run, (Kind.PROMPT,))
            may_repeat = last and (last.stream or last.field == "summary")
            if not (last and may_repeat and self._merge(last, entry)):
                self.entries.append(entry)

    def _stream(self, row: Row, index: int, record: Record) -> None:
        name, subject, data = record["type"], text(record.get("subject")), record.get("data")
        slack = whole(record.get("seq")) - self._rank(index)
        if name == "stream.started" or subject not in self._streams:
            what = text(dig(data, "kind"))
            kind = _STREAMS.get(what, Kind.PROMPT if dig(data, "role") == "user" else Kind.REPLY)
            begun = self._streams[subject] = (
                None if what == "tool_args" else self.add(kind, row, index)
            )
            if begun:
                begun.stream = Stream(slack, has_gaps=name != "stream.started")
        if (entry := self._streams[subject]) and (stream := entry.stream):
            stream.events.append(index)
            stream.has_gaps |= slack != stream.slack
            if name == "stream.finished":
                stream.ending = text(dig(data, "reason")) or "completed"
                stream.chars = whole(dig(data, "chars")) or None
                self._finished[text(record.get("id"))] = entry
            elif piece := text(dig(data, "text")):
                stream.pieces.append(piece)


def _bare(words: str) -> str:
    return words.strip().removesuffix("…").removesuffix("...")


def _is_made_of(words: str, stream: Stream | None) -> bool:
    """Whether these are the stream's, of which any delta may have been dropped."""
    place = 0
    for piece in stream.pieces if stream else ():
        if (place := words.find(piece.strip(), place)) < 0:
            return False
        place += len(piece.strip())
    return stream is not None
