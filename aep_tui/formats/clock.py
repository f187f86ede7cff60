"""The time of a record that gives none."""

import os
from time import time

_FRESH_SECONDS = 0.02


class Clock:
    """When a file was last written, which is the same at every reading; for a pipe, now."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._asked = self._time = 0.0

    def __call__(self) -> float:
        if abs((now := time()) - self._asked) > _FRESH_SECONDS:  # not a `stat` for every record
            self._asked = self._time = now
            if os.path.isfile(self._path):
                self._time = os.path.getmtime(self._path)
        return self._time
