"""One connection to a far end, from here: its events, its processes, and the ways back."""

import time
from collections.abc import Callable, Iterator
from functools import partial

from aep_tui.feeds.channel import Channel
from aep_tui.feeds.intake import Intake
from aep_tui.feeds.listen.hooks import close_prompt
from aep_tui.feeds.ssh.messages import Answer, Events, GiveUp, Processes, Taken
from aep_tui.feeds.ssh.wire import Wire
from aep_tui.model.signs import NOTHING_KNOWN, Known, Link, Sign
from aep_tui.protocol import codec
from aep_tui.protocol.commands import Command
from aep_tui.protocol.diagnosis import Reason
from aep_tui.protocol.event import Event, waits_for_viewers
from aep_tui.protocol.reader import Batch, Skip
from aep_tui.protocol.servers import LINK_LOST, source_on, with_source
from aep_tui.text import one_line

Name = tuple[str, str]
"""A session's source and its name."""

_QUIET_BEATS = 3
_TOLD_EVERY = 2**14
"""In bytes. Less than the far end may ever be ahead by."""


class FarLink:
    def __init__(self, intake: Intake, wire: Wire, link: Link, server: str, number: int) -> None:
        """`number` is how many connections there have been before."""
        self.wire, self.server = wire, server
        self.is_open = True
        self.refusals: dict[str, Callable[[str, str], None]] = {}
        self._intake, self._link = intake, link
        # A prompt is closed with its link, so one that is asked again is another.
        self._again = f"/again-{number}" if number else ""
        self._prompts: dict[str, Event] = {}
        self._channels: dict[int, _FarChannel] = {}
        self._taken = 0

    def take(self, events: Events, *, is_past: bool) -> None:
        channel, number = None, events.channel
        if number is not None:
            channel = self._channels.setdefault(number, _FarChannel(self, number))
        name = f"{self.server}:{one_line(events.stream, 300)}"
        stream = self._intake.open(name, channel, self._link)
        stream.is_past, stream.is_backlog = is_past, events.is_backlog
        self._intake.enqueue(stream, partial(self._read, events), events.size)

    def tell(self, processes: Processes, told: set[Name], *, is_first_look: bool) -> None:
        """`told` is whom this source has spoken of. Another may read the same machine."""
        signs, skew = self._intake.signs, self._link.skew
        # Whatever has died since our first look did so while we were watching.
        dead = Known(Sign.DEAD, None if is_first_look else time.time())
        news = dict.fromkeys(told & signs.processes.keys(), dead)
        for source, session, sign, since, detail in processes.known:
            said = Known(sign, since and since - skew, detail=one_line(detail, 80))
            is_undated = sign is Sign.DEAD and since is None
            news[source_on(self.server, source), session] = dead if is_undated else said
        told.clear()
        told.update(news)
        for name in [name for name, known in news.items() if known is dead]:
            if signs.processes.get(name, NOTHING_KNOWN).sign is Sign.DEAD:
                del news[name]
        signs.tell(news)

    async def close_prompts(self) -> None:
        """Their hooks have lost us, and leave the decision to the agent's own prompt."""
        await self._intake.drained(settled=True)
        for event in self._prompts.values():
            close_prompt(self._intake, event, LINK_LOST, time.time() + self._link.skew)

    def _read(self, events: Events) -> Iterator[Batch]:
        """No translator sees these lines, since what it makes would be of this machine."""
        batch = Batch()
        for number, reason, excerpt, lines in events.skips:
            why = Reason.__members__.get(reason, Reason.NOT_AN_EVENT)
            batch.skips.append(Skip(number, why, excerpt, lines))
        for line in events.lines:
            if (event := _event_on(line)) is None:
                batch.skips.append(Skip(0, Reason.NOT_AN_EVENT, b""))
                continue
            event.source = source_on(self.server, event.source)
            if events.place is None and waits_for_viewers(event.source):
                event.source += self._again
                self._prompts[event.source] = event
                if event.type == "session.ended":
                    del self._prompts[event.source]
            batch.add(with_source(line, event.source).replace(b"\n", b" "), event)
        self._taken += events.size
        if self._taken >= _TOLD_EVERY and self.is_open:
            self.wire.send(Taken(self._taken))
            self._taken = 0
        yield batch


def _event_on(line: bytes) -> Event | None:
    try:
        return codec.decode_strictly(line)
    except codec.REFUSALS:
        pass
    try:
        record = codec.parse(line)
    except (ValueError, RecursionError):
        return None
    is_event = isinstance(record, dict) and codec.claims_to_be_event(record)
    return codec.coerce(record) if is_event else None


class _FarChannel(Channel):
    """One asker at the far end of one connection."""

    lossy = is_shared = False

    def __init__(self, link: FarLink, number: int) -> None:
        super().__init__(f"ssh://{link.server}")
        self._link, self._number = link, number

    def obstacle(self) -> str | None:
        if not self._link.is_open:
            return f"The link to {self._link.server} that this came on has gone down."
        if self._link.wire.silence >= _QUIET_BEATS:
            return f"{self._link.server} has fallen silent."
        return None

    def give_up(self) -> None:
        if self._link.is_open:
            self._link.wire.send(GiveUp(self._number))

    async def send(self, command: Command, refused: Callable[[str, str], None]) -> None:
        self._link.refusals[command.id] = refused
        self._link.wire.send(Answer(self._number, command.id, command.line))
