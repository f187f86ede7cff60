"""What one agent's processes say of their sessions."""

import contextlib
import os
import time
from collections.abc import Iterator
from typing import NamedTuple

from aep_tui.feeds.processes.probe import Probe
from aep_tui.formats.registry import Doing, Home, Status, StatusFiles
from aep_tui.formats.thread import TRANSCRIPT_HOST
from aep_tui.model.signs import NOTHING_KNOWN, Known, Name, Sign, Signs
from aep_tui.protocol.emit import SessionWriter

_LARGEST_FILE = 2**16
_SIGNS = {Doing.WORK: Sign.ALIVE, Doing.IDLE: Sign.IDLE}
_PRECEDENCE = [Sign.BLOCKED, Sign.ALIVE, Sign.IDLE, None, Sign.DEAD]
"""Where several processes have had one session."""


class _File(NamedTuple):
    content: bytes
    status: Status
    probe: Probe


class Statuses:
    def __init__(self, agent: str, home: Home, files: StatusFiles) -> None:
        self.agent = agent
        self.source = SessionWriter(TRANSCRIPT_HOST, agent, "").source
        self.blocked: dict[str, Status] = {}
        """By session name."""
        self._folder = str(home.root / files.FOLDER)
        self._format = files
        self._files: dict[str, _File] = {}
        self._told: dict[Name, Known] | None = None

    def look(self, signs: Signs) -> None:
        self._files = dict(self._read())
        # Nothing says when a process died that was dead before we first looked.
        dead = Known(Sign.DEAD, None if self._told is None else time.time())
        heard = [(_known(file, dead), file.status) for file in self._files.values()]
        heard.sort(key=lambda pair: -_PRECEDENCE.index(pair[0].sign))
        self.blocked = {s.session: s for known, s in heard if known.sign is Sign.BLOCKED}
        told, now = self._told or {}, {(self.source, s.session): known for known, s in heard}
        # A process that has removed its file, or gone on to another session, has left this one.
        news = {
            name: known
            for name, known in (dict.fromkeys(told, dead) | now).items()
            if not (known is dead and told.get(name, NOTHING_KNOWN).sign is Sign.DEAD)
        }
        self._told = now
        signs.tell(news)

    def _read(self) -> Iterator[tuple[str, _File]]:
        """What cannot be read just now, such as a file half written, stays as it was."""
        try:
            names = os.listdir(self._folder)
        except OSError as error:
            names = [] if isinstance(error, FileNotFoundError) else list(self._files)
        for name in filter(self._format.NAME.fullmatch, names):
            file, content = self._files.get(name), _content(f"{self._folder}/{name}")
            if not (file and file.content == content) and (status := self._format.read(content)):
                is_same = file and file.status.process == status.process
                probe = file.probe if file and is_same else Probe(status.process)
                file = _File(content, status, probe)
            if file:
                yield name, file


def _known(file: _File, dead: Known) -> Known:
    if not (is_alive := file.probe.is_alive()):
        return NOTHING_KNOWN if is_alive is None else dead
    status = file.status
    return Known(_SIGNS.get(status.doing, Sign.BLOCKED), status.since, detail=status.detail)


def _content(path: str) -> bytes:
    with contextlib.suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            return os.read(descriptor, _LARGEST_FILE)
        finally:
            os.close(descriptor)
    return b""
