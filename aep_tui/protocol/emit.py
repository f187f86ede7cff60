"""Writing a session's events, for the parts of this program that stand in for an agent."""

from urllib.parse import quote

from msgspec import Struct, ValidationError, convert

from aep_tui.protocol import codec
from aep_tui.protocol.event import VERSION, Data, Event, Record


class Draft(Struct, gc=False):
    """An event as the model takes it, and the rest of its line, which need never be written."""

    event: Event
    data: Record
    severity: str | None = None

    def record(self) -> Record:
        event = self.event
        record: Record = {
            "aep": VERSION,
            "id": event.id,
            "type": event.type,
            "time": event.time,
            "source": event.source,
            "agent": event.agent,
            "session": event.session,
            "epoch": event.epoch,
            "seq": event.seq,
            "capture": "full",
        }
        if event.run:
            record["run"] = event.run
        if event.subject:
            record["subject"] = event.subject
        if event.cause:
            record["cause"] = event.cause
        if self.severity:
            record["severity"] = self.severity
        record["data"] = data = self.data
        if None in data.values():
            record["data"] = {name: value for name, value in data.items() if value is not None}
        return record

    def line(self) -> bytes:
        return codec.encode(self.record())

    def finish(self) -> Event:
        """The event that its line decodes to."""
        try:
            self.event.data = data = convert(self.data, Data)
        except (ValidationError, UnicodeError):
            return codec.decode(self.line())
        # A fraction may be NaN, which the line has as null.
        return codec.decode(self.line()) if data.cost or data.duration_ms else self.event


class SessionWriter:
    """Numbers one session's events. The same calls always give the same events."""

    def __init__(self, host: str, agent: str, session: str, epoch: int = 0) -> None:
        self.agent = agent
        self.session = session
        self.source = f"aep://{quote(host, safe='')}/agent/{agent}"
        self.epoch = epoch
        self.seq = 0

    def next(self, event_id: str, event_type: str, time: str) -> Event:
        event = Event("0.1", event_id, event_type, time, self.source, self.agent, self.session)
        event.epoch, event.seq = self.epoch, self.seq
        self.seq += 1
        return event

    def event(self, event_type: str, time: str, data: Record, **envelope: str | None) -> Record:
        record = Draft(self.next(f"{self.session}.{self.seq}", event_type, time), data).record()
        payload = {"data": record.pop("data")}
        return record | {name: value for name, value in envelope.items() if value} | payload
