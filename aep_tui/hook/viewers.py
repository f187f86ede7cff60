"""The hook's connections to the viewers that are running."""

import contextlib
import json
import math
import select
import socket
import time
from dataclasses import dataclass, field

from aep_tui.protocol import codec
from aep_tui.protocol.event import Record, dig

_SILENCE_SECONDS = 4


@dataclass
class _Viewer:
    heard: float = field(default_factory=time.monotonic)
    partial: bytes = b""
    is_attended: bool = True


class Viewers:
    def __init__(self, connections: list[socket.socket]) -> None:
        self._viewers = {connection: _Viewer() for connection in connections}

    def __bool__(self) -> bool:
        return bool(self._viewers)

    @property
    def are_attended(self) -> bool:
        """Whether any of them says that somebody may yet answer there."""
        return any(viewer.is_attended for viewer in self._viewers.values())

    def send(self, event: Record) -> None:
        for connection in list(self._viewers):
            try:
                connection.sendall(codec.encode(event) + b"\n")
            except OSError:  # it has quit, or is stopped
                self._drop(connection)

    def receive(self, seconds: float) -> list[Record]:
        """What has arrived, other than pings, after waiting at most that long."""
        messages = []
        for connection in select.select(list(self._viewers), [], [], seconds)[0]:
            viewer, chunk = self._viewers[connection], b""
            with contextlib.suppress(OSError):
                chunk = connection.recv(2**16)
            *lines, viewer.partial = (viewer.partial + chunk).split(b"\n")
            viewer.heard = time.monotonic() if chunk else -math.inf
            for message in map(json.loads, lines):
                if dig(message, "type") == "ping":
                    viewer.is_attended = message.get("attended", True)
                else:
                    messages.append(message)
        for connection, viewer in list(self._viewers.items()):
            if time.monotonic() - viewer.heard > _SILENCE_SECONDS:
                self._drop(connection)
        return messages

    def _drop(self, connection: socket.socket) -> None:
        del self._viewers[connection]
        connection.close()
