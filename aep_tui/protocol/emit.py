"""Writing a session's events, for the parts of this program that stand in for an agent."""

from urllib.parse import quote

from aep_tui.protocol.event import VERSION, Record


class SessionWriter:
    """Numbers one session's events. The same calls always give the same events."""

    def __init__(self, host: str, agent: str, session: str, epoch: int = 0) -> None:
        self.agent = agent
        self.session = session
        self.source = f"aep://{quote(host, safe='')}/agent/{agent}"
        self.epoch = epoch
        self.seq = 0

    def event(self, event_type: str, time: str, data: Record, **envelope: str | None) -> Record:
        self.seq += 1
        return {
            "aep": VERSION,
            "id": f"{self.session}.{self.seq - 1}",
            "type": event_type,
            "time": time,
            "source": self.source,
            "agent": self.agent,
            "session": self.session,
            "epoch": self.epoch,
            "seq": self.seq - 1,
            "capture": "full",
            **{name: value for name, value in envelope.items() if value},
            "data": {name: value for name, value in data.items() if value is not None},
        }
