"""Finding the viewers that are running, by their sockets."""

import socket

from aep_tui import private


class Finder:
    def __init__(self) -> None:
        self._known: set[str] = set()
        """By name, since one viewer listens in several folders."""

    def connect(self) -> list[socket.socket]:
        """To those that we have not been connected to."""
        connections = []
        for folder in private.runtime_folders(make=False):
            for path in folder.glob("viewer-*.sock"):
                if path.name in self._known:
                    continue
                connection = socket.socket(socket.AF_UNIX)
                connection.settimeout(1)
                try:
                    connection.connect(str(path))
                    connections.append(connection)
                    self._known.add(path.name)
                except OSError:  # left behind by a viewer that was killed
                    connection.close()
        return connections
