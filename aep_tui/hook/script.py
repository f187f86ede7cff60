"""A script's question. Unlike a hook's, it has no other way to a person, so it waits for one."""

import contextlib
import os
import re
import socket
import time
from collections.abc import Sequence
from pathlib import Path

from aep_tui.errors import UsageError, UserError
from aep_tui.hook.asker import Asker
from aep_tui.hook.finder import Finder
from aep_tui.hook.viewers import Viewers
from aep_tui.protocol.event import SCRIPT_MARK, Record, dig
from aep_tui.protocol.question import Question
from aep_tui.text import age

_POLL_SECONDS = 0.25
_SCRIPT = re.compile(r"[^\0]*(?:sh|python[\d.]*)\0(?:-[abd-z]+\0)*([^-\0][^\0]*)")
"""An interpreter, any flags but -c, and then the file that it runs."""


class Unanswered(UserError):
    status = 4


class Script(Asker):
    def __init__(self, prompt: str, options: Sequence[str], *, waits: bool) -> None:
        """`waits` goes on while there is no viewer, for one that may come."""
        finder = Finder()
        super().__init__(Viewers(finder.connect(), finder, is_patient=waits), "ask")
        self._writer.source += SCRIPT_MARK + self._name
        self._first, self._waits = options[0], waits
        self._data = {
            "kind": "input",
            "prompt": _text(prompt),
            "options": [{"id": option, "label": option} for option in options],
        }

    def hold(self, seconds: float | None) -> Record:
        """The first answer that picks an option. Raises Unanswered."""
        if not (self._viewers or self._waits):
            raise Unanswered("No viewer that can answer is running. --wait waits for one.")
        script, folder, deadline = _caller(), _folder(), seconds and self._began + seconds
        who = {"asked by": f"{script} in {folder} on {socket.gethostname()}"}
        if seconds:  # a narrow card counts down only the last minute
            who["gives up after"] = age(seconds)
        self._ask({"label": script, "cwd": folder}, self._data | {"context": who}, deadline)
        while self._viewers or (self._waits and not self._viewers.was_dismissed):
            commands = self._answers(_POLL_SECONDS)
            if deadline and time.time() >= deadline:
                self._time_out()
                raise Unanswered(f"Nobody answered in {seconds:g} s.")
            for command in commands:
                try:
                    answer = self._checked(dig(command, "data", "answer"))
                except UsageError as error:
                    self._reject(command, "invalid", str(error))
                    continue
                self._accept(command)
                return answer
        if self._viewers.was_dismissed:
            raise Unanswered("The question was dismissed.")
        raise Unanswered("The viewer has gone, or is suspended.")

    def _checked(self, given: object) -> Record:
        answer = given if isinstance(given, dict) else {}
        Question.of({"data": self._data}).check(answer)
        if answer["option"] == self._first and answer.get("text"):
            raise UsageError(f"Words cannot go with {self._first}: the script would not heed them.")
        return answer


def _caller() -> str:
    """The script that our parent runs, or else that program. Other arguments may hold secrets."""
    with contextlib.suppress(OSError):
        line = os.fsdecode(Path(f"/proc/{os.getppid()}/cmdline").read_bytes())
        script = _SCRIPT.match(line)
        return _text(Path(script[1] if script else line.partition("\0")[0]).name.lstrip("-"))
    return "a script"


def _folder() -> str:
    with contextlib.suppress(OSError):
        return _text(os.getcwd())
    return "a deleted folder"


def _text(given: str) -> str:
    """Arguments and paths need not be UTF-8, but JSON must."""
    return os.fsencode(given).decode(errors="backslashreplace")
