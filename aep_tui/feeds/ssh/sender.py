"""What the far end's intake delivers, on its way to the near end."""

import asyncio
import os
import time
from collections import deque
from itertools import count
from weakref import WeakKeyDictionary, WeakValueDictionary

import msgspec

from aep_tui.feeds.channel import Channel
from aep_tui.feeds.intake import Delivery, Intake, Stream
from aep_tui.feeds.ssh.messages import Events
from aep_tui.feeds.ssh.reading import Reading
from aep_tui.feeds.ssh.resume import Resume
from aep_tui.feeds.ssh.wire import Wire
from aep_tui.protocol.reader import Batch
from aep_tui.text import safe

_AHEAD_SECONDS = 0.5
"""Files run ahead by what the link has carried in this long. A request waits behind no more."""
_LEAST_AHEAD, _MOST_AHEAD = 2**15, 2**19
_GATHER_SECONDS = 0.25
_GATHER_LINES = 200


class Sender:
    def __init__(self, intake: Intake, wire: Wire, resume: Resume) -> None:
        self.channels: dict[int, Channel] = {}
        self._intake, self._wire, self._resume = intake, wire, resume
        self._numbers = WeakKeyDictionary[Channel, int]()
        self._next_numbers = count()
        self._readings = WeakValueDictionary[Stream, Reading]()
        self._holding: set[Reading] = set()
        self._due: dict[Reading, None] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._untaken = 0
        self._takings: deque[tuple[float, int]] = deque()
        self._window = _LEAST_AHEAD
        self._has_room = asyncio.Event()
        intake.on_delivery.append(self._deliver)

    def open(self, path: str, descriptor: int) -> Reading:
        inode, had = os.fstat(descriptor).st_ino, self._resume.place_in(path, descriptor)
        reading = Reading(self._intake, path, inode, had, self._advanced, self._room)
        self._readings[reading.stream] = reading
        return reading

    def taken(self, size: int) -> None:
        self._untaken -= size
        self._takings.append((now := time.monotonic(), size))
        while self._takings[0][0] < now - _AHEAD_SECONDS:
            self._takings.popleft()
        lately = sum(size for _, size in self._takings)
        self._window = min(max(lately, _LEAST_AHEAD), _MOST_AHEAD)
        self._has_room.set()

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        due, self._due, self._timer = self._due, {}, None
        messages = [self._message(reading.stream, reading.ready) for reading in due]
        for reading, message in zip(due, messages, strict=True):
            message.place = reading.inode, msgspec.msgpack.encode(reading.place)
            message.is_backlog, reading.ready = self._intake.loading, Batch()
        self._wire.send(*messages)

    async def _room(self) -> int:
        while self._untaken > self._window:
            self._has_room.clear()
            await self._has_room.wait()
        return self._window // 4

    def _advanced(self, reading: Reading) -> None:
        """Waking for each event would cost a viewer of many machines more than reading it."""
        self._due[reading] = None
        # A file that has gone must not take with it what is still held of it.
        (self._holding.add if reading.place.owed else self._holding.discard)(reading)
        events = reading.ready.events
        is_much = self._intake.loading or len(events) > _GATHER_LINES
        if is_much or any(event.type.startswith("attention.") for event in events):
            self.flush()
        elif self._timer is None:  # on the same beat as other machines, so it wakes once for all
            wait = _GATHER_SECONDS - time.time() % _GATHER_SECONDS
            self._timer = asyncio.get_running_loop().call_later(wait, self.flush)

    def _deliver(self, delivery: Delivery) -> None:
        """Duplicates go too, so that they are counted as they would be there."""
        if reading := self._readings.get(delivery.stream):
            reading.take(delivery.batch)
            return
        self.flush()  # the call that a prompt is about goes first
        message = self._message(delivery.stream, delivery.batch)
        message.is_backlog = delivery.is_past
        if channel := delivery.channel:
            if channel not in self._numbers:
                self.channels = {n: c for n, c in self.channels.items() if not c.obstacle()}
                self._numbers[channel] = number = next(self._next_numbers)
                self.channels[number] = channel
            message.channel = self._numbers[channel]
        self._wire.send(message)

    def _message(self, stream: Stream, batch: Batch) -> Events:
        skips = [(s.line, s.reason.name, s.excerpt, s.lines) for s in batch.skips]
        message = Events(safe(stream.name), batch.lines, skips)
        self._untaken += message.size
        return message
