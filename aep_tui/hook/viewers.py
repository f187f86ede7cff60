"""An asker's connections to the viewers that are running."""

import contextlib
import json
import select
import socket
import time
from dataclasses import dataclass, field

from aep_tui.hook.finder import Finder
from aep_tui.protocol import codec
from aep_tui.protocol.event import Record, dig

_SILENCE_SECONDS = 4
_LOOK_SECONDS = 0.25


@dataclass
class _Viewer:
    heard: float = field(default_factory=time.monotonic)
    partial: bytes = b""
    is_attended: bool = True


class Viewers:
    def __init__(
        self, connections: list[socket.socket], finder: Finder, *, is_patient: bool = False
    ) -> None:
        """`is_patient` keeps a viewer that has fallen silent, as a suspended one does."""
        self.was_dismissed = False
        self._is_patient = is_patient
        self._viewers = {connection: _Viewer() for connection in connections}
        self._finder, self._looked_at = finder, time.monotonic()
        self._said = b""

    def __bool__(self) -> bool:
        return bool(self._viewers)

    @property
    def are_attended(self) -> bool:
        """Whether any of them says that somebody may yet answer there."""
        return any(viewer.is_attended for viewer in self._viewers.values())

    def send(self, event: Record) -> None:
        self._said += (line := codec.encode(event) + b"\n")
        for connection in list(self._viewers):
            self._write(connection, line)

    def receive(self, seconds: float) -> list[Record]:
        """What has arrived, other than pings, after waiting at most that long."""
        self._take_in_latecomers()
        messages = []
        for connection in select.select(list(self._viewers), [], [], seconds)[0]:
            viewer, chunk = self._viewers[connection], b""
            with contextlib.suppress(OSError):
                chunk = connection.recv(2**16)
            *lines, viewer.partial = (viewer.partial + chunk).split(b"\n")
            viewer.heard = time.monotonic()
            if not chunk:
                self._drop(connection)
            for message in map(json.loads, lines):
                if dig(message, "type") == "ping":
                    viewer.is_attended = message.get("attended", True)
                elif dig(message, "type") == "dismissed":
                    self.was_dismissed = True
                else:
                    messages.append(message)
        for connection, viewer in list(self._viewers.items()):
            if time.monotonic() - viewer.heard > _SILENCE_SECONDS and not self._is_patient:
                self._drop(connection)
        return messages

    def _take_in_latecomers(self) -> None:
        """Such as a viewer whose link has come back, or `respond`. They are told all so far."""
        if time.monotonic() > self._looked_at + _LOOK_SECONDS:
            self._looked_at = time.monotonic()
            for connection in self._finder.connect():
                self._viewers[connection] = _Viewer()
                self._write(connection, self._said)

    def _write(self, connection: socket.socket, lines: bytes) -> None:
        try:
            connection.sendall(lines)
        except OSError:  # it has quit, or is stopped
            self._drop(connection)

    def _drop(self, connection: socket.socket) -> None:
        del self._viewers[connection]
        connection.close()
